#include "memory_plan.hpp"

#include "arena_layout.hpp"

#include <algorithm>
#include <ranges>
#include <set>

namespace runnel::detail {
namespace {

/// Estimates a step's work in the unit of `Cost`. A loop, a call or a kernel that makes its own results is assumed to
/// be worth a thread.
double estimated_cost(const BoundStep& bound, std::span<const BufferAssignment> buffers) {
  const Step& step = *bound.step;
  if (step.is<Step::Loop>() || step.callee() != nullptr) return 100 * Cost::worth_a_thread;
  if (step.is<Step::Compute>() && step.operation->kernel->compute != nullptr) return Cost::worth_a_thread;
  double elements = 0;
  for (const ValueId value : bound.operands) {
    // Weights do not count, since a step may read only a little of them, as from an embedding table.
    if (!buffers[value].is_weight) elements += static_cast<double>(buffers[value].shape.size());
  }
  return bound.needs.operations + elements * Cost::of_moving_an_element;
}

class MemoryPlanner {
 public:
  MemoryPlanner(std::span<BoundStep> steps, std::span<BufferAssignment> buffers, const StepOrder* order,
                const DeviceMemory* memory)
      : memory_(memory),
        steps_(steps),
        buffers_(buffers),
        order_(order),
        last_user_(buffers.size(), none),
        users_(order != nullptr ? buffers.size() : 0),
        is_placed_(buffers.size()),
        lanes_(order != nullptr ? StepOrder::max_lanes : 1) {
    for (StepId now = 0; now < std::ssize(steps); ++now) {
      for (const ValueId value : steps[now].operands) {
        last_user_[value] = now;
        if (order != nullptr) users_[value].push_back(now);
      }
    }
  }

  void keep_to_the_end(ValueId value) { last_user_[value] = none; }

  void keep_throughout(ValueId value) {
    keep_to_the_end(value);
    is_placed_[value] = true;
    if (is_in_arena(value)) buffers_[value].offset = lanes_[0].gaps.take(room(buffers_[value].bytes()), size_);
  }

  /// Walks the steps in order: outputs and scratch take memory, and values give it back after their last use.
  std::size_t run() {
    for (StepId now = 0; now < std::ssize(steps_); ++now) {
      BoundStep& bound = steps_[now];
      const Step& step = *bound.step;
      ArenaAllocator& gaps = gaps_for(now);
      const bool in_place = overwrite_an_input(bound, now);
      for (ValueId output = step.first_output + (in_place ? 1 : 0); output < step.end_output(); ++output) {
        if (is_in_arena(output) && !dtypes::handles.contains(buffers_[output].dtype)) place(output, gaps);
      }
      if (bound.needs.scratch_memory == memory_) {
        bound.scratch_offset = gaps.take(room(bound.needs.scratch_bytes), size_);
        gaps.release(bound.scratch_offset, room(bound.needs.scratch_bytes));
      }
      release_operands(bound, now, gaps);
    }
    return size_;
  }

 private:
  struct Lane {
    ArenaAllocator gaps;  // this memory is free once the step `last` has ended
    StepId last = none;
  };

  bool is_in_arena(ValueId value) const {
    return buffers_[value].kind == BufferAssignment::Kind::arena && buffers_[value].memory == memory_;
  }
  std::size_t room(std::size_t bytes) const {
    return memory_ != nullptr ? round_up(bytes, DeviceMemory::alignment) : bytes;
  }
  bool is_last_user(ValueId value, StepId now) const { return last_user_[value] == now; }
  bool follows_all_users(ValueId value, StepId now) const {
    return order_ == nullptr ||
           std::ranges::all_of(users_[value], [&](StepId user) { return order_->precedes(user, now); });
  }

  /// A concatenation gets its memory with the first part that is written into it. Where steps overlap, that is new
  /// memory, since the other parts need not wait for what this one does.
  void place(ValueId value, ArenaAllocator& gaps) {
    if (is_placed_[value]) return;
    is_placed_[value] = true;
    BufferAssignment& buffer = buffers_[value];
    if (buffer.whole == none) {
      buffer.offset = gaps.take(room(buffer.bytes()), size_);
      return;
    }
    ArenaAllocator no_gaps;
    std::vector<ValueId> nested{value};
    while (!is_placed_[buffers_[nested.back()].whole] && buffers_[buffers_[nested.back()].whole].whole != none)
      nested.push_back(buffers_[nested.back()].whole);
    place(buffers_[nested.back()].whole, order_ != nullptr ? no_gaps : gaps);
    for (const int part : std::views::reverse(nested)) {
      buffers_[part].offset += buffers_[buffers_[part].whole].offset;
      is_placed_[part] = true;
      keep_to_the_end(part);
    }
  }

