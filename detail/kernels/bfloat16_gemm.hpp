// Products by bfloat16 weights on a dot-product instruction.
#pragma once

#include <runnel/detail/kernels/gemm_driver.hpp>

#include <memory>

namespace runnel::detail {

/// `microkernel` gives the one for a left operand of float32 or of bfloat16. The driver offers the schedule to have
/// that operand, the result and the residual stored as bfloat16. Null unless the weights are constant, and held as
/// bfloat16.
std::shared_ptr<const GemmDriver> bfloat16_driver(Binding& op, const GemmShape& shape,
                                                  FunctionRef<Microkernel(DType)> microkernel);

}  // namespace runnel::detail
