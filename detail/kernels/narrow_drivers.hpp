// What the drivers of products by narrow weights share.
#pragma once

#include <runnel/detail/kernels/stored_gemm.hpp>

#include <memory>

namespace runnel::detail {

/// The right operand, if it is a constant that may be packed. Else no tensor.
Tensor packable_weights(const Binding& op, const GemmShape& shape);

/// Whether the weights are one matrix, each of whose columns lies in one channel.
bool has_a_channel_for_each_column(const NarrowWeight& narrow, const GemmShape& shape);

/// Calls `bind` with a view of the node that has `source` as its weights.
std::shared_ptr<const GemmDriver> with_weights(Binding& op, const GemmShape& shape, const Tensor& source,
                                               FunctionRef<std::shared_ptr<const GemmDriver>(Binding&)> bind);

inline std::shared_ptr<const GemmDriver> driver_on(Binding& op, const Tensor& source, const GemmShape& shape,
                                                   const Microkernel& kernel) {
  return with_weights(op, shape, source,
                      [&](Binding& narrow) { return std::make_shared<const GemmDriver>(narrow, shape, kernel); });
}

}  // namespace runnel::detail
