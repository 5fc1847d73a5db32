#include <runnel/builder/array.hpp>
#include <runnel/builder/graph_builder.hpp>
#include <runnel/builder/layers.hpp>
#include <runnel/builder/math.hpp>

#include "inputs.hpp"

namespace runnel {
namespace detail {
namespace {

Value pool_squares(std::string_view op, const Input& images, Index size) {
  const Dims square{1, size, size, 1};
  return apply_op(op, {images}, {{"ksize", square}, {"strides", square}, {"padding", "VALID"}});
}

}  // namespace
}  // namespace detail

Value relu(const Input& x) { return apply_op("Relu", {x}); }
Value sigmoid(const Input& x) { return apply_op("Sigmoid", {x}); }
Value softmax(const Input& logits) { return apply_op("Softmax", {logits}); }
Value log_softmax(const Input& logits) { return apply_op("LogSoftmax", {logits}); }

Value conv2d(const Input& images, const Input& filter, Index stride, const std::string& padding) {
  return apply_op("Conv2D", {images, filter}, {{"strides", Dims{1, stride, stride, 1}}, {"padding", padding}});
}

Value max_pool(const Input& images, Index size) { return detail::pool_squares("MaxPool", images, size); }
Value average_pool(const Input& images, Index size) { return detail::pool_squares("AvgPool", images, size); }

Value dropout(const Input& x, const Input& rate) {
  return detail::build_from({x, rate}, [&](detail::BuilderGraph& graph) {
    const Value value = as_value(graph, x);
    const Value lost = as_value(graph, rate, value.dtype());
    if (const Tensor known = graph.evaluate(graph.slot_of(cast(lost, DType::float64)))) {
      for (const double share : known.values<double>())
        require(share >= 0 && share < 1, "the rate {} is outside [0, 1)", share);
    }
    const Value stays = GraphBuilder::of(value).random_uniform(shape_of(value), value.dtype()) >= lost;
    return where(stays, value / (1 - lost), 0);
  });
}

Value softmax_cross_entropy(const Input& logits, const Input& labels) {
  return detail::build_from({logits, labels}, [&](detail::BuilderGraph& graph) {
    const Value given = as_value(graph, labels);
    if (!dtypes::integers.contains(given.dtype())) return apply_op("SoftmaxCrossEntropyWithLogits", {logits, labels});
    const Value classes = dtypes::indices.contains(given.dtype()) ? given : cast(given, DType::int64);
    return apply_op("SparseSoftmaxCrossEntropyWithLogits", {logits, classes});
  });
}

}  // namespace runnel
