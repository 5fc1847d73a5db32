#pragma once

// Reads operands and makes results whatever their dtype, so that a kernel is compiled once and not for each.

#include <runnel/core/tensor.hpp>

#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

namespace runnel::detail {

/// Integers add as unsigned ones, which wrap around, and give the same bits.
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
Tensor index_tensor(DType dtype, Shape shape, const Dims& values);
inline Tensor index_vector(DType dtype, const Dims& values) {
  return index_tensor(dtype, {std::ssize(values)}, values);
}

Tensor string_vector(std::vector<std::string> values);
/// The length of its longest string; 0 for any other dtype.
std::size_t longest_text(const Tensor& tensor);

/// The slices at these positions of an axis, which the caller has checked.
Tensor take_slices(const Tensor& tensor, const Dims& positions, int axis = 0);

/// Real numbers as float32: `data` itself if they are that already, else `room`, which is filled.
const float* read_as_floats(DType dtype, const void* data, Index count, float* room);
std::vector<float> floats_of(const Tensor& tensor);

/// The elements of a vector that divides `count` values into rows: they go from 0 to `count`, and never down.
Dims checked_row_splits(const Tensor& splits, Index count);

}  // namespace runnel::detail
