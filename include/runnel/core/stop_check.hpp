#pragma once

#include <runnel/core/shape.hpp>

#include <algorithm>
#include <type_traits>

namespace runnel {

/// Lets a long loop notice that its run has been cancelled or has passed its timeout. It then throws Cancelled or
/// DeadlineExceeded, which the kernel lets pass. It counts work, so each thread needs a copy of its own.
///
///     StopCheck stop = call.stop_check();
///     for (Index row = 0; row < rows; ++row) {
///       compute(row);
///       stop.after(columns);
///     }
class StopCheck {
 public:
  /// The steps between two checks. A step is the work on one element: from a nanosecond to a microsecond.
  static constexpr Index interval = Index{1} << 15U;

  /// One that never stops.
  StopCheck() = default;

  /// `source.check()` throws if the work is to stop. The source must outlive the result.
  template <class Source>
  static StopCheck of(const Source& source) {
    return {&source, [](const void* erased) { static_cast<const Source*>(erased)->check(); }};
  }

  void now() const {
    if (source_ != nullptr) check_(source_);
  }

  /// Notes that so many steps have been done, and checks if enough have added up.
  void after(Index steps = 1) {
    if ((steps_ += steps) < interval) return;
    steps_ = 0;
    now();
  }

  /// Calls `body(first, last)` on consecutive ranges that cover `count` steps, and checks between them.
  template <class Body>
  void in_ranges(Index count, const Body& body) {
    for (Index first = 0; first < count; first += interval) {
      const Index last = std::min(count, first + interval);
      body(first, last);
      after(last - first);
    }
  }

  /// Calls `body(i)` for each of `count` steps. The inner loop has no check, so a compiler can still vectorise it.
  template <class Body>
  void for_each(Index count, const Body& body) {
    in_ranges(count, [&](Index first, Index last) {
      for (Index i = first; i < last; ++i) body(i);
    });
  }

  /// `std::fill_n`, with checks. The first touch of new memory is many times slower than a copy.
  template <class T>
  void fill(T* first, Index count, std::type_identity_t<T> value) {
    in_ranges(count, [&](Index from, Index to) { std::fill(first + from, first + to, value); });
  }

 private:
  using Check = void (*)(const void*);

  StopCheck(const void* source, Check check) : source_(source), check_(check) {}

  const void* source_ = nullptr;
  Check check_ = nullptr;
  Index steps_ = 0;
};

}  // namespace runnel
