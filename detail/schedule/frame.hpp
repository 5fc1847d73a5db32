#pragma once

#include "../runtime/run_control.hpp"
#include "schedule.hpp"

#include <span>
#include <vector>

namespace runnel::detail {

/// Holds the values of one run of a schedule, and runs its steps. Its memory belongs to a workspace or to the enclosing
/// frame.
class Frame {
 public:
  /// `memory` must have room for the schedule's `frame_bytes`.
  Frame(const Schedule& schedule, std::byte* memory);
  Frame(const Frame&) = delete;
  Frame(Frame&&) = delete;
  Frame& operator=(const Frame&) = delete;
  Frame& operator=(Frame&&) = delete;
  ~Frame();

  /// These say where a feed lies and where a fetch is to be written. They must be called before `start`.
  void set_feed(std::size_t position, const void* data) { external_[position] = const_cast<void*>(data); }
  void set_fetch(std::size_t position, void* data) { external_[schedule_->feeds.size() + position] = data; }
  void* fetch_address(std::size_t position) const { return external_[schedule_->feeds.size() + position]; }
  void start(const RunControl& control);

  /// Runs every step, in order.
  void run(const RunContext& context);
  /// Runs one step. `context.frame` must be this frame.
  void run_step(std::size_t step, const RunContext& context);
  /// Binds and runs a dynamic step, whose shapes are known only once its inputs have been computed.
  void bind_and_run(const Step& step, const BindEnvironment& environment, const RunContext& context);

  const Schedule& schedule() const { return *schedule_; }
  /// Returns where a value lies. The pointer is null for a dynamic value that has not been computed.
  Address locate(ValueId value) const;
  void* address(ValueId value) const { return locate(value).pointer; }
  const Shape& shape(ValueId value) const { return is_dynamic(value) ? held(value).shape() : buffer(value).shape; }
  DType dtype(ValueId value) const { return buffer(value).dtype; }
  bool flag(ValueId value) const { return *static_cast<const bool*>(address(value)); }
  /// Returns a value as a tensor, which may refer to the frame's memory. A dynamic value that has not been computed
  /// gives no tensor.
  Tensor tensor(ValueId value) const;
  /// Returns the tensor in which the frame keeps strings, or a dynamic value. For any other value it returns null.
  const Tensor* holder(ValueId value) const;
  /// Returns a complete fact of a value, whose tensor may refer to the frame's memory.
  Fact fact(ValueId value) const;

  /// Copies the value `from` of the frame `source` to `value`. With `may_move`, a handle is moved instead.
  void assign(ValueId value, const Frame& source, ValueId from, bool may_move);
  std::byte* device_arena(const DeviceMemory* memory) const;
  /// Makes a variable's tensor the buffer of a borrowed value, and points the operands that read the value to it.
  void borrow(ValueId value, Tensor elements);
  /// Counts the text that has been written to a string value against the memory budget.
  void count_text(ValueId value) const;
  /// Releases the tensor of a dynamic or a borrowed value.
  void drop(ValueId value) { held(value) = Tensor(); }

 private:
  /// A dynamic step with more operands than this is bound anew each time, so that the others' can be on the stack.
  static constexpr std::size_t max_cached_operands = 16;

  const BufferAssignment& buffer(ValueId value) const { return schedule_->buffers[value]; }
  bool is_dynamic(ValueId value) const { return buffer(value).kind == BufferAssignment::Kind::dynamic; }
  Tensor& held(ValueId value) const { return held_[buffer(value).offset]; }
  Handle* handle(ValueId value) const { return static_cast<Handle*>(address(value)); }
  void hold(ValueId value, const Tensor& tensor);
  void check_inferred_shape(ValueId value, const Shape& shape) const;

  // dynamic_step.cpp
  std::vector<Fact> input_facts(const Step& step) const;
  void set_result(ValueId output, const Tensor& result);
  /// Finds or binds the step's kernel, for the shapes that its inputs have now.
  StepKernel dynamic_kernel(const Step& step, KernelCache& cache, const BindEnvironment& environment) const;
  void run_dynamic(const Step& step, const StepKernel& kernel, const RunContext& context);

  bool is_skipped(const ReadyStep& step) const {
    return step.guard != none && !*static_cast<const bool*>(operands_[step.first_operand + step.guard]);
  }
  void launch(const ReadyStep& step, const RunContext& context) const;
  void run_in_segments(const RunContext& context) const;
  void run_checked(std::size_t step, const RunContext& context, Clock::time_point& now) const;
  /// Launches a step and records it in the trace. Returns the time at which it ended.
  Clock::time_point launch_traced(std::size_t step, RunContext context, Clock::time_point start) const;
  std::size_t bytes_given_by(const Step& step) const;

  const Schedule* schedule_;
  void** external_;
  void** operands_;
  Tensor* held_;
  std::byte* arena_;
  const MemoryBudget* budget_ = nullptr;
  const TraceLabel* labels_ = nullptr;  // null unless the run is traced
};

}  // namespace runnel::detail
