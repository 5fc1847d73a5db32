#include "../ir/effects.hpp"
#include "delayed_steps.hpp"
#include "pipeline.hpp"

namespace runnel::detail {
namespace {

/// The node's own step becomes the end, with the ticket that the start gives as its last input.
void add_start(Rewriter& rewriter, StepId id) {
  Step end = rewriter.step(id);
  end.operation.edit().attributes.set("_collective", std::string(end.op().name));
  Step start = end;
  start.operation = end.operation->with(*end.operation->kernel->starter, end.operation->attributes, {DType::variant});
  start.first_output = none;
  end.inputs.push_back(rewriter.step(rewriter.insert(id, std::move(start))).first_output);
  rewriter.replace(id, std::move(end));
}

}  // namespace

// A collective starts where its node is, and ends just before its result is read or another effect takes place. All
// that are under way end together, so that they end in the order in which they began.
void SplitCollectives::run(Rewriter& rewriter, const PassContext& /*context*/) {
  DelayedSteps ends(rewriter);
  for (const StepId id : rewriter.steps()) {
    const Step& step = rewriter.step(id);
    const bool is_collective = step.operation->ends_exchange();
    if (ends.are_needed_by(step) || (!is_collective && access_of(step) == Access::writes)) ends.move_before(id);
    if (!is_collective) continue;
    add_start(rewriter, id);
    ends.add(id);
  }
  ends.move_before(none);
}

}  // namespace runnel::detail
