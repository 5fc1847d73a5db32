// Batches of elements that differ in size.

#include "rows.hpp"

#include <runnel/detail/core/strided_copy.hpp>

#include <algorithm>

namespace runnel::detail {
namespace {

/// The shape of a row that holds one component of any of the elements.
Dims padded_row_dims(std::span<const Components> elements, std::size_t component, const PartialShape& wanted) {
  const Tensor& first = elements[0][component];
  const PartialShape fixed = wanted.has_rank() ? wanted : PartialShape::of_rank(first.shape().rank());
  Dims dims = fixed.dims();
  for (const Components& element : elements) {
    const Tensor& part = element[component];
    require(part.dtype() == first.dtype() && part.shape().rank() == fixed.rank(),
            "cannot pad component {} from {} {} to {} {}", component, part.dtype(), part.shape(), first.dtype(), fixed);
    for (int axis = 0; axis < fixed.rank(); ++axis) {
      // The code is TensorFlow's.
      if (is_known(fixed[axis]) && part.shape()[axis] > fixed[axis])
        fail(Code::data_loss, "cannot pad component {} from {} to the smaller {}", component, part.shape(), fixed);
      dims[axis] = std::max(dims[axis], part.shape()[axis]);
    }
  }
  return dims;
}

Tensor batch_of_padding(DType dtype, Shape shape, const Tensor& value, const MemoryBudget& budget) {
  if (dtypes::handles.contains(dtype)) fail(Code::unimplemented, "{} handles cannot be batched", dtype);
  if (!value) return budget.zeros(dtype, std::move(shape));
  require(same_storage(value.dtype(), dtype), "cannot pad {} with a value of {}", dtype, value.dtype());
  budget.check_array(shape.size(), bytes_held_by(value));
  Tensor batch = budget.uninitialized(dtype, std::move(shape));
  if (batch.size() > 0) StridedCopy::fill(dtype, batch.size())(value.data(), batch.mutable_data());
  return batch;
}

Tensor padded_component(std::span<const Components> elements, std::size_t component, const data::Padding& padding,
                        const MemoryBudget& budget) {
  const Shape row_shape(padded_row_dims(elements, component, padding.shape));
  Dims dims = row_shape.dims();
  dims.insert(dims.begin(), std::ssize(elements));
  Tensor batch = batch_of_padding(elements[0][component].dtype(), std::move(dims), padding.value, budget);
  for (Index row = 0; row < std::ssize(elements); ++row) {
    const Tensor& part = elements[row][component];
    if (part.size() == 0) continue;
    const StridedCopy copy(part.dtype(), part.shape().dims(), {0, row_major_strides(part.shape().dims())},
                           {row * row_shape.size(), row_major_strides(row_shape.dims())});
    copy(part.data(), batch.mutable_data());
  }
  return batch;
}

}  // namespace

Components padded_batch_of(std::span<const Components> elements, std::span<const data::Padding> paddings,
                           const MemoryBudget& budget) {
  for (const Components& element : elements) {
    require(element.size() == paddings.size(), "an element has {} components, but there are paddings for {}",
            element.size(), paddings.size());
  }
  Components batch;
  for (std::size_t i = 0; i < paddings.size(); ++i) batch.push_back(padded_component(elements, i, paddings[i], budget));
  return batch;
}

}  // namespace runnel::detail
