// The linear-algebra ops on matrices that are given by a few diagonals.

#include "matrix_batch.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace runnel::detail {
namespace {

/// Gaussian elimination on the rows of `diagonals`: above, on and below the main one. Exchanging two equations fills a
/// second diagonal above. A pivot under `least_pivot` is raised to that, and one of 0 makes the result NaN.
template <class S>
DenseMatrix<S> solve_tridiagonal(DenseMatrix<S> diagonals, DenseMatrix<S> x, bool pivots, double least_pivot) {
  const Index size = x.rows();
  auto above = diagonals.row(0);
  auto middle = diagonals.row(1);
  std::vector<S> far_above(size);
  above(size - 1) = 0;
  for (Index i = 0; i < size; ++i) {
    S below = i + 1 < size ? diagonals(2, i + 1) : S();
    if (pivots && std::abs(below) > std::abs(middle(i))) {
      std::swap(middle(i), below);
      std::swap(above(i), middle(i + 1));
      std::swap(far_above[i], above(i + 1));
      x.row(i).swap(x.row(i + 1));
    }
    if (std::abs(middle(i)) < least_pivot) middle(i) = std::real(middle(i)) < 0 ? -least_pivot : least_pivot;
    if (middle(i) == S()) return nan_matrix<S>(size, x.cols());
    if (i + 1 == size) break;
    const S factor = below / middle(i);
    middle(i + 1) -= factor * above(i);
    above(i + 1) -= factor * far_above[i];
    x.row(i + 1) -= factor * x.row(i);
  }
  for (Index i = size; i-- > 0;) {
    if (i + 1 < size) x.row(i) -= above(i) * x.row(i + 1);
    if (i + 2 < size) x.row(i) -= far_above[i] * x.row(i + 2);
    x.row(i) /= middle(i);
  }
  return x;
}

}  // namespace

std::vector<Tensor> compute_matrices(ops::TridiagonalSolve /*tag*/, const Evaluation& op) {
  const MatrixBatch batch(op, 2);
  const bool pivots = op.attribute<bool>("partial_pivoting");
  const double epsilon = op.attribute<bool>("perturb_singular") ? epsilon_of(op.input(0).dtype()) : 0;
  return batch.map({{batch.rows(1), batch.columns(1)}}, [&]<class S>(const DenseMatrices<S>& in) -> DenseMatrices<S> {
    return {solve_tridiagonal(in[0], in[1], pivots, epsilon > 0 ? epsilon * in[0].cwiseAbs().maxCoeff() : 0)};
  });
}

std::vector<Tensor> compute_matrices(ops::TridiagonalMatMul /*tag*/, const Evaluation& op) {
  const MatrixBatch batch(op, 4);
  const Index size = batch.rows(3);
  return batch.map({{size, batch.columns(3)}}, [&]<class S>(const DenseMatrices<S>& in) {
    DenseMatrices<S> product{in[3]};
    const Index width = in[3].cols();
    for (Index i = 0; i < size; ++i) {
      for (Index at = i * width; at < (i + 1) * width; ++at) {
        S sum = in[1](i) * in[3](at);
        if (i + 1 < size) sum += in[0](i) * in[3](at + width);
        if (i > 0) sum += in[2](i) * in[3](at - width);
        product[0](at) = sum;
      }
    }
    return product;
  });
}

std::vector<Tensor> compute_matrices(ops::BandedTriangularSolve /*tag*/, const Evaluation& op) {
  const MatrixBatch batch(op, 2);
  const Index bands = batch.rows();
  const Index size = batch.columns();
  const bool is_lower = op.attribute<bool>("lower");
  const bool is_adjoint = op.attribute<bool>("adjoint");
  const Index direction = is_lower != is_adjoint ? 1 : -1;
  return batch.map({{size, batch.columns(1)}}, [&]<class S>(const DenseMatrices<S>& in) {
    const auto element = [&](Index row, Index column) {
      const Index distance = std::abs(row - column);
      const S stored =
          is_lower ? in[0](distance, std::max(row, column)) : in[0](bands - 1 - distance, std::min(row, column));
      return is_adjoint ? Eigen::numext::conj(stored) : stored;
    };
    DenseMatrices<S> x{in[1]};
    for (Index done = 0; done < size; ++done) {
      const Index row = direction > 0 ? done : size - 1 - done;
      for (Index k = 1; k <= std::min(done, bands - 1); ++k)
        x[0].row(row) -= element(row, row - k * direction) * x[0].row(row - k * direction);
      x[0].row(row) /= element(row, row);
    }
    return x;
  });
}

}  // namespace runnel::detail
