#include "formats/darknet/weights.h"

#include <array>
#include <bit>
#include <cstring>

#include "base/text.h"

namespace oncelook::darknet {
namespace {

static_assert(std::endian::native == std::endian::little, "the floats are used where they lie");

WeightsLayout read_layout(std::span<const std::byte> bytes) {
  std::array<int32_t, 3> version{};
  // A real version has zero bytes in it, and text has none.
  if (bytes.size() < sizeof version || std::memchr(bytes.data(), 0, sizeof version) == nullptr) {
    return {};
  }
  std::memcpy(version.data(), bytes.data(), sizeof version);
  const auto [major, minor, revision] = version;
  // The count of pictures seen, which ends the header, grew to 64 bits in version 0.2.
  const bool wide_count = int64_t{major} * 10 + minor >= 2 && major < 1000 && minor < 1000;
  return {.header_bytes = wide_count ? 20U : 16U,
          .transposed_matrices = major > 1000 || minor > 1000,
          .batchnorm_bias = wide_count && revision > 0};
}

bool all_finite(std::span<const float> values) {
  // Adding one to an exponent of all ones carries into the sign. Whole blocks, with no branch
  // inside, compile to vector code that keeps up with memory.
  const auto carry = [](float value) {
    return (std::bit_cast<uint32_t>(value) & 0x7F800000) + 0x00800000;
  };
  constexpr size_t kBlock = 16;
  std::array<uint32_t, kBlock> lanes{};
  for (; values.size() >= kBlock; values = values.subspan(kBlock)) {
    for (size_t i = 0; i < kBlock; ++i) lanes[i] |= carry(values[i]);
  }
  uint32_t carries = 0;
  for (const uint32_t lane : lanes) carries |= lane;
  for (const float value : values) carries |= carry(value);
  return carries >> 31 == 0;
}

}  // namespace

WeightsFile::WeightsFile(const std::filesystem::path& path)
    : name_(path.string()),
      file_(std::make_shared<MappedFile>(path)),
      layout_(read_layout(file_->bytes())) {}

std::string_view WeightsFile::disguise() const {
  const std::string_view start = file_->text().substr(0, 256);
  if (start.empty()) return "The file is empty: download it again.";
  if (start.starts_with("version https://git-lfs")) {
    return "It is a Git LFS pointer: fetch the weights with `git lfs pull`.";
  }
  if (start.starts_with("PK\3\4")) {
    return "It is a zip archive or a PyTorch file, not Darknet weights.";
  }
  if (start.find('\0') != std::string_view::npos) return {};
  if (trim(start).starts_with('<') || to_lower(start).find("<html") != std::string::npos) {
    return "It is an HTML page: download the weights again from a direct link.";
  }
  return "It is text or another kind of file, not Darknet weights.";
}

std::string WeightsFile::explain_length(const Network& network) const {
  if (!disguise().empty()) return std::string(disguise());
  size_t end = layout_.header_bytes;
  for (size_t index = 0; index < network.model.layers.size(); ++index) {
    const LayerInfo& layer = network.model.layers[index];
    if (layer.parameters > 0 && end == bytes() && index > 0) {
      return fmt::format(
          "It holds only the layers before layer {}, as a backbone for training does. "
          "Detection needs the weights of a finished model.",
          index);
    }
    end += 4 * layer.parameters;
    if (end > bytes()) {
      return fmt::format(
          "It ends in layer {} ({}). Is the download complete, and does it belong to this .cfg?",
          index, layer.kind);
    }
  }
  return fmt::format("That is {} too many. Does it belong to this .cfg, with the same classes?",
                     bytes() - end);
}

void WeightsFile::fill(Network& network, std::string_view cfg_name) const {
  Model& model = network.model;
  if (!holds(model.parameters)) {
    fail(ErrorCode::bad_model, "{}: {} needs {} bytes of weights, but this file has {}. {}", name_,
         cfg_name, layout_.header_bytes + 4 * model.parameters, bytes(), explain_length(network));
  }
  size_t offset = layout_.header_bytes;
  for (const StoredArray& array : network.arrays) {
    const Value& value = model.graph.value(array.constant);
    const Tensor tensor = Tensor::mapped(value.tensor.type(), file_, offset);
    offset += tensor.type().bytes();
    if (!all_finite(tensor.values<float>())) {
      fail(ErrorCode::bad_model,
           "{}: layer {} holds NaN or infinity, in {}. Its training diverged or the file is "
           "damaged: use an earlier checkpoint.",
           name_, array.layer, value.name);
    }
    if (array.role == StoredArray::Role::variance && std::ranges::min(tensor.values<float>()) < 0) {
      fail(ErrorCode::bad_model,
           "{}: layer {} has a variance below zero. The file is damaged, or belongs to another "
           "network than {}.",
           name_, array.layer, cfg_name);
    }
    model.graph.set_constant(array.constant, array.convert ? array.convert(tensor) : tensor);
    // The check must not leave a large file in memory while the back end packs its copy.
    constexpr int64_t kWorthReleasing = 1 << 18;
    if (tensor.size() >= kWorthReleasing) tensor.release_pages();
  }
}

}  // namespace oncelook::darknet
