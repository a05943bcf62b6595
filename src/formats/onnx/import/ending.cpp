#include "formats/onnx/import/ending.h"

#include <unordered_set>

#include "formats/onnx/import/node_order.h"

namespace oncelook::onnx {
namespace {

struct InterpretedEnding final : Ending {
  int64_t opset = 0;
  std::filesystem::path folder;
  std::vector<std::string> inputs;
  std::vector<proto::NodeProto> nodes;
  std::vector<std::string> outputs;

  std::vector<Tensor> run(const std::vector<Tensor>& handed_over) const override {
    Graph constants;
    Importer interpreter(constants, opset, folder);
    for (size_t i = 0; i < inputs.size(); ++i) {
      interpreter.bind(inputs[i], constants.add_constant(handed_over[i]));
    }
    for (const proto::NodeProto& node : nodes) interpreter.run(node);
    std::vector<Tensor> results;
    results.reserve(outputs.size());
    for (const std::string& name : outputs) {
      results.push_back(interpreter.builder().tensor(interpreter.value(name)));
    }
    return results;
  }
};

bool is_tensorrt_nms(const proto::NodeProto& node) {
  return node.op_type() == "EfficientNMS_TRT" || node.op_type() == "BatchedNMSDynamic_TRT";
}

// Follows the nodes of an ending, to learn how it chooses its boxes.
class SelectionReader {
 public:
  SelectionReader(Importer& importer, const std::unordered_set<std::string>& late)
      : importer_(importer), late_(late) {}

  void read(const proto::NodeProto& node, Selection& selection) {
    NodeReader n(importer_, node);
    follow_class_numbers(n);
    if (node.op_type() == "TopK") selection.top_k = true;
    if (is_tensorrt_nms(node)) {
      const float iou = n.attribute("iou_threshold", n.attribute("iouThreshold", 0.45F));
      selection = {
          .nms = true, .per_class = true, .multi_label = true, .iou = iou, .runnable = false};
    }
    if (node.op_type() != "NonMaxSuppression" || !n.has(0) || !n.has(1)) return;
    selection.nms = true;
    selection.iou = number(n, 3);
    const Shape scores = late_.contains(node.input(1)) ? Shape{} : n.b.shape(n[1]);
    selection.multi_label = scores.size() == 3 && scores[1] > 1;
    selection.per_class = selection.multi_label || offsets_.contains(node.input(0));
  }

 private:
  std::optional<float> number(const NodeReader& n, int index) const {
    if (!n.has(index) || late_.contains(n.node.input(index))) return std::nullopt;
    return uniform_value(n.b.graph(), n[index]);
  }

  // One NMS serves all classes when each box is first moved by a multiple of its class number.
  void follow_class_numbers(const NodeReader& n) {
    const auto reads = [&](const std::unordered_set<std::string>& names) {
      return std::ranges::any_of(n.node.input(),
                                 [&](const auto& name) { return names.contains(name); });
    };
    const std::string& type = n.node.op_type();
    const bool multiplies = type == "Mul" && number(n, 0) != 0.0F && number(n, 1) != 0.0F;
    if (reads(offsets_) || (multiplies && reads(class_numbers_))) {
      offsets_.insert(n.node.output().begin(), n.node.output().end());
    }
    if (type == "ArgMax" || (type != "Shape" && reads(class_numbers_))) {
      class_numbers_.insert(n.node.output().begin(), n.node.output().end());
    }
  }

  Importer& importer_;
  const std::unordered_set<std::string>& late_;
  std::unordered_set<std::string> class_numbers_;
  std::unordered_set<std::string> offsets_;
};

}  // namespace

void import_nodes(const proto::GraphProto& source, Importer& importer, ImportedGraph& imported) {
  const auto ending = std::make_shared<InterpretedEnding>();
  ending->opset = importer.opset();
  ending->folder = importer.folder();
  // The names of the values that only the ending can compute.
  std::unordered_set<std::string> late;
  std::unordered_set<std::string> handed_over;
  const auto is_late = [&](const std::string& name) { return late.contains(name); };
  const auto is_known = [&](const std::string& name) {
    return importer.builder().is_constant(importer.value(name));
  };
  const auto hand_over = [&](const std::string& name) {
    if (is_late(name) || !handed_over.insert(name).second) return;
    imported.graph.add_output(importer.value(name));
    ending->inputs.push_back(name);
  };

  SelectionReader selection(importer, late);
  for (const proto::NodeProto* node : running_order(source)) {
    const bool needs_values = is_tensorrt_nms(*node) || Registry::get().of(*node).needs_values;
    const bool may_wait = needs_values || !late.empty();
    const std::vector<std::string> names =
        may_wait ? names_read(*node) : std::vector<std::string>{};
    if (std::ranges::none_of(names, is_late) &&
        (!needs_values || std::ranges::all_of(names, is_known))) {
      importer.run(*node);
      continue;
    }
    std::ranges::for_each(names, hand_over);
    selection.read(*node, imported.selection);
    late.insert(node->output().begin(), node->output().end());
    ending->nodes.push_back(*node);
  }
  for (const auto& output : source.output()) {
    hand_over(output.name());
    ending->outputs.push_back(output.name());
  }
  if (!ending->nodes.empty()) imported.ending = ending;
}

}  // namespace oncelook::onnx
