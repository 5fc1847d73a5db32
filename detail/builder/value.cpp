#include <runnel/builder/value.hpp>

#include "inputs.hpp"

namespace runnel {
namespace detail {
namespace {

Value change_variable(std::string_view op, const Value& variable, const Input& x) {
  return composed({x, variable}, [&](Blueprint& blueprint) {
    const SlotId slot = blueprint.slot_of(variable);
    const Value value = as_value(blueprint, x, variable.dtype());
    require(value.dtype() == variable.dtype() && compatible(value.shape(), variable.shape()),
            "the variable {} is {} {}, but the value is {} {}", quote(variable.name()), variable.dtype(),
            variable.shape(), value.dtype(), value.shape());
    if (blueprint.is_resource_variable(slot))
      return add_op(blueprint, std::string(op) + "VariableOp", {variable, value});
    require(variable.wire().op != none && blueprint.ops[variable.wire().op].role() == Role::resource,
            "{} is not a variable", quote(variable.name()));
    return add_op(blueprint, op, {variable, value});
  });
}

}  // namespace
}  // namespace detail

const detail::Wire& Value::wire() const {
  require(has_value(), "the value is empty: it was default-constructed, or is a gradient that does not exist");
  return wire_;
}

DType Value::dtype() const { return wire().blueprint->content(wire().blueprint->slot_of(*this)).dtype; }

PartialShape Value::shape() const {
  return detail::plain(wire().blueprint->content(wire().blueprint->slot_of(*this)).shape);
}

std::string Value::name() const {
  return wire().op != detail::none ? wire_.blueprint->ops[wire_.op].name : wire_.blueprint->tensor_name(wire_.slot);
}

Value::operator std::string() const {
  const detail::Blueprint& blueprint = *wire().blueprint;
  require(wire_.op != detail::none && blueprint.ops[wire_.op].block == detail::root_block,
          "{} is inside a branch or a loop, so a run cannot name it", detail::quote(name()));
  return wire_.slot == detail::none ? name()
                                    : blueprint.tensor_name(blueprint.shared_read(wire_.slot).value_or(wire_.slot));
}

Value Value::output(int index) const {
  require(wire().op != detail::none && index >= 0 && index < std::ssize(wire_.blueprint->ops[wire_.op].outputs),
          "the node {} has no output {}", detail::quote(name()), index);
  return wire_.blueprint->value(wire_.blueprint->ops[wire_.op].outputs[index]);
}

Value Value::apply(std::string_view op, const Input& x) { return apply_op(op, {x}); }
Value Value::apply(std::string_view op, const Input& x, const Input& y) { return apply_op(op, {x, y}); }

Value apply_op(std::string_view op, const Inputs& inputs, const Attributes& attributes) {
  return detail::composed(inputs,
                          [&](detail::Blueprint& blueprint) { return add_op(blueprint, op, inputs, attributes); });
}

Value named(std::string_view name, const Input& x) {
  return detail::composed({x}, [&](detail::Blueprint& blueprint) {
    return add_op(blueprint, "Identity", {x}, {}, blueprint.exact_name(name));
  });
}

Value assign(const Value& variable, const Input& x) { return detail::change_variable("Assign", variable, x); }
Value assign_add(const Value& variable, const Input& x) { return detail::change_variable("AssignAdd", variable, x); }

}  // namespace runnel