  /// Returns the gaps of the step's lane, after adding to them the other memory that is sure to be free when the step
  /// starts.
  ArenaAllocator& gaps_for(StepId now) {
    if (order_ == nullptr) return lanes_[0].gaps;
    Lane& own = lanes_[order_->lane(now)];
    for (Lane& lane : lanes_) {
      if (&lane != &own && lane.last != none && order_->precedes(lane.last, now)) own.gaps.take_over(lane.gaps);
    }
    own.last = now;
    // Only the newest contested values are checked, so that planning a wide graph takes linear time.
    constexpr std::ptrdiff_t most_tried = 32;
    const auto first = contested_.end() - std::min(std::ssize(contested_), most_tried);
    const auto is_freed = [&](ValueId value) {
      const bool is_free = follows_all_users(value, now);
      if (is_free) own.gaps.release(buffers_[value].offset, room(buffers_[value].bytes()));
      return is_free;
    };
    contested_.erase(std::remove_if(first, contested_.end(), is_freed), contested_.end());
    return own.gaps;
  }

  bool overwrite_an_input(const BoundStep& bound, StepId now) {
    for (int input = 0; input < std::ssize(bound.step->inputs); ++input) {
      if (!bound.needs.overwritable.contains(input)) continue;
      const ValueId from = bound.operands[input];
      BufferAssignment& output = buffers_[bound.step->first_output];
      if (is_in_arena(bound.step->first_output) && output.whole == none && is_in_arena(from) &&
          is_last_user(from, now) && follows_all_users(from, now) && buffers_[from].dtype == output.dtype &&
          buffers_[from].shape.size() == output.shape.size()) {
        output.offset = buffers_[from].offset;
        keep_to_the_end(from);
        return true;
      }
    }
    return false;
  }

  void release_operands(BoundStep& bound, StepId now, ArenaAllocator& gaps) {
    for (const ValueId value : bound.operands) {
      if (!is_last_user(value, now)) continue;
      last_user_[value] = none;  // so that a second mention among the operands finds nothing to release
      if (follows_all_users(value, now)) {
        if (is_in_arena(value)) gaps.release(buffers_[value].offset, room(buffers_[value].bytes()));
        if (buffers_[value].kind == BufferAssignment::Kind::dynamic && memory_ == nullptr)
          bound.dropped.push_back(value);
      } else if (is_in_arena(value)) {
        contested_.push_back(value);
      }
    }
  }

  const DeviceMemory* memory_;
  std::span<BoundStep> steps_;
  std::span<BufferAssignment> buffers_;
  const StepOrder* order_;
  std::vector<StepId> last_user_;           // of each value that is still to be released
  std::vector<std::vector<StepId>> users_;  // of each value, if there is an order
  std::vector<bool> is_placed_;
  std::vector<Lane> lanes_;
  /// The values that are past their last use in the schedule's order, but whose users may still be running side by
  /// side.
  std::vector<ValueId> contested_;
  std::size_t size_ = 0;
};

}  // namespace

StepOrder order_steps(std::span<const BoundStep> steps, std::span<const BufferAssignment> buffers) {
  StepOrder order;
  std::vector<std::vector<StepId>> users(buffers.size());  // the steps so far that use each value
  std::vector<StepId> producer(buffers.size(), none);
  // The program has no control edges, so a step with an effect waits for every earlier step that one could have come
  // from: those that are pinned, and those that read state.
  std::vector<StepId> since_effect;
  StepId last_effect = none;
  for (StepId now = 0; now < std::ssize(steps); ++now) {
    const BoundStep& bound = steps[now];
    const Step& step = *bound.step;
    std::vector<StepId> needs;
    const auto follow_users = [&](ValueId value) {
      needs.insert(needs.end(), users[value].begin(), users[value].end());
    };
    for (const int input : step.operation->consumed) follow_users(bound.operands[input]);
    if (bound.overwrites_input) follow_users(bound.operands[0]);
    for (const ValueId value : bound.operands) {
      if (producer[value] != none) needs.push_back(producer[value]);
      users[value].push_back(now);
    }
    std::fill_n(producer.begin() + step.first_output, step.output_count(), now);

    const Access access = access_of(step);
    if (access != Access::pure && last_effect != none) needs.push_back(last_effect);
    if (access == Access::writes) {
      needs.insert(needs.end(), since_effect.begin(), since_effect.end());
      since_effect.clear();
      last_effect = now;
    } else if (access == Access::reads || step.pinned) {
      since_effect.push_back(now);
    }
    order.add(needs, estimated_cost(bound, buffers));
  }
  return order;
}

std::size_t lay_out_memory(std::span<BoundStep> steps, std::span<BufferAssignment> buffers,
                           std::span<const ValueId> lasting, std::span<const ValueId> results, const StepOrder* order,
                           const DeviceMemory* memory) {
  MemoryPlanner planner(steps, buffers, order, memory);
  for (const ValueId value : results) planner.keep_to_the_end(buffers[value].owner);
  for (const ValueId value : std::set(lasting.begin(), lasting.end())) planner.keep_throughout(value);
  return planner.run();
}

}  // namespace runnel::detail
