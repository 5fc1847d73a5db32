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

  /// Null if it is taken.
  Hold try_reserve() { return Hold(is_taken_.exchange(true, std::memory_order_acquire) ? nullptr : this); }

  Hold claim(std::string_view what) {
    Hold claim = try_reserve();
    if (!claim) fail(Code::failed_precondition, "the {} is in use; each concurrent run needs its own", what);
    return claim;
  }

 private:
  std::atomic<bool> is_taken_ = false;
};

}  // namespace runnel::detail
