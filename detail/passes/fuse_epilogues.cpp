#include "pipeline.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace runnel::detail {
namespace {

bool has_epilogue_dtype(const Rewriter& rewriter, const Step& step, const PassContext& context) {
  const DType dtype = rewriter.fact(step.first_output).dtype;
  return dtype == Epilogue::dtype || (dtypes::halves.contains(dtype) && !context.is_on_cpu(step));
}

/// Whether the kernels of both the CPU and the step's own device can apply an epilogue to the step's result.
bool takes_epilogue(const Rewriter& rewriter, StepId id, const PassContext& context) {
  const Step& step = rewriter.step(id);
  const KernelEntry& kernel = *step.operation->kernel;
  if (kernel.takes_epilogue == nullptr) return false;
  // Each part of an epilogue has a value for each channel, so an absurd width is left for the run to refuse.
  constexpr Index max_channels = 1 << 24;
  const Fact& result = rewriter.fact(step.first_output);
  if (!has_epilogue_dtype(rewriter, step, context) || result.shape.rank() < 1) return false;
  if (result.shape.back() <= 0 || result.shape.back() > max_channels) return false;
  const auto device_takes = context.kernel_on_device(step, kernel)->takes_epilogue;
  Inference inference = rewriter.inference(id);
  return kernel.takes_epilogue(inference) && device_takes != nullptr && device_takes(inference);
}

/// What a step would add to the epilogue of the one that gives `input`.
std::optional<Epilogue> as_epilogue(const Rewriter& rewriter, StepId id, ValueId input, const PassContext& context) {
  const Step& step = rewriter.step(id);
  if (step.operation->kernel->as_epilogue == nullptr || !step.is_pure()) return std::nullopt;
  const Fact& result = rewriter.fact(step.first_output);
  if (!has_epilogue_dtype(rewriter, step, context) || !result.shape.has_rank()) return std::nullopt;
  for (ValueId other = step.first_output + 1; other < step.end_output(); ++other) {
    if (rewriter.uses().count(other) > 0) return std::nullopt;
  }
  Inference inference = rewriter.inference(id);
  const auto position = static_cast<int>(std::ranges::find(step.inputs, input) - step.inputs.begin());
  return step.operation->kernel->as_epilogue(inference, position, context.environment.instructions);
}

/// Moves a bias or the like into a product from beyond a view that keeps the channels, as a layer on sequences has. The
/// view stays, and then shows the finished result. Returns whether it moved one.
bool absorb_across_view(Rewriter& rewriter, StepId id, const PassContext& context) {
  const ValueId result = rewriter.step(id).first_output;
  const StepId view = rewriter.only_user(result);
  if (!rewriter.can_fuse(id, view) || !rewriter.step(view).op().is_view || rewriter.step(view).output_count() != 1)
    return false;
  const ValueId viewed = rewriter.step(view).first_output;
  const PartialShape& shape = rewriter.fact(viewed).shape;
  const StepId reader = rewriter.only_user(viewed);
  if (shape.rank() < 1 || shape.back() != rewriter.fact(result).shape.back() || !rewriter.can_fuse(id, reader))
    return false;
  std::optional<Epilogue> next = as_epilogue(rewriter, reader, viewed, context);
  Epilogue epilogue = rewriter.step(id).operation->epilogue;
  if (!next || next->residual || !epilogue.append(*std::move(next))) return false;
  rewriter.edit(id).epilogue = std::move(epilogue);
  rewriter.absorb(id, rewriter.step(reader));
  rewriter.forward(reader, viewed);
  return true;
}

}  // namespace

// A fused step replaces the reader that it has absorbed, so the sweep meets it again at that position, and tries to
// absorb the next reader too.
void FuseEpilogues::run(Rewriter& rewriter, const PassContext& context) {
  for (const StepId id : rewriter.steps()) {
    if (!rewriter.contains(id) || !takes_epilogue(rewriter, id, context)) continue;
    while (absorb_across_view(rewriter, id, context)) {
    }
    const Step& product = rewriter.step(id);
    const StepId reader = rewriter.only_user(product.first_output);
    if (!rewriter.can_fuse(id, reader)) continue;

    std::optional<Epilogue> next = as_epilogue(rewriter, reader, product.first_output, context);
    if (!next) continue;

    Fusion fusion{{id, reader}, id, *product.operation, product.inputs, rewriter.step(reader).first_output};
    if (next->residual) {
      fusion.inputs.push_back(rewriter.step(reader).inputs[*next->residual]);
      next->residual = static_cast<int>(product.inputs.size());
    }
    if (fusion.operation.epilogue.append(*std::move(next))) rewriter.fuse(std::move(fusion));
  }
}

}  // namespace runnel::detail
