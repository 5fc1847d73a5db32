// Writes the nodes of a graph or of a function's body, without their names having to be made up at each call.
#pragma once

#include "../load_budget.hpp"

#include <runnel/graph/function.hpp>
#include <runnel/graph/graph.hpp>

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace runnel::detail::tflite {

class Emitter;

/// A tensor, as the nodes of its emitter name it. With no emitter, it is an input that was left out.
struct Output {
  std::string name{};
  DType dtype = DType::invalid;
  const Emitter* emitter = nullptr;

  explicit operator bool() const { return emitter != nullptr; }
};

using Outputs = std::vector<Output>;

/// One result of an op that has several. A function's body names it by the op's own word for it, if there are several.
struct Port {
  DType dtype;
  std::string_view argument = "output";
};

class Emitter {
 public:
  /// For the nodes of the graph itself.
  Emitter(Graph& graph, LoadBudget& budget) : graph_(&graph), budget_(&budget) {}

  /// For a function in the same library. If its nodes read a tensor of another emitter, that becomes an argument.
  static Emitter of_function(const Emitter& outer, std::string name) { return {outer, std::move(name)}; }

  Emitter(const Emitter&) = delete;
  Emitter& operator=(const Emitter&) = delete;

  /// New nodes are named after their op, within this.
  std::string scope;

  /// A name that no other node will get, as near to the wanted one as a node's can be.
  std::string reserve_name(std::string_view wanted);

  /// Its result has the dtype of its first input, unless another is given.
  Output add(std::string_view op, const Outputs& inputs, Attributes attributes = {}, DType dtype = DType::invalid);
  Outputs add_many(std::string_view op, const Outputs& inputs, Attributes attributes, const std::vector<Port>& ports);
  Output add_named(std::string name, std::string_view op, const Outputs& inputs, Attributes attributes, DType dtype);

  /// Adds a node that runs after the effects before it.
  Outputs add_effect(std::string_view op, const Outputs& inputs, Attributes attributes, const std::vector<Port>& ports);

  /// The control edge that waits for the effects since the last call, or none if there were none.
  Output take_effects();

  Output constant(const Tensor& value) {
    return add("Const", {}, {{"dtype", value.dtype()}, {"value", value}}, value.dtype());
  }
  Output number(double value, DType dtype = DType::float32);
  Output integer(Index value) { return number(static_cast<double>(value), DType::int32); }
  Output integers(const Dims& values);

  /// `op(x, value)`, with the value in the dtype of `x`.
  Output with_number(std::string_view op, const Output& x, double value) {
    return add(op, {x, number(value, x.dtype)});
  }
  Output cast(const Output& x, DType dtype) {
    return x.dtype == dtype ? x : add("Cast", {x}, {{"DstT", dtype}}, dtype);
  }
  Output reshape(const Output& x, const Dims& dims) { return add("Reshape", {x, integers(dims)}); }
  Output transpose(const Output& x, const Dims& order) { return add("Transpose", {x, integers(order)}); }
  Output shape_of(const Output& x) { return add("Shape", {x}, {}, DType::int32); }
  Output concat(Outputs parts, Index axis);
  Output reduce(std::string_view op, const Output& x, Index axis, bool keeps_axis);

  // Only for a function.
  Output add_argument(DType dtype);
  /// The tensors of other emitters that it has read, whose arguments follow the others.
  const Outputs& captured() const { return captured_; }
  /// Adds the function to the library, and returns the attribute that names it.
  FunctionName finish(const Outputs& results);

 private:
  Emitter(const Emitter& outer, std::string name)
      : graph_(outer.graph_), budget_(outer.budget_), function_{std::move(name)} {}

  bool is_function() const { return !function_.name.empty(); }
  std::string name_for(std::string_view op) { return reserve_name(scope + '/' + std::string(op)); }
  std::string input_name(const Output& input);
  Outputs add_node(std::string name, std::string_view op, const Outputs& inputs, Attributes attributes,
                   const std::vector<Port>& ports);

  Graph* graph_;
  LoadBudget* budget_;
  Function function_{};
  std::unordered_map<std::string, Index> names_;  // that are taken, each with the last number tried after it
  Output last_effect_;
  Outputs captured_;
  std::unordered_map<std::string, Output> arguments_of_captured_;
};

}  // namespace runnel::detail::tflite
