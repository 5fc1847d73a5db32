#pragma once

#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/sparse.hpp>

#include <vector>

namespace runnel {
namespace detail {
Launch bind_sparse_segments(Binding& op, SegmentDivisor divisor);
}  // namespace detail

template <class Op>
  requires std::derived_from<Op, detail::SparseSegments<Op::divisor>>
struct Kernel<Op, Cpu> {
  static Launch bind(Binding& op) { return detail::bind_sparse_segments(op, Op::divisor); }
};

template <>
struct Kernel<ops::SparseToDense, Cpu> {
  static Launch bind(Binding& op);
};

template <>
struct Kernel<ops::SparseFillEmptyRows, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

template <>
struct Kernel<ops::SparseReshape, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

template <>
struct Kernel<ops::SparseReorder, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

template <>
struct Kernel<ops::SparseSlice, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

template <>
struct Kernel<ops::SparseTensorDenseMatMul, Cpu> {
  static Launch bind(Binding& op);
};

template <>
struct Kernel<ops::SparseCross, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

template <>
struct Kernel<ops::SparseCrossV2, Cpu> : Kernel<ops::SparseCross, Cpu> {};

}  // namespace runnel
