#include "operand_tools.hpp"

#include <runnel/detail/core/strided_copy.hpp>
#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/ops/inference.hpp>

#include <algorithm>
#include <utility>

namespace runnel::detail {

Tensor index_tensor(DType dtype, Shape shape, const Dims& values) {
  if (dtype == DType::int64) return Tensor::of<Index>(std::move(shape), values);
  Tensor tensor = Tensor::uninitialized(dtype, std::move(shape));
  std::ranges::transform(values, tensor.mutable_values<std::int32_t>().begin(), [](Index value) {
    require(std::in_range<std::int32_t>(value), "the result {} does not fit in an int32", value);
    return static_cast<std::int32_t>(value);
  });
  return tensor;
}

Tensor string_vector(std::vector<std::string> values) {
  Tensor tensor(DType::string, {std::ssize(values)});
  std::ranges::move(values, tensor.mutable_values<std::string>().begin());
  return tensor;
}

std::size_t longest_text(const Tensor& tensor) {
  if (tensor.dtype() != DType::string) return 0;
  std::size_t longest = 0;
  for (const std::string& text : tensor.values<std::string>()) longest = std::max(longest, text.size());
  return longest;
}

Tensor take_slices(const Tensor& tensor, const Dims& positions, int axis) {
  const Shape& shape = tensor.shape();
  Tensor taken = Tensor::uninitialized(tensor.dtype(), with_dim(shape.dims(), axis, std::ssize(positions)));
  if (taken.size() == 0) return taken;
  const SliceCopy copy(tensor.dtype(), shape.size(axis + 1, shape.rank()));
  Index next = 0;
  for (Index block = 0; block < shape.size(0, axis); ++block) {
    for (const Index position : positions)
      copy(tensor.data(), block * shape[axis] + position, taken.mutable_data(), next++);
  }
  return taken;
}

const float* read_as_floats(DType dtype, const void* data, Index count, float* room) {
  if (dtype == DType::float32) return static_cast<const float*>(data);
  dispatch<dtypes::reals>(dtype, [&]<class T>() {
    const auto* values = static_cast<const T*>(data);
    std::transform(values, values + count, room, [](T value) { return static_cast<float>(value); });
  });
  return room;
}

std::vector<float> floats_of(const Tensor& tensor) {
  std::vector<float> room(tensor.size());
  const float* values = read_as_floats(tensor.dtype(), tensor.data(), tensor.size(), room.data());
  if (values != room.data()) std::copy_n(values, room.size(), room.begin());
  return room;
}

Dims checked_row_splits(const Tensor& splits, Index count) {
  Dims values = to_integers(splits);
  require(!values.empty() && values.front() == 0 && values.back() == count && std::ranges::is_sorted(values),
          "the row splits must rise from 0 to {}, but are {}", count, splits);
  return values;
}

}  // namespace runnel::detail
