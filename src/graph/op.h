#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/tensor.h"

namespace oncelook {

/// Reads or writes an operator's attributes, so that import and export share one list.
struct AttributeVisitor {
  virtual ~AttributeVisitor() = default;
  virtual void operator()(std::string_view name, int64_t& value) = 0;
  virtual void operator()(std::string_view name, float& value) = 0;
  virtual void operator()(std::string_view name, std::string& value) = 0;
  virtual void operator()(std::string_view name, std::vector<int64_t>& value) = 0;
};

/// An operator's inputs. The checked accessors throw Error, so a shape rule that uses them
/// refuses a malformed node.
class Operands {
 public:
  Operands(const std::vector<Tensor>& tensors) : tensors_(tensors) {}

  size_t size() const { return tensors_.size(); }
  auto begin() const { return tensors_.begin(); }
  auto end() const { return tensors_.end(); }
  bool has(size_t index) const { return index < size() && tensors_[index].present(); }

  /// The operand, which must be there.
  const Tensor& operator[](size_t index) const;
  /// A float operand, of the given rank unless that is -1.
  const Tensor& floats(size_t index, int rank = -1) const;
  /// An operand whose values must be known, because a shape depends on them.
  const Tensor& known(size_t index, DType dtype) const;
  Shape known_ints(size_t index) const;

 private:
  std::span<const Tensor> tensors_;
};

using TensorTypes = std::vector<TensorType>;

/// An operator: its meaning in one place, with nothing about devices or speed. Names, inputs and
/// attributes are those of current ONNX wherever ONNX has the operator. Maps are N, C, H, W.
struct Op {
  virtual ~Op() = default;

  virtual std::string_view name() const = 0;
  virtual void attributes(AttributeVisitor& /*visit*/) {}

  /// Checks the operands and gives the output types. Operands that are computed at run time are
  /// placeholders here. Throws Error.
  virtual TensorTypes infer(Operands in) const = 0;

  /// The plain computation: the oracle of the fast kernels, and what folds constants. `out`
  /// arrives zeroed, with the types that infer() gave.
  virtual void reference(Operands in, std::span<Tensor> out) const = 0;

  /// Twice the multiply-adds, for operators that are sums of products.
  virtual double flops(Operands /*in*/, const TensorType& /*out*/) const { return 0; }

  /// infer(), then reference().
  std::vector<Tensor> evaluate(const std::vector<Tensor>& in) const;
};

/// Turns an axis that may count from the end into an index. Throws Error if it is out of range.
int resolve_axis(int64_t axis, int rank);

}  // namespace oncelook
