#include "table_entries.hpp"

#include <runnel/detail/ops/dimensions.hpp>

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>
#include <string>
#include <utility>

namespace runnel::detail {
namespace {

/// The table owns its tensors, and so may write to them through any handle.
template <class T>
T* owned_elements(const Tensor& tensor) {
  return static_cast<T*>(const_cast<void*>(tensor.data()));
}

/// Moves `count` elements. Strings leave empty ones behind, and those that they replace are freed.
void move_elements(const Tensor& from, Index first, const Tensor& to, Index target, Index count) {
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

void free_strings(const Tensor& tensor, Index first, Index count) {
  for (Index i = 0; tensor.dtype() == DType::string && i < count; ++i) {
    std::string().swap(owned_elements<std::string>(tensor)[first + i]);
  }
}

std::size_t text_in(const Tensor& tensor, Index first, Index count) {
  return tensor.dtype() == DType::string ? text_bytes(DType::string, owned_elements<std::string>(tensor) + first, count)
                                         : 0;
}

}  // namespace

std::string_view bytes_of_element(DType dtype, const void* elements, Index position) {
  if (dtype == DType::string) return static_cast<const std::string*>(elements)[position];
  const std::size_t bytes = size_of(dtype);
  return {static_cast<const char*>(elements) + position * bytes, bytes};
}

TableEntries::TableEntries(Tensor keys, Tensor values, const MemoryBudget& budget)
    : keys_(std::move(keys)),
      values_(std::move(values)),
      width_(values_.shape().size(1, values_.shape().rank())),
      budget_(budget),
      reservation_(
          budget.reserve(bytes_held_by(keys_) + bytes_held_by(values_) + slots_for(keys_.size()) * sizeof(Slot))) {
  slots_.resize(slots_for(keys_.size()));
}

std::optional<Index> TableEntries::find(std::string_view key) const {
  const Slot slot = slots_[probe(key, hash_of(key))];
  return slot != 0 ? std::optional(row_of(slot)) : std::nullopt;
}

void TableEntries::count_against(const MemoryBudget& budget) {
  reservation_ = budget.reserve(bytes());
  budget_ = budget;
}

void TableEntries::reserve(Index more) {
  if (size_ + more <= keys_.size()) return;
  const Index capacity = std::max(size_ + more, 2 * size_);
  const Shape value_shape = with_dim(values_.shape().dims(), 0, capacity);
  budget_.check_room(budget_.check_tensor(keys_.dtype(), Shape{capacity}) +
                     budget_.check_tensor(values_.dtype(), value_shape));
  TableEntries larger(Tensor::uninitialized(keys_.dtype(), {capacity}),
                      Tensor::uninitialized(values_.dtype(), value_shape), budget_);
  // The text only changes hands, so both claims together must not count it twice.
  for (Index row = 0; row < size_; ++row) larger.set_from(keys_, values_, row);
  std::swap(keys_, larger.keys_);
  std::swap(values_, larger.values_);
  std::swap(slots_, larger.slots_);
  reservation_.join(std::move(larger.reservation_));
  settle();
}

void TableEntries::expect_text(std::size_t bytes) { reservation_.add(bytes); }

void TableEntries::settle() noexcept {
  reservation_.give_back(reservation_.bytes() - std::min(reservation_.bytes(), bytes()));
}

void TableEntries::set_from(const Tensor& keys, const Tensor& values, Index row) {
  const std::string_view key = bytes_of_element(keys.dtype(), keys.data(), row);
  const std::uint64_t hash = hash_of(key);
  Slot& slot = slots_[probe(key, hash)];
  if (slot == 0) {
    move_elements(keys, row, keys_, size_, 1);
    slot = (hash & ~row_bits) | static_cast<Slot>(++size_);
  } else {
    text_ -= text_of(row_of(slot));
    free_strings(keys, row, 1);
  }
  move_elements(values, row * width_, values_, row_of(slot) * width_, width_);
  text_ += text_of(row_of(slot));
}

void TableEntries::remove(std::string_view key) {
  const std::size_t position = probe(key, hash_of(key));
  if (slots_[position] == 0) return;
  const Index hole = row_of(slots_[position]);
  close_gap(position);
  text_ -= text_of(hole);
  const Index last = --size_;
  if (hole != last) {
    slots_[probe(key_of(last), hash_of(key_of(last)))] -= last - hole;
    move_elements(keys_, last, keys_, hole, 1);
    move_elements(values_, last * width_, values_, hole * width_, width_);
  }
  free_strings(keys_, last, 1);
  free_strings(values_, last * width_, width_);
}

std::uint64_t TableEntries::hash_of(std::string_view key) { return std::hash<std::string_view>()(key); }

/// At most three quarters of them are ever taken, so a probe is short, and always ends.
std::size_t TableEntries::slots_for(Index rows) { return std::bit_ceil(static_cast<std::size_t>(rows + rows / 3 + 1)); }

std::size_t TableEntries::probe(std::string_view key, std::uint64_t hash) const {
  const std::size_t mask = slots_.size() - 1;
  for (std::size_t position = hash & mask;; position = (position + 1) & mask) {
    const Slot slot = slots_[position];
    if (slot == 0 || (((slot ^ hash) & ~row_bits) == 0 && key_of(row_of(slot)) == key)) return position;
  }
}

/// Empties a slot. Each later one of its run moves back into the gap, unless a probe for it starts after the gap.
void TableEntries::close_gap(std::size_t gap) noexcept {
  const std::size_t mask = slots_.size() - 1;
  for (std::size_t position = (gap + 1) & mask; slots_[position] != 0; position = (position + 1) & mask) {
    const std::size_t distance = (position - hash_of(key_of(row_of(slots_[position])))) & mask;
    if (distance >= ((position - gap) & mask)) slots_[std::exchange(gap, position)] = slots_[position];
  }
  slots_[gap] = 0;
}

std::size_t TableEntries::text_of(Index row) const {
  return text_in(keys_, row, 1) + text_in(values_, row * width_, width_);
}

std::size_t TableEntries::bytes() const {
  return keys_.byte_size() + values_.byte_size() + slots_.size() * sizeof(Slot) + text_;
}

}  // namespace runnel::detail
