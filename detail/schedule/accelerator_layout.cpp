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

/// What a step means to a graph segment.
struct SegmentRole {
  bool may_join = false;
  DeviceMemory* device = nullptr;  // null for a short step of the host, which may be in any segment
};

/// Whether a step of the host takes so little time that the accelerator's work may be held back meanwhile.
bool is_short(ScheduleBuilder& builder, const BoundStep& bound) {
  constexpr Index most_elements = 64;
  const Step& step = *bound.step;
  if (step.is<Step::Branch>() || step.is<Step::Merge>()) return true;
  const bool is_transfer = step.is<Step::Compute>() && step.operation->kernel->bind == nullptr;
  if (!step.is<Step::Compute>() || is_transfer || step.operation->exchanges()) return false;
  return std::ranges::all_of(bound.operands, [&](ValueId value) {
    return builder.buffer(value).memory == nullptr && builder.buffer(value).shape.size() <= most_elements;
  });
}

/// A step that uses the caller's memory on a device is left out, since those addresses may differ in every run.
SegmentRole role_of(ScheduleBuilder& builder, const BoundStep& bound, bool is_nested) {
  const auto is_callers = [&](ValueId value) {
    const BufferAssignment& buffer = builder.buffer(value);
    return !is_nested && buffer.kind == BufferAssignment::Kind::external && buffer.memory != nullptr;
  };
  if (bound.is_dynamic || !bound.dropped.empty() || std::ranges::any_of(bound.operands, is_callers)) return {};
  if (bound.body != nullptr) return {bound.body->gathers_on != nullptr, bound.body->gathers_on};
  if (bound.needs.only_queues || bound.needs.only_copies) return {true, bound.needs.scratch_memory};
  return {is_short(builder, bound)};
}

/// The steps from `first` that can be in one segment end at `end`.
struct SegmentExtent {
  std::size_t end;
  DeviceMemory* device = nullptr;
};

SegmentExtent longest_segment(std::span<const SegmentRole> roles, std::size_t first) {
  SegmentExtent extent{first};
  for (const SegmentRole& role : roles.subspan(first)) {
    if (!role.may_join || (role.device != nullptr && extent.device != nullptr && role.device != extent.device)) break;
    if (role.device != nullptr) extent.device = role.device;
    ++extent.end;
  }
  return extent;
}

/// All the trips of a loop are part of the segment around it, if they can be. Otherwise each trip replays its body's
/// own segments. Those have no copies, since a list's item lies elsewhere in each trip.
void find_segments(ScheduleBuilder& builder, bool is_nested) {
  std::vector<SegmentRole> roles;
  for (const BoundStep& bound : builder.steps) roles.push_back(role_of(builder, bound, is_nested));
  if (const SegmentExtent all = longest_segment(roles, 0); all.end == roles.size())
    builder.schedule.gathers_on = all.device;
  for (std::size_t i = 0; is_nested && i < roles.size(); ++i) {
    if (builder.steps[i].needs.only_copies || builder.steps[i].step->is<Step::Merge>()) roles[i].may_join = false;
  }
  for (std::size_t first = 0; first < roles.size();) {
    const auto [end, device] = longest_segment(roles, first);
    if (device != nullptr) builder.schedule.segments.emplace_back(first, end, *DeviceContext::of(device));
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
