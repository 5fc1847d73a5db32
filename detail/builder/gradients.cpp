#include <runnel/builder/array.hpp>
#include <runnel/builder/backward.hpp>
#include <runnel/builder/gradients.hpp>
#include <runnel/builder/math.hpp>

#include "backpropagation.hpp"
#include "capture.hpp"
#include "inputs.hpp"

namespace runnel {
namespace detail {
namespace {

SlotId differentiable_slot(BuilderGraph& graph, const Value& value) {
  require(dtypes::inexact.contains(value.dtype()), "{} is {}, but only floats have gradients", quote(value.name()),
          value.dtype());
  return capture_slot(graph, graph.slot_of(value));
}

/// The axes over which `shape` was broadcast to `whole`, if the shapes prove them.
std::optional<Dims> broadcast_axes(const PartialShape& shape, const PartialShape& whole) {
  if (!shape.has_rank() || whole.rank() < shape.rank()) return std::nullopt;
  Dims axes;
  for (int axis = 0; axis < whole.rank(); ++axis) {
    const int own = axis - (whole.rank() - shape.rank());
    if (own < 0 || (shape[own] == 1 && whole[axis] != 1)) {
      axes.push_back(axis);
    } else if (shape[own] == unknown_dim || (!is_known(shape[own]) && shape[own] != whole[axis])) {
      return std::nullopt;
    }
  }
  return axes;
}

}  // namespace
}  // namespace detail

std::vector<Value> gradients(const Value& y, const std::vector<Value>& xs, std::source_location where) {
  return gradients({y}, {Value()}, xs, where);
}

std::vector<Value> gradients(const std::vector<Value>& ys, const std::vector<Value>& dys, const std::vector<Value>& xs,
                             std::source_location where) {
  detail::BuilderGraph& graph = detail::builder_graph_of({ys.empty() ? Input(0, where) : Input(ys[0], where)});
  return detail::at_line(graph, where, [&] {
    require(ys.size() == dys.size(), "there are {} ys, but {} dys", ys.size(), dys.size());
    const BuildScope scope = GraphBuilder::of(ys[0]).name_scope("gradients");
    detail::Slots outputs;
    detail::Slots inputs;
    for (const Value& y : ys) outputs.push_back(detail::differentiable_slot(graph, y));
    for (const Value& x : xs) inputs.push_back(detail::differentiable_slot(graph, x));

    const std::set<detail::SlotId> active = detail::active_slots(graph, outputs, inputs);
    detail::Backpropagation pass(graph, active);
    for (std::size_t i = 0; i < ys.size(); ++i) {
      Value dy = dys[i];
      if (dy.has_value() && !dy.shape().is_complete()) {
        const BuildScope beside_dy = graph.open_scope();
        if (detail::ref_of(dy).op != detail::none) graph.context().device = graph.ops[detail::ref_of(dy).op].device;
        dy = apply_op("EnsureShape", {dy}, {{"shape", ys[i].shape()}});
      }
      pass.add(outputs[i], dy.has_value() ? dy : ones_like(ys[i]));
    }
    pass.run(detail::none);
    std::vector<Value> results;
    results.reserve(xs.size());
    for (const detail::SlotId input : inputs) results.push_back(pass.total(input));
    return results;
  });
}

Value stop_gradient(const Input& x) { return apply_op("StopGradient", {x}); }

std::string_view Backward::type() const {
  const detail::BuiltOp& op = pass_->graph().ops[op_];
  return op.custom_gradient ? op.custom_gradient->type : op.type;
}

const Attributes& Backward::attributes() const { return pass_->graph().ops[op_].attributes; }
Attributes Backward::with_defaults() const { return detail::with_defaults(pass_->graph().ops[op_]); }

int Backward::input_count() const { return static_cast<int>(pass_->graph().ops[op_].inputs.size()); }
int Backward::output_count() const { return static_cast<int>(pass_->graph().ops[op_].outputs.size()); }

Value Backward::input(int index) const {
  require(index >= 0 && index < input_count(), "the node has no input {}", index);
  return pass_->graph().value(pass_->graph().ops[op_].inputs[index]);
}

Value Backward::output(int index) const { return pass_->graph().value_of_op(op_).output(index); }

Inputs Backward::all_inputs() const {
  Inputs inputs;
  inputs.reserve(input_count());
  for (int i = 0; i < input_count(); ++i) inputs.emplace_back(input(i));
  return inputs;
}

GraphBuilder Backward::builder() const { return GraphBuilder::of(output()); }

std::optional<Dims> Backward::integers(int input) const {
  const Tensor tensor = pass_->graph().evaluate(detail::ref_of(this->input(input)).slot);
  return tensor ? std::optional(detail::to_integers(tensor)) : std::nullopt;
}

Value Backward::dy(int output) const { return pass_->total_or_zeros(detail::ref_of(this->output(output)).slot); }

Inputs Backward::all_dys() const {
  Inputs dys;
  dys.reserve(output_count());
  for (int i = 0; i < output_count(); ++i) dys.emplace_back(dy(i));
  return dys;
}

std::vector<Value> Backward::dy_parts(int output) const {
  return pass_->parts(detail::ref_of(this->output(output)).slot);
}

bool Backward::needs(int input) const { return pass_->is_active(detail::ref_of(this->input(input)).slot); }
void Backward::pass(int input, const Value& gradient) const {
  pass_->add(detail::ref_of(this->input(input)).slot, gradient);
}

Value Backward::summed_to(const Value& gradient, const Value& like) {
  detail::BuilderGraph& graph = *detail::ref_of(gradient).graph;
  const PartialShape shape = graph.content(graph.slot_of(like)).shape;
  const PartialShape whole = graph.content(graph.slot_of(gradient)).shape;
  if (const std::optional<Dims> axes = detail::broadcast_axes(shape, whole)) {
    if (axes->empty()) return gradient;
    const Value sum = reduce_sum(gradient, *axes);
    return sum.shape().rank() == shape.rank() ? sum : reshape(sum, shape_of(like));
  }
  const Value axes = apply_op("BroadcastGradientArgs", {shape_of(like), shape_of(gradient)});
  return reshape(reduce_sum(gradient, axes), shape_of(like));
}

}  // namespace runnel
