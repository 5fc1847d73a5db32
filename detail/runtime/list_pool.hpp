#pragma once

#include "../core/object_pool.hpp"

#include <runnel/detail/ops/list_object.hpp>

#include <algorithm>
#include <memory>
#include <mutex>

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

/// The lists of one workspace. A list is handed out again, with its memory, once only the pool holds it.
class ListPool {
 public:
  /// Whether only the pool and `handle` hold the list.
  static bool is_sole(const Handle& handle) { return has_owners(handle, 2); }

  /// Returns a free list. `locks` is needed only if steps overlap, so a real-time run takes no lock.
  Handle take(bool locks, const MemoryBudget& budget) {
    const std::unique_lock lock = locks ? std::unique_lock(mutex_) : std::unique_lock<std::mutex>();
    Handle& list = lists_.find_or_add(new_list);
    renew_if_listed(list);
    if (list->budget != budget) list->budget = budget;
    return list;
  }

  /// Makes the lists that `take` will hand out first, with all their memory.
  void reserve(const ListNeeds& needs, const MemoryBudget& budget) {
    while (lists_.size() < needs.count) lists_.add(new_list());
    for (Handle& list : lists_.entries().first(needs.count)) {
      if (!has_owners(list, 1)) continue;
      renew_if_listed(list);
      list->budget = budget;
      object_as<TensorList>(list).reserve(needs.each);
    }
  }

  std::size_t bytes() const {
    return lists_.total_bytes([](const Handle& list) { return object_as<TensorList>(list).reserved_bytes(); });
  }

 private:
  static Handle new_list() { return std::make_shared<TensorList>(); }

  /// A session empties the lists among its `HandleHolders` when it ends. By then the workspace may serve another
  /// session, so such a list is never used again.
  static void renew_if_listed(Handle& list) {
    if (object_as<TensorList>(list).is_listed) list = new_list();
  }

  std::mutex mutex_;
  ObjectPool<Handle> lists_;
};

}  // namespace runnel::detail
