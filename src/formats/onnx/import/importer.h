#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "formats/onnx/builder.h"
#include "oncelook_onnx.pb.h"

namespace oncelook::onnx {

using Attribute = proto::AttributeProto;

/// Turns ONNX nodes into a graph's. Given constants for all its inputs, it is an interpreter.
class Importer {
 public:
  /// Bounds the time that loops can take.
  static constexpr int kMaxSteps = 200'000;

  Importer(Graph& graph, int64_t opset, std::filesystem::path folder)
      : builder_(graph), opset_(opset), folder_(std::move(folder)) {}

  Builder& builder() { return builder_; }
  int64_t opset() const { return opset_; }
  const std::filesystem::path& folder() const { return folder_; }

  void bind(const std::string& name, ValueId id) { values_[name] = id; }
  /// `stored` is read on first use, which takes its values.
  void offer(proto::TensorProto& stored) { stored_[stored.name()] = &stored; }
  const proto::TensorProto* stored(const std::string& name) const;
  /// Throws Error if nothing has this name.
  ValueId value(const std::string& name);

  /// Throws Error, with the node's name.
  void run(const proto::NodeProto& node);
  /// Runs the body of a Loop or a branch of an If.
  ValueIds run(const proto::GraphProto& body, const ValueIds& inputs);

 private:
  void count_step();

  Builder builder_;
  int64_t opset_;
  std::filesystem::path folder_;
  std::unordered_map<std::string, ValueId> values_;
  std::unordered_map<std::string, proto::TensorProto*> stored_;
  int steps_ = 0;
};

/// One node on its way in. It notes which attributes were read, because one that nobody reads would
/// change the meaning in silence. Every method throws Error on a malformed node.
class NodeReader final : public AttributeVisitor {
 public:
  NodeReader(Importer& from, const proto::NodeProto& source)
      : importer(from), b(from.builder()), node(source), read_(source.attribute_size()) {}

  Importer& importer;
  Builder& b;
  const proto::NodeProto& node;

  bool has(int index) const { return index < node.input_size() && !node.input(index).empty(); }
  ValueId operator[](int index) const;
  ValueId optional(int index) const { return has(index) ? (*this)[index] : kAbsent; }
  ValueIds inputs() const;
  /// An input that must be a constant.
  Tensor known(int index, DType dtype) const;
  /// A list that is an attribute in old opsets and an input in new ones.
  std::optional<Shape> list(std::string_view name, int index);

  void operator()(std::string_view name, int64_t& value) override;
  void operator()(std::string_view name, float& value) override;
  void operator()(std::string_view name, std::string& value) override;
  void operator()(std::string_view name, Shape& value) override;
  void operator()(std::string_view name, std::vector<float>& value);
  template <typename T>
  T attribute(std::string_view name, T fallback) {
    (*this)(name, fallback);
    return fallback;
  }
  const Attribute* find(std::string_view name, Attribute::AttributeType type);
  /// For attributes that make no difference to what is implemented.
  void ignore(std::initializer_list<std::string_view> names);
  /// For an attribute of which one value is implemented.
  void require(std::string_view name, int64_t value);
  void require(std::string_view name, const std::string& value);
  void check_all_read() const;

  /// `op` with its attributes read from the node.
  template <std::derived_from<Op> T>
  T configured(T op) {
    op.attributes(*this);
    return op;
  }

 private:
  std::vector<bool> read_;
};

/// The one list of the operators that can be imported.
struct Registry {
  struct Entry {
    std::function<ValueIds(NodeReader&)> convert;
    /// Whether it can run only once the values of its inputs are known.
    bool needs_values = false;
  };
  std::unordered_map<std::string_view, Entry> entries;

  /// `convert` gives the node's output, or all its outputs.
  template <typename Convert>
  void add(std::string_view name, Convert convert, bool needs_values = false) {
    entries[name] = {[convert](NodeReader& n) { return ValueIds{convert(n)}; }, needs_values};
  }
  /// Adds an operator whose inputs and attributes are ONNX's own, under its name.
  template <std::derived_from<Op> T>
  void add(T op) {
    add(op.name(), [op](NodeReader& n) { return n.b.apply(n.configured(op), n.inputs()); });
  }

  static const Registry& get();
  /// Throws Error, with the node's name, if its operator is unknown.
  const Entry& of(const proto::NodeProto& node) const;
};

void add_map_operators(Registry& registry);
void add_math_operators(Registry& registry);
void add_shape_operators(Registry& registry);
void add_quantised_operators(Registry& registry);
void add_selecting_operators(Registry& registry);

/// A node's name, or that of its first output where it has none.
const std::string& name_of(const proto::NodeProto& node);

/// The softmax of the first input, whose `axis` changed its meaning in opset 13.
ValueId softmax_of_opset(NodeReader& n, int64_t opset);

/// Drops the axes of length 1 that are listed.
ValueId squeeze(Builder& b, ValueId x, const Shape& axes);

}  // namespace oncelook::onnx
