#include "formats/onnx/import/stored_tensor.h"

#include <bit>
#include <charconv>
#include <cstring>

#include "base/error.h"
#include "base/files.h"

namespace oncelook::onnx {
namespace {

using Stored = proto::TensorProto;
static_assert(std::endian::native == std::endian::little, "ONNX's raw data is little-endian");

constexpr int kMaxStoredRank = 12;

float from_half(uint16_t bits) {
  const uint32_t magnitude = (bits & 0x7FFFU) << 13;
  // The product moves the exponent's bias, and gets subnormal numbers right too.
  const float value = (bits & 0x7C00U) == 0x7C00U ? std::bit_cast<float>(magnitude | 0x7F800000U)
                                                  : std::bit_cast<float>(magnitude) * 0x1p112F;
  return (bits & 0x8000U) != 0 ? -value : value;
}

float from_bfloat16(uint16_t bits) {
  return std::bit_cast<float>(uint32_t{bits} << 16);
}

struct ExternalData {
  std::shared_ptr<const MappedFile> file;
  size_t offset = 0;
};

ExternalData open_external(const Stored& stored, const std::filesystem::path& folder,
                           size_t bytes) {
  std::filesystem::path location;
  size_t offset = 0;
  size_t length = bytes;
  for (const auto& entry : stored.external_data()) {
    const std::string& text = entry.value();
    if (entry.key() == "location") location = text;
    if (entry.key() != "offset" && entry.key() != "length") continue;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(),
                                              entry.key() == "offset" ? offset : length);
    if (error != std::errc() || end != text.data() + text.size()) {
      fail(ErrorCode::bad_model, "the {} of its external data is \"{}\"", entry.key(), text);
    }
  }
  std::error_code unresolved;
  const std::filesystem::path path = weakly_canonical(folder / location, unresolved);
  const std::filesystem::path inside = path.lexically_relative(folder);
  if (location.empty() || location.is_absolute() || inside.empty() || *inside.begin() == "..") {
    fail(ErrorCode::bad_model,
         "its data is said to be in \"{}\", which is outside the model's folder. Keep the data "
         "file, not a link to it, beside the model",
         location.string());
  }
  if (!is_regular_file(path, unresolved)) {
    fail(ErrorCode::bad_model, "its data is in {}, which is missing. Copy it along with the model",
         path.string());
  }
  auto file = std::make_shared<const MappedFile>(path);
  const size_t size = file->bytes().size();
  if (length != bytes || offset > size || bytes > size - offset) {
    fail(ErrorCode::bad_model,
         "it needs {} bytes from offset {} of {}, but is given {} in a file of {}. Is the download "
         "complete?",
         bytes, offset, location.string(), length, size);
  }
  return {std::move(file), offset};
}

TensorType stored_type(const Stored& stored, std::optional<DType> dtype) {
  if (stored.dims_size() > kMaxStoredRank) {
    fail(ErrorCode::too_large, "it has {} axes, and the limit is {}", stored.dims_size(),
         kMaxStoredRank);
  }
  const DType held = held_type(stored.data_type());
  return {dtype.value_or(held), {stored.dims().begin(), stored.dims().end()}};
}

// `list` is the field that holds elements of this type in a file without raw data.
template <typename Element, typename List, typename Widen = std::identity>
Tensor decode_elements(const Stored& stored, const std::filesystem::path& folder,
                       const TensorType& type, const List& list, Widen widen = {}) {
  const auto count = static_cast<size_t>(element_count(type.shape));
  std::string_view raw = stored.raw_data();
  ExternalData external;
  if (stored.data_location() == Stored::EXTERNAL) {
    external = open_external(stored, folder, count * sizeof(Element));
    if (std::is_same_v<Element, float> && external.offset % sizeof(float) == 0 && count > 0) {
      return Tensor::mapped(type, external.file, external.offset);
    }
    raw = external.file->text().substr(external.offset, count * sizeof(Element));
  }
  const size_t found = raw.empty() ? list.size() * sizeof(Element) : raw.size();
  if (found != count * sizeof(Element)) {
    fail(ErrorCode::bad_model, "{} needs {} bytes, but has {}", to_string(type.shape),
         count * sizeof(Element), found);
  }
  Tensor tensor = Tensor::zeros(type);
  with_element_type(type.dtype, [&]<typename T>(T) {
    T* values = tensor.mutable_values<T>().data();
    for (size_t i = 0; i < count; ++i) {
      Element element{};
      if (raw.empty()) {
        element = static_cast<Element>(list[static_cast<int>(i)]);
      } else {
        std::memcpy(&element, raw.data() + i * sizeof(Element), sizeof(Element));
      }
      values[i] = static_cast<T>(+widen(element));
    }
  });
  return tensor;
}

Tensor decode_stored(const Stored& stored, const std::filesystem::path& folder,
                     const TensorType& type) {
  const auto& narrow = stored.int32_data();
  switch (stored.data_type()) {
    case Stored::FLOAT:
      return decode_elements<float>(stored, folder, type, stored.float_data());
    case Stored::DOUBLE:
      return decode_elements<double>(stored, folder, type, stored.double_data());
    case Stored::FLOAT16:
      return decode_elements<uint16_t>(stored, folder, type, narrow,
                                       [](uint16_t bits) { return from_half(bits); });
    case Stored::BFLOAT16:
      return decode_elements<uint16_t>(stored, folder, type, narrow, from_bfloat16);
    case Stored::INT8:
      return decode_elements<int8_t>(stored, folder, type, narrow);
    case Stored::INT16:
      return decode_elements<int16_t>(stored, folder, type, narrow);
    case Stored::UINT16:
      return decode_elements<uint16_t>(stored, folder, type, narrow);
    case Stored::INT32:
      return decode_elements<int32_t>(stored, folder, type, narrow);
    case Stored::UINT32:
      return decode_elements<uint32_t>(stored, folder, type, stored.uint64_data());
    case Stored::INT64:
      return decode_elements<int64_t>(stored, folder, type, stored.int64_data());
    case Stored::UINT64:
      return decode_elements<uint64_t>(stored, folder, type, stored.uint64_data());
    default:
      return decode_elements<uint8_t>(stored, folder, type, narrow);
  }
}

}  // namespace

