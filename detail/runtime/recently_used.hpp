#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

namespace runnel::detail {

/// A small LRU cache. An item that it has returned stays valid after it is evicted.
template <class T>
class RecentlyUsed {
 public:
  explicit RecentlyUsed(std::size_t capacity) : capacity_(capacity) {}

  /// Returns the item that `matches`, or else adds one from `make`. That runs outside the lock, so that it holds up no
  /// other thread, and so two threads may both make the same item.
  template <class Matches, class Make>
  std::shared_ptr<T> get(const Matches& matches, const Make& make) {
    {
      const std::scoped_lock lock(mutex_);
      const auto found = std::ranges::find_if(items_, [&](const std::shared_ptr<T>& item) { return matches(*item); });
      if (found != items_.end()) {
        std::rotate(items_.begin(), found, found + 1);
        return items_.front();
      }
      // Evicting first lets `make` reuse memory that freeing has just brought into the processor's cache.
      if (items_.size() >= capacity_) items_.pop_back();
    }
    std::shared_ptr<T> item = make();
    const std::scoped_lock lock(mutex_);
    items_.insert(items_.begin(), item);
    if (items_.size() > capacity_) items_.pop_back();
    return item;
  }

  template <class Predicate>
  void drop_if(const Predicate& is_dropped) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(items_, [&](const std::shared_ptr<T>& item) { return is_dropped(*item); });
  }

 private:
  std::size_t capacity_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<T>> items_;  // the latest first
};

}  // namespace runnel::detail
