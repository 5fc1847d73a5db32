#pragma once

#include <runnel/core/shape.hpp>
#include <runnel/core/stop_check.hpp>
#include <runnel/detail/core/object.hpp>
#include <runnel/detail/kernels/call_internals.hpp>
#include <runnel/devices/cpu.hpp>

#include <concepts>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

namespace runnel {

class Call;

namespace detail {
inline const CallInternals& internals(const Call& call);
}  // namespace detail

/// Temporary memory that a kernel asked for while binding. Each run has its own.
template <class T>
struct Scratch {
  std::size_t offset = 0;
};

/// The memory of one run of a kernel. Shapes were settled when it was bound.
class Call {
 public:
  Call(void* const* operands, int input_count, std::byte* scratch, const detail::RunContext& context)
      : internals_(operands, input_count, scratch, context) {}
  Call(const detail::CallInternals& internals) : internals_(internals) {}

  template <class T = void>
  const T* input(int index) const {
    return static_cast<const T*>(internals_.operand(index));
  }
  template <class T = void>
  T* output(int index = 0) const {
    return static_cast<T*>(internals_.output(index));
  }
  /// The elements of an input that is a variable, to change in place.
  template <class T = void>
  T* variable(int index = 0) const {
    return static_cast<T*>(internals_.operand(index));
  }

  template <class T>
  T* operator[](Scratch<T> scratch) const {
    return static_cast<T*>(static_cast<void*>(internals_.scratch() + scratch.offset));
  }

  /// Has the device run `body(first, last)` over `count` items. A run that is stopped ends between two calls of the
  /// body. If a call throws, the loop ends early, and the exception is thrown again here.
  void parallel_for(Index count, Cost cost, RangeBody body) const {
    constexpr double cost_of_a_slice = 2 * Cost::worth_a_thread;
    if (is_short(count, cost)) return body(0, count);
    internals_.context().parallel_for(count, cost, body, static_cast<Index>(cost_of_a_slice / cost.operations) + 1);
  }

  /// The same for a body that needs long ranges to use the cache well. It must use `stop_check` by itself.
  void parallel_for_unsliced(Index count, Cost cost, RangeBody body) const {
    is_short(count, cost) ? body(0, count) : internals_.context().parallel_for(count, cost, body, count);
  }

  /// Lets a cancellation or a timeout end a long loop outside `parallel_for`, or a long item inside it.
  StopCheck stop_check() const { return internals_.context().stop; }

 private:
  friend const detail::CallInternals& detail::internals(const Call& call);

  static bool is_short(Index count, Cost cost) {
    return count == 1 || static_cast<double>(count) * cost.operations < Cost::worth_a_thread;
  }

  detail::CallInternals internals_;
};

inline const detail::CallInternals& detail::internals(const Call& call) { return call.internals_; }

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
