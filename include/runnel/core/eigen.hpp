#pragma once

// Eigen views of tensors. Only this header needs Eigen on the include path, and <runnel/runnel.hpp> leaves it out.

#include <runnel/core/tensor.hpp>

#include <Eigen/Core>

namespace runnel {

template <Element T>
using RowMajorMatrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

namespace detail {
template <class Matrix, class T>
Eigen::Map<Matrix> map_matrix(std::span<T> values, const Shape& shape) {
  if (shape.rank() == 0) return {values.data(), 1, 1};
  return {values.data(), shape.size(0, shape.rank() - 1), shape.back()};
}
}  // namespace detail

/// The tensor as a matrix whose columns are the last dimension, and whose rows are all the others.
template <Element T>
Eigen::Map<const RowMajorMatrix<T>> as_matrix(const Tensor& tensor) {
  return detail::map_matrix<const RowMajorMatrix<T>>(tensor.values<T>(), tensor.shape());
}

template <Element T>
Eigen::Map<RowMajorMatrix<T>> as_mutable_matrix(Tensor& tensor) {
  return detail::map_matrix<RowMajorMatrix<T>>(tensor.mutable_values<T>(), tensor.shape());
}

/// A copy of any Eigen matrix or expression, as a tensor of rank 2.
template <class Derived>
Tensor to_tensor(const Eigen::MatrixBase<Derived>& matrix) {
  using T = typename Derived::Scalar;
  Tensor tensor = Tensor::uninitialized(dtype_of<T>, {matrix.rows(), matrix.cols()});
  as_mutable_matrix<T>(tensor) = matrix;
  return tensor;
}

}  // namespace runnel
