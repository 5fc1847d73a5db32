#pragma once

#include "pipeline.hpp"

namespace runnel::detail {

/// Within this range, a scale and its reciprocal take no weight out of the normal numbers, so it matters only to the
/// rounding where they are applied.
bool is_moderate(float scale);

/// The result of a step on constants as a `NarrowWeight`, if the step only casts or dequantises weights. Otherwise, no
/// tensor.
Tensor widened_weight(const Step& step, Inference& op, const PassContext& context);

}  // namespace runnel::detail
