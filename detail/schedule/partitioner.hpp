#pragma once

#include "schedule_builder.hpp"

#include <span>
#include <vector>

namespace runnel::detail {

/// Adds the copies between memories that steps need, as the scheduler binds them in order. A value is copied to a
/// memory once, and only when a step that needs it there runs. A constant is copied while the schedule is made.
///
/// The device policy selects the code behind this interface, by naming `make_partitioner`.
class Partitioner {
 public:
  Partitioner() = default;
  Partitioner(const Partitioner&) = delete;
  Partitioner& operator=(const Partitioner&) = delete;
  virtual ~Partitioner() = default;

  /// Leaves the memory of a nested program's feed undecided, until its first reader asks for one.
  virtual void leave_open(ValueId feed) = 0;

  /// Brings the inputs of the next step into the memories where it needs them, for which it may replace the step with a
  /// copy that reads other values. Records in the outputs' facts where they will lie. A step that uses the frame need
  /// not have its launch yet.
  virtual void connect(BoundStep& bound) = 0;
  virtual void wait_for_checks(BoundStep& bound) = 0;

  /// Returns the values that stand for the fetches in that memory.
  virtual std::vector<ValueId> connect_fetches(std::span<const ValueId> fetches, DeviceMemory* memory) = 0;
  /// Puts each carried value of a loop that no kernel has read in the memory where its next value is made.
  virtual void settle_carried(const Program& body) = 0;

  /// Puts the Send and Recv steps among the others.
  virtual void finish() = 0;
  /// Gives each accelerator its arena and its graph segments, once the host's arena is laid out.
  virtual void lay_out(std::span<const ValueId> results, bool is_nested) = 0;
};

}  // namespace runnel::detail
