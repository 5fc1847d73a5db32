#include "pipeline.hpp"

namespace runnel::detail {

void AbsorbPadding::run(Rewriter& rewriter, const PassContext& /*context*/) {
  for (const StepId id : rewriter.steps()) {
    const Step& step = rewriter.step(id);
    const StepId pad_id = step.op().absorb_padding != nullptr ? rewriter.producer(step.inputs[0]) : none;
    if (pad_id == none) continue;
    const Step& pad = rewriter.step(pad_id);
    // A pad with no rank lies in a branch, where its shape rule has failed.
    const bool is_typed = rewriter.fact(pad.first_output).shape.has_rank();
    if (pad.op().zero_padding == nullptr || pad.device() != step.device() || !is_typed) continue;

    Inference inference = rewriter.inference(pad_id);
    const std::optional<Dims> amounts = pad.op().zero_padding(inference);
    Attributes attributes = step.operation->attributes;
    if (!amounts || !step.op().absorb_padding(attributes, *amounts)) continue;
    rewriter.edit(id).attributes = std::move(attributes);
    rewriter.absorb(id, pad);
    rewriter.set_input(id, 0, pad.inputs[0]);
  }
}

}  // namespace runnel::detail
