#include <runnel/builder/array.hpp>
#include <runnel/builder/math.hpp>

#include "inputs.hpp"

namespace runnel {
namespace detail {
namespace {

Value reduce_all(std::string_view op, const Input& x) {
  return build_from({x},
                    [&](BuilderGraph& /*graph*/) { return apply_op(op, {x, apply_op("Range", {0, rank_of(x), 1})}); });
}

}  // namespace
}  // namespace detail

Value abs(const Input& x) { return apply_op("Abs", {x}); }
Value square(const Input& x) { return apply_op("Square", {x}); }
Value sqrt(const Input& x) { return apply_op("Sqrt", {x}); }
Value rsqrt(const Input& x) { return apply_op("Rsqrt", {x}); }
Value exp(const Input& x) { return apply_op("Exp", {x}); }
Value log(const Input& x) { return apply_op("Log", {x}); }
Value sin(const Input& x) { return apply_op("Sin", {x}); }
Value cos(const Input& x) { return apply_op("Cos", {x}); }
Value tanh(const Input& x) { return apply_op("Tanh", {x}); }
Value conj(const Value& x) { return dtypes::complexes.contains(x.dtype()) ? apply_op("Conj", {x}) : x; }

Value pow(const Input& x, const Input& y) { return apply_op("Pow", {x, y}); }
Value maximum(const Input& x, const Input& y) { return apply_op("Maximum", {x, y}); }
Value minimum(const Input& x, const Input& y) { return apply_op("Minimum", {x, y}); }
Value equal(const Input& x, const Input& y) { return apply_op("Equal", {x, y}); }

Value where(const Input& condition, const Input& if_true, const Input& if_false) {
  return apply_op("SelectV2", {condition, if_true, if_false});
}

Value cast(const Input& x, DType dtype) {
  return detail::build_from({x}, [&](detail::BuilderGraph& graph) {
    const Value value = graph.value(tensor_slot(graph, x));
    return value.dtype() == dtype ? value : apply_op("Cast", {value}, {{"DstT", dtype}});
  });
}

Value matmul(const Input& a, const Input& b, Transposed transposed) {
  return detail::build_from({a, b}, [&](detail::BuilderGraph& graph) {
    const DType dtype =
        (detail::input_as<Value>(a) != nullptr ? *detail::input_as<Value>(a) : as_value(graph, b)).dtype();
    const Value left = as_value(graph, a, dtype);
    const Value right = as_value(graph, b, dtype);
    const bool has_batches = left.shape().rank() != 2 || right.shape().rank() != 2;
    if (has_batches)
      return apply_op("BatchMatMulV2", {left, right}, {{"adj_x", transposed.a}, {"adj_y", transposed.b}});
    return apply_op("MatMul", {left, right}, {{"transpose_a", transposed.a}, {"transpose_b", transposed.b}});
  });
}

Value einsum(std::string equation, const Inputs& operands) {
  std::erase(equation, ' ');  // TensorFlow's op would take them for labels
  return apply_op("Einsum", operands, {{"equation", equation}});
}

Value reduce_sum(const Input& x) { return detail::reduce_all("Sum", x); }
Value reduce_mean(const Input& x) { return detail::reduce_all("Mean", x); }

Value reduce_sum(const Input& x, const Input& axes, bool keep_dims) {
  return apply_op("Sum", {x, axes}, {{"keep_dims", keep_dims}});
}

Value reduce_mean(const Input& x, const Input& axes, bool keep_dims) {
  return apply_op("Mean", {x, axes}, {{"keep_dims", keep_dims}});
}

Value reduce_max(const Input& x, const Input& axes, bool keep_dims) {
  return apply_op("Max", {x, axes}, {{"keep_dims", keep_dims}});
}

Value argmax(const Input& x, const Input& axis) { return apply_op("ArgMax", {x, axis}); }

}  // namespace runnel
