#include "variables.hpp"

#include "inputs.hpp"

#include <limits>

namespace runnel::detail {

Value add_variable(BuilderGraph& graph, const std::string& name, const Input& initial, bool is_reference) {
  // The initialiser must not wait for what the variable's users wait for.
  const BuildScope scope = graph.enter(root_block);
  const Value first = graph.value(tensor_slot(graph, initial));
  require(dtypes::all.contains(first.dtype()), "a variable cannot hold a {}", first.dtype());
  const Value variable = add_op(graph, is_reference ? "VariableV2" : "VarHandleOp", {},
                                {{"dtype", first.dtype()}, {"shape", first.shape()}, {"shared_name", name}}, name);
  const Value assignment =
      add_op(graph, is_reference ? "Assign" : "AssignVariableOp", {variable, first}, {}, name + "/initialize");
  graph.initializers.push_back(ref_of(assignment).op);
  return variable;
}

Value count_up(const Value& counter) {
  return apply_op("ResourceCountUpTo", {counter}, {{"T", DType::int64}, {"limit", std::numeric_limits<Index>::max()}});
}

Value next_seed(BuilderGraph& graph) {
  if (graph.draw_count == none) {
    const BuildScope scope = graph.open_scope();
    graph.context().device.clear();
    const Value count = add_variable(graph, graph.free_name("random_draws"), Tensor::scalar(Index{0}));
    graph.draw_count = graph.slot_of(count);
  }
  // A builder that adds to a built model counts from zero again, and must not repeat that model's numbers.
  const auto key = static_cast<Index>(graph.seed ^ (graph.base.graph().nodes().size() << 32U));
  return as_value(graph, {key, count_up(graph.value(graph.draw_count))});
}

}  // namespace runnel::detail
