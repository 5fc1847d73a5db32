#pragma once

#include <runnel/core/error.hpp>

#include <atomic>
#include <memory>
#include <string_view>

namespace runnel::detail {

/// Marks an object that serves one run at a time. Nobody waits for it: a second user is turned away.
class Occupancy {
 public:
  struct Leave {
    void operator()(Occupancy* occupancy) const { occupancy->is_taken_.store(false, std::memory_order_release); }
  };
  using Hold = std::unique_ptr<Occupancy, Leave>;

  /// Marks the object as in use until the result is destroyed. Returns null if it is in use already.
  Hold try_acquire() { return Hold(is_taken_.exchange(true, std::memory_order_acquire) ? nullptr : this); }

  /// Does what `try_acquire` does, but fails if the object is in use. `what` names the object in the error.
  Hold acquire(std::string_view what) {
    Hold hold = try_acquire();
    if (!hold) fail(Code::failed_precondition, "the {} is in use; each concurrent run needs its own", what);
    return hold;
  }

 private:
  std::atomic<bool> is_taken_ = false;
};

}  // namespace runnel::detail
