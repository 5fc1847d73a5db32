#pragma once

// Conversions between elements and batches, in which each element is a row of every component.

#include <runnel/detail/data/stages.hpp>

#include <optional>
#include <span>
#include <vector>

namespace runnel::detail {

/// Fails unless all components have a first dimension, and the same.
void require_rows(const Components& batch);
/// A copy of one row, as an element.
Components row_of_batch(const Components& batch, Index row);

/// An uninitialised batch of elements like this one.
Components batch_like(const Components& element, Index rows, const MemoryBudget& budget = {});
/// The memory that buffering an element takes.
std::size_t bytes_of_element(const Components& element);

/// Elements that are kept to be handed out many times, and so are frozen.
struct HeldElements {
  explicit HeldElements(const MemoryBudget& budget) : reservation(budget) {}

  void add(Components element);

  Reservation reservation;
  std::vector<Components> elements;
};

/// Whether the element has the dtypes and the shapes of the batch's rows.
bool fits_batch(const Components& element, const Components& batch);
/// The element must have the dtypes and the sizes of the batch's rows. Threads may write different rows at once.
void write_batch_row(const Components& element, Components& batch, Index row);

/// In what the elements of a batch must agree, beside their dtypes.
enum class RowsAgreeIn : std::uint8_t { shape, size };

void require_batchable(const Components& first, const Components& element, Index row, RowsAgreeIn what);
/// The elements must be batchable. The first gives the shapes.
Components stack_elements(std::span<const Components> elements, const MemoryBudget& budget);

/// A batch of elements, each of which lies at the start of its row in every dimension.
Components padded_batch_of(std::span<const Components> elements, std::span<const data::Padding> paddings,
                           const MemoryBudget& budget);

/// How many batches that many elements make.
std::optional<Index> batch_count(std::optional<Index> elements, Index size, data::Remainder remainder);

}  // namespace runnel::detail
