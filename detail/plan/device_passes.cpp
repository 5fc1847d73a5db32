#include "device_binding.hpp"
#include "exchange.hpp"
#include "optional_passes.hpp"
#include "partitioner.hpp"
#include "placer.hpp"

#include <algorithm>

namespace runnel::detail {
namespace {

Program placed_program(FunctionRef<Program(Colocation*)> lower, const DeviceSet& devices) {
  Colocation colocation(devices);
  Program program = lower(&colocation);
  place_steps(program, devices, colocation);
  join_ranks(program, devices);
  return program;
}

void lay_out_accelerator(Draft& draft, std::span<const ValueId> results, DeviceMemory* memory) {
  const auto has_scratch = [memory](const BoundStep& bound) {
    return bound.needs.scratch_memory == memory && bound.needs.scratch_bytes > 0;
  };
  const auto is_there = [memory](const Place& place) {
    return place.kind == Place::Kind::arena && place.memory == memory;
  };
  if (std::ranges::none_of(draft.schedule.places, is_there) && std::ranges::none_of(draft.steps, has_scratch)) return;
  const std::size_t bytes = lay_out_memory(draft.steps, draft.schedule.places, draft.lasting, results, nullptr, memory);
  const ValueId arena =
      draft.add_value({.dtype = DType::uint8, .shape = Shape{static_cast<Index>(bytes)}, .memory = memory});
  draft.put(arena, Place::Kind::heap);
  draft.schedule.device_arenas.push_back({memory, draft.place(arena).offset});
}

/// The caller's own addresses may differ in every run, so steps that have them are left out.
void find_stretches(Draft& draft, bool is_nested) {
  const auto is_callers = [&](ValueId value) { return !is_nested && draft.place(value).kind == Place::Kind::outside; };
  const auto can_record = [&](const BoundStep& bound) {
    return bound.needs.only_queues && bound.dropped.empty() && std::ranges::none_of(bound.operands, is_callers);
  };
  const std::vector<BoundStep>& steps = draft.steps;
  for (std::size_t first = 0; first < steps.size();) {
    const auto goes_with_first = [&](const BoundStep& bound) {
      return can_record(bound) && bound.needs.scratch_memory == steps[first].needs.scratch_memory &&
             bound.step->guard == steps[first].step->guard;
    };
    std::size_t end = first;
    while (end < steps.size() && goes_with_first(steps[end])) ++end;
    if (end - first >= Stretch::least_steps) {
      draft.schedule.stretches.emplace_back(first, end, *DeviceContext::of(steps[first].needs.scratch_memory));
    }
    first = std::max(end, first + 1);
  }
}

void lay_out_devices(Draft& draft, std::span<const ValueId> results, bool is_nested) {
  for (DeviceContext* accelerator : draft.schedule.devices->accelerators())
    lay_out_accelerator(draft, results, accelerator);
  find_stretches(draft, is_nested);
}

}  // namespace

const DevicePasses device_passes{
    &placed_program, &bind_among_devices,
    [](Draft& draft, const BindEnvironment& environment) { return std::make_unique<Partitioner>(draft, environment); },
    &lay_out_devices};

}  // namespace runnel::detail
