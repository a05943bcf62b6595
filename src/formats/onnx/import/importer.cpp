#include "formats/onnx/import/importer.h"

#include "base/error.h"
#include "formats/onnx/import/import.h"
#include "formats/onnx/import/stored_tensor.h"

namespace oncelook::onnx {
namespace {

constexpr int kMaxImportedRank = 12;

}  // namespace

const std::string& name_of(const proto::NodeProto& node) {
  return node.name().empty() && node.output_size() > 0 ? node.output(0) : node.name();
}

const Registry& Registry::get() {
  static const Registry registry = [] {
    Registry all;
    add_map_operators(all);
    add_math_operators(all);
    add_shape_operators(all);
    add_quantised_operators(all);
    add_selecting_operators(all);
    return all;
  }();
  return registry;
}

const Registry::Entry& Registry::of(const proto::NodeProto& node) const {
  const std::string& domain = node.domain();
  // ONNX Runtime's quantiser and its optimiser write operators of their own.
  const bool standard = domain.empty() || domain == "ai.onnx" || domain == "com.microsoft";
  const auto found = entries.find(node.op_type());
  if (!standard || found == entries.end()) {
    fail(ErrorCode::unsupported,
         "node \"{}\": the operator {}{}{} is not implemented. Is this a YOLO detector, exported "
         "with standard operators?",
         name_of(node), domain, domain.empty() ? "" : ".", node.op_type());
  }
  return found->second;
}

std::vector<std::string> operator_names() {
  std::vector<std::string> names;
  for (const auto& [name, entry] : Registry::get().entries) names.emplace_back(name);
  std::ranges::sort(names);
  return names;
}

const proto::TensorProto* Importer::stored(const std::string& name) const {
  const auto found = stored_.find(name);
  return found == stored_.end() ? nullptr : found->second;
}

ValueId Importer::value(const std::string& name) {
  if (const auto found = values_.find(name); found != values_.end()) return found->second;
  const auto found = stored_.find(name);
  if (found == stored_.end()) fail(ErrorCode::bad_model, "nothing computes \"{}\"", name);
  return values_[name] = builder_.graph().add_constant(take_tensor(*found->second, folder_), name);
}

void Importer::count_step() {
  if (++steps_ > kMaxSteps) {
    fail(ErrorCode::too_large, "the graph takes more than {} steps", kMaxSteps);
  }
}

void Importer::run(const proto::NodeProto& node) {
  const Registry::Entry& entry = Registry::get().of(node);
  try {
    count_step();
    builder_.set_name(name_of(node));
    NodeReader reader(*this, node);
    const ValueIds results = entry.convert(reader);
    reader.check_all_read();
    for (int i = 0; i < node.output_size() && i < std::ssize(results); ++i) {
      if (builder_.rank(results[i]) > kMaxImportedRank) {
        fail(ErrorCode::too_large, "a tensor may have {} axes at most", kMaxImportedRank);
      }
      bind(node.output(i), results[i]);
    }
  } catch (const Error& error) {
    // The graph has already put the node's name before the messages of its operators.
    std::string_view cause = error.what();
    const size_t colon = cause.find("): ", name_of(node).size());
    if (cause.starts_with(name_of(node) + " (") && colon != std::string_view::npos) {
      cause.remove_prefix(colon + 3);
    }
    fail(error.code(), "node \"{}\" ({}): {}", name_of(node), node.op_type(), cause);
  }
}

ValueIds Importer::run(const proto::GraphProto& body, const ValueIds& inputs) {
  count_step();
  if (body.input_size() != std::ssize(inputs)) {
    fail(ErrorCode::bad_model, "its body must take {} inputs, not {}", inputs.size(),
         body.input_size());
  }
  for (const auto& stored : body.initializer()) {
    bind(stored.name(), builder_.constant(read_tensor(stored, folder_)));
  }
  for (int i = 0; i < body.input_size(); ++i) bind(body.input(i).name(), inputs[i]);
  for (const auto& node : body.node()) run(node);
  ValueIds outputs;
  for (const auto& output : body.output()) outputs.push_back(value(output.name()));
  return outputs;
}

ValueId NodeReader::operator[](int index) const {
  if (!has(index)) fail(ErrorCode::bad_model, "input {} is missing", index);
  return importer.value(node.input(index));
}

ValueIds NodeReader::inputs() const {
  ValueIds ids{(*this)[0]};
  for (int index = 1; index < node.input_size(); ++index) ids.push_back(optional(index));
  return ids;
}

Tensor NodeReader::known(int index, DType dtype) const {
  const ValueId id = (*this)[index];
  if (!b.is_constant(id)) {
    fail(ErrorCode::unsupported, "input {} must be a constant, but depends on the picture", index);
  }
  return b.tensor(b.cast(id, dtype));
}

std::optional<Shape> NodeReader::list(std::string_view name, int index) {
  if (const Attribute* found = find(name, Attribute::INTS)) {
    return Shape(found->ints().begin(), found->ints().end());
  }
  if (!has(index)) return std::nullopt;
  const Tensor tensor = known(index, DType::i64);
  return Shape(tensor.values<int64_t>().begin(), tensor.values<int64_t>().end());
}

const Attribute* NodeReader::find(std::string_view name, Attribute::AttributeType type) {
  for (int i = 0; i < node.attribute_size(); ++i) {
    const Attribute& attribute = node.attribute(i);
    if (attribute.name() != name) continue;
    if (attribute.type() != type) {
      fail(ErrorCode::bad_model, "the attribute \"{}\" must be {}, but is {}", name,
           Attribute::AttributeType_Name(type), Attribute::AttributeType_Name(attribute.type()));
    }
    read_[i] = true;
    return &attribute;
  }
  return nullptr;
}

void NodeReader::operator()(std::string_view name, int64_t& value) {
  if (const Attribute* found = find(name, Attribute::INT)) value = found->i();
}

void NodeReader::operator()(std::string_view name, float& value) {
  if (const Attribute* found = find(name, Attribute::FLOAT)) value = found->f();
}

void NodeReader::operator()(std::string_view name, std::string& value) {
  if (const Attribute* found = find(name, Attribute::STRING)) value = found->s();
}

void NodeReader::operator()(std::string_view name, Shape& value) {
  if (const Attribute* found = find(name, Attribute::INTS)) {
    value.assign(found->ints().begin(), found->ints().end());
  }
}

void NodeReader::operator()(std::string_view name, std::vector<float>& value) {
  if (const Attribute* found = find(name, Attribute::FLOATS)) {
    value.assign(found->floats().begin(), found->floats().end());
  }
}

void NodeReader::ignore(std::initializer_list<std::string_view> names) {
  for (int i = 0; i < node.attribute_size(); ++i) {
    if (std::ranges::count(names, node.attribute(i).name()) > 0) read_[i] = true;
  }
}

void NodeReader::require(std::string_view name, int64_t value) {
  if (const int64_t found = attribute(name, value); found != value) {
    fail(ErrorCode::unsupported, "{} = {} is not implemented; {} is", name, found, value);
  }
}

void NodeReader::require(std::string_view name, const std::string& value) {
  if (const std::string found = attribute(name, value); found != value) {
    fail(ErrorCode::unsupported, "{} = {} is not implemented; {} is", name, found, value);
  }
}

void NodeReader::check_all_read() const {
  for (int i = 0; i < node.attribute_size(); ++i) {
    if (read_[i]) continue;
    fail(ErrorCode::unsupported, "the attribute \"{}\" is not implemented",
         node.attribute(i).name());
  }
}

}  // namespace oncelook::onnx
