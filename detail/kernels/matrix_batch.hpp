// Takes the operands of a linear-algebra op apart into Eigen's matrices, and puts its results together.
//
// All compute in double precision. Eigen's decompositions are slow to compile, and this halves their number.
#pragma once

#include <runnel/kernels/cpu/linear_algebra.hpp>

#include <Eigen/Core>

#include <algorithm>
#include <complex>
#include <limits>
#include <vector>

namespace runnel::detail {

template <class S>
using DenseMatrix = Eigen::Matrix<S, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;  // as a tensor lies

template <class S>
using DenseMatrices = std::vector<DenseMatrix<S>>;

template <class S>
DenseMatrix<S> nan_matrix(Index rows, Index columns) {
  return DenseMatrix<S>::Constant(rows, columns, S(1) * std::numeric_limits<double>::quiet_NaN());
}

/// Each expression of Eigen is a template of its own, so these two bring all to one form.
template <class S>
DenseMatrix<S> adjoint_if(bool is_adjoint, const DenseMatrix<S>& matrix) {
  return is_adjoint ? DenseMatrix<S>(matrix.adjoint()) : matrix;
}

template <class S>
DenseMatrix<S> product_of(const DenseMatrix<S>& a, const DenseMatrix<S>& b) {
  return a * b;
}

inline double epsilon_of(DType dtype) {
  const bool is_double = dtype == DType::float64 || dtype == DType::complex128;
  return is_double ? std::numeric_limits<double>::epsilon() : std::numeric_limits<float>::epsilon();
}

class MatrixBatch {
 public:
  /// The first `operands` inputs are matrices, and their batches are broadcast.
  MatrixBatch(const Evaluation& op, int operands) : op_(&op), operands_(operands) {
    for (int i = 0; i < operands; ++i) batch_ = broadcast(batch_, batch_of(i)).dims();
  }

  Index rows(int input = 0) const { return op_->input(input).shape()[op_->input(input).shape().rank() - 2]; }
  Index columns(int input = 0) const { return op_->input(input).shape().back(); }

  /// `solve` takes the operands' matrices, and gives a matrix for each of the `items`, which are the shapes of one
  /// result. Any further output is empty. It is not called if the results have no elements.
  template <class S>
  std::vector<Tensor> map_in(const std::vector<Dims>& items,
                             FunctionRef<DenseMatrices<S>(const DenseMatrices<S>&)> solve) const {
    std::vector<Tensor> results = allocate(items);
    if (std::ranges::all_of(results, [](const Tensor& result) { return result.size() == 0; })) return results;
    const Reservation working = internals(*op_).budget().reserve_array(largest_item(items), copies * sizeof(S));
    StopCheck stop = op_->stop_check();
    DenseMatrices<S> operands(operands_);
    for (Index position = 0, count = Shape(batch_).size(); position < count; ++position) {
      for (int i = 0; i < operands_; ++i) read(i, position, operands[i]);
      const DenseMatrices<S> found = solve(operands);
      for (std::size_t i = 0; i < items.size(); ++i) write(found[i], position, results[i]);
      stop.after(copies * (operands[0].size() + 1));
    }
    return results;
  }

  /// The same with a generic `solve`, in the real or the complex type that fits the first operand.
  std::vector<Tensor> map(const std::vector<Dims>& items, const auto& solve) const {
    if (dtypes::complexes.contains(op_->input(0).dtype())) return map_in<std::complex<double>>(items, solve);
    return map_in<double>(items, solve);
  }

 private:
  /// About how many matrices a decomposition holds at once.
  static constexpr Index copies = 8;

  Dims batch_of(int input) const {
    const Shape& shape = op_->input(input).shape();
    return slice_dims(shape.dims(), 0, shape.rank() - 2);
  }

  std::vector<Tensor> allocate(const std::vector<Dims>& items) const {
    std::vector<Tensor> results(op_->output_count());
    for (int i = 0; i < op_->output_count(); ++i) {
      results[i] = uninitialized_result(*op_, op_->output_dtype(i),
                                        i < std::ssize(items) ? join_dims(batch_, items[i]) : Dims{0});
    }
    return results;
  }

  Index largest_item(const std::vector<Dims>& items) const {
    Index largest = 0;
    for (const Dims& item : items) largest = std::max(largest, Shape(item).size());
    for (int i = 0; i < operands_; ++i) largest = std::max(largest, multiply_dims(rows(i), columns(i)));
    return largest;
  }

  /// Which of an operand's matrices lies at a position of the broadcast batch.
  Index matrix_at(int input, Index position) const {
    const Shape& shape = op_->input(input).shape();
    Index found = 0;
    Index stride = 1;
    auto whole = batch_.rbegin();
    for (int axis = shape.rank() - 3; axis >= 0; position /= *whole++, stride *= shape[axis--]) {
      found += position % *whole % shape[axis] * stride;
    }
    return found;
  }

  template <class S>
  void read(int input, Index position, DenseMatrix<S>& matrix) const {
    matrix.resize(rows(input), columns(input));
    dispatch<dtypes::inexact>(op_->input(input).dtype(), [&]<class T>() {
      if constexpr (Complex<S> || !Complex<T>) {
        const T* from = op_->input(input).values<T>().data() + matrix_at(input, position) * matrix.size();
        std::transform(from, from + matrix.size(), matrix.data(), [](T x) { return S(Computed<T>(x)); });
      }
    });
  }

  template <class S>
  static void write(const DenseMatrix<S>& matrix, Index position, Tensor& result) {
    dispatch<dtypes::inexact | dtypes::indices>(result.dtype(), [&]<class T>() {
      T* to = result.mutable_values<T>().data() + position * matrix.size();
      std::transform(matrix.data(), matrix.data() + matrix.size(), to, [](S x) {
        if constexpr (Complex<T>) {
          return T(std::complex<double>(x));
        } else {
          return T(static_cast<Computed<T>>(std::real(x)));
        }
      });
    });
  }

  const Evaluation* op_;
  int operands_;
  Dims batch_;
};

}  // namespace runnel::detail
