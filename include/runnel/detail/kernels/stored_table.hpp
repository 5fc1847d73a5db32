#pragma once

#include <runnel/detail/core/stored_weights.hpp>
#include <runnel/kernels/binding.hpp>

#include <cstddef>
#include <memory>
#include <optional>

namespace runnel::detail {

/// Reads the rows of a Gather's constant table from the form in which the model holds it anyway: narrow, packed for a
/// product, or both.
class StoredTable {
 public:
  /// None if input 0 is to be read as it is. A row has `length` elements.
  static std::optional<StoredTable> bind(Binding& op, Index length) {
    if (!op.can_pack(0, op.dtype(0)) || internals(op).own_memory() != nullptr) return std::nullopt;
    const Tensor& constant = op.value(0);
    StoredTable table;
    table.narrow_ = narrow_form(constant);
    const Tensor& stored = table.narrow_ ? table.narrow_->source : constant;
    table.packed_ = packed_rows(stored);
    if (table.packed_ && table.packed_->length != length) table.packed_ = nullptr;
    if (!table.narrow_ && !table.packed_) return std::nullopt;
    table.length_ = length;
    table.stored_bytes_ = length * size_of(stored.dtype());
    if (!table.packed_) table.raw_ = static_cast<const std::byte*>(stored.data());
    if (table.packed_ && table.narrow_) table.row_ = op.scratch(stored.dtype(), length);
    op.leave_unread(0);
    return table;
  }

  /// Writes a row of the table as a row of the node's output.
  void read(const Call& call, Index row, Index output_row) const {
    if (!narrow_) return packed_->read(row, call.output<std::byte>() + output_row * stored_bytes_);
    if (packed_) packed_->read(row, call[row_]);
    narrow_->widen(packed_ ? call[row_] : raw_ + row * stored_bytes_, row * length_, length_,
                   call.output<float>() + output_row * length_);
  }

 private:
  std::shared_ptr<const NarrowWeight> narrow_;
  std::shared_ptr<const PackedRows> packed_;
  const std::byte* raw_ = nullptr;  // the narrow weights, unless they are packed
  Index length_ = 0;
  std::size_t stored_bytes_ = 0;  // of a row
  Scratch<std::byte> row_;
};

}  // namespace runnel::detail
