#pragma once

#include "schedule.hpp"
#include "step_order.hpp"

#include <span>
#include <vector>

namespace runnel::detail {

/// A step whose kernel is chosen, and whose values have kinds of places but no offsets yet.
struct BoundStep {
  const Step* step;
  Launch launch{};
  KernelNeeds needs{};
  bool uses_frame = false;  // and so is not given its operands
  bool binds_late = false;
  /// The owners of the inputs, then the outputs, then the guard.
  std::vector<ValueId> operands{};

  const Schedule* body = nullptr;  // of a loop that has been bound

  std::size_t scratch_offset = 0;
  std::vector<ValueId> dropped{};  // late values that nothing needs afterwards
};

/// Which steps must wait for which, because of their values, their effects, or the lists that they change in place.
StepOrder order_steps(std::span<const BoundStep> steps, std::span<const BufferAssignment> buffers);

/// Gives each value in the arena of one memory, and each scratch there, an offset; returns the arena's size. `lasting`
/// values have their memory for the whole run, and `results` to its end. With an `order`, memory is used again only by
/// a step that all its earlier users precede.
std::size_t lay_out_memory(std::span<BoundStep> steps, std::span<BufferAssignment> buffers,
                           std::span<const ValueId> lasting, std::span<const ValueId> results, const StepOrder* order,
                           const DeviceMemory* memory);

}  // namespace runnel::detail
