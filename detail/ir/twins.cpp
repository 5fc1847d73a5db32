#include "twins.hpp"

#include "../graph/fingerprint.hpp"

#include <runnel/detail/ops/dimensions.hpp>

#include <algorithm>
#include <unordered_map>

namespace runnel::detail {
namespace {

/// Whether binding the step gives a `Launch` that follows from the types of its operands and from its constants.
bool can_reuse_kernels(const Step& step, std::span<const Fact> facts) {
  if (!step.is_pure() || step.operation->kernel->bind == nullptr || !step.operation->parts.empty()) return false;
  const auto is_numeric = [](DType dtype) { return dtypes::all.contains(dtype) && dtype != DType::string; };
  return std::ranges::all_of(step.inputs, is_numeric, [&](ValueId input) { return facts[input].dtype; }) &&
         std::ranges::all_of(step.operation->output_dtypes, is_numeric);
}

std::string twin_key(const Step& step, std::span<const Fact> facts) {
  const Operation& operation = *step.operation;
  // All parts are named, so that this stops compiling when an epilogue gets another one.
  const auto& [bias, scale, shift, residual, clamp, map, cluster] = operation.epilogue;
  Fingerprint key;
  key.add(operation.kernel).add(operation.output_dtypes).add(operation.map_key).add(operation.narrow_gemm);
  key.add(bias.size()).add(scale.size()).add(shift.size()).add(residual.value_or(none));
  key.add(clamp.has_value()).add(clamp.value_or(Epilogue::Bounds{})).add(map.get()).add(cluster.get());
  // The cache compares the operands by itself. They are here only so that steps which will never have equal ones do not
  // push each other's kernels out.
  key.add(step.inputs.size());
  for (const ValueId input : step.inputs) {
    const Fact& fact = facts[input];
    key.add(plain(fact.shape)).add(fact.is_constant && could_be_shape(fact.dtype, fact.shape) ? input : none);
  }
  return key.add(operation.attributes).take();
}

void find_twins_in(Program& program, bool may_be_bound_again) {
  for (const Fact& fact : program.values) may_be_bound_again = may_be_bound_again || !fact.shape.is_complete();
  std::unordered_map<std::string, StepId> first_of_group;
  int groups = 0;
  for (StepId id = 0; id < std::ssize(program.steps); ++id) {
    Step& step = program.steps[id];
    if (Program* body = step.body()) find_twins_in(*body, may_be_bound_again);
    if (!may_be_bound_again || !can_reuse_kernels(step, program.values)) continue;
    const StepId first = first_of_group.try_emplace(twin_key(step, program.values), id).first->second;
    step.operation.set_kernel_cache(first == id ? std::make_shared<TwinGroup>(groups++)
                                                : program.steps[first].operation.kernel_cache()->twins());
  }
}

}  // namespace

void find_twins(Program& program) { find_twins_in(program, false); }

}  // namespace runnel::detail
