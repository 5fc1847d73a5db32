#include "frame.hpp"

#include <algorithm>
#include <utility>

namespace runnel::detail {

Frame::Frame(const Schedule& schedule, std::byte* memory)
    : schedule_(&schedule),
      external_(static_cast<void**>(static_cast<void*>(memory))),
      operands_(external_ + schedule.feeds.size() + schedule.fetches.size()),
      held_(static_cast<Tensor*>(static_cast<void*>(external_ + schedule.address_count()))),
      arena_(memory + schedule.arena_start()) {
  // The cast is safe, since kernels see their inputs as const.
  std::ranges::transform(schedule.operands, operands_, [arena = arena_](const Schedule::Address& operand) -> void* {
    return operand.constant != nullptr ? const_cast<void*>(operand.constant) : arena + operand.offset;
  });
  std::uninitialized_default_construct_n(held_, schedule.held.size());
  for (const ValueId value : schedule.handles) std::construct_at(handle(value));
}

Frame::~Frame() {
  for (const ValueId value : schedule_->handles) std::destroy_at(handle(value));
  std::destroy_n(held_, schedule_->held.size());
}

void Frame::start(const RunControl& control) {
  budget_ = &control.limits.budget;
  for (const ValueId value : schedule_->held) {
    if (buffer(value).kind != BufferAssignment::Kind::heap) continue;
    const BufferAssignment& its = buffer(value);
    held(value) = its.memory != nullptr ? uninitialized_in(its.memory, its.dtype, its.shape)
                                        : budget_->uninitialized(its.dtype, its.shape);
  }
  for (const auto& [position, number] : schedule_->external_operands) operands_[position] = external_[number];
  for (const auto& [position, number] : schedule_->heap_operands) operands_[position] = held_[number].mutable_data();
  for (const Schedule::DeviceArena& arena : schedule_->device_arenas) {
    std::byte* const start = device_arena(arena.memory);
    for (const auto& [position, offset] : arena.operands) operands_[position] = start + offset;
  }
  if (control.trace != nullptr) {
    recorder_of(*control.trace).keep(schedule_->labels());
    labels_ = schedule_->labels()->data();
  }
}

[[gnu::always_inline]] inline void Frame::launch(const ReadyStep& step, const RunContext& context) const {
  try {
    step.launch(Call(operands_ + step.first_operand, step.input_count, arena_ + step.scratch_offset, context));
  } catch (...) {
    schedule_->sources[&step - schedule_->steps.data()].step->rethrow();
  }
}

void Frame::run(const RunContext& context) {
  if (context.frame != this) {
    RunContext own = context;
    own.frame = this;
    return run(own);
  }
  const RunControl& control = *context.control;
  if (context.outermost_step > control.failed_step.load(std::memory_order_relaxed)) {
    fail(Code::cancelled, "an earlier step has failed");
  }
  if (!schedule_->segments.empty() && control.trace == nullptr && !control.is_warm_up) return run_in_segments(context);
  if (!control.is_plain()) {
    control.check();  // a loop may have no step at all
    Clock::time_point now = control.trace != nullptr ? Clock::now() : Clock::time_point();
    for (std::size_t step = 0; step < schedule_->steps.size(); ++step) run_checked(step, context, now);
    return;
  }
  control.check_cancelled();
  for (const ReadyStep& step : schedule_->steps) {
    control.check_cancelled();
    if (!is_skipped(step)) launch(step, context);
  }
}

void Frame::run_in_segments(const RunContext& context) const {
  std::size_t next = 0;
  const auto run_until = [&](std::size_t end) {
    for (; next < end; ++next) {
      context.control->check();
      if (!is_skipped(schedule_->steps[next])) launch(schedule_->steps[next], context);
    }
  };
  for (const GraphSegment& segment : schedule_->segments) {
    run_until(segment.first);
    segment.batch->gather(context, [&] { run_until(segment.end); });
  }
  run_until(schedule_->steps.size());
}

void Frame::run_step(std::size_t step, const RunContext& context) {
  Clock::time_point now = context.control->trace != nullptr ? Clock::now() : Clock::time_point();
  run_checked(step, context, now);
}

/// In a trace, one step's end is the next one's start, which saves half the readings of the clock.
void Frame::run_checked(std::size_t step, const RunContext& context, Clock::time_point& now) const {
  const RunControl& control = *context.control;
  control.check();
  if (is_skipped(schedule_->steps[step])) return;
  const Step& source = *schedule_->sources[step].step;
  if (control.is_warm_up && source.is<Step::Compute>() && access_of(source) == Access::writes) {
    if (source.output_count() > 0) fail(Code::aborted, "a rehearsal cannot do without this step");
  } else if (control.trace != nullptr) {
    now = launch_traced(step, context, now);
  } else {
    launch(schedule_->steps[step], context);
  }
}

Clock::time_point Frame::launch_traced(std::size_t step, RunContext context, Clock::time_point start) const {
  Recorder& recorder = recorder_of(*context.control->trace);
  context.step_label = &labels_[step];
  try {
    launch(schedule_->steps[step], context);
  } catch (...) {
    recorder.add({context.step_label, start, Clock::now(), 0, context.control->caller});
    throw;
  }
  const Clock::time_point end = Clock::now();
  const Schedule::Source& source = schedule_->sources[step];
  const std::size_t bytes = source.output_bytes ? *source.output_bytes : bytes_given_by(*source.step);
  recorder.add({context.step_label, start, end, bytes, context.control->caller});
  return end;
}

std::size_t Frame::bytes_given_by(const Step& step) const {
  std::size_t bytes = 0;
  for (ValueId output = step.first_output; output < step.end_output(); ++output) {
    bytes += is_dynamic(output) ? (held(output) ? held(output).byte_size() : 0) : buffer(output).bytes();
  }
  return bytes;
}

void Frame::borrow(ValueId value, Tensor elements) {
  held(value) = std::move(elements);
  for (const Schedule::RelocatedOperand& operand : std::ranges::equal_range(
           schedule_->borrowed_operands, buffer(value).offset, {}, &Schedule::RelocatedOperand::number)) {
    operands_[operand.position] = address(value);
  }
}

std::byte* Frame::device_arena(const DeviceMemory* memory) const {
  const auto arena = std::ranges::find(schedule_->device_arenas, memory, &Schedule::DeviceArena::memory);
  return static_cast<std::byte*>(held_[arena->held].device_data());
}

Address Frame::locate(ValueId value) const {
  const BufferAssignment& owner = buffer(buffer(value).owner);
  if (owner.kind == BufferAssignment::Kind::arena) {
    return {(owner.memory == nullptr ? arena_ : device_arena(owner.memory)) + owner.offset, owner.memory};
  }
  if (owner.kind == BufferAssignment::Kind::external) return {external_[owner.offset], owner.memory};
  const Tensor& tensor = owner.kind == BufferAssignment::Kind::constant ? owner.constant : held_[owner.offset];
  return tensor ? address_of(tensor) : nullptr;
}

Tensor Frame::tensor(ValueId value) const {
  if (is_dynamic(value)) return held(value);
  if (buffer(value).kind == BufferAssignment::Kind::constant) return buffer(value).constant;
  return borrow_at(dtype(value), buffer(value).shape, locate(value));
}

const Tensor* Frame::holder(ValueId value) const {
  const ValueId owner = buffer(value).owner;
  const bool is_held = is_dynamic(owner) || buffer(owner).kind == BufferAssignment::Kind::heap;
  return is_held && held(owner) && held(owner).is_on_host() && dtype(owner) == dtype(value) ? &held(owner) : nullptr;
}

Fact Frame::fact(ValueId value) const {
  Fact fact = Fact::of(tensor(value), buffer(value).is_weight);
  fact.quantization = buffer(value).quantization;
  return fact;
}

void Frame::check_inferred_shape(ValueId value, const Shape& shape) const {
  if (shape == buffer(value).shape) return;
  fail(Code::internal, "the op's shape rule promised {}, and then gave {}", buffer(value).shape, shape);
}

void Frame::assign(ValueId value, const Frame& source, ValueId from, bool may_move) {
  if (is_dynamic(value)) {
    hold(value, source.tensor(from));
  } else if (dtypes::handles.contains(dtype(value)) && may_move && buffer(value).shape.rank() == 0 &&
             source.buffer(from).kind == BufferAssignment::Kind::arena) {
    *handle(value) = std::move(*source.handle(from));
  } else {
    check_inferred_shape(value, source.shape(from));
    if (&source == this && buffer(buffer(from).owner).whole == value) return;  // it has been updated in place
    copy_between(dtype(value), source.locate(from), locate(value), buffer(value).shape.size());
    count_text(value);
  }
}

void Frame::hold(ValueId value, const Tensor& tensor) {
  held(value) = owned(tensor);
  budget_->count(held(value));
}

void Frame::count_text(ValueId value) const {
  if (buffer(value).kind == BufferAssignment::Kind::heap) budget_->count(held(value));
}

}  // namespace runnel::detail
