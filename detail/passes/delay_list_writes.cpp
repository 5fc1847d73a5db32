#include "delayed_steps.hpp"
#include "pipeline.hpp"

namespace runnel::detail {
namespace {

bool only_makes_list(const Step& step) {
  const bool makes_list = step.output_count() > 0 && step.operation->output_dtypes[0] == DType::variant;
  return makes_list && !step.pinned && (step.is<Step::Compute>() || step.is<Step::Merge>()) && !step.op().stateful &&
         step.operation->variables.empty();
}

}  // namespace

void DelayListWrites::run(Rewriter& rewriter, const PassContext& /*context*/) {
  DelayedSteps writes(rewriter);
  for (const StepId id : rewriter.steps()) {
    if (only_makes_list(rewriter.step(id))) {
      writes.add(id);
    } else if (writes.are_needed_by(rewriter.step(id))) {
      writes.move_before(id);
    }
  }
  writes.move_before(none);
}

}  // namespace runnel::detail
