#pragma once

// The side of a `Call` that the planner and Runnel's own kernels see.

#include <runnel/core/shape.hpp>
#include <runnel/core/stop_check.hpp>
#include <runnel/devices/cpu.hpp>

#include <cstddef>

namespace runnel {

struct TraceLabel;

namespace detail {

class BufferPool;
class Frame;
class ListPool;
class StreamVariables;
class Variable;
struct LayerParameters;
struct RunControl;

/// What all the steps of a run share, however deeply they are nested.
struct RunContext {
  CpuRef device;
  ListPool* lists = nullptr;
  BufferPool* buffers = nullptr;
  /// The frame of the step that is running.
  Frame* frame = nullptr;
  RunControl* control = nullptr;
  /// It never stops a step that writes a variable, which must finish once it has begun.
  StopCheck stop{};
  /// The variables of the `State` that the run was given, if any.
  const StreamVariables* state = nullptr;
  /// The label of the step that is running, if the run is traced.
  const TraceLabel* step_label = nullptr;
  /// If set, the running kernel takes these in place of those of the node that it was bound for.
  const LayerParameters* parameters = nullptr;
  /// If steps overlap, the step of the outermost schedule within which this one runs.
  std::size_t outermost_step = 0;
  int call_depth = 0;
  bool overlaps_steps = false;

  /// The copy of a session's variable in the run's `State`, if that has one; else the variable itself.
  Variable& in_this_run(Variable& variable) const;
  /// Gives a loop to the device. It carries the run's trace and its floating-point mode to the threads, and brings back
  /// what the body throws. A thread's range is cut into slices of at most `slice` items, with a stop check between
  /// them.
  void parallel_for(Index count, Cost cost, RangeBody body, Index slice) const;
};

/// What `internals(call)` gives. It converts to a `Call`, so a kernel that wraps another can pass on a changed one.
class CallInternals {
 public:
  /// `operands` holds the address of each input, and then of each output.
  CallInternals(void* const* operands, int input_count, std::byte* scratch, const RunContext& context)
      : operands_(operands), input_count_(input_count), scratch_(scratch), context_(&context) {}

  void* operand(int position) const { return operands_[position]; }
  void* output(int index) const { return operands_[input_count_ + index]; }
  std::byte* scratch() const { return scratch_; }
  const RunContext& context() const { return *context_; }

  CallInternals with(void* const* operands) const { return {operands, input_count_, scratch_, *context_}; }
  CallInternals with_scratch(std::byte* scratch) const { return {operands_, input_count_, scratch, *context_}; }
  CallInternals with_context(const RunContext& context) const { return {operands_, input_count_, scratch_, context}; }

 private:
  void* const* operands_;
  int input_count_;
  std::byte* scratch_;
  const RunContext* context_;
};

}  // namespace detail
}  // namespace runnel
