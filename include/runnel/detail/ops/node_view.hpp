#pragma once

#include <runnel/detail/ops/fact.hpp>

#include <string_view>

namespace runnel::detail {

/// What Runnel's own shape rules and kernels, and the planner, can ask of a node. They reach it as `internals(op)`.
class NodeInternals {
 public:
  explicit NodeInternals(const Operands& operands) : operands_(operands) {}

  const Operands& operands() const { return operands_; }
  const Fact& input_fact(int input) const { return operands_.facts[operands_.inputs[input]]; }
  Fact& output_fact(int output) const { return operands_.outputs[output]; }
  /// An input's fact, with its value if that can be computed now.
  const Fact& evaluated(int input) const {
    note_consulted(input_fact(input).is_constant ? &Consulted::constants : &Consulted::other_things);
    if (!input_fact(input).value) operands_.evaluate(operands_.inputs[input]);
    return input_fact(input);
  }
  void note_consulted(bool Consulted::* what) const {
    if (operands_.consulted != nullptr) operands_.consulted->*what = true;
  }
  /// As many of the elements of a short integer input as are known.
  Elements elements(int input) const;

  /// The session's limits, through which a kernel allocates whatever has a size that comes from its data.
  MemoryBudget budget() const { return operands_.budget != nullptr ? *operands_.budget : MemoryBudget(); }
  bool runs_now() const { return operands_.runs_now; }

  /// What is known of an input that is a list.
  ListFact list(int input) const { return input_fact(input).list ? *input_fact(input).list : ListFact(); }
  void set_list(int output, ListFact list) const;

  // A shape rule that asks one of these two for what only a run will give has to be run again then, unless it says
  // otherwise with `forget_lacked_values`.

  /// The value of an input, or null.
  const Tensor* value(int input);
  /// Like `elements`, with the symbols of those that are unknown sizes.
  SymbolicElements symbolic_elements(int input);

  bool lacked_a_value() const { return lacked_a_value_; }
  void forget_lacked_values() { lacked_a_value_ = false; }

 private:
  Operands operands_;
  bool lacked_a_value_ = false;
};

/// The base of `Inference`, `Binding` and `Evaluation`: what shape rules and kernels can all ask of their node.
class NodeView {
 public:
  explicit NodeView(const Operands& operands) : node_(operands) {}

  /// An attribute, or its default.
  template <class T>
  T attribute(std::string_view name) const {
    return node_.operands().attributes.get<T>(name);
  }
  bool has_attribute(std::string_view name) const { return node_.operands().attributes.find(name) != nullptr; }

  int input_count() const { return static_cast<int>(node_.operands().inputs.size()); }
  int output_count() const { return static_cast<int>(node_.operands().outputs.size()); }

  /// The scales and zero points that a shape rule has given to an input or an output. Most tensors have none.
  const Quantization& quantization(int input) const { return input_fact(input).quantization; }
  const Quantization& output_quantization(int output = 0) const { return output_fact(output).quantization; }

 protected:
  const Fact& input_fact(int input) const { return node_.input_fact(input); }
  Fact& output_fact(int output) const { return node_.output_fact(output); }

 private:
  friend NodeInternals& internals(NodeView& op);
  friend const NodeInternals& internals(const NodeView& op);

  NodeInternals node_;
};

inline NodeInternals& internals(NodeView& op) { return op.node_; }
inline const NodeInternals& internals(const NodeView& op) { return op.node_; }

}  // namespace runnel::detail
