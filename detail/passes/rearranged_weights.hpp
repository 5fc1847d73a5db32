#pragma once

#include "../core/weight.hpp"
#include "pipeline.hpp"

namespace runnel::detail {

/// The results of a step on constants, if it transposes, cuts or joins weights; else none. The model drops a weight
/// once such results hold all of its elements. Weights that are held narrow stay so.
std::vector<Tensor> rearranged_weights(const Step& step, Inference& op, const PassContext& context);

/// Constant matrices, joined along an axis, and held in the same way. No tensor if they are held in different narrow
/// forms, or if memory is short. `step` is the one that is to read the result.
Tensor joined_weights(std::span<const Tensor> matrices, int axis, const Step& step, const PassContext& context);

}  // namespace runnel::detail
