#pragma once

// Reads operands and makes results whatever their dtype, so that a kernel is compiled once and not for each.

#include <runnel/core/tensor.hpp>
#include <runnel/detail/core/strided_copy.hpp>
#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/ops/inference.hpp>

#include <algorithm>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace runnel::detail {

/// The type in which to add values of `T`. Integers are added as unsigned ones, which give the same bits but may
/// overflow.
template <class T>
using WrappingSum = typename std::conditional_t<std::integral<T>, std::make_unsigned<T>, std::type_identity<T>>::type;

/// The elements of an int32 or int64 operand.
class IndexOperand {
 public:
  IndexOperand(DType dtype, const void* data) : is_wide_(dtype == DType::int64), data_(data) {}

  Index operator[](Index position) const {
    return is_wide_ ? static_cast<const Index*>(data_)[position] : static_cast<const std::int32_t*>(data_)[position];
  }

 private:
  bool is_wide_;
  const void* data_;
};

/// An int32 or int64 tensor, which must be able to hold the values.
inline Tensor index_tensor(DType dtype, Shape shape, const Dims& values) {
  if (dtype == DType::int64) return Tensor::of<Index>(std::move(shape), values);
  Tensor tensor = Tensor::uninitialized(dtype, std::move(shape));
  std::ranges::transform(values, tensor.mutable_values<std::int32_t>().begin(), [](Index value) {
    require(std::in_range<std::int32_t>(value), "the result {} does not fit in an int32", value);
    return static_cast<std::int32_t>(value);
  });
  return tensor;
}

inline Tensor index_vector(DType dtype, const Dims& values) {
  return index_tensor(dtype, {std::ssize(values)}, values);
}

inline Tensor string_vector(std::vector<std::string> values) {
  Tensor tensor(DType::string, {std::ssize(values)});
  std::ranges::move(values, tensor.mutable_values<std::string>().begin());
  return tensor;
}

/// The length of the longest string in a tensor, or 0 if its dtype is not string.
inline std::size_t longest_text(const Tensor& tensor) {
  if (tensor.dtype() != DType::string) return 0;
  std::size_t longest = 0;
  for (const std::string& text : tensor.values<std::string>()) longest = std::max(longest, text.size());
  return longest;
}

/// The slices at these positions of an axis, which the caller has checked.
inline Tensor take_slices(const Tensor& tensor, const Dims& positions, int axis = 0) {
  const Shape& shape = tensor.shape();
  Tensor taken = Tensor::uninitialized(tensor.dtype(), with_dim(shape.dims(), axis, std::ssize(positions)));
  if (taken.size() == 0) return taken;
  const SliceCopy copy(tensor.dtype(), shape.size(axis + 1, shape.rank()));
  const void* from = tensor.data();
  void* to = taken.mutable_data();
  const Index length = shape[axis];
  for (Index block = 0, next = 0; block < shape.size(0, axis); ++block) {
    for (const Index position : positions) copy(from, block * length + position, to, next++);
  }
  return taken;
}

/// Real numbers as float32: `data` itself if they are that already, else `scratch`, which is filled.
template <class Lazy = void>
const float* read_as_floats(DType dtype, const void* data, Index count, float* scratch) {
  if (dtype == DType::float32) return static_cast<const float*>(data);
  dispatch<dtypes::reals>(dtype, [&]<class T>() {
    const auto* values = static_cast<const T*>(data);
    std::transform(values, values + count, scratch, [](T value) { return static_cast<float>(value); });
  });
  return scratch;
}

template <class Lazy = void>
std::vector<float> floats_of(const Tensor& tensor) {
  std::vector<float> scratch(tensor.size());
  const float* values = read_as_floats(tensor.dtype(), tensor.data(), tensor.size(), scratch.data());
  if (values != scratch.data()) std::copy_n(values, scratch.size(), scratch.begin());
  return scratch;
}

/// The elements of a vector that divides `count` values into rows: they go from 0 to `count`, and never down.
inline Dims checked_row_splits(const Tensor& splits, Index count) {
  Dims values = to_integers(splits);
  require(!values.empty() && values.front() == 0 && values.back() == count && std::ranges::is_sorted(values),
          "the row splits must rise from 0 to {}, but are {}", count, splits);
  return values;
}

}  // namespace runnel::detail
