#include "pipeline.hpp"

#include "../devices/device_set.hpp"
#include "../ir/dead_code.hpp"
#include "../ir/verifier.hpp"

namespace runnel::detail {
namespace {

bool optimizes(PassStage stage) { return stage >= PassStage::effects && stage != PassStage::order; }

/// A recursive function is bound anew for each call, so optimising it would not pay. A loop's body is specialised by
/// itself, when the loop is bound.
void run_on_parts(Rewriter& rewriter, const Pass& pass, const PassContext& context) {
  pass.run(rewriter, context);
  if (pass.enters_loops || pass.stage == PassStage::specialize) return;
  const auto descend = [&](Rewriter& inner) { run_on_parts(inner, pass, context); };
  rewriter.rewrite_bodies(descend);
  if (!optimizes(pass.stage)) rewriter.rewrite_callees(descend);
}

/// Release builds do not verify after the stage `specialize`, since it runs for each new shape while a caller waits.
bool is_verified(PassStage stage) {
#ifdef NDEBUG
  return stage != PassStage::specialize;
#else
  return stage <= PassStage::specialize;
#endif
}

}  // namespace

bool PassContext::is_on_cpu(const Step& step) const {
  return environment.devices == nullptr || (*environment.devices)[step.device()].accelerator == nullptr;
}

const KernelEntry* PassContext::kernel_on_device(const Step& step, const KernelEntry& cpu_kernel) const {
  return environment.devices == nullptr ? &cpu_kernel : environment.devices->kernel(step.device(), cpu_kernel);
}

const KernelEntry* PassContext::find_kernel(std::string_view op, DType dtype, const Step& beside) const {
  for (const KernelEntry* kernel : passes->kernels) {
    const bool takes_dtype = kernel->op.types.contains(dtype) && kernel->kept_types.contains(dtype);
    if (kernel->op.name == op && takes_dtype && kernel_on_device(beside, *kernel) != nullptr) return kernel;
  }
  return nullptr;
}

void run_pass(Program& program, const Pass& pass, const PassContext& context) {
  if (!Rewriter::apply(program, [&](Rewriter& rewriter) { run_on_parts(rewriter, pass, context); })) return;
  // A dead reader would keep the next pass from fusing its input.
  if (pass.stage == PassStage::simplify || pass.stage == PassStage::fuse) eliminate_dead_code(program);
  try {
    if (is_verified(pass.stage)) verify(program);
  } catch (const Error&) {
    rethrow_in(detail::format("the planner's pass {} has broken the program", quote(pass.name)));
  }
}

void drop_idle_passes(Program& program) {
  std::erase_if(program.passes.passes, [&](const Pass* pass) {
    bool has_work = pass->stage != PassStage::specialize;
    program.for_each_part([&](const Program& part) {
      for (const Step& step : part.steps) {
        if (has_work || !step.is<Step::Compute>()) continue;
        const KernelEntry& kernel = *step.operation->kernel;
        has_work = std::ranges::count(kernel.passes, pass->name, &Pass::name) > 0 ||
                   (kernel.formula != nullptr && pass->name == FuseSizedClusters::name);
      }
    });
    return !has_work;
  });
}

void run_passes(Program& program, PassStage first, PassStage last, const PassContext& context) {
  for (const Pass* pass : context.passes->passes) {
    const bool is_wanted = context.environment.optimizes || !optimizes(pass->stage);
    if (is_wanted && pass->run != nullptr && pass->stage >= first && pass->stage <= last)
      run_pass(program, *pass, context);
    if (pass->name == context.last_pass) return;
  }
}

}  // namespace runnel::detail
