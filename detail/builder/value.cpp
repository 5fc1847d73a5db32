#include <runnel/builder/value.hpp>

#include "inputs.hpp"

namespace runnel {
namespace detail {
namespace {

Value change_variable(std::string_view op, const Value& variable, const Input& x) {
  return build_from({x, variable}, [&](BuilderGraph& graph) {
    const SlotId slot = graph.slot_of(variable);
    const Value value = as_value(graph, x, variable.dtype());
    require(detail::same_storage(value.dtype(), variable.dtype()) && compatible(value.shape(), variable.shape()),
            "the variable {} is {} {}, but the value is {} {}", quote(variable.name()), variable.dtype(),
            variable.shape(), value.dtype(), value.shape());
    if (graph.is_resource_variable(slot)) return add_op(graph, std::string(op) + "VariableOp", {variable, value});
    require(ref_of(variable).op != none && graph.ops[ref_of(variable).op].role() == Role::resource,
            "{} is not a variable", quote(variable.name()));
    return add_op(graph, op, {variable, value});
  });
}

}  // namespace
}  // namespace detail

const detail::ValueRef& Value::ref() const {
  require(has_value(), "the value is empty: it was default-constructed, or is a gradient that does not exist");
  return ref_;
}

DType Value::dtype() const { return ref().graph->content(ref().graph->slot_of(*this)).dtype; }

PartialShape Value::shape() const { return detail::plain(ref().graph->content(ref().graph->slot_of(*this)).shape); }

std::string Value::name() const {
  return ref().op != detail::none ? ref_.graph->ops[ref_.op].name : ref_.graph->tensor_name(ref_.slot);
}

Value::operator std::string() const {
  const detail::BuilderGraph& graph = *ref().graph;
  require(ref_.op != detail::none && graph.ops[ref_.op].block == detail::root_block,
          "{} is inside a branch or a loop, so a run cannot name it", detail::quote(name()));
  return ref_.slot == detail::none ? name() : graph.tensor_name(graph.shared_read(ref_.slot).value_or(ref_.slot));
}

Value Value::output(int index) const {
  require(ref().op != detail::none && index >= 0 && index < std::ssize(ref_.graph->ops[ref_.op].outputs),
          "the node {} has no output {}", detail::quote(name()), index);
  return ref_.graph->value(ref_.graph->ops[ref_.op].outputs[index]);
}

Value Value::apply(std::string_view op, const Input& x) { return apply_op(op, {x}); }
Value Value::apply(std::string_view op, const Input& x, const Input& y) { return apply_op(op, {x, y}); }

Value apply_op(std::string_view op, const Inputs& inputs, const Attributes& attributes) {
  return detail::build_from(inputs, [&](detail::BuilderGraph& graph) { return add_op(graph, op, inputs, attributes); });
}

Value named(std::string_view name, const Input& x) {
  return detail::build_from(
      {x}, [&](detail::BuilderGraph& graph) { return add_op(graph, "Identity", {x}, {}, graph.exact_name(name)); });
}

Value assign(const Value& variable, const Input& x) { return detail::change_variable("Assign", variable, x); }
Value assign_add(const Value& variable, const Input& x) { return detail::change_variable("AssignAdd", variable, x); }

}  // namespace runnel
