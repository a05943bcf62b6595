#include <climits>
#include <fstream>
#include <unordered_set>

#include "base/error.h"
#include "base/files.h"
#include "formats/onnx/import/ending.h"
#include "formats/onnx/import/stored_tensor.h"

namespace oncelook::onnx {
namespace {

constexpr int64_t kOldestOpset = 7;
constexpr int64_t kMaxDeclaredSide = 1 << 14;

[[noreturn]] void refuse_unparsed(std::string_view bytes) {
  std::string_view found = "it is cut off, damaged or another kind of file";
  if (bytes.empty()) found = "it is empty";
  if (bytes.starts_with("version https://git-lfs"))
    found = "it is a Git LFS pointer, which `git lfs pull` replaces";
  if (bytes.starts_with("PK")) found = "it is a zip archive, such as a PyTorch file";
  if (bytes.substr(0, 64).find_first_not_of(" \t\r\n") == bytes.substr(0, 64).find('<') &&
      !bytes.empty()) {
    found = "it is a web page";
  }
  fail(ErrorCode::bad_model,
       "a whole ONNX model is needed, but {} ({} bytes). Is the download complete?", found,
       bytes.size());
}

int64_t standard_opset(const proto::ModelProto& model) {
  for (const auto& opset : model.opset_import()) {
    if (opset.domain().empty() || opset.domain() == "ai.onnx") return opset.version();
  }
  return 0;
}

void parse_model(const std::filesystem::path& path, proto::ModelProto& model) {
  const MappedFile file(path);
  if (file.bytes().size() > INT_MAX) {
    fail(ErrorCode::too_large, "an ONNX file holds 2 GB at most, but this has {} bytes",
         file.bytes().size());
  }
  // Parsing the mapping itself would hold the weights in memory twice.
  std::vector<char> buffer(size_t{1} << 18);
  std::ifstream stream;
  stream.rdbuf()->pubsetbuf(buffer.data(), std::ssize(buffer));
  stream.open(path, std::ios::binary);
  if (!model.ParseFromIstream(&stream) || model.graph().output().empty() ||
      standard_opset(model) == 0) {
    refuse_unparsed(file.text());
  }
  if (standard_opset(model) < kOldestOpset) {
    fail(ErrorCode::unsupported, "opset {} or later is needed, but it has {}. Export it again",
         kOldestOpset, standard_opset(model));
  }
}

// 0 stands for an axis that is left open.
Shape declared_shape(const proto::ValueInfoProto& value) {
  Shape shape;
  for (const auto& axis : value.type().tensor_type().shape().dim()) {
    shape.push_back(std::max<int64_t>(axis.dim_value(), 0));
  }
  return shape;
}

DType declared_type(const proto::ValueInfoProto& value) {
  return held_type(value.type().tensor_type().elem_type());
}

DeclaredInput declared_picture(const proto::ValueInfoProto& value) {
  Shape shape = declared_shape(value);
  const auto is_colour = [](int64_t extent) { return extent == 1 || extent == 3; };
  const bool channels_last = !is_colour(shape[1]) && is_colour(shape[3]);
  if (channels_last) std::rotate(shape.begin() + 1, shape.begin() + 3, shape.end());
  if (shape[1] == 0) shape[1] = 3;
  if (!is_colour(shape[1]) || std::ranges::max(shape) > kMaxDeclaredSide) {
    fail(ErrorCode::unsupported,
         "the input \"{}\" is {}, but a picture of 1 or 3 channels and at most {} pixels a side is "
         "needed",
         value.name(), to_string(declared_shape(value)), kMaxDeclaredSide);
  }
  return {shape[0],
          static_cast<int>(shape[1]),
          static_cast<int>(shape[2]),
          static_cast<int>(shape[3]),
          channels_last,
          declared_type(value) == DType::i64};
}

int64_t count_stored_values(const proto::GraphProto& graph) {
  int64_t count = 0;
  for (const auto& stored : graph.initializer()) {
    if (stored.data_type() == proto::TensorProto::INT64) continue;  // Shapes and indices.
    count += element_count({stored.dims().begin(), stored.dims().end()});
  }
  return count;
}

}  // namespace

struct File::Contents {
  proto::ModelProto model;
  std::filesystem::path folder;
  const proto::ValueInfoProto* picture = nullptr;
  const proto::ValueInfoProto* picture_size = nullptr;
};

File::File(const std::filesystem::path& path) : contents_(std::make_unique<Contents>()) {
  parse_model(path, contents_->model);
  contents_->folder = canonical(absolute(path).parent_path());
  for (const auto& entry : contents_->model.metadata_props())
    metadata_[entry.key()] = entry.value();

  // Old files list their weights among the inputs.
  const proto::GraphProto& graph = contents_->model.graph();
  std::unordered_set<std::string_view> stored;
  for (const auto& tensor : graph.initializer()) stored.insert(tensor.name());
  for (const auto& input : graph.input()) {
    if (stored.contains(input.name())) continue;
    const Shape shape = declared_shape(input);
    if (shape.size() == 4 && contents_->picture == nullptr) {
      contents_->picture = &input;
    } else if (shape.size() == 2 && shape[1] == 2 &&
               input.name().find("shape") != std::string::npos &&
               contents_->picture_size == nullptr) {
      contents_->picture_size = &input;
    } else {
      fail(ErrorCode::unsupported,
           "the input \"{}\" is {}, but a YOLO detector takes one picture of 4 axes", input.name(),
           to_string(shape));
    }
  }
  if (contents_->picture == nullptr) fail(ErrorCode::unsupported, "it has no input for a picture");
  input_ = declared_picture(*contents_->picture);
  input_.takes_picture_size = contents_->picture_size != nullptr;
}

File::~File() = default;

ImportedGraph File::import(int width, int height) && {
  const std::unique_ptr<Contents> contents = std::move(contents_);
  proto::GraphProto& source = *contents->model.mutable_graph();
  ImportedGraph imported;
  imported.stored_values = count_stored_values(source);
  Importer importer(imported.graph, standard_opset(contents->model), contents->folder);
  for (auto& stored : *source.mutable_initializer()) importer.offer(stored);

  Builder& b = importer.builder();
  const std::string& name = contents->picture->name();
  const Shape shape{std::max<int64_t>(input_.batch, 1), input_.channels, height, width};
  ValueId picture = imported.graph.add_input(name, {DType::f32, shape});
  b.set_name(name);
  if (input_.channels_last) picture = b.transpose(picture, {0, 2, 3, 1});
  importer.bind(name, b.cast(picture, declared_type(*contents->picture)));
  if (const proto::ValueInfoProto* size = contents->picture_size) {
    // Told that the picture is the input itself, the graph leaves its boxes in the input's pixels.
    importer.bind(size->name(),
                  b.cast(b.reshape(b.ints({height, width}), {1, 2}), declared_type(*size)));
  }
  import_nodes(source, importer, imported);
  return imported;
}

}  // namespace oncelook::onnx
