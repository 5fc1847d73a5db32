#pragma once

#include <runnel/detail/ops/list_object.hpp>

#include <algorithm>
#include <memory>
#include <mutex>
#include <vector>

namespace runnel::detail {

/// How many lists a schedule can have at once, and the most that one of them holds.
struct ListNeeds {
  std::size_t count = 0;
  TensorList::Capacity each{};

  void include(const TensorList::Capacity& list) {
    each = {std::max(each.length, list.length), std::max(each.bytes, list.bytes), std::max(each.rank, list.rank)};
  }
  std::size_t bytes() const { return count * each.bytes; }
};

/// The lists of one workspace. It holds each of them too, and hands it out again, with its memory, once nothing else
/// does.
class ListPool {
 public:
  /// Whether only the pool and `handle` hold the list.
  static bool is_sole(const Handle& handle) { return has_holders(handle, 2); }

  /// Only steps that overlap need the lock.
  Handle take(bool locks, const MemoryBudget& budget) {
    const std::unique_lock lock = locks ? std::unique_lock(mutex_) : std::unique_lock<std::mutex>();
    const auto unused = std::ranges::find_if(lists_, [](const Handle& list) { return has_holders(list, 1); });
    Handle& list = unused != lists_.end() ? *unused : lists_.emplace_back(std::make_shared<TensorList>());
    renew_if_listed(list);
    if (list->budget != budget) list->budget = budget;
    return list;
  }

  void reserve(const ListNeeds& needs, const MemoryBudget& budget) {
    while (lists_.size() < needs.count) lists_.push_back(std::make_shared<TensorList>());
    for (std::size_t i = 0; i < needs.count; ++i) {
      if (!has_holders(lists_[i], 1)) continue;
      renew_if_listed(lists_[i]);
      lists_[i]->budget = budget;
      object_as<TensorList>(lists_[i]).reserve(needs.each);
    }
  }

  std::size_t bytes() const {
    std::size_t total = 0;
    for (const Handle& list : lists_) total += object_as<TensorList>(list).reserved_bytes();
    return total;
  }

 private:
  /// The workspace may go on to serve another session than the one that will empty such a list.
  static void renew_if_listed(Handle& list) {
    if (object_as<TensorList>(list).is_listed) list = std::make_shared<TensorList>();
  }

  static bool has_holders(const Handle& handle, long count) {
    if (handle.use_count() != count) return false;
    // Reading the count orders nothing. Dropping a copy does, after the other threads that have dropped theirs.
    Handle(handle).reset();
    return true;
  }

  std::mutex mutex_;
  std::vector<Handle> lists_;
};

}  // namespace runnel::detail
