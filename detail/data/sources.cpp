// The stages whose elements are in memory, or follow from their positions.

#include "rows.hpp"
#include "stage.hpp"

#include <algorithm>

namespace runnel::detail {
namespace {

StagePtr indexed_stage(std::string_view name, Index size, const std::function<Components(Index)>& element_at) {
  const auto make_cursor = [=](const CursorStart& start) {
    return Cursor(
        name,
        [size, &element_at, position = start.position](const IteratorContext& context) mutable -> NextItem {
          if (position == size) return std::nullopt;
          NextItem item =
              context.discards ? DataItem{} : attempt(context, [&] { return DataItem{element_at(position)}; });
          ++position;
          return item;
        },
        Discards::yes);
  };
  return std::make_shared<const Stage>(Stage{size, true, make_cursor, false, element_at});
}

}  // namespace

StagePtr range_stage(Index start, Index stop, Index step) {
  require(step != 0, "a range cannot have a step of 0");
  // Unsigned, since a distance can be too large for an Index.
  const auto first = static_cast<std::uint64_t>(start);
  const auto last = static_cast<std::uint64_t>(stop);
  const auto stride = static_cast<std::uint64_t>(step);
  std::uint64_t size = 0;
  if (step > 0 && start < stop) size = ceil_div(last - first, stride);
  if (step < 0 && start > stop) size = ceil_div(first - last, -stride);
  return indexed_stage("range", static_cast<Index>(std::min<std::uint64_t>(size, endless)), [=](Index position) {
    return Components{Tensor::scalar(static_cast<Index>(first + stride * static_cast<std::uint64_t>(position)))};
  });
}

StagePtr tensors_stage(Components tensors) {
  require(!tensors.empty(), "a dataset's elements need at least one component");
  // Frozen, since every pass hands out these very tensors.
  for (Tensor& tensor : tensors) tensor = frozen(tensor.to_host());
  return indexed_stage("tensors", 1, [tensors = std::move(tensors)](Index /*position*/) { return tensors; });
}

StagePtr slices_stage(Components tensors) {
  require(!tensors.empty(), "a dataset's elements need at least one component");
  require_rows(tensors);
  for (Tensor& tensor : tensors) tensor = tensor.to_host();
  const Index rows = tensors[0].shape()[0];
  return indexed_stage("tensor_slices", rows,
                       [tensors = std::move(tensors)](Index row) { return row_of_batch(tensors, row); });
}

StagePtr column_stage(std::span<const Components> elements, std::size_t component, const MemoryBudget& budget) {
  const auto column = std::make_shared<HeldElements>(budget);
  for (const Components& element : elements) column->add({element[component]});
  return indexed_stage("window", std::ssize(elements), [column](Index row) { return column->elements[row]; });
}

}  // namespace runnel::detail
