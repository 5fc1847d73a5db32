#include "specialization.hpp"

#include "../ir/dead_code.hpp"
#include "../passes/pipeline.hpp"

namespace runnel::detail {
namespace {

void prefetch_bytes(const void* start, std::size_t bytes) {
  for (std::size_t at = 0; at < bytes; at += Buffer::alignment)
    __builtin_prefetch(static_cast<const char*>(start) + at);
}

/// A run streams the model's weights through the caches, and so pushes the plan out of them. Asking for its many small
/// blocks at once lets their misses overlap, where following the pointers step by step would wait for each in turn.
void prefetch_plan(const Program& program) {
  for (const Fact& fact : program.values) {
    if (!fact.is_constant) continue;
    __builtin_prefetch(fact.shape.dims().data());
    __builtin_prefetch(&fact.value.shape());
  }
  for (const Step& step : program.steps) {
    __builtin_prefetch(step.inputs.data());
    prefetch_bytes(&*step.operation, sizeof(Operation));
  }
  for (const Step& step : program.steps) {
    __builtin_prefetch(step.operation->output_dtypes.data());
    if (const KernelCache* cache = step.operation.kernel_cache()) prefetch_bytes(cache, sizeof(KernelCache));
  }
}

std::vector<Fact> prefetch_and_start(const Program& program, std::span<const Fact> arguments) {
  prefetch_plan(program);
  return program.starting_facts(arguments);
}

}  // namespace

Specialization::Specialization(const Program& generic, std::span<const Fact> arguments,
                               const BindEnvironment& environment, StopCheck stop, Options options)
    : program_(std::make_unique<Program>(Program{.values = prefetch_and_start(generic, arguments),
                                                 .feeds = generic.feeds,
                                                 .fetches = generic.fetches,
                                                 .is_loop_body = generic.is_loop_body,
                                                 .carried = generic.carried})),
      refinement_(generic, program_->values, stop) {
  std::vector<bool> is_static(generic.steps.size());
  for (StepId id = 0; id < std::ssize(is_static); ++id) is_static[id] = refinement_.infer(id);
  copy_live_steps(generic, is_static);
  if (environment.passes == nullptr) return;
  run_passes(*program_, PassStage::specialize, PassStage::specialize,
             {.passes = environment.passes,
              .environment = environment,
              .last_pass = options.last_pass,
              .overlaps_steps = options.overlaps_steps});
}

void Specialization::copy_live_steps(const Program& generic, const std::vector<bool>& is_static) {
  std::vector<bool> needed(generic.values.size());
  for (const ValueId fetch : generic.fetches) needed[fetch] = true;
  std::vector<StepId> live;
  live.reserve(generic.steps.size());
  for (auto id = static_cast<StepId>(generic.steps.size()) - 1; id >= 0; --id) {
    const Step& step = generic.steps[id];
    if (!is_live(step, program_->values, [&](ValueId value) -> bool { return needed[value]; })) continue;
    live.push_back(id);
    for (const ValueId input : step.inputs) needed[input] = true;
    if (step.guard != none) needed[step.guard] = true;
  }
  program_->steps.reserve(live.size());
  std::ranges::reverse(live);
  for (const StepId id : live) {
    Step& copy = program_->steps.emplace_back(generic.steps[id]);
    if (copy.is<Step::Compute>()) copy.kind = Step::Compute{.is_dynamic = !is_static[id]};
  }
}

}  // namespace runnel::detail
