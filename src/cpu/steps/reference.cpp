#include <algorithm>

#include "cpu/lowering.h"

namespace oncelook::cpu {
namespace {

Tensor load_tensor(const Frame& frame, ValueId id) {
  const TensorType& type = frame.layout.type(id);
  if (type.dtype == DType::f32) return frame.view(id).to_tensor();
  Tensor tensor = Tensor::zeros(type);
  std::copy_n(reinterpret_cast<const int64_t*>(frame.layout.address(id, frame.buffer.data())),
              tensor.size(), tensor.mutable_values<int64_t>().begin());
  return tensor;
}

void store_tensor(const Tensor& tensor, const Frame& frame, ValueId id) {
  std::byte* address = frame.layout.address(id, frame.buffer.data());
  if (tensor.dtype() == DType::i64) {
    std::ranges::copy(tensor.values<int64_t>(), reinterpret_cast<int64_t*>(address));
    return;
  }
  const float* next = tensor.values<float>().data();
  for_each_offset(tensor.shape(), frame.view(id).strides, 0,
                  [&](int64_t offset) { reinterpret_cast<float*>(address)[offset] = *next++; });
}

}  // namespace

bool lower_by_reference(Lowering& lowering, const Node& node) {
  lowering.add(node, "reference " + std::string(node.op->name()),
               [node, known = lowering.graph.operands(node)](Frame& frame) {
                 std::vector<Tensor> operands = known;
                 for (size_t i = 0; i < operands.size(); ++i) {
                   if (operands[i].present() && !operands[i].has_values()) {
                     operands[i] = load_tensor(frame, node.inputs[i]);
                   }
                 }
                 const std::vector<Tensor> results = node.op->evaluate(operands);
                 for (size_t i = 0; i < results.size(); ++i) {
                   store_tensor(results[i], frame, node.outputs[i]);
                 }
               });
  return true;
}

}  // namespace oncelook::cpu
