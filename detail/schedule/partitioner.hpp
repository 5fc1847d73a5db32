#pragma once

#include "../devices/device_set.hpp"
#include "schedule_builder.hpp"

#include <map>
#include <set>
#include <tuple>
#include <vector>

namespace runnel::detail {

/// Adds the copies between memories that steps need, as the scheduler binds them in order. A value is copied to a
/// memory once, and only when a step that needs it there runs. A constant is copied while the schedule is made.
class Partitioner {
 public:
  Partitioner(ScheduleBuilder& builder, const BindEnvironment& environment)
      : builder_(&builder), devices_(environment.devices), cache_(environment.cache) {}

  /// Leaves the memory of a nested program's feed undecided, until its first reader asks for one.
  void leave_open(ValueId feed) { open_.insert(feed); }

  /// Brings the inputs of the next step into the memories where it needs them, for which it may replace the step with a
  /// copy that reads other values. Records in the outputs' facts where they will lie. A step that uses the frame need
  /// not have its launch yet.
  void connect(BoundStep& bound);
  void wait_for_checks(BoundStep& bound);

  /// Returns the values that stand for the fetches in that memory.
  std::vector<ValueId> connect_fetches(std::span<const ValueId> fetches, DeviceMemory* memory);
  /// Puts each carried value of a loop that no kernel has read in the memory where its next value is made.
  void settle_carried(const Program& body);

  /// Puts the Send and Recv steps among the others.
  void finish();

 private:
  /// A position among the schedule builder's steps, where 0 is before them all.
  using Position = std::size_t;

  ValueId in_memory(ValueId value, DeviceMemory* memory, ValueId guard);
  ValueId copy_of(ValueId owner, DeviceMemory* memory, ValueId guard);
  ValueId copy_now(ValueId owner, DeviceMemory* memory);
  ValueId transfer(ValueId owner, DeviceMemory* memory, ValueId guard);
  DeviceId device_of(const DeviceMemory* memory) const;
  DeviceMemory* output_memory(const BoundStep& bound, int output);

  ScheduleBuilder* builder_;
  const DeviceSet* devices_;
  WeightCache* cache_;
  std::set<ValueId> open_;
  std::map<std::tuple<ValueId, const DeviceMemory*, ValueId>, ValueId> copies_;  // by owner, memory and guard
  std::map<ValueId, ValueId> outer_guard_;
  struct Origin {
    Position ready;
    const Step* step;
  };
  std::map<ValueId, Origin> origins_;
  std::multimap<Position, BoundStep> sends_;
  std::multimap<Position, BoundStep> receives_;
  bool is_at_end_ = false;
  bool has_open_check_ = false;
};

}  // namespace runnel::detail
