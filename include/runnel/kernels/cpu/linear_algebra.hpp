#pragma once

#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/linear_algebra.hpp>

#include <array>
#include <concepts>
#include <vector>

namespace runnel {
namespace detail {

// These need Eigen's headers, so they are compiled in the library.
std::vector<Tensor> compute_matrices(ops::Cholesky, const Evaluation& op);
std::vector<Tensor> compute_matrices(ops::MatrixInverse, const Evaluation& op);
std::vector<Tensor> compute_matrices(ops::MatrixSquareRoot, const Evaluation& op);
std::vector<Tensor> compute_matrices(ops::MatrixLogarithm, const Evaluation& op);
std::vector<Tensor> compute_matrices(ops::MatrixDeterminant, const Evaluation& op);
std::vector<Tensor> compute_matrices(ops::MatrixSolve, const Evaluation& op);
std::vector<Tensor> compute_matrices(ops::MatrixTriangularSolve, const Evaluation& op);
std::vector<Tensor> compute_matrices(ops::BandedTriangularSolve, const Evaluation& op);
std::vector<Tensor> compute_matrices(ops::MatrixSolveLs, const Evaluation& op);
std::vector<Tensor> compute_matrices(ops::TridiagonalSolve, const Evaluation& op);
std::vector<Tensor> compute_matrices(ops::TridiagonalMatMul, const Evaluation& op);
std::vector<Tensor> compute_matrices(ops::Lu, const Evaluation& op);
std::vector<Tensor> compute_matrices(ops::Qr, const Evaluation& op);
std::vector<Tensor> compute_matrices(ops::Svd, const Evaluation& op);
std::vector<Tensor> compute_matrices(ops::SelfAdjointEigV2, const Evaluation& op);
std::vector<Tensor> compute_matrices(ops::Eig, const Evaluation& op);

}  // namespace detail

/// Eigen allocates as it works. With `compute` in place of `bind`, a prepared call knows that.
template <std::derived_from<detail::LinearAlgebra> Op>
struct Kernel<Op, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) { return detail::compute_matrices(Op(), op); }
};

template <>
struct Kernel<ops::Cross, Cpu> {
  template <DTypeSet types = ops::Cross::types>
  static Launch bind(Binding& op) {
    return op.dispatch<types>([&]<class T>() {
      return [count = op.shape(0).size() / 3](const Call& call) {
        call.parallel_for(count, {9 * Cost::of_moving_an_element}, [&](Index first, Index last) {
          for (Index start = 3 * first; start < 3 * last; start += 3) {
            const T* const a = call.input<T>(0) + start;
            const T* const b = call.input<T>(1) + start;
            for (const auto& [i, j, k] : {std::array{0, 1, 2}, {1, 2, 0}, {2, 0, 1}})
              call.output<T>()[start + i] = detail::minus(detail::times(a[j], b[k]), detail::times(a[k], b[j]));
          }
        });
      };
    });
  }
};

}  // namespace runnel
