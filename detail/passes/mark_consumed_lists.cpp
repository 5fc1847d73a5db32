// The passes that follow resource and variant handles through a program.

#include "handle_passes.hpp"
#include "passes.hpp"

#include <algorithm>
#include <iterator>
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
    if (step.kind == Step::Kind::kernel && step.operation.definition().only_reads) continue;
    const std::size_t followed = step.body ? step.body->carried : step.inputs.size();
    std::ranges::for_each(std::span(step.inputs).first(followed), escapes);
    if (!step.body) continue;
    std::map<ValueId, const Object*> inner;
    for (std::size_t i = followed; i < step.inputs.size(); ++i) {
      if (handles.contains(step.inputs[i])) inner[step.body->feeds[i].value] = handles[step.inputs[i]];
    }
    find_written(*step.body, std::move(inner), written);
  }
}

/// Tells which guards cannot both be set.
class GuardTree {
 public:
  explicit GuardTree(const Program& program) {
    for (const Step& step : program.steps) {
      if (step.kind != Step::Kind::branch) continue;
      for (ValueId flag = step.first_output; flag < step.end_output(); ++flag) branches_[flag] = &step;
    }
  }

  bool exclude_each_other(ValueId a, ValueId b) const {
    // A flag comes after the guard of its branch step, so the later of the two is the one to move up.
    while (a != b) {
      const auto branch = branches_.find(std::max(a, b));
      if (branch == branches_.end()) return false;
      if (std::min(a, b) >= branch->second->first_output) return true;
      (a > b ? a : b) = branch->second->guard;
    }
    return false;
  }

 private:
  std::map<ValueId, const Step*> branches_;
};

void delay_list_writes(Program& program) {
  if (std::ranges::find(program.values, DType::variant, &Fact::dtype) == program.values.end()) return;
  std::vector<Step> ordered;
  std::vector<Step> delayed;
  std::set<ValueId> awaited;
  const auto catch_up = [&] {
    std::ranges::move(delayed, std::back_inserter(ordered));
    delayed.clear();
    awaited.clear();
  };
  const auto is_awaited = [&](ValueId value) { return awaited.contains(value); };
  for (Step& step : program.steps) {
    const bool makes_list = step.output_count() > 0 && step.operation.output_dtypes[0] == DType::variant;
    if (makes_list && !step.pinned && (step.kind == Step::Kind::kernel || step.kind == Step::Kind::merge) &&
        !step.operation.definition().stateful && step.operation.variables.empty()) {
      for (ValueId output = step.first_output; output < step.end_output(); ++output) awaited.insert(output);
      delayed.push_back(std::move(step));
      continue;
    }
    if (is_awaited(step.guard) || std::ranges::any_of(step.inputs, is_awaited)) catch_up();
    ordered.push_back(std::move(step));
  }
  catch_up();
  program.steps = std::move(ordered);
}

void mark_consumed_lists(Program& program, bool is_loop_body) {
  std::map<ValueId, std::vector<ValueId>> later_uses;  // their guards
  const GuardTree guards(program);
  const auto use = [&](ValueId value, ValueId guard) {
    if (program.values[value].dtype != DType::variant || program.values[value].is_constant) return false;
    std::vector<ValueId>& later = later_uses[value];
    const bool is_last =
        std::ranges::all_of(later, [&](ValueId other) { return guards.exclude_each_other(guard, other); });
    later.push_back(guard);
    return is_last;
  };

  // What is not carried belongs to the enclosing frame.
  for (const Program::Input& feed : std::span(program.feeds).subspan(program.carried)) use(feed.value, none);
  if (is_loop_body) {
    for (const ValueId next : program.next_values()) use(next, program.goes_on());
    for (const ValueId exit : program.exits()) use(exit, program.stops());
  } else {
    for (const ValueId fetch : program.fetches) use(fetch, none);
  }
  for (std::size_t id = program.steps.size(); id-- > 0;) {
    Step& step = program.steps[id];
    if (step.body) mark_consumed_lists(*step.body, true);
    const bool merges = step.kind == Step::Kind::merge;
    for (int i = static_cast<int>(merges ? step.merged_values().size() : step.inputs.size()) - 1; i >= 0; --i) {
      const ValueId input = step.inputs[i];
      const bool is_last = use(input, merges ? step.merged_flags()[i] : step.guard);
      if (is_last && (merges || std::ranges::count(step.inputs, input) == 1)) step.operation.consumed.push_back(i);
    }
  }
}

}  // namespace

WrittenVariables written_variables(const Program& program) {
  WrittenVariables written;
  find_written(program, {}, written);
  for (const std::unique_ptr<Program>& callee : program.callees) find_written(*callee, {}, written);
  return written;
}

const HandlePasses handle_passes{
    [](Program& program) { program.inside_out([](Program& part) { delay_list_writes(part); }); },
    [](Program& program) { mark_consumed_lists(program, false); }};

}  // namespace runnel::detail
