#pragma once

#include <stop_token>

namespace runnel {

class Trace;

namespace detail {

struct RunControl;

/// Goes with every request for an element. It says what can cancel the request, and where its work is traced. Once it
/// has stopped, it stays so.
struct IteratorContext {
  std::stop_token stop_token{};
  Trace* trace = nullptr;
  /// The session's run that this thread is in, if any.
  const RunControl* run = nullptr;
  /// Whether the element is only counted, on the way to a saved position. It may then be left without components.
  bool discards = false;

  /// For a request whose element is needed.
  IteratorContext keeping() const { return {stop_token, trace, run}; }
  /// Fails with Cancelled or DeadlineExceeded.
  void check() const;
  bool has_stopped() const noexcept;
};

}  // namespace detail
}  // namespace runnel
