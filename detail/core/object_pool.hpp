#pragma once

#include <bit>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace runnel::detail {

/// Whether the object has exactly that many owners. If so, all that its former owners did to it on other threads
/// happens before this returns.
template <class T>
bool has_owners(const std::shared_ptr<T>& object, long count) {
  if (object.use_count() != count) return false;
  // Reading the count orders nothing. Dropping a copy does, after the other threads that have dropped theirs.
  std::shared_ptr<T>(object).reset();
  return true;
}

/// How badly an idle object fits a request: 0 is a perfect fit, and nothing means that it cannot serve at all.
using Misfit = std::optional<std::size_t>;

/// Keeps objects that are slow to make, such as large buffers, for the next use. It lends them in one of two ways:
///
/// - A `std::shared_ptr` stays in the pool, and `find` gives it out to be copied. It is idle again once all the copies
///   are gone, so nothing has to be given back, and a copy may outlive the pool.
/// - Any other entry leaves the pool by `take`, and comes back by `add`.
///
/// Only `add` and `reserve` allocate. The pool takes no lock, which is left to its owner.
template <class Entry>
class ObjectPool {
 public:
  struct AnyFits {
    Misfit operator()(const Entry& /*entry*/) const { return 0; }
  };

  /// The idle entry that fits best, or null. Of equals it is the oldest, so that a run which is repeated gets the same
  /// objects again.
  template <class MisfitOf = AnyFits>
  Entry* find(const MisfitOf& misfit_of = {}) {
    return best_among(entries_.begin(), entries_.end(), misfit_of);
  }

  /// The oldest idle entry, or else a new one from `make`.
  template <class Make>
  Entry& find_or_add(const Make& make) {
    Entry* const idle = find();
    return idle != nullptr ? *idle : add(make());
  }

  /// Removes the idle entry that fits best. Of equals it is the one that was added last.
  template <class MisfitOf = AnyFits>
  std::optional<Entry> take(const MisfitOf& misfit_of = {}) {
    Entry* const best = best_among(entries_.rbegin(), entries_.rend(), misfit_of);
    if (best == nullptr) return std::nullopt;
    std::optional<Entry> taken(std::move(*best));
    entries_.erase(entries_.begin() + (best - entries_.data()));
    return taken;
  }

  Entry& add(Entry entry) { return entries_.emplace_back(std::move(entry)); }
  /// Makes room for that many entries in all, so that adding them cannot fail.
  void reserve(std::size_t count) { entries_.reserve(std::bit_ceil(count)); }

  /// All of them, idle or not, the oldest first.
  std::span<Entry> entries() { return entries_; }
  std::size_t size() const { return entries_.size(); }
  template <class BytesOf>
  std::size_t total_bytes(const BytesOf& bytes_of) const {
    std::size_t total = 0;
    for (const Entry& entry : entries_) total += bytes_of(entry);
    return total;
  }

 private:
  static bool is_idle(const Entry& entry) {
    if constexpr (requires { entry.use_count(); }) return has_owners(entry, 1);
    return true;
  }

  template <class Iterator, class MisfitOf>
  static Entry* best_among(Iterator first, const Iterator& last, const MisfitOf& misfit_of) {
    Entry* best = nullptr;
    std::size_t least = 0;
    for (; first != last && (best == nullptr || least > 0); ++first) {
      const Misfit misfit = is_idle(*first) ? misfit_of(*first) : Misfit();
      if (!misfit || (best != nullptr && *misfit >= least)) continue;
      best = &*first;
      least = *misfit;
    }
    return best;
  }

  std::vector<Entry> entries_;
};

}  // namespace runnel::detail
