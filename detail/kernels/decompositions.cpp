// The linear-algebra ops that rest on Eigen's decompositions. They use the same ones as TensorFlow does, so that the
// signs and orders which the mathematics leaves open are mostly the same too.

#include "matrix_batch.hpp"

#include <Eigen/Cholesky>
#include <Eigen/LU>
#include <Eigen/QR>

#include <cmath>
#include <complex>
#include <limits>

namespace runnel::detail {
namespace {

template <class S>
Eigen::PartialPivLU<DenseMatrix<S>> invertible_lu(const DenseMatrix<S>& matrix) {
  Eigen::PartialPivLU<DenseMatrix<S>> lu(matrix);
  for (Index i = 0; i < matrix.rows(); ++i) require(std::abs(lu.matrixLU()(i, i)) > 0, "the matrix is not invertible");
  return lu;
}

template <class S>
DenseMatrix<S> solve_normal_equations(const DenseMatrix<S>& a, const DenseMatrix<S>& b, double regularizer) {
  const bool is_tall = a.rows() >= a.cols();
  const DenseMatrix<S> adjoint = adjoint_if(true, a);
  DenseMatrix<S> gramian = is_tall ? product_of(adjoint, a) : product_of(a, adjoint);
  gramian.diagonal().array() += regularizer;
  const Eigen::LLT<DenseMatrix<S>> factors(gramian);
  require(factors.info() == Eigen::Success,
          "the matrix lacks rank or is ill-conditioned; give an l2_regularizer above 0, or turn `fast` off");
  const DenseMatrix<S> solution = factors.solve(is_tall ? product_of(adjoint, b) : b);
  return is_tall ? solution : product_of(adjoint, solution);
}

}  // namespace

std::vector<Tensor> compute_matrices(ops::Cholesky /*tag*/, const Evaluation& op) {
  const MatrixBatch batch(op, 1);
  return batch.map({{batch.rows(), batch.rows()}}, []<class S>(const DenseMatrices<S>& in) -> DenseMatrices<S> {
    const Eigen::LLT<DenseMatrix<S>> factors(in[0]);
    const bool is_definite = factors.info() == Eigen::Success;
    DenseMatrices<S> lower(1);
    lower[0] = is_definite ? factors.matrixLLT() : nan_matrix<S>(in[0].rows(), in[0].cols());
    lower[0].template triangularView<Eigen::StrictlyUpper>().setZero();
    return lower;
  });
}

std::vector<Tensor> compute_matrices(ops::MatrixInverse /*tag*/, const Evaluation& op) {
  const MatrixBatch batch(op, 1);
  const Index size = batch.rows();
  const bool is_adjoint = op.attribute<bool>("adjoint");
  return batch.map({{size, size}}, [&]<class S>(const DenseMatrices<S>& in) -> DenseMatrices<S> {
    const DenseMatrix<S> identity = DenseMatrix<S>::Identity(size, size);
    return {invertible_lu(adjoint_if(is_adjoint, in[0])).solve(identity)};
  });
}

std::vector<Tensor> compute_matrices(ops::MatrixSolve /*tag*/, const Evaluation& op) {
  const MatrixBatch batch(op, 2);
  const bool is_adjoint = op.attribute<bool>("adjoint");
  return batch.map({{batch.rows(), batch.columns(1)}}, [&]<class S>(const DenseMatrices<S>& in) -> DenseMatrices<S> {
    return {invertible_lu(adjoint_if(is_adjoint, in[0])).solve(in[1])};
  });
}

std::vector<Tensor> compute_matrices(ops::MatrixTriangularSolve /*tag*/, const Evaluation& op) {
  const MatrixBatch batch(op, 2);
  const bool is_adjoint = op.attribute<bool>("adjoint");
  const bool is_lower = op.attribute<bool>("lower") != is_adjoint;
  return batch.map({{batch.rows(), batch.columns(1)}}, [&]<class S>(const DenseMatrices<S>& in) -> DenseMatrices<S> {
    const DenseMatrix<S> adjoint = is_adjoint ? adjoint_if(true, in[0]) : DenseMatrix<S>();
    const DenseMatrix<S>& a = is_adjoint ? adjoint : in[0];
    DenseMatrices<S> solution{in[1]};
    if (is_lower) {
      a.template triangularView<Eigen::Lower>().solveInPlace(solution[0]);
    } else {
      a.template triangularView<Eigen::Upper>().solveInPlace(solution[0]);
    }
    return solution;
  });
}

std::vector<Tensor> compute_matrices(ops::MatrixSolveLs /*tag*/, const Evaluation& op) {
  const MatrixBatch batch(op, 2);
  const auto regularizer = op.input(2).item<double>();
  require(regularizer >= 0, "l2_regularizer cannot be {}", regularizer);
  const bool is_fast = op.attribute<bool>("fast");
  return batch.map({{batch.columns(), batch.columns(1)}}, [&]<class S>(const DenseMatrices<S>& in) -> DenseMatrices<S> {
    if (batch.rows() == 0) return {DenseMatrix<S>::Zero(batch.columns(), batch.columns(1))};
    if (is_fast) return {solve_normal_equations(in[0], in[1], regularizer)};
    Eigen::CompleteOrthogonalDecomposition<DenseMatrix<S>> factors;
    // What counts as no rank depends on how exact the input is, and not on the type that it is computed in.
    factors.setThreshold(epsilon_of(op.input(0).dtype()) *
                         static_cast<double>(std::min(batch.rows(), batch.columns())));
    return {factors.compute(in[0]).solve(in[1])};
  });
}

std::vector<Tensor> compute_matrices(ops::MatrixDeterminant /*tag*/, const Evaluation& op) {
  const std::vector<Dims> scalars(op.output_count());
  return MatrixBatch(op, 1).map(scalars, [&]<class S>(const DenseMatrices<S>& in) -> DenseMatrices<S> {
    S sign = 1;
    double logarithm = 0;
    if (in[0].size() > 0) {
      const Eigen::PartialPivLU<DenseMatrix<S>> lu(in[0]);
      sign = static_cast<double>(lu.permutationP().determinant());
      for (Index i = 0; i < in[0].rows(); ++i) {
        const S pivot = lu.matrixLU()(i, i);
        sign *= pivot / std::abs(pivot);
        logarithm += std::log(std::abs(pivot));
      }
    }
    if (logarithm == -std::numeric_limits<double>::infinity()) sign = 0;
    const auto single = [](S value) { return DenseMatrix<S>::Constant(1, 1, value); };
    if (scalars.size() == 1) return {single(sign * std::exp(logarithm))};
    return {single(sign), single(logarithm)};
  });
}

std::vector<Tensor> compute_matrices(ops::Lu /*tag*/, const Evaluation& op) {
  const MatrixBatch batch(op, 1);
  const Index size = batch.rows();
  return batch.map({{size, size}, {size}}, [&]<class S>(const DenseMatrices<S>& in) -> DenseMatrices<S> {
    const auto lu = invertible_lu(in[0]);
    DenseMatrix<S> order(size, 1);
    for (Index row = 0; row < size; ++row) order(lu.permutationP().indices()[row]) = static_cast<double>(row);
    return {lu.matrixLU(), order};
  });
}

std::vector<Tensor> compute_matrices(ops::Qr /*tag*/, const Evaluation& op) {
  const MatrixBatch batch(op, 1);
  const Index rows = batch.rows();
  const Index inner = op.attribute<bool>("full_matrices") ? rows : std::min(rows, batch.columns());
  return batch.map({{rows, inner}, {inner, batch.columns()}}, [&]<class S>(const DenseMatrices<S>& in) {
    DenseMatrices<S> factors{DenseMatrix<S>::Identity(rows, inner), DenseMatrix<S>(inner, 0)};
    if (in[0].size() == 0) return factors;
    const Eigen::HouseholderQR<DenseMatrix<S>> qr(in[0]);
    factors[0].applyOnTheLeft(qr.householderQ());
    factors[1] = qr.matrixQR().topRows(inner).template triangularView<Eigen::Upper>();
    return factors;
  });
}

}  // namespace runnel::detail
