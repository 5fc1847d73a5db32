#include "accelerator_layout.hpp"

#include "../devices/device_set.hpp"

#include <algorithm>

namespace runnel::detail {
namespace {

void lay_out_accelerator(ScheduleBuilder& builder, std::span<const ValueId> results, DeviceMemory* memory) {
  const auto has_scratch = [memory](const BoundStep& bound) {
    return bound.needs.scratch_memory == memory && bound.needs.scratch_bytes > 0;
  };
  const auto is_there = [memory](const BufferAssignment& buffer) {
    return buffer.kind == BufferAssignment::Kind::arena && buffer.memory == memory;
  };
  if (std::ranges::none_of(builder.schedule.buffers, is_there) && std::ranges::none_of(builder.steps, has_scratch))
    return;
  const std::size_t bytes =
      lay_out_memory(builder.steps, builder.schedule.buffers, builder.lasting, results, nullptr, memory);
  const ValueId arena =
      builder.add_value({.dtype = DType::uint8, .shape = Shape{static_cast<Index>(bytes)}, .memory = memory});
  builder.assign(arena, BufferAssignment::Kind::heap);
  builder.schedule.device_arenas.push_back({memory, builder.buffer(arena).offset});
}

/// Finds the runs of steps that can be recorded as one graph. A step that uses the caller's memory is left out, since
/// those addresses may differ in every run.
void find_segments(ScheduleBuilder& builder, bool is_nested) {
  const auto is_callers = [&](ValueId value) {
    return !is_nested && builder.buffer(value).kind == BufferAssignment::Kind::external;
  };
  const auto can_record = [&](const BoundStep& bound) {
    return bound.needs.only_queues && bound.dropped.empty() && std::ranges::none_of(bound.operands, is_callers);
  };
  const std::vector<BoundStep>& steps = builder.steps;
  for (std::size_t first = 0; first < steps.size();) {
    const auto goes_with_first = [&](const BoundStep& bound) {
      return can_record(bound) && bound.needs.scratch_memory == steps[first].needs.scratch_memory &&
             bound.step->guard == steps[first].step->guard;
    };
    std::size_t end = first;
    while (end < steps.size() && goes_with_first(steps[end])) ++end;
    if (end - first >= GraphSegment::least_steps) {
      builder.schedule.segments.emplace_back(first, end, *DeviceContext::of(steps[first].needs.scratch_memory));
    }
    first = std::max(end, first + 1);
  }
}

}  // namespace

void lay_out_accelerators(ScheduleBuilder& builder, std::span<const ValueId> results, bool is_nested) {
  for (DeviceContext* accelerator : builder.schedule.devices->accelerators())
    lay_out_accelerator(builder, results, accelerator);
  find_segments(builder, is_nested);
}

}  // namespace runnel::detail
