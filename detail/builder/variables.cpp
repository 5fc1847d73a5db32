#include "variables.hpp"

#include "inputs.hpp"

#include <limits>

namespace runnel::detail {

Value add_variable(Blueprint& blueprint, const std::string& name, const Input& initial, bool is_reference) {
  // The initialiser must not wait for what the variable's users wait for.
  const BuildScope scope = blueprint.enter(root_block);
  const Value first = blueprint.value(tensor_slot(blueprint, initial));
  require(dtypes::all.contains(first.dtype()), "a variable cannot hold a {}", first.dtype());
  const Value variable = add_op(blueprint, is_reference ? "VariableV2" : "VarHandleOp", {},
                                {{"dtype", first.dtype()}, {"shape", first.shape()}, {"shared_name", name}}, name);
  const Value assignment =
      add_op(blueprint, is_reference ? "Assign" : "AssignVariableOp", {variable, first}, {}, name + "/initialize");
  blueprint.initializers.push_back(assignment.wire().op);
  return variable;
}

Value count_up(const Value& counter) {
  return apply_op("ResourceCountUpTo", {counter}, {{"T", DType::int64}, {"limit", std::numeric_limits<Index>::max()}});
}

Value next_seed(Blueprint& blueprint) {
  if (blueprint.draw_count == none) {
    const BuildScope scope(blueprint.shared_from_this());
    blueprint.context().device.clear();
    const Value count = add_variable(blueprint, blueprint.free_name("random_draws"), Tensor::scalar(Index{0}));
    blueprint.draw_count = blueprint.slot_of(count);
  }
  // A builder that adds to a built model counts from zero again, and must not repeat that model's numbers.
  const auto key = static_cast<Index>(blueprint.seed ^ (blueprint.base.graph().nodes().size() << 32U));
  return as_value(blueprint, {key, count_up(blueprint.value(blueprint.draw_count))});
}

}  // namespace runnel::detail
