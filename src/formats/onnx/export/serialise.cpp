#include "formats/onnx/export/serialise.h"

#include <climits>

#include "base/error.h"
#include "graph/extract.h"
#include "oncelook_onnx.pb.h"
#include "ops/activate.h"
#include "ops/elementwise.h"
#include "ops/lanes.h"

namespace oncelook::onnx {
namespace {

constexpr int kExportedOpset = 13;
constexpr int kExportedIrVersion = 7;

class AttributeWriter final : public AttributeVisitor {
 public:
  explicit AttributeWriter(proto::NodeProto& node) : node_(node) {}

  // Defaults are left out where the opset lacks the attribute, or two may not come together.
  void operator()(std::string_view name, int64_t& value) override {
    if (name != "allowzero") add(name, proto::AttributeProto::INT).set_i(value);
  }
  void operator()(std::string_view name, float& value) override {
    add(name, proto::AttributeProto::FLOAT).set_f(value);
  }
  void operator()(std::string_view name, std::string& value) override {
    if (value != "NOTSET") add(name, proto::AttributeProto::STRING).set_s(value);
  }
  void operator()(std::string_view name, Shape& value) override {
    if (value.empty() || (name == "dilations" && value == Shape{1, 1}) ||
        (name == "pads" && value == Shape{0, 0, 0, 0})) {
      return;
    }
    add(name, proto::AttributeProto::INTS).mutable_ints()->Add(value.begin(), value.end());
  }

 private:
  proto::AttributeProto& add(std::string_view name, proto::AttributeProto::AttributeType type) {
    proto::AttributeProto& attribute = *node_.add_attribute();
    attribute.set_name(std::string(name));
    attribute.set_type(type);
    return attribute;
  }

  proto::NodeProto& node_;
};

int element_type(DType dtype) {
  return dtype == DType::f32 ? proto::TensorProto::FLOAT : proto::TensorProto::INT64;
}

class GraphWriter {
 public:
  GraphWriter(const Graph& graph, proto::GraphProto& out)
      : graph_(graph), out_(out), names_(graph.values().size()) {}

  void write() {
    out_.set_name("oncelook");
    const ValueId input = graph_.inputs()[0];
    declare(*out_.add_input(), input, names_[input] = graph_.value(input).name);
    for (const ValueId id : graph_.outputs()) {
      const std::string name = fmt::format("output{}", out_.output_size());
      declare(*out_.add_output(), id, name);
      if (names_[id].empty() && !graph_.value(id).is_constant()) names_[id] = name;
    }
    for (const Node& node : graph_.nodes()) write(node);
    for (int i = 0; i < out_.output_size(); ++i) {
      const std::string& output = out_.output(i).name();
      const std::string source = name_of_value(graph_.outputs()[i], output);
      if (source != output) add("Identity", {source}, output);
    }
  }

 private:
  void declare(proto::ValueInfoProto& info, ValueId id, const std::string& name) const {
    info.set_name(name);
    auto& type = *info.mutable_type()->mutable_tensor_type();
    type.set_elem_type(element_type(graph_.value(id).tensor.dtype()));
    for (const int64_t extent : graph_.shape(id))
      type.mutable_shape()->add_dim()->set_dim_value(extent);
  }

  std::string store(const Tensor& tensor, const std::string& name) {
    proto::TensorProto& stored = *out_.add_initializer();
    stored.set_name(name);
    stored.set_data_type(element_type(tensor.dtype()));
    stored.mutable_dims()->Add(tensor.shape().begin(), tensor.shape().end());
    with_element_type(tensor.dtype(), [&]<typename T>(T) {
      stored.set_raw_data(tensor.values<T>().data(), tensor.type().bytes());
    });
    tensor.release_pages();
    return name;
  }

  std::string name_of_value(ValueId id, const std::string& user) {
    if (id == kAbsent) return {};
    if (names_[id].empty()) {
      names_[id] = fmt::format("{}/{}", user, id);
      if (graph_.value(id).is_constant()) store(graph_.value(id).tensor, names_[id]);
    }
    return names_[id];
  }

  proto::NodeProto& add(std::string_view type, const std::vector<std::string>& inputs,
                        const std::string& output) {
    proto::NodeProto& node = *out_.add_node();
    node.set_name(fmt::format("{}/{}", output, type));
    node.set_op_type(std::string(type));
    for (const std::string& input : inputs) node.add_input(input);
    node.add_output(output);
    return node;
  }

  std::string cast(const std::string& input, int64_t to, const std::string& output) {
    AttributeWriter(add("Cast", {input}, output))("to", to);
    return output;
  }

  void write(const Node& node) {
    const auto* reduce = node.as<ops::Reduce>();
    // Only ReduceSum takes its axes as an input yet.
    const bool axes_attribute = reduce != nullptr && reduce->kind != ops::Reduce::Kind::sum;
    std::vector<std::string> inputs;
    for (const ValueId id : std::span(node.inputs).first(axes_attribute ? 1 : node.inputs.size())) {
      inputs.push_back(name_of_value(id, node.name));
    }
    const std::string output = name_of_value(node.outputs[0], node.name);
    const Activation activation =
        node.as<ops::Activate>() ? node.as<ops::Activate>()->activation : Activation{};
    if (activation == Activation{Activation::Kind::leaky, 0}) {
      add("Relu", inputs, output);
      return;
    }
    if (activation.kind == Activation::Kind::clip) {
      inputs.push_back(store(Tensor::of<float>({}, {activation.alpha}), output + "/min"));
      inputs.push_back(store(Tensor::of<float>({}, {activation.beta}), output + "/max"));
      add("Clip", inputs, output);
      return;
    }
    // Our truth values are integers, and ONNX's are not.
    const bool compares =
        node.as<ops::Binary>() && node.as<ops::Binary>()->kind >= ops::Binary::Kind::equal;
    if (node.as<ops::Where>())
      inputs[0] = cast(inputs[0], proto::TensorProto::BOOL, output + "/if");
    AttributeWriter attributes(add(node.op->name(), inputs, compares ? output + "/is" : output));
    // A writer only reads what it visits.
    const_cast<Op&>(*node.op).attributes(attributes);
    if (axes_attribute) {
      Shape axes{ops::Reduce::axis(graph_.operands(node))};
      attributes("axes", axes);
    }
    if (compares) cast(output + "/is", proto::TensorProto::INT64, output);
  }

  const Graph& graph_;
  proto::GraphProto& out_;
  std::vector<std::string> names_;
};

}  // namespace

std::string serialise(const Graph& graph, const Metadata& metadata) {
  proto::ModelProto model;
  model.set_ir_version(kExportedIrVersion);
  model.add_opset_import()->set_version(kExportedOpset);
  model.set_producer_name("oncelook");
  model.set_producer_version(ONCELOOK_VERSION);
  for (const auto& [key, value] : metadata) {
    proto::StringStringEntryProto& entry = *model.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  GraphWriter(extract(graph, graph.inputs(), graph.outputs()), *model.mutable_graph()).write();
  if (model.ByteSizeLong() > INT_MAX) {
    fail(ErrorCode::too_large, "An ONNX file holds 2 GB at most, but this model needs {} bytes.",
         model.ByteSizeLong());
  }
  return model.SerializeAsString();
}

}  // namespace oncelook::onnx
