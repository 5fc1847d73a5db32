// The linear-algebra ops that rest on Eigen's decompositions. They use the same ones as TensorFlow does, so that the
// signs and orders which the mathematics leaves open are mostly the same too.

#include "matrix_batch.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <Eigen/QR>
#include <Eigen/SVD>
#include <unsupported/Eigen/MatrixFunctions>

#include <cmath>
#include <complex>
#include <limits>

namespace runnel::detail {
namespace {

using ComplexMatrix = DenseMatrix<std::complex<double>>;
using ComplexMatrices = DenseMatrices<std::complex<double>>;

template <class S>
Eigen::PartialPivLU<DenseMatrix<S>> invertible_lu(const DenseMatrix<S>& matrix) {
  Eigen::PartialPivLU<DenseMatrix<S>> lu(matrix);
  for (Index i = 0; i < matrix.rows(); ++i) require(std::abs(lu.matrixLU()(i, i)) > 0, "the matrix is not invertible");
  return lu;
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

/// Applies a function to the triangular factor of the Schur form. Its iterations might not end unless all is finite.
ComplexMatrix through_schur_form(const ComplexMatrix& a, ComplexMatrix (*function)(const ComplexMatrix&)) {
  if (a.allFinite()) {
    const Eigen::ComplexSchur<ComplexMatrix> schur(a);
    if (schur.info() == Eigen::Success) {
      return product_of(product_of(schur.matrixU(), function(schur.matrixT())), adjoint_if(true, schur.matrixU()));
    }
  }
  return nan_matrix<std::complex<double>>(a.rows(), a.cols());
}

ComplexMatrix triangular_root(const ComplexMatrix& triangle) {
  ComplexMatrix root = ComplexMatrix::Zero(triangle.rows(), triangle.cols());
  Eigen::matrix_sqrt_triangular(triangle, root);
  return root;
}

/// By inverse scaling and squaring, which would take roots for ever if the matrix were singular.
ComplexMatrix triangular_logarithm(const ComplexMatrix& triangle) {
  const ComplexMatrix identity = ComplexMatrix::Identity(triangle.rows(), triangle.cols());
  constexpr int most_roots = 2100;  // twice the range of a double's exponent
  constexpr int degree = 7;
  constexpr double largest_norm = 0.26;  // up to which the Padé approximant of that degree is exact in double precision
  ComplexMatrix near_identity = triangle;
  for (int roots = 0; roots < most_roots && near_identity.allFinite(); ++roots) {
    const ComplexMatrix rest = near_identity - identity;
    if (rest.cwiseAbs().colwise().sum().maxCoeff() < largest_norm) {
      ComplexMatrix logarithm;
      Eigen::internal::matrix_log_compute_pade(logarithm, near_identity, degree);
      return logarithm * std::ldexp(1.0, roots);
    }
    if (near_identity.diagonal().cwiseAbs().minCoeff() == 0) break;
    near_identity = triangular_root(near_identity);
  }
  return nan_matrix<std::complex<double>>(triangle.rows(), triangle.cols());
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

std::vector<Tensor> compute_matrices(ops::Svd /*tag*/, const Evaluation& op) {
  const MatrixBatch batch(op, 1);
  const Index shorter = std::min(batch.rows(), batch.columns());
  const bool is_full = op.attribute<bool>("full_matrices");
  std::vector<Dims> items{{shorter}};
  unsigned options = 0;
  if (op.attribute<bool>("compute_uv")) {
    for (const Index length : {batch.rows(), batch.columns()}) items.push_back({length, is_full ? length : shorter});
    options = is_full ? Eigen::ComputeFullU | Eigen::ComputeFullV : Eigen::ComputeThinU | Eigen::ComputeThinV;
  }
  return batch.map(items, [&]<class S>(const DenseMatrices<S>& in) -> DenseMatrices<S> {
    if (shorter == 0 || !in[0].allFinite()) {
      DenseMatrices<S> results{nan_matrix<S>(shorter, 1)};
      for (const Dims& item : std::span(items).subspan(1)) {
        results.push_back(shorter == 0 ? DenseMatrix<S>::Identity(item[0], item[1]) : nan_matrix<S>(item[0], item[1]));
      }
      return results;
    }
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"  // Eigen 5 wants the options as a template argument
    const Eigen::BDCSVD<DenseMatrix<S>> svd(in[0], options);
#pragma GCC diagnostic pop
    if (options == 0) return {svd.singularValues().template cast<S>()};
    return {svd.singularValues().template cast<S>(), svd.matrixU(), svd.matrixV()};
  });
}

std::vector<Tensor> compute_matrices(ops::SelfAdjointEigV2 /*tag*/, const Evaluation& op) {
  const MatrixBatch batch(op, 1);
  const bool has_vectors = op.attribute<bool>("compute_v");
  std::vector<Dims> items{{batch.rows()}};
  if (has_vectors) items.push_back({batch.rows(), batch.rows()});
  return batch.map(items, [&]<class S>(const DenseMatrices<S>& in) -> DenseMatrices<S> {
    const Eigen::SelfAdjointEigenSolver<DenseMatrix<S>> solver(
        in[0], has_vectors ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
    require(solver.info() == Eigen::Success, "the eigenvalues did not converge; is the matrix finite?");
    return {solver.eigenvalues().template cast<S>(),
            has_vectors ? DenseMatrix<S>(solver.eigenvectors()) : DenseMatrix<S>()};
  });
}

std::vector<Tensor> compute_matrices(ops::Eig /*tag*/, const Evaluation& op) {
  const MatrixBatch batch(op, 1);
  const bool has_vectors = op.attribute<bool>("compute_v");
  std::vector<Dims> items{{batch.rows()}};
  if (has_vectors) items.push_back({batch.rows(), batch.rows()});
  return batch.map_in<std::complex<double>>(items, [&](const ComplexMatrices& in) -> ComplexMatrices {
    require(in[0].allFinite(), "the matrix is not finite");
    const Eigen::ComplexEigenSolver<ComplexMatrix> solver(in[0], has_vectors);
    require(solver.info() == Eigen::Success, "the eigenvalues did not converge");
    return {solver.eigenvalues(), has_vectors ? solver.eigenvectors() : ComplexMatrix()};
  });
}

std::vector<Tensor> compute_matrices(ops::MatrixSquareRoot /*tag*/, const Evaluation& op) {
  const MatrixBatch batch(op, 1);
  const bool is_real = !dtypes::complexes.contains(op.input(0).dtype());
  return batch.map_in<std::complex<double>>(
      {{batch.rows(), batch.rows()}}, [&](const ComplexMatrices& in) -> ComplexMatrices {
        const ComplexMatrix root = through_schur_form(in[0], triangular_root);
        // A negative eigenvalue leaves no real root. One that is 0 but for rounding leaves the root of that rounding.
        const double rounding = 10 * std::sqrt(epsilon_of(op.input(0).dtype()));
        const bool exists =
            !is_real || root.imag().cwiseAbs().maxCoeff() <= rounding * root.real().cwiseAbs().maxCoeff();
        return {exists ? root : nan_matrix<std::complex<double>>(root.rows(), root.cols())};
      });
}

std::vector<Tensor> compute_matrices(ops::MatrixLogarithm /*tag*/, const Evaluation& op) {
  const MatrixBatch batch(op, 1);
  return batch.map_in<std::complex<double>>(
      {{batch.rows(), batch.rows()}},
      [](const ComplexMatrices& in) -> ComplexMatrices { return {through_schur_form(in[0], triangular_logarithm)}; });
}

}  // namespace runnel::detail
