#pragma once

// The sparse ops that add up rows of a dense tensor.

#include <runnel/detail/ops/operand_tools.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/sparse.hpp>

#include <algorithm>
#include <cmath>
#include <complex>

namespace runnel {
namespace detail {

struct SparseSegmentSums {
  template <class T>
  void run(const Call& call) const {
    const IndexOperand indices(index_dtype, call.input(1));
    const IndexOperand ids(id_dtype, call.input(2));
    call.stop_check().fill(call.output<T>(), segments * width, T{});
    StopCheck stop = call.stop_check();
    for (Index entry = 0, previous = -1; entry < entries;) {
      const Index segment = ids[entry];
      require(segment > previous && segment < segments, "the segment id {} is out of order, or outside [0, {})",
              segment, segments);
      T* sum = call.output<T>() + segment * width;
      const Index first = entry;
      for (; entry < entries && ids[entry] == segment; ++entry, stop.after(width)) {
        const Index index = indices[entry];
        require(index >= 0 && index < rows, "the index {} is outside [0, {})", index, rows);
        const T* row = call.input<T>(0) + index * width;
        for (Index i = 0; i < width; ++i) sum[i] += row[i];
      }
      if constexpr (std::floating_point<T>) divide(sum, static_cast<T>(entry - first));
      previous = segment;
    }
  }

  template <class T>
  void divide(T* sum, T count) const {
    if (divisor == SegmentDivisor::none) return;
    const T amount = divisor == SegmentDivisor::count ? count : std::sqrt(count);
    for (Index i = 0; i < width; ++i) sum[i] /= amount;
  }

  SegmentDivisor divisor;
  DType index_dtype;
  DType id_dtype;
  Index entries;
  Index rows;
  Index segments;
  Index width;
};

struct SparseTimesDense {
  template <class T>
  void run(const Call& call) const {
    const auto adjoint = [](T value, bool is_adjoint) {
      if constexpr (Complex<T>) return is_adjoint ? std::conj(value) : value;
      return value;
    };
    const IndexOperand indices(index_dtype, call.input(0));
    call.stop_check().fill(call.output<T>(), rows * columns, T{});
    const Index step = adjoint_b ? depth : 1;
    StopCheck stop = call.stop_check();
    for (Index entry = 0; entry < entries; ++entry, stop.after(columns)) {
      const Index row = indices[2 * entry + (adjoint_a ? 1 : 0)];
      const Index inner = indices[2 * entry + (adjoint_a ? 0 : 1)];
      require(row >= 0 && row < rows && inner >= 0 && inner < depth,
              "entry {} lies at [{}, {}], outside the sparse matrix", entry, indices[2 * entry],
              indices[2 * entry + 1]);
      const T factor = adjoint(call.input<T>(1)[entry], adjoint_a);
      const T* dense = call.input<T>(3) + inner * (adjoint_b ? 1 : columns);
      T* sum = call.output<T>() + row * columns;
      for (Index i = 0; i < columns; ++i) sum[i] += product(factor, adjoint(dense[i * step], adjoint_b));
    }
  }

  template <class T>
  static T product(T x, T y) {
    return x * y;
  }
  /// Inlined in the loop above, this would get a fused multiply-add from g++ 12, even with -ffp-contract=off.
  [[gnu::noinline]] static std::complex<double> product(std::complex<double> x, std::complex<double> y) {
    return x * y;
  }

  DType index_dtype;
  bool adjoint_a;
  bool adjoint_b;
  Index entries;
  Index rows;
  Index depth;
  Index columns;
};

template <class Lazy = void>
Launch bind_sparse_segments(Binding& op, SegmentDivisor divisor) {
  const Shape data = op.shape(0);
  const SparseSegmentSums sums{
      divisor, op.dtype(1), op.dtype(2), op.shape(1)[0], data[0], op.output_shape()[0], data.size(1, data.rank())};
  return op.dispatch<dtypes::reals>(
      [&]<class T>() { return [sums](const Call& call) { sums.run<WrappingSum<T>>(call); }; });
}

}  // namespace detail

template <class Op>
  requires std::derived_from<Op, detail::SparseSegments<Op::divisor>>
struct Kernel<Op, Cpu> {
  static Launch bind(Binding& op) { return detail::bind_sparse_segments(op, Op::divisor); }
};

template <>
struct Kernel<ops::SparseTensorDenseMatMul, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    const bool adjoint_b = op.attribute<bool>("adjoint_b");
    const detail::SparseTimesDense product{
        op.dtype(0),          op.attribute<bool>("adjoint_a"), adjoint_b,           op.shape(1)[0],
        op.output_shape()[0], op.shape(3)[adjoint_b ? 1 : 0],  op.output_shape()[1]};
    return op.dispatch<ops::SparseTensorDenseMatMul::types>(
        [&]<class T>() { return [product](const Call& call) { product.run<detail::WrappingSum<T>>(call); }; }, 1);
  }
};

}  // namespace runnel
