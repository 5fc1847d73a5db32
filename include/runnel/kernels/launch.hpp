#pragma once

#include <runnel/core/shape.hpp>
#include <runnel/core/stop_check.hpp>
#include <runnel/detail/core/object.hpp>
#include <runnel/devices/cpu.hpp>

#include <concepts>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

namespace runnel {

struct TraceLabel;

/// Temporary memory that a kernel asked for while binding. Each run has its own.
template <class T>
struct Scratch {
  std::size_t offset = 0;
};

namespace detail {

class BufferPool;
class Frame;
class ListPool;
class StreamVariables;
class Variable;
struct RunControl;

/// What all the steps of a run share, however deeply they are nested.
struct RunContext {
  CpuRef device;
  ListPool* lists = nullptr;
  BufferPool* buffers = nullptr;
  Frame* frame = nullptr;  // of the step
  RunControl* control = nullptr;
  /// It never stops a step that writes a variable, which must finish once it has begun.
  StopCheck stop{};
  const StreamVariables* state = nullptr;
  const TraceLabel* step_label = nullptr;  // in a traced run
  std::size_t outermost_step = 0;          // if steps overlap
  int call_depth = 0;
  bool overlaps_steps = false;

  /// The stream's own copy of a session's variable, if it has one; else that variable.
  Variable& in_this_run(Variable& variable) const;
  /// Gives a loop to the device. It carries the run's trace and its floating-point mode to the threads, and brings back
  /// what the body throws. A thread's range is cut into slices of at most `slice` items, with a stop check between
  /// them.
  void parallel_for(Index count, Cost cost, RangeBody body, Index slice) const;
};

}  // namespace detail

/// The memory of one run of a kernel. Shapes were settled when it was bound.
class Call {
 public:
  /// `operands` points to each input, then to each output.
  Call(void* const* operands, int input_count, std::byte* scratch, const detail::RunContext& context)
      : operands_(operands), input_count_(input_count), scratch_(scratch), context_(&context) {}

  template <class T = void>
  const T* input(int index) const {
    return static_cast<const T*>(operands_[index]);
  }
  template <class T = void>
  T* output(int index = 0) const {
    return static_cast<T*>(operands_[input_count_ + index]);
  }
  /// The elements of an input that is a variable, to change in place.
  template <class T = void>
  T* variable(int index = 0) const {
    return static_cast<T*>(operands_[index]);
  }

  template <class T>
  T* operator[](Scratch<T> scratch) const {
    return static_cast<T*>(static_cast<void*>(scratch_ + scratch.offset));
  }

  /// Has the device run `body(first, last)` over `count` items. A run that is stopped ends between two calls of the
  /// body. If a call throws, the loop ends early, and the exception is thrown again here.
  void parallel_for(Index count, Cost cost, RangeBody body) const {
    constexpr double cost_of_a_slice = 2 * Cost::worth_a_thread;
    if (is_short(count, cost)) return body(0, count);
    context_->parallel_for(count, cost, body, static_cast<Index>(cost_of_a_slice / cost.operations) + 1);
  }

  /// The same for a body that needs long ranges to use the cache well. It must use `stop_check` by itself.
  void parallel_for_unsliced(Index count, Cost cost, RangeBody body) const {
    is_short(count, cost) ? body(0, count) : context_->parallel_for(count, cost, body, count);
  }

  /// For a long loop outside `parallel_for`, or a long item inside it.
  StopCheck stop_check() const { return context_->stop; }

  // For Runnel's own use.

  /// The same call on other operands, for a kernel that wraps another.
  Call with(void* const* operands) const { return {operands, input_count_, scratch_, *context_}; }
  Call with_scratch(std::byte* scratch) const { return {operands_, input_count_, scratch, *context_}; }
  Call with_context(const detail::RunContext& context) const { return {operands_, input_count_, scratch_, context}; }
  void* operand(int position) const { return operands_[position]; }
  const detail::RunContext& context() const { return *context_; }

 private:
  static bool is_short(Index count, Cost cost) {
    return count == 1 || static_cast<double>(count) * cost.operations < Cost::worth_a_thread;
  }

  void* const* operands_;
  int input_count_;
  std::byte* scratch_;
  const detail::RunContext* context_;
};

/// A kernel bound to shapes: any callable that takes a `Call`. Several threads may call it at once. Empty if there is
/// nothing to do. Unlike `std::function`, it takes move-only callables and is cheap to instantiate.
class Launch {
 public:
  Launch() = default;

  template <std::invocable<const Call&> Body>
    requires(!std::same_as<Body, Launch>)
  Launch(Body body)
      : body_(new Body(std::move(body)), [](void* erased) { delete static_cast<Body*>(erased); }),
        run_([](const void* erased, const Call& call) { (*static_cast<const Body*>(erased))(call); }) {}

  explicit operator bool() const { return body_ != nullptr; }
  void operator()(const Call& call) const { run_(body_.get(), call); }

 private:
  std::unique_ptr<void, void (*)(void*)> body_{nullptr, nullptr};
  void (*run_)(const void*, const Call&) = nullptr;
};

}  // namespace runnel
