#pragma once

// A helper for the passes that fuse kernels which can work on a few lines at a time.

#include <runnel/detail/kernels/line_kernel.hpp>
#include "pipeline.hpp"

#include <algorithm>
#include <optional>

namespace runnel::detail {

/// Describes a step of a specialised program as a part of a fused op, if its kernel offers the interface `Lines` at
/// these sizes. The only way to find that out is to bind the kernel.
template <class Lines>
std::optional<FusedPart> as_part(const Rewriter& rewriter, StepId id, const PassContext& context) {
  const Step& step = rewriter.step(id);
  const auto has_shape = [&](ValueId value) { return rewriter.fact(value).shape.is_complete(); };
  // Halves are converted around a whole kernel, so its lines would not see them as floats.
  const auto has_lines = [](DType output) { return output == LineKernel::dtype; };
  if (!step.is_static() || step.guard != none || !std::ranges::all_of(step.inputs, has_shape) ||
      !std::ranges::all_of(step.operation->output_dtypes, has_lines)) {
    return std::nullopt;
  }
  FusedPart part{.input_count = static_cast<int>(step.inputs.size())};
  try {
    step.operation->bind(rewriter.operands(id), context.environment, part.needs);
  } catch (const ValueNotKnownYet&) {
    return std::nullopt;
  } catch (const Error&) {
    step.rethrow();
  }
  return LineKernel::as<Lines>(part.needs.lines) != nullptr ? std::optional(std::move(part)) : std::nullopt;
}

}  // namespace runnel::detail
