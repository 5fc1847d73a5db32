#include <runnel/builder/array.hpp>

#include "inputs.hpp"

namespace runnel {
namespace detail {
namespace {

/// Calls `build` with the input as a value. What the shape already tells becomes a constant, so that the tensor need
/// not be computed, read or kept for it.
template <class Build>
Value from_shape(const Input& x, const Build& build) {
  return build_from({x}, [&](BuilderGraph& graph) { return build(graph, as_value(graph, x)); });
}

Value filled_like(const Input& x, int number, std::string_view op) {
  return from_shape(x, [&](BuilderGraph& graph, const Value& value) {
    if (!value.shape().is_complete() || !dtypes::numbers.contains(value.dtype())) return apply_op(op, {value});
    return apply_op("Fill", {shape_of(value), as_value(graph, number, value.dtype())});
  });
}

}  // namespace
}  // namespace detail

Value shape_of(const Input& x, DType dtype) {
  return detail::from_shape(x, [&](detail::BuilderGraph& graph, const Value& value) {
    if (value.shape().is_complete()) return as_value(graph, value.shape().dims(), dtype);
    const bool is_variable = graph.is_resource_variable(graph.slot_of(value));
    return apply_op(is_variable ? "VariableShape" : "Shape", {value}, {{"out_type", dtype}});
  });
}

Value rank_of(const Input& x) {
  return detail::from_shape(x, [](detail::BuilderGraph& graph, const Value& value) {
    return value.shape().has_rank() ? as_value(graph, value.shape().rank()) : apply_op("Rank", {value});
  });
}

Value element_count(const Input& x) {
  return detail::from_shape(x, [](detail::BuilderGraph& graph, const Value& value) {
    const Index size = value.shape().size();
    return is_known(size) ? as_value(graph, size, DType::int32) : apply_op("Size", {value});
  });
}

Value zeros_like(const Input& x) { return detail::filled_like(x, 0, "ZerosLike"); }
Value ones_like(const Input& x) { return detail::filled_like(x, 1, "OnesLike"); }

Value reshape(const Input& x, const Input& shape) { return apply_op("Reshape", {x, shape}); }
Value expand_dims(const Input& x, const Input& axis) { return apply_op("ExpandDims", {x, axis}); }
Value broadcast_to(const Input& x, const Input& shape) { return apply_op("BroadcastTo", {x, shape}); }
Value transpose(const Input& x, const Input& order) { return apply_op("Transpose", {x, order}); }

Value concat(const Inputs& parts, const Input& axis) {
  std::vector<Input> inputs = parts;
  inputs.push_back(axis);
  // TensorFlow's op takes no fewer than two.
  return parts.size() == 1 ? apply_op("Identity", parts) : apply_op("ConcatV2", inputs);
}

Value stack(const Inputs& parts, int axis) { return apply_op("Pack", parts, {{"axis", axis}}); }

std::vector<Value> split(const Input& x, int count, const Input& axis) {
  const Value first = apply_op("Split", {axis, x}, {{"num_split", count}});
  std::vector<Value> parts;
  parts.reserve(count);
  for (int i = 0; i < count; ++i) parts.push_back(first.output(i));
  return parts;
}

Value slice(const Input& x, const Input& begin, const Input& size) { return apply_op("Slice", {x, begin, size}); }

Value gather(const Input& x, const Input& indices) {
  return detail::build_from({x, indices}, [&](detail::BuilderGraph& graph) {
    const Value table = as_value(graph, x);
    if (!graph.is_resource_variable(graph.slot_of(table))) return apply_op("GatherV2", {table, indices, 0});
    return apply_op("ResourceGather", {table, indices}, {{"dtype", table.dtype()}});
  });
}

}  // namespace runnel
