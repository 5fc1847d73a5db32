#include "effects.hpp"

#include <algorithm>
#include <map>

namespace runnel::detail {
namespace {

void find_written(const Program& program, std::map<ValueId, const Object*> handles, WrittenVariables& written) {
  for (ValueId value = 0; value < std::ssize(program.values); ++value) {
    const Fact& fact = program.values[value];
    if (fact.dtype == DType::resource && fact.value) handles[value] = handle_of(fact.value).get();
  }
  const auto escapes = [&](ValueId value) {
    if (const auto handle = handles.find(value); handle != handles.end()) written.insert(handle->second);
  };
  std::ranges::for_each(program.fetches, escapes);
  for (const Step& step : program.steps) {
    if (step.is<Step::Compute>() && step.op().only_reads) continue;
    const std::size_t followed = step.is<Step::Loop>() ? step.body()->carried : step.inputs.size();
    std::ranges::for_each(std::span(step.inputs).first(followed), escapes);
    if (!step.is<Step::Loop>()) continue;
    std::map<ValueId, const Object*> inner;
    for (std::size_t i = followed; i < step.inputs.size(); ++i) {
      if (handles.contains(step.inputs[i])) inner[step.body()->feeds[i].value] = handles[step.inputs[i]];
    }
    find_written(*step.body(), std::move(inner), written);
  }
}

}  // namespace

Access access_of(const Step& step) {
  if (step.is<Step::Fail>() || step.is<Step::Recursion>()) return Access::writes;
  if (step.is<Step::Loop>()) {
    Access access = Access::pure;
    for (const Step& inner : step.body()->steps) access = std::max(access, access_of(inner));
    return access;
  }
  const OpDefinition& op = step.op();
  if (!step.is<Step::Compute>() || (!op.stateful && step.operation->variables.empty())) return Access::pure;
  return op.only_reads ? Access::reads : Access::writes;
}

WrittenVariables written_variables(const Program& program) {
  WrittenVariables written;
  find_written(program, {}, written);
  for (const std::unique_ptr<Program>& callee : program.callees) find_written(*callee, {}, written);
  return written;
}

}  // namespace runnel::detail
