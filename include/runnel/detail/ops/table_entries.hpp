#pragma once

#include <runnel/core/tensor.hpp>
#include <runnel/detail/core/memory_budget.hpp>
#include <runnel/detail/ops/dimensions.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace runnel::detail {

/// The bytes by which an element of a table is compared.
inline std::string_view table_element_bytes(DType dtype, const void* elements, Index position) {
  if (dtype == DType::string) return static_cast<const std::string*>(elements)[position];
  const std::size_t bytes = size_of(dtype);
  return {static_cast<const char*>(elements) + position * bytes, bytes};
}

/// The entries of a hash table, which are the first rows of two tensors, and an index from a key's bytes to its row.
/// Each key is stored once. All of it counts against a memory budget. Only what may allocate can fail, and then it
/// changes no entry.
class TableEntries {
 public:
  /// Makes a table with no entry yet. The tensors give the dtypes and the capacity, and must have no other handle.
  /// Their rows may hold what `set_from` is to move into place.
  TableEntries(Tensor keys, Tensor values, const MemoryBudget& budget);

  Index size() const { return size_; }
  const Tensor& keys() const { return keys_; }
  const Tensor& values() const { return values_; }
  std::optional<Index> find(std::string_view key) const;
  /// Calls `visit(first, rows)` with the rows of some keys at a time, from the position `first` on. That of a key which
  /// is missing is negative.
  template <class Visit>
  void find_each(const void* keys, Index count, const Visit& visit) const;

  void count_against(const MemoryBudget& budget);
  /// Makes room for so many more entries.
  void reserve(Index more);
  /// Counts the text that is about to be moved in, until the next `settle`.
  void expect_text(std::size_t bytes);
  /// Gives back the part of the reservation that the entries do not use.
  void settle() noexcept;

  /// Sets an entry from a row of two tensors, whose strings it takes. There must be room for it. The tensors may be the
  /// table's own, if that row does not hold an entry yet. It allocates nothing, so a write of many entries cannot fail
  /// halfway.
  void set_from(const Tensor& keys, const Tensor& values, Index row);
  /// Removes an entry, and moves the last entry into its row. It allocates nothing either.
  void remove(std::string_view key);

 private:
  /// A slot of the index is 0 if it is empty. Otherwise its low bits are a row plus one, and its high bits are those of
  /// the key's hash, which spare most comparisons of keys.
  using Slot = std::uint64_t;
  static constexpr Slot row_bits = (Slot{1} << 40U) - 1;

  template <class Key>
  static std::string_view bytes_of(const Key& key) {
    if constexpr (std::same_as<Key, std::string>) return key;
    return {static_cast<const char*>(static_cast<const void*>(&key)), sizeof key};
  }
  static std::uint64_t hash_of(std::string_view key);
  static std::uint64_t hash_of_word(std::uint64_t word);
  static Index row_of(Slot slot) { return static_cast<Index>(slot & row_bits) - 1; }
  static std::size_t slots_for(Index rows);

  std::string_view key_of(Index row) const { return table_element_bytes(keys_.dtype(), keys_.data(), row); }

  /// The key's slot, or the empty one where it would go.
  std::size_t probe(std::string_view key, std::uint64_t hash) const {
    return probe(hash, [&](Index row) { return key_of(row) == key; });
  }
  template <class HasKey>
  std::size_t probe(std::uint64_t hash, const HasKey& has_key) const;
  void close_gap(std::size_t gap) noexcept;
  std::size_t text_of(Index row) const;
  std::size_t bytes() const;

  Tensor keys_;
  Tensor values_;
  Index width_;  // the elements in one row of the values
  Index size_ = 0;
  std::vector<Slot> slots_;  // probed linearly; their number is a power of two
  std::size_t text_ = 0;     // the bytes in the entries' strings
  MemoryBudget budget_;
  Reservation reservation_;
};

/// The table owns its tensors, and so may write to them through any handle.
template <class T>
T* owned_elements(const Tensor& tensor) {
  return static_cast<T*>(const_cast<void*>(tensor.data()));
}

