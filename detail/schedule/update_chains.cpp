// The arena lets a step overwrite an input that nothing else needs. That does not reach the two ends of a chain of
// updates that matter most: a value that a loop carries, and a fetch. Such a chain gets one buffer from end to end.

#include "schedule_builder.hpp"

#include <algorithm>

namespace runnel::detail {
namespace {

bool updates_a_slice(const BoundStep& bound) {
  return !bound.uses_frame &&
         (bound.step->computes("XlaDynamicUpdateSlice") || bound.step->op().name == UpdateInPlace::update_part);
}

class UpdateChains {
 public:
  UpdateChains(ScheduleBuilder& builder, std::span<const ValueId> results)
      : builder_(&builder), results_(results), last_user_(builder.facts.size()), update_of_(builder.facts.size()) {
    for (BoundStep& bound : builder.steps) {
      for (const ValueId value : bound.operands) last_user_[value] = &bound;
      if (updates_a_slice(bound)) update_of_[bound.step->first_output] = &bound;
    }
  }

  /// The updates write the caller's tensor, into which the first copies its input.
  void end_in_fetch(Schedule::Fetch& fetch) {
    if (fetch.copy) return;
    const BufferAssignment& target = builder_->owner(fetch.value);
    for (BoundStep* update : chain_to(target.owner, none, results_)) {
      BufferAssignment& input = builder_->buffer(update->operands[0]);
      update->overwrites_input = true;
      if (input.kind == BufferAssignment::Kind::external && input.offset < builder_->schedule.feeds.size()) {
        fetch.updated_feed = input.offset;
      } else if (input.kind == BufferAssignment::Kind::arena) {
        input.kind = BufferAssignment::Kind::external;
        input.offset = target.offset;
      }
    }
  }

  /// The results of a loop's body are two flags, the next values and the exits. The updates run only if the loop goes
  /// on, so an exit may still be the old value.
  void carry(std::size_t position) {
    const ValueId carried = builder_->schedule.feeds[position];
    const auto is_in_arena = [&](ValueId value) {
      return builder_->buffer(value).kind == BufferAssignment::Kind::arena;
    };
    if (!is_in_arena(carried)) return;
    const std::span<const ValueId> next = results_.subspan(2, builder_->carried);
    const std::vector<BoundStep*> chain = chain_to(builder_->buffer(next[position]).owner, results_[0], next);
    if (chain.empty() || chain.back()->operands[0] != carried) return;
    for (BoundStep* update : chain) {
      update->overwrites_input = true;
      builder_->buffer(update->step->first_output).whole = carried;
    }
  }

 private:
  /// The updates that lead to a value, from the last backwards, as far as each is the last to read its input.
  std::vector<BoundStep*> chain_to(ValueId value, ValueId guard, std::span<const ValueId> kept) const {
    std::vector<BoundStep*> chain;
    for (BoundStep* update = update_of_[value]; update != nullptr; update = update_of_[update->operands[0]]) {
      const ValueId input = update->operands[0];
      const auto is_input = [&](ValueId each) { return builder_->buffer(each).owner == input; };
      if (update->step->guard != guard || last_user_[input] != update ||
          std::ranges::count(update->operands, input) > 1 || std::ranges::any_of(kept, is_input) ||
          builder_->buffer(input).whole != none)
        break;
      chain.push_back(update);
    }
    return chain;
  }

  ScheduleBuilder* builder_;
  std::span<const ValueId> results_;
  std::vector<const BoundStep*> last_user_;  // of each value
  std::vector<BoundStep*> update_of_;        // the update that gives each value, if one does
};

}  // namespace

void UpdateInPlace::lay_out(ScheduleBuilder& builder, std::span<const ValueId> results,
                            const BindEnvironment& /*environment*/) {
  if (std::ranges::none_of(builder.steps, updates_a_slice)) return;
  UpdateChains chains(builder, results);
  for (Schedule::Fetch& fetch : builder.schedule.fetches) chains.end_in_fetch(fetch);
  for (std::size_t position = 0; position < builder.carried; ++position) chains.carry(position);
}

}  // namespace runnel::detail