DType held_type(int64_t element_type) {
  switch (element_type) {
    case Stored::FLOAT:
    case Stored::DOUBLE:
    case Stored::FLOAT16:
    case Stored::BFLOAT16:
      return DType::f32;
    case Stored::BOOL:
    case Stored::INT8:
    case Stored::UINT8:
    case Stored::INT16:
    case Stored::UINT16:
    case Stored::INT32:
    case Stored::UINT32:
    case Stored::INT64:
    case Stored::UINT64:
      return DType::i64;
    default:
      fail(ErrorCode::unsupported,
           "ONNX's element type {} is not implemented; floats of 16 bits or more and integers of "
           "8 bits or more are",
           element_type);
  }
}

Tensor read_tensor(const Stored& stored, const std::filesystem::path& folder,
                   std::optional<DType> dtype) {
  try {
    return decode_stored(stored, folder, stored_type(stored, dtype));
  } catch (const Error& error) {
    fail(error.code(), "tensor \"{}\": {}", stored.name(), error.what());
  }
}

Tensor take_tensor(Stored& stored, const std::filesystem::path& folder) {
  if (stored.data_type() == Stored::FLOAT && !stored.raw_data().empty()) {
    TensorType type = stored_type(stored, DType::f32);
    if (stored.raw_data().size() == type.bytes()) {
      const std::shared_ptr<const std::string> bytes(stored.release_raw_data());
      return Tensor::sharing(std::move(type), {bytes, bytes->data()});
    }
  }
  return read_tensor(stored, folder);
}

}  // namespace oncelook::onnx