/// Moves `count` elements. Strings leave empty ones behind, and those that they replace are freed.
inline void move_table_elements(const Tensor& from, Index first, const Tensor& to, Index target, Index count) {
  if (count == 0 || (from.data() == to.data() && first == target)) return;
  if (from.dtype() == DType::string) {
    for (Index i = 0; i < count; ++i) {
      std::string taken = std::exchange(owned_elements<std::string>(from)[first + i], {});
      owned_elements<std::string>(to)[target + i].swap(taken);
    }
  } else {
    const std::size_t bytes = size_of(from.dtype());
    std::memcpy(owned_elements<std::byte>(to) + target * bytes, owned_elements<std::byte>(from) + first * bytes,
                count * bytes);
  }
}

inline void free_strings(const Tensor& tensor, Index first, Index count) {
  for (Index i = 0; tensor.dtype() == DType::string && i < count; ++i) {
    std::string().swap(owned_elements<std::string>(tensor)[first + i]);
  }
}

inline std::size_t string_bytes_in(const Tensor& tensor, Index first, Index count) {
  return tensor.dtype() == DType::string ? text_bytes(DType::string, owned_elements<std::string>(tensor) + first, count)
                                         : 0;
}

inline TableEntries::TableEntries(Tensor keys, Tensor values, const MemoryBudget& budget)
    : keys_(std::move(keys)),
      values_(std::move(values)),
      width_(values_.shape().size(1, values_.shape().rank())),
      budget_(budget),
      reservation_(
          budget.reserve(bytes_held_by(keys_) + bytes_held_by(values_) + slots_for(keys_.size()) * sizeof(Slot))) {
  slots_.resize(slots_for(keys_.size()));
}

/// A probe's branches are hard to predict, and after a wrong guess the processor waits for all that the branch depends
/// on. So the hashes of many keys are computed, and their slots fetched, before the first is probed.
template <class Visit>
void TableEntries::find_each(const void* keys, Index count, const Visit& visit) const {
  const auto find_all = [&]<class Key>(const Key* sought) {
    const auto* const own = static_cast<const Key*>(keys_.data());
    std::array<std::uint64_t, 64> hashes;
    std::array<Index, 64> rows;
    for (Index first = 0; first < count; first += std::ssize(rows)) {
      const Index size = std::min(count - first, std::ssize(rows));
      for (Index i = 0; i < size; ++i) {
        hashes[i] = hash_of(bytes_of(sought[first + i]));
        __builtin_prefetch(&slots_[hashes[i] & (slots_.size() - 1)]);
      }
      for (Index i = 0; i < size; ++i)
        rows[i] = row_of(slots_[probe(hashes[i], [&](Index row) { return own[row] == sought[first + i]; })]);
      visit(first, std::span(rows).first(size));
    }
  };
  dispatch<dtypes::indices | dtypes::strings>(keys_.dtype(),
                                              [&]<class Key>() { find_all(static_cast<const Key*>(keys)); });
}

inline std::optional<Index> TableEntries::find(std::string_view key) const {
  const Slot slot = slots_[probe(key, hash_of(key))];
  return slot != 0 ? std::optional(row_of(slot)) : std::nullopt;
}

inline void TableEntries::count_against(const MemoryBudget& budget) {
  reservation_ = budget.reserve(bytes());
  budget_ = budget;
}

inline void TableEntries::reserve(Index more) {
  if (size_ + more <= keys_.size()) return;
  const Index capacity = std::max(size_ + more, 2 * size_);
  const Shape value_shape = with_dim(values_.shape().dims(), 0, capacity);
  budget_.check_room(budget_.check_tensor(keys_.dtype(), Shape{capacity}) +
                     budget_.check_tensor(values_.dtype(), value_shape));
  TableEntries larger(Tensor::uninitialized(keys_.dtype(), {capacity}),
                      Tensor::uninitialized(values_.dtype(), value_shape), budget_);
  // The strings are moved and not copied, so both claims together must not count it twice.
  for (Index row = 0; row < size_; ++row) larger.set_from(keys_, values_, row);
  std::swap(keys_, larger.keys_);
  std::swap(values_, larger.values_);
  std::swap(slots_, larger.slots_);
  reservation_.join(std::move(larger.reservation_));
  settle();
}

