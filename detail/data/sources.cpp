// The stages whose elements are in memory, or follow from their positions.

#include "rows.hpp"
#include "stage.hpp"

#include <algorithm>

namespace runnel::detail {
namespace {

StagePtr indexed_stage(std::string_view name, Index size, const std::function<Components(Index)>& element_at) {
  const auto make_cursor = [=](const CursorStart& start) {
    return Cursor(name,
                  [size, &element_at, position = start.position](const IteratorContext& context) mutable -> NextItem {
                    if (position == size) return std::nullopt;
                    NextItem item = attempt(context, [&] { return DataItem{element_at(position)}; });
                    ++position;
                    return item;
                  });
  };
  return std::make_shared<const Stage>(Stage{size, true, make_cursor, element_at});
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
  for (Tensor& tensor : tensors) {
    require(tensor.shape().rank() > 0, "a scalar has no rows to slice");
    require(tensor.shape()[0] == tensors[0].shape()[0], "tensors of shapes {} and {} do not have as many rows",
            tensors[0].shape(), tensor.shape());
    tensor = tensor.to_host();
  }
  const Index rows = tensors[0].shape()[0];
  return indexed_stage("tensor_slices", rows,
                       [tensors = std::move(tensors)](Index row) { return row_of_batch(tensors, row); });
}

}  // namespace runnel::detail
