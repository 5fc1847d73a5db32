#pragma once

#include "../runtime/run_control.hpp"
#include "schedule.hpp"

#include <span>
#include <vector>

namespace runnel::detail {

/// The values of one schedule, in memory that belongs to a workspace or to the enclosing frame.
class Frame {
 public:
  /// `memory` has `frame_bytes`.
  Frame(const Schedule& schedule, std::byte* memory);
  Frame(const Frame&) = delete;
  Frame(Frame&&) = delete;
  Frame& operator=(const Frame&) = delete;
  Frame& operator=(Frame&&) = delete;
  ~Frame();

  /// Says where a feed lies, or where a fetch is to be written, before `start`.
  void set_feed(std::size_t position, const void* data) { outside_[position] = const_cast<void*>(data); }
  void set_fetch(std::size_t position, void* data) { outside_[schedule_->feeds.size() + position] = data; }
  void* fetch_address(std::size_t position) const { return outside_[schedule_->feeds.size() + position]; }
  void start(const RunControl& control);

  /// Runs every step, in order.
  void run(const RunContext& outer);
  /// The context's frame is this one.
  void run_step(std::size_t step, const RunContext& context);
  /// Runs a step whose shapes only the data could tell.
  void bind_and_run(const Step& step, const BindEnvironment& environment, const RunContext& context);

  const Schedule& schedule() const { return *schedule_; }
  /// A null pointer if a late value has not been computed.
  Address locate(ValueId value) const;
  void* address(ValueId value) const { return locate(value).pointer; }
  const Shape& shape(ValueId value) const { return is_late(value) ? held(value).shape() : place(value).shape; }
  DType dtype(ValueId value) const { return place(value).dtype; }
  bool flag(ValueId value) const { return *static_cast<const bool*>(address(value)); }
  /// It may borrow the frame's memory. No tensor if a late value has not been computed.
  Tensor tensor(ValueId value) const;
  /// All that there is to know of a value. It may borrow the frame's memory.
  Fact fact(ValueId value) const;

  /// Gives `value` what `from` holds in `source`. With `may_move`, a handle leaves its old place.
  void assign(ValueId value, const Frame& source, ValueId from, bool may_move);
  std::byte* device_arena(const DeviceMemory* memory) const;
  /// Says where a lent value is, to the steps that read it.
  void borrow(ValueId value, Tensor elements);
  /// Counts the text that has been written to a value, if it is of strings.
  void count_text(ValueId value) const;
  /// For a late or a lent value.
  void drop(ValueId value) { held(value) = Tensor(); }

 private:
  const BufferAssignment& place(ValueId value) const { return schedule_->buffers[value]; }
  bool is_late(ValueId value) const { return place(value).kind == BufferAssignment::Kind::dynamic; }
  Tensor& held(ValueId value) const { return held_[place(value).offset]; }
  Handle* handle(ValueId value) const { return static_cast<Handle*>(address(value)); }
  void hold(ValueId value, const Tensor& tensor);
  void check_promise(ValueId value, const Shape& shape) const;

  bool is_skipped(const ReadyStep& step) const {
    return step.guard != none && !*static_cast<const bool*>(operands_[step.first_operand + step.guard]);
  }
  void launch(const ReadyStep& step, const RunContext& context) const;
  void run_in_segments(const RunContext& context) const;
  void run_watched(std::size_t step, const RunContext& context, Clock::time_point& now) const;
  /// Returns when it ended.
  Clock::time_point launch_traced(std::size_t step, RunContext context, Clock::time_point start) const;
  std::size_t bytes_given_by(const Step& step) const;

  const Schedule* schedule_;
  void** outside_;
  void** operands_;
  Tensor* held_;
  std::byte* arena_;
  const MemoryBudget* budget_ = nullptr;
  const TraceLabel* labels_ = nullptr;  // in a traced run
};

}  // namespace runnel::detail
