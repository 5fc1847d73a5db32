#include "schedule_layout.hpp"

#include "../devices/device_set.hpp"
#include "frame.hpp"
#include "partitioner.hpp"

#include <algorithm>

namespace runnel::detail {
namespace {

void add_operand(Schedule& schedule, const BufferAssignment& buffer) {
  const Schedule::RelocatedOperand relocated{schedule.operands.size(), buffer.offset};
  const bool is_in_arena = buffer.kind == BufferAssignment::Kind::arena;
  if (buffer.kind == BufferAssignment::Kind::external) schedule.external_operands.push_back(relocated);
  if (buffer.kind == BufferAssignment::Kind::heap) schedule.heap_operands.push_back(relocated);
  if (buffer.kind == BufferAssignment::Kind::borrowed) schedule.borrowed_operands.push_back(relocated);
  if (is_in_arena && buffer.memory != nullptr) {
    std::ranges::find(schedule.device_arenas, buffer.memory, &Schedule::DeviceArena::memory)
        ->operands.push_back(relocated);
  }
  schedule.operands.push_back({buffer.constant ? address_of(buffer.constant).pointer : nullptr,
                               is_in_arena && buffer.memory == nullptr ? buffer.offset : 0});
}

std::optional<std::size_t> output_bytes(const Schedule& schedule, const Step& step) {
  std::size_t bytes = 0;
  for (ValueId output = step.first_output; output < step.end_output(); ++output) {
    if (schedule.buffers[output].kind == BufferAssignment::Kind::dynamic) return std::nullopt;
    bytes += schedule.buffers[output].bytes();
  }
  return bytes;
}

void make_ready(ScheduleBuilder& builder, BoundStep& bound) {
  Schedule& schedule = builder.schedule;
  const Step& step = *bound.step;
  ReadyStep ready{std::move(bound.launch), schedule.operands.size(), bound.scratch_offset,
                  static_cast<int>(step.inputs.size())};
  if (DeviceMemory* const memory = bound.needs.scratch_memory; memory != nullptr && bound.needs.scratch_bytes > 0) {
    ready.launch = [inner = std::move(ready.launch), memory,
                    offset = std::exchange(ready.scratch_offset, 0)](const Call& call) {
      inner(internals(call).with_scratch(internals(call).context().frame->device_arena(memory) + offset));
    };
  }
  if (!bound.uses_frame && std::ranges::count(step.operation->output_dtypes, DType::string) > 0) {
    ready.launch = [inner = std::move(ready.launch), &step](const Call& call) {
      inner(call);
      for (ValueId value = step.first_output; value < step.end_output(); ++value)
        internals(call).context().frame->count_text(value);
    };
  }
  if (!bound.dropped.empty()) {
    ready.launch = [inner = std::move(ready.launch), dropped = std::move(bound.dropped)](const Call& call) {
      inner(call);
      for (const ValueId value : dropped) internals(call).context().frame->drop(value);
    };
  }
  const bool is_guarded = !step.is<Step::Branch>() && !is_flag(builder.facts, step.guard, true);
  const std::span<const ValueId> operands = bound.operands;
  int position = 0;
  for (const ValueId value : bound.uses_frame ? operands.last(is_guarded ? 1 : 0) : operands) {
    // Asking a weight for its address would keep it in memory beside its packed form.
    bound.needs.reads(position++) ? add_operand(schedule, builder.buffer(value)) : schedule.operands.push_back({});
  }
  if (is_guarded) ready.guard = static_cast<int>(schedule.operands.size() - ready.first_operand) - 1;
  schedule.steps.push_back(std::move(ready));
  schedule.sources.push_back(
      {&step, bound.needs.operations, bound.needs.assignment, bound.body, output_bytes(schedule, step)});
}

}  // namespace

void lay_out(ScheduleBuilder& builder, std::span<const ValueId> results, LayoutOptions layout) {
  Schedule& schedule = builder.schedule;
  const StepOrder order = layout.overlaps_steps ? order_steps(builder.steps, schedule.buffers) : StepOrder();
  if (order.saves_time()) schedule.precedence = order.precedence();
  // A handle is a C++ object that lives as long as the frame, so no other value can share its memory.
  builder.lasting.insert(builder.lasting.end(), schedule.handles.begin(), schedule.handles.end());
  schedule.lists.count += schedule.handles.size();
  schedule.arena_bytes = lay_out_memory(builder.steps, schedule.buffers, builder.lasting, results,
                                        schedule.precedence ? &order : nullptr, nullptr);
  if (layout.partitioner != nullptr) layout.partitioner->lay_out(results, layout.is_nested);
  std::size_t operand_count = 0;
  for (const BoundStep& bound : builder.steps) operand_count += bound.operands.size();
  schedule.operands.reserve(operand_count);
  schedule.steps.reserve(builder.steps.size());
  schedule.sources.reserve(builder.steps.size());
  for (BoundStep& bound : builder.steps) make_ready(builder, bound);
  std::ranges::sort(schedule.borrowed_operands, {}, &Schedule::RelocatedOperand::number);
}

}  // namespace runnel::detail
