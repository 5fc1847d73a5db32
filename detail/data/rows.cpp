#include "rows.hpp"

#include "stage.hpp"

#include <algorithm>
#include <cstddef>

namespace runnel::detail {

void require_rows(const Components& batch) {
  for (const Tensor& whole : batch) {
    require(whole.shape().rank() > 0, "a scalar has no rows to slice");
    require(whole.shape()[0] == batch[0].shape()[0], "tensors of shapes {} and {} do not have as many rows",
            batch[0].shape(), whole.shape());
  }
}

Components row_of_batch(const Components& batch, Index row) {
  Components element;
  element.reserve(batch.size());
  for (const Tensor& whole : batch) {
    const Dims& dims = whole.shape().dims();
    Tensor& part = element.emplace_back(Tensor::uninitialized(whole.dtype(), Dims(dims.begin() + 1, dims.end())));
    copy_elements(part.dtype(), static_cast<const std::byte*>(whole.data()) + row * part.byte_size(),
                  part.mutable_data(), part.size());
  }
  return element;
}

Components batch_like(const Components& element, Index rows, const MemoryBudget& budget) {
  Components batch;
  for (const Tensor& part : element) {
    if (dtypes::handles.contains(part.dtype())) fail(Code::unimplemented, "{} handles cannot be batched", part.dtype());
    Dims dims = part.shape().dims();
    dims.insert(dims.begin(), rows);
    batch.push_back(budget.uninitialized(part.dtype(), std::move(dims)));
  }
  return batch;
}

std::size_t bytes_of_element(const Components& element) {
  constexpr std::size_t bytes_of_a_handle = 256;
  std::size_t bytes = bytes_of_a_handle;
  for (const Tensor& part : element) bytes += bytes_of_a_handle + bytes_held_by(part);
  return bytes;
}

void HeldElements::add(Components element) {
  reservation.add(bytes_of_element(element));
  for (Tensor& part : element) {
    if (!dtypes::handles.contains(part.dtype())) part = frozen(part.to_host());
  }
  elements.push_back(std::move(element));
}

bool fits_batch(const Components& element, const Components& batch) {
  return std::ranges::equal(element, batch, [](const Tensor& part, const Tensor& whole) {
    return part.dtype() == whole.dtype() &&
           std::ranges::equal(part.shape().dims(), std::span(whole.shape().dims()).subspan(1));
  });
}

void write_batch_row(const Components& element, Components& batch, Index row) {
  for (std::size_t i = 0; i < element.size(); ++i) {
    const Tensor& part = element[i];
    copy_elements(part.dtype(), part.data(), static_cast<std::byte*>(batch[i].mutable_data()) + row * part.byte_size(),
                  part.size());
  }
}

void require_batchable(const Components& first, const Components& element, Index row, RowsAgreeIn what) {
  require(first.size() == element.size(), "cannot batch: row 0 has {} components, but row {} has {}", first.size(), row,
          element.size());
  for (std::size_t i = 0; i < first.size(); ++i) {
    const Tensor& a = first[i];
    const Tensor& b = element[i];
    require(a.dtype() == b.dtype() && (what == RowsAgreeIn::shape ? a.shape() == b.shape() : a.size() == b.size()),
            "cannot batch component {}: it is {} {} in row 0, but {} {} in row {}", i, a.dtype(), a.shape(), b.dtype(),
            b.shape(), row);
  }
}

Components stack_elements(std::span<const Components> elements, const MemoryBudget& budget) {
  Components batch = batch_like(elements.front(), std::ssize(elements), budget);
  for (Index row = 0; row < std::ssize(elements); ++row) write_batch_row(elements[row], batch, row);
  return batch;
}

Components stacked_batch(std::span<const Components> elements, const MemoryBudget& budget) {
  for (Index row = 1; row < std::ssize(elements); ++row)
    require_batchable(elements[0], elements[row], row, RowsAgreeIn::shape);
  return stack_elements(elements, budget);
}

std::optional<Index> batch_count(std::optional<Index> elements, Index size, data::Remainder remainder) {
  require(size > 0, "a batch needs at least one element, not {}", size);
  if (!elements || *elements == endless) return elements;
  return remainder == data::Remainder::keep ? ceil_div(*elements, size) : *elements / size;
}

}  // namespace runnel::detail
