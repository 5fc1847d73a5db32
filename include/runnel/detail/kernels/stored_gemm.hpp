#pragma once

// Products by constant weights in the form in which the model holds them: narrow, or shared with a Gather.

#include <runnel/detail/core/stored_weights.hpp>
#include <runnel/detail/kernels/gemm_driver.hpp>
#include <runnel/kernels/binding.hpp>

#include <memory>

namespace runnel::detail {

/// A driver of float32 GEMMs that packs the node's constant weights as the float16, bfloat16, int8 or uint8 in which
/// they are stored, and widens them in its registers. Null if they are not narrow, or no microkernel can do that.
std::shared_ptr<const GemmDriver> narrow_weights_driver(Binding& op, const GemmShape& shape);

/// If the driver has packed the node's weights transposed, as it does a tied embedding, this lets a Gather read their
/// rows from that form.
void offer_rows_to_gathers(const Binding& op, const GemmShape& shape, const GemmDriver& driver);

}  // namespace runnel::detail
