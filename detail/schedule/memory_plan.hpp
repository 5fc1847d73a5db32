#pragma once

// Memory planning: gives the values of a schedule offsets in an arena, so that those not alive together share memory.

#include "schedule.hpp"
#include "step_order.hpp"

#include <span>
#include <vector>

namespace runnel::detail {

/// A step whose kernel is bound, and whose values have kinds of buffers but no offsets yet.
struct BoundStep {
  const Step* step;
  Launch launch{};
  KernelNeeds needs{};
  /// Whether the launch finds its values in the frame itself, and so is not given operands.
  bool uses_frame = false;
  /// Whether the kernel or the loop is bound in each run, because only a run can tell its shapes.
  bool is_dynamic = false;
  /// Whether its output may have been given the buffer of input 0, so that it must wait for the readers of that.
  bool overwrites_input = false;
  /// The values that own the inputs' buffers, then the outputs, then the guard.
  std::vector<ValueId> operands{};

  const Schedule* body = nullptr;  // the body's schedule, if this is a loop that is bound already

  PortLayout layout{};
  std::size_t scratch_offset = 0;
  std::vector<ValueId> dropped{};  // the dynamic values to release after this step
};

/// Works out which steps must wait for which, because of their values, their effects, or the lists that they change in
/// place.
StepOrder order_steps(std::span<const BoundStep> steps, std::span<const BufferAssignment> buffers);

/// Gives each value in the arena of one memory, and each scratch there, an offset; returns the arena's size. `lasting`
/// values have their memory for the whole run, and `results` to its end. With an `order`, memory is used again only by
/// a step that all its earlier users precede.
std::size_t lay_out_memory(std::span<BoundStep> steps, std::span<BufferAssignment> buffers,
                           std::span<const ValueId> lasting, std::span<const ValueId> results, const StepOrder* order,
                           const DeviceMemory* memory);

}  // namespace runnel::detail
