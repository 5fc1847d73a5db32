// The linear-algebra ops that iterate toward singular values or eigenvalues, with the same decompositions as
// TensorFlow.

#include "matrix_batch.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/SVD>
#include <unsupported/Eigen/MatrixFunctions>

#include <cmath>
#include <complex>

namespace runnel::detail {
namespace {

using ComplexMatrix = DenseMatrix<std::complex<double>>;
using ComplexMatrices = DenseMatrices<std::complex<double>>;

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