inline void TableEntries::expect_text(std::size_t bytes) { reservation_.add(bytes); }

inline void TableEntries::settle() noexcept {
  reservation_.give_back(reservation_.bytes() - std::min(reservation_.bytes(), bytes()));
}

inline void TableEntries::set_from(const Tensor& keys, const Tensor& values, Index row) {
  const std::string_view key = table_element_bytes(keys.dtype(), keys.data(), row);
  const std::uint64_t hash = hash_of(key);
  Slot& slot = slots_[probe(key, hash)];
  if (slot == 0) {
    move_table_elements(keys, row, keys_, size_, 1);
    slot = (hash & ~row_bits) | static_cast<Slot>(++size_);
  } else {
    text_ -= text_of(row_of(slot));
    free_strings(keys, row, 1);
  }
  move_table_elements(values, row * width_, values_, row_of(slot) * width_, width_);
  text_ += text_of(row_of(slot));
}

inline void TableEntries::remove(std::string_view key) {
  const std::size_t position = probe(key, hash_of(key));
  if (slots_[position] == 0) return;
  const Index hole = row_of(slots_[position]);
  close_gap(position);
  text_ -= text_of(hole);
  const Index last = --size_;
  if (hole != last) {
    slots_[probe(key_of(last), hash_of(key_of(last)))] -= last - hole;
    move_table_elements(keys_, last, keys_, hole, 1);
    move_table_elements(values_, last * width_, values_, hole * width_, width_);
  }
  free_strings(keys_, last, 1);
  free_strings(values_, last * width_, width_);
}

/// Most keys that are no strings are int64, and a call for their few bytes would take longer than the whole lookup.
inline std::uint64_t TableEntries::hash_of(std::string_view key) {
  if (key.size() != sizeof(std::uint64_t)) return std::hash<std::string_view>()(key);
  std::uint64_t word = 0;
  std::memcpy(&word, key.data(), sizeof word);
  return hash_of_word(word);
}

inline std::uint64_t TableEntries::hash_of_word(std::uint64_t word) {
  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  for (int round = 0; round < 2; ++round) word = (word ^ (word >> 32U)) * golden_ratio;
  return word ^ (word >> 32U);
}

/// The size of the index for so many rows. At most three quarters of its slots are ever taken, so a probe is short, and
/// always ends. An index that stays in cache anyway is kept emptier, which makes the branches of a probe predictable.
inline std::size_t TableEntries::slots_for(Index rows) {
  constexpr Index cached_slots = Index{32} * 1024;
  return std::bit_ceil(static_cast<std::size_t>(std::max(rows + rows / 3, std::min(4 * rows, cached_slots - 1)) + 1));
}

template <class HasKey>
std::size_t TableEntries::probe(std::uint64_t hash, const HasKey& has_key) const {
  const std::size_t mask = slots_.size() - 1;
  for (std::size_t position = hash & mask;; position = (position + 1) & mask) {
    const Slot slot = slots_[position];
    if (slot == 0 || (((slot ^ hash) & ~row_bits) == 0 && has_key(row_of(slot)))) return position;
  }
}

/// Empties a slot. Each later one of its run moves back into the gap, unless a probe for it starts after the gap.
inline void TableEntries::close_gap(std::size_t gap) noexcept {
  const std::size_t mask = slots_.size() - 1;
  for (std::size_t position = (gap + 1) & mask; slots_[position] != 0; position = (position + 1) & mask) {
    const std::size_t distance = (position - hash_of(key_of(row_of(slots_[position])))) & mask;
    if (distance >= ((position - gap) & mask)) slots_[std::exchange(gap, position)] = slots_[position];
  }
  slots_[gap] = 0;
}

inline std::size_t TableEntries::text_of(Index row) const {
  return string_bytes_in(keys_, row, 1) + string_bytes_in(values_, row * width_, width_);
}

inline std::size_t TableEntries::bytes() const {
  return keys_.byte_size() + values_.byte_size() + slots_.size() * sizeof(Slot) + text_;
}

}  // namespace runnel::detail
