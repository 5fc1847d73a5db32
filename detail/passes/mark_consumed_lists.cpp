#include "pipeline.hpp"

#include <algorithm>
#include <map>

namespace runnel::detail {
namespace {

/// Whether two guards can never both be set, as in the two branches of a conditional.
bool exclude_each_other(const Rewriter& rewriter, ValueId a, ValueId b) {
  // A flag has a higher number than the guard of its branch step, so the later of the two is the one to move up.
  while (a != b) {
    const StepId id = rewriter.producer(std::max(a, b));
    if (id == none || !rewriter.step(id).is<Step::Branch>()) return false;
    if (std::min(a, b) >= rewriter.step(id).first_output) return true;
    (a > b ? a : b) = rewriter.step(id).guard;
  }
  return false;
}

/// Finds the last uses of lists. It must be given the uses in reverse order, from the end of the program.
class LaterUses {
 public:
  explicit LaterUses(const Rewriter& rewriter) : rewriter_(&rewriter) {}

  /// Records a use. Returns whether the value is a list, and no run that reaches this use can reach a later one.
  bool add(ValueId value, ValueId guard) {
    if (rewriter_->fact(value).dtype != DType::variant || rewriter_->fact(value).is_constant) return false;
    std::vector<ValueId>& later = guards_[value];
    const auto is_excluded = [&](ValueId other) { return exclude_each_other(*rewriter_, guard, other); };
    const bool is_last = std::ranges::all_of(later, is_excluded);
    later.push_back(guard);
    return is_last;
  }

 private:
  const Rewriter* rewriter_;
  std::map<ValueId, std::vector<ValueId>> guards_;
};

}  // namespace

void MarkConsumedLists::run(Rewriter& rewriter, const PassContext& /*context*/) {
  const Program& program = rewriter.program();
  LaterUses later(rewriter);
  // A feed that is not carried belongs to the enclosing frame, which may need it afterwards.
  for (const Program::Input& feed : std::span(program.feeds).subspan(program.carried)) later.add(feed.value, none);
  if (program.is_loop_body) {
    for (const ValueId next : program.next_values()) later.add(next, program.goes_on());
    for (const ValueId exit : program.exits()) later.add(exit, program.stops());
  } else {
    for (const ValueId fetch : program.fetches) later.add(fetch, none);
  }
  for (const StepId id : rewriter.steps_backwards()) {
    const Step& step = rewriter.step(id);
    const bool merges = step.is<Step::Merge>();
    for (int i = static_cast<int>(merges ? step.merged_values().size() : step.inputs.size()) - 1; i >= 0; --i) {
      const ValueId input = step.inputs[i];
      const bool is_last = later.add(input, merges ? step.merged_flags()[i] : step.guard);
      if (is_last && (merges || std::ranges::count(step.inputs, input) == 1)) rewriter.edit(id).consumed.push_back(i);
    }
  }
}

}  // namespace runnel::detail
