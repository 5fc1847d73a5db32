// Both ops are linear, and one works across channels and the other across pixels, so their order changes only rounding.

#include "convolutions.hpp"

#include <runnel/detail/ops/arithmetic.hpp>

#include <algorithm>

namespace runnel::detail {
namespace {

/// An infinite weight would turn inputs of both signs into NaN, but their mean into an infinity.
bool has_finite_weights(const Fact& filter) {
  return filter.value &&
         std::ranges::all_of(filter.value.values<float>(), [](float weight) { return is_finite(weight); });
}

}  // namespace

void HoistPools::run(Rewriter& rewriter, const PassContext& context) {
  // The pool gets the convolution's input channels. With fewer outputs than this, that costs more than it saves.
  constexpr Index least_outputs = 16;
  for (const StepId id : rewriter.steps()) {
    const Step& pool = rewriter.step(id);
    if (!pool.computes("AvgPool") || !rewriter.fact(pool.first_output).shape.has_rank()) continue;
    const StepId source = rewriter.producer(pool.inputs[0]);
    if (!is_pointwise_convolution(rewriter, source) || rewriter.only_user(pool.inputs[0]) != id) continue;
    const Attributes& attributes = pool.operation->attributes;
    if (channels_first(rewriter.inference(id)) || std::ranges::max(attributes.get<Dims>("strides")) < 2) continue;
    Step convolution = rewriter.step(source);
    const Fact& filter = rewriter.fact(convolution.inputs[1]);
    if (!rewriter.can_fuse(source, id) || !context.is_on_cpu(pool) || filter.shape[3] < least_outputs ||
        !has_finite_weights(filter))
      continue;

    convolution.inputs[0] =
        rewriter.emit(id, *pool.operation->kernel, {convolution.inputs[0]}, attributes, DType::float32);
    convolution.first_output = pool.first_output;
    convolution.pinned = convolution.pinned || pool.pinned;
    rewriter.erase(source);
    rewriter.replace(id, std::move(convolution));
  }
}

}  // namespace runnel::detail
