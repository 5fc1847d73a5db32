#include "../ir/effects.hpp"
#include "pipeline.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace runnel::detail {
namespace {

/// The variable behind a step's first input, or null if only a run can tell which it is.
const Object* accessed_variable(const Rewriter& rewriter, const Step& step) {
  const Fact& handle = rewriter.fact(step.inputs[0]);
  return handle.dtype == DType::resource && handle.value ? handle_of(handle.value).get() : nullptr;
}

bool may_write_variables(const Rewriter& rewriter, const Step& step) {
  const auto is_handle = [&](ValueId input) { return dtypes::handles.contains(rewriter.fact(input).dtype); };
  return access_of(step) == Access::writes && std::ranges::any_of(step.inputs, is_handle);
}

ValueId before_shape_checks(const Rewriter& rewriter, ValueId value) {
  while (const Step* check = rewriter.producer(value, "EnsureShape")) value = check->inputs[0];
  return value;
}

}  // namespace

void DropIdleAssignments::run(Rewriter& rewriter, const PassContext& /*context*/) {
  // For each variable, the results of the reads since it was last written.
  std::map<const Object*, std::set<ValueId>> reads;
  for (const StepId id : rewriter.steps()) {
    const Step& step = rewriter.step(id);
    const bool assigns = step.computes("AssignVariableOp");
    const Object* variable = assigns || step.computes("ReadVariableOp") ? accessed_variable(rewriter, step) : nullptr;
    if (variable == nullptr) {
      if (may_write_variables(rewriter, step)) reads.clear();
    } else if (!assigns) {
      reads[variable].insert(step.first_output);
    } else if (reads[variable].contains(before_shape_checks(rewriter, step.inputs[1]))) {
      // The read and its checks stay, since they can fail.
      rewriter.pin(rewriter.producer(step.inputs[1]));
      rewriter.erase(id);
    } else {
      reads.erase(variable);
    }
  }
}

}  // namespace runnel::detail
