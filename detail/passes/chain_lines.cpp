#include "../kernels/line_chain.hpp"
#include "line_kernels.hpp"
#include "pipeline.hpp"

namespace runnel::detail {
namespace {

/// The op of a `LineChain`. Its parts are the stages, and its inputs are those of all the stages, one after another.
struct LineChainOp : FusedOp {
  static constexpr std::string_view name = "_LineChain";

  static Launch bind(Binding& op) {
    LineChain chain;
    double operations = 0;
    for (const auto& [needs, input_count] : internals(op).environment().operation->parts) {
      const LineChain::Stage stage{LineKernel::as<ImageLineKernel>(needs.lines), chain.input_count};
      (!stage.kernel->y.is_pointwise() ? chain.middle : (chain.middle.kernel ? chain.after : chain.before)) = stage;
      for (int input = 0; input < input_count; ++input) {
        if (!needs.reads(input)) op.leave_unread(chain.input_count + input);
      }
      operations += needs.operations;
      chain.input_count += input_count;
    }
    op.count_operations(operations);
    return chain.bind(op, operations);
  }
};

bool is_convolution(const Step& step) { return step.computes("Conv2D") || step.computes("DepthwiseConv2dNative"); }

/// Returns the convolution that is the only user of this one's result, and takes it as its image, if that result is too
/// large to stay in cache. Otherwise returns `none`.
StepId next_convolution(const Rewriter& rewriter, StepId id) {
  const ValueId image = rewriter.step(id).first_output;
  const PartialShape& shape = rewriter.fact(image).shape;
  if (!shape.is_complete() || shape.size() < ImageLineKernel::least_size) return none;
  const StepId next = rewriter.only_user(image);
  return rewriter.can_fuse(id, next) && is_convolution(rewriter.step(next)) && rewriter.step(next).inputs[0] == image
             ? next
             : none;
}

bool is_pointwise(const FusedPart& part) { return LineKernel::as<ImageLineKernel>(part.needs.lines)->y.is_pointwise(); }

/// Fuses the chain that starts at a convolution, if there is one: a convolution with a window, and a pointwise one
/// before it, after it, or both.
void chain_from(Rewriter& rewriter, StepId first, const PassContext& context) {
  if (next_convolution(rewriter, first) == none) return;
  const Step& lead = rewriter.step(first);
  Fusion fusion{{}, first, lead.operation->fused_as(own_cpu_kernel<LineChainOp>), {}, none};
  std::vector<FusedPart>& parts = fusion.operation.parts;
  for (StepId id = first; id != none; id = next_convolution(rewriter, id)) {
    std::optional<FusedPart> part = as_part<ImageLineKernel>(rewriter, id, context);
    if (!part || (id != first && is_pointwise(*part) == is_pointwise(parts.back()))) break;
    parts.push_back(*std::move(part));
    fusion.members.push_back(id);
    const Step& stage = rewriter.step(id);
    // The chain's own image stands in for those between the stages, which are never stored.
    fusion.inputs.push_back(lead.inputs[0]);
    fusion.inputs.insert(fusion.inputs.end(), stage.inputs.begin() + 1, stage.inputs.end());
    fusion.first_output = stage.first_output;
    if (id != first && is_pointwise(parts.back())) break;
  }
  if (parts.size() < 2) return;
  fusion.operation.attributes.set(FusedOp::shapes_attribute, std::vector{rewriter.fact(fusion.first_output).shape});
  rewriter.fuse(std::move(fusion));
}

}  // namespace

void ChainLines::run(Rewriter& rewriter, const PassContext& context) {
  for (const StepId id : rewriter.steps()) {
    if (!rewriter.contains(id) || !is_convolution(rewriter.step(id))) continue;
    if (context.is_on_cpu(rewriter.step(id))) chain_from(rewriter, id, context);
  }
}

}  // namespace runnel::detail
