#pragma once

#include "pipeline.hpp"

namespace runnel::detail {

/// Whether the step multiplies or divides float32 weights by a number for each column, as a weight norm does, for one
/// product or convolution alone. Folding it would hold the weights twice.
bool scales_weights_of_product(const Rewriter& rewriter, const PassContext& context, StepId id);

/// Has such a step scale the product's result instead, which the product's epilogue can then do.
void scale_product_instead(Rewriter& rewriter, StepId id);

}  // namespace runnel::detail
