// Pooling, and its gradients.

#include "families.hpp"
#include "layer_operand.hpp"
#include "movement_plan.hpp"
#include "sliding_window.hpp"

#include <runnel/detail/kernels/finite.hpp>
#include <runnel/ops/layer_gradient.hpp>
#include <runnel/ops/pool.hpp>

namespace runnel::detail::nvidia {
namespace {

Launch bind_average_pool(Binding& op) {
  const Window window = Pooling::window_of(op, op.shape(0));
  if (!takes_types(op, {0}) || !takes_sizes(window, window.channels)) return op.decline();
  return [&stream = op.stream<GpuStream>(), dtype = op.output_dtype(), window = narrowed(window, window.channels)](
             const Call& call) { queue_average_pool(stream, dtype, window, call.input(0), call.output()); };
}

/// It reads the attributes from `node`, and not from `op`.
Launch bind_max_pool_as(Binding& op, const NodeView& node) {
  if (ops::MaxPool::channel_window(node) > 0) return op.decline();
  const Window window = Pooling::window_of(node, op.shape(0));
  if (!takes_types(op, {0}) || !takes_sizes(window, window.channels)) return op.decline();
  // TensorFlow gives a finite number for a window of negative infinities.
  return [&stream = op.stream<GpuStream>(), dtype = op.output_dtype(), window = narrowed(window, window.channels),
          least = lowest_finite<float>(op.output_dtype())](const Call& call) {
    queue_max_pool(stream, dtype, window, least, call.input(0), call.output());
  };
}

Launch bind_average_pool_gradient(Binding& op) {
  const Window window = Pooling::window_of(op, op.output_shape());
  if (!takes_types(op, {1}) || !takes_sizes(window, window.channels)) return op.decline();
  op.leave_unread(0);
  return [&stream = op.stream<GpuStream>(), dtype = op.output_dtype(), window = narrowed(window, window.channels)](
             const Call& call) { queue_pool_gradient(stream, dtype, window, nullptr, call.input(1), call.output()); };
}

Launch bind_max_pool_gradient_as(Binding& op, const NodeView& node) {
  const Window window = Pooling::window_of(node, op.shape(0));
  if (!takes_types(op, {0, 2}) || !takes_sizes(window, window.channels)) return op.decline();
  op.leave_unread(1);
  return [&stream = op.stream<GpuStream>(), dtype = op.output_dtype(), window = narrowed(window, window.channels),
          winners = op.scratch<int>(op.shape(2).size())](const Call& call) {
    queue_pool_winners(stream, dtype, window, call.input(0), call[winners]);
    queue_pool_gradient(stream, dtype, window, call[winners], call.input(2), call.output());
  };
}

using BindAs = Launch (*)(Binding&, const NodeView&);

template <BindAs bind>
Launch with_own_window(Binding& op) {
  return bind(op, op);
}

/// The last two inputs are the window's size and its strides.
template <BindAs bind>
Launch with_given_window(Binding& op) {
  const int size = op.input_count() - 2;
  op.leave_unread(size);
  op.leave_unread(size + 1);
  return ops::MaxPoolV2::as_max_pool(op, op.integers(size), op.integers(size + 1),
                                     [&](const NodeView& node) { return bind(op, node); });
}

}  // namespace

void add_pool_kernels(KernelTable& table) {
  table.add<BoundBy<bind_average_pool>>(OpList<ops::AvgPool>{});
  table.add<BoundBy<bind_average_pool_gradient>>(OpList<ops::AvgPoolGrad>{});
  table.add<BoundBy<with_own_window<bind_max_pool_as>>>(OpList<ops::MaxPool>{});
  table.add<BoundBy<with_given_window<bind_max_pool_as>>>(OpList<ops::MaxPoolV2>{});
  table.add<BoundBy<with_own_window<bind_max_pool_gradient_as>>>(OpList<ops::MaxPoolGrad>{});
  table.add<BoundBy<with_given_window<bind_max_pool_gradient_as>>>(OpList<ops::MaxPoolGradV2>{});
}

}  // namespace runnel::detail::nvidia
