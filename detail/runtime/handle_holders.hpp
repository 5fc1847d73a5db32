#pragma once

#include <runnel/detail/core/object.hpp>

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

namespace runnel::detail {

/// The objects of a session that can be given a handle after others have got theirs: iterators, and stacks and arrays
/// of handles. Every cycle of handles goes through one of them, so emptying them all frees every cycle.
class HandleHolders {
 public:
  void add(const Handle& holder) {
    const std::scoped_lock lock(mutex_);
    // Sweeping only when the size has doubled keeps the cost of a holder constant.
    if (holders_.size() >= next_sweep_) {
      std::erase_if(holders_, [](const std::weak_ptr<Object>& each) { return each.expired(); });
      next_sweep_ = 2 * holders_.size() + 1;
    }
    holders_.emplace_back(holder);
  }

  /// Empties all the holders when the session ends. Iterators are stopped first, since their threads may still use the
  /// other holders, and add more.
  void release_all() noexcept {
    for (std::size_t i = 0; const std::optional<Handle> holder = at(i); ++i) {
      if (*holder) (*holder)->end_work();
    }
    for (std::size_t i = 0; const std::optional<Handle> holder = at(i); ++i) {
      if (*holder) (*holder)->drop_handles();
    }
  }

 private:
  /// Returns the holder at a position: null if it has been destroyed, and nothing if the position is past the end.
  std::optional<Handle> at(std::size_t position) {
    const std::scoped_lock lock(mutex_);
    next_sweep_ = holders_.max_size();  // a sweep would move those that are yet to be visited
    return position < holders_.size() ? std::optional(holders_[position].lock()) : std::nullopt;
  }

  std::mutex mutex_;
  std::vector<std::weak_ptr<Object>> holders_;
  std::size_t next_sweep_ = 0;
};

}  // namespace runnel::detail
