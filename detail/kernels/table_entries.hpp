#pragma once

#include <runnel/core/tensor.hpp>
#include <runnel/detail/core/memory_budget.hpp>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace runnel::detail {

/// The bytes by which an element of a table is compared.
std::string_view bytes_of_element(DType dtype, const void* elements, Index position);

/// The entries of a hash table, which are the first rows of two tensors, and an index from a key's bytes to its row.
/// Each key is stored once. All of it counts against a memory budget. Only what may allocate can fail, and then it
/// changes no entry.
class TableEntries {
 public:
  /// It has no entry yet. The tensors give the dtypes and the room, and must have no other handle. Their rows may hold
  /// what `set_from` is to move into place.
  TableEntries(Tensor keys, Tensor values, const MemoryBudget& budget);

  Index size() const { return size_; }
  const Tensor& keys() const { return keys_; }
  const Tensor& values() const { return values_; }
  std::optional<Index> find(std::string_view key) const;

  void count_against(const MemoryBudget& budget);
  /// Makes room for so many more entries.
  void reserve(Index more);
  /// Counts the text that is about to be moved in, until the next `settle`.
  void expect_text(std::size_t bytes);
  /// Stops counting what has not stayed.
  void settle() noexcept;

  /// Sets an entry from a row of two tensors, whose strings it takes. There must be room. They may be its own, if the
  /// row is not yet an entry's. It allocates nothing, so a write of many entries cannot fail halfway.
  void set_from(const Tensor& keys, const Tensor& values, Index row);
  /// The last entry takes its row. It too allocates nothing.
  void remove(std::string_view key);

 private:
  /// 0 if it is empty. Otherwise its low bits are a row plus one, and the others are those of the key's hash, which
  /// spare most comparisons of keys.
  using Slot = std::uint64_t;
  static constexpr Slot row_bits = (Slot{1} << 40U) - 1;

  static std::uint64_t hash_of(std::string_view key);
  static Index row_of(Slot slot) { return static_cast<Index>(slot & row_bits) - 1; }
  static std::size_t slots_for(Index rows);

  std::string_view key_of(Index row) const { return bytes_of_element(keys_.dtype(), keys_.data(), row); }
  /// The key's slot, or the empty one where it would go.
  std::size_t probe(std::string_view key, std::uint64_t hash) const;
  void close_gap(std::size_t gap) noexcept;
  std::size_t text_of(Index row) const;
  std::size_t bytes() const;

  Tensor keys_;
  Tensor values_;
  Index width_;  // of a row of the values
  Index size_ = 0;
  std::vector<Slot> slots_;  // probed linearly; their number is a power of two
  std::size_t text_ = 0;     // of the entries
  MemoryBudget budget_;
  Reservation reservation_;
};

}  // namespace runnel::detail
