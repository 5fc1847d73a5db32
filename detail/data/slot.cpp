#include "slot.hpp"

#include <runnel/detail/threads/spinning.hpp>
#include "rows.hpp"

namespace runnel::detail {

void ResultSlot::put(Index row, NextItem item) {
  try {
    if (batching_ && item && !item->error && try_to_write(row, item->components)) return;
  } catch (...) {
    item = DataItem{.error = std::current_exception()};
  }
  const std::unique_lock lock = spin_then_lock(mutex_);
  try {
    reservation_.add(item ? bytes_of_element(item->components) : 0);
  } catch (const Error&) {
    item = DataItem{.error = std::current_exception()};
  }
  other_rows_.emplace(row, std::move(item));
}

bool ResultSlot::try_to_write(Index row, const Components& element) {
  if (const std::unique_lock lock = spin_then_lock(mutex_); batch_.empty())
    batch_ = batch_like(element, batching_->size, *budget_);
  if (!fits_batch(element, batch_)) return false;
  std::size_t text = 0;
  for (const Tensor& part : element) text += bytes_held_by(part) - part.byte_size();
  if (text > 0) {
    const std::unique_lock lock = spin_then_lock(mutex_);
    reservation_.add(text);
  }
  write_batch_row(element, batch_, row);
  return true;
}

ResultSlot::Result ResultSlot::take(Index rows) {
  if (!batching_) return {std::move(other_rows_.at(0))};
  if (rows == batching_->size && other_rows_.empty()) return {DataItem{std::move(batch_)}};
  try {
    return rebuild(rows);
  } catch (...) {
    return {DataItem{.error = std::current_exception()}};
  }
}

/// For a batch that is short, or has a row that failed or has another shape. The earliest row decides.
ResultSlot::Result ResultSlot::rebuild(Index rows) {
  std::vector<Components> elements;
  for (Index row = 0; row < rows; ++row) {
    const auto other = other_rows_.find(row);
    NextItem item = other != other_rows_.end() ? std::move(other->second) : DataItem{row_of_batch(batch_, row)};
    if (!item) break;
    if (item->error) return {std::move(item)};
    elements.push_back(std::move(item->components));
    require_batchable(elements.front(), elements.back(), row, RowsAgreeIn::size);
  }
  const bool is_short = std::ssize(elements) < batching_->size;
  if (elements.empty() || (is_short && batching_->remainder == data::Remainder::drop)) return {};
  return {DataItem{stack_elements(elements, *budget_)}, is_short};
}

}  // namespace runnel::detail
