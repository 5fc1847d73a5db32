#pragma once

#include "pipeline.hpp"

namespace runnel::detail {

/// The result of a step on constants as a `NarrowWeight`, if the step only casts or dequantises weights. Otherwise, no
/// tensor.
Tensor widened_weight(const Step& step, Inference& op, const PassContext& context);

}  // namespace runnel::detail
