#pragma once

#include <runnel/detail/core/strided_copy.hpp>
#include <runnel/kernels/cpu/slice.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/permute.hpp>

#include <algorithm>
#include <complex>
#include <utility>
#include <vector>

namespace runnel {
namespace detail {

inline BatchBlocks batch_blocks(const Binding& op) {
  return {op.shape(0), op.input_count() > 2 ? op.integers(1) : BatchBlocks::square_block(op),
          op.integers(op.input_count() - 1)};
}

/// The copies between an array of `space` dims and its blocks, which have been moved into the batch. There is one for
/// each place in the block that any element has, and none touches the padding.
inline std::vector<StridedCopy> block_copies(Binding& op, const Dims& space, const Dims& batched, bool into_batch) {
  const BatchBlocks blocks = batch_blocks(op);
  const Dims space_strides = row_major_strides(space);
  const Dims batched_strides = row_major_strides(batched);
  Dims firsts = blocks.block;  // along each axis, the elements that are the first at their place
  for (std::size_t i = 0; i < firsts.size(); ++i) firsts[i] = std::min(firsts[i], space[i + 1]);
  const Index count = Shape(space).size() > 0 ? Shape(firsts).size() : 0;
  op.count_table(count, sizeof(StridedCopy) + space.size() * sizeof(LoopNest<2>::Axis));
  std::vector<StridedCopy> copies;
  for (Index number = 0; number < count; ++number) {
    Dims sizes = space;
    Layout in_space{0, space_strides};
    Layout in_batch{0, batched_strides};
    Index rest = number;
    Index place_stride = space[0] * batched_strides[0];
    for (std::size_t axis = firsts.size(); axis > 0; place_stride *= blocks.block[--axis]) {
      const Index block = blocks.block[axis - 1];
      const Index first = std::exchange(rest, rest / firsts[axis - 1]) % firsts[axis - 1];
      const Index padded = first + blocks.amounts[2 * axis];
      sizes[axis] = ceil_div(space[axis] - first, block);
      in_space.offset += first * space_strides[axis];
      in_space.strides[axis] *= sizes[axis] > 1 ? block : 1;
      in_batch.offset += padded % block * place_stride + padded / block * batched_strides[axis];
    }
    copies.emplace_back(op.dtype(0), sizes, into_batch ? in_space : in_batch, into_batch ? in_batch : in_space);
  }
  return copies;
}

inline void run_copies(const Call& call, const std::vector<StridedCopy>& copies, Index elements) {
  StopCheck stop = call.stop_check();
  for (const StridedCopy& copy : copies) {
    copy(call.input(0), call.output(), stop);
    stop.after(elements / std::ssize(copies) + 1);
  }
}

inline StridedCopy transposition(const Binding& op) {
  Dims order = op.integers(1);
  for (Index& axis : order) axis = normalize_axis(axis, op.shape(0).rank());
  return StridedCopy::transpose(op.dtype(0), op.shape(0).dims(), order);
}

inline Launch bind_reverse(Binding& op, const Dims& axes) {
  const Shape shape = op.shape(0);
  Layout from{0, row_major_strides(shape.dims())};
  for (const Index given : axes) {
    const int axis = normalize_axis(given, shape.rank());
    from.offset += (shape[axis] - 1) * from.strides[axis];
    from.strides[axis] *= -1;
  }
  return bind_copy(op, {op.dtype(0), shape.dims(), from});
}

}  // namespace detail

template <>
struct Kernel<ops::Transpose, Cpu> {
  static Launch bind(Binding& op) { return detail::bind_copy(op, detail::transposition(op)); }
};

template <>
struct Kernel<ops::ConjugateTranspose, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    if (!dtypes::complexes.contains(op.dtype(0))) return Kernel<ops::Transpose, Cpu>::bind(op);
    return op.dispatch<dtypes::complexes>([&]<class T>() {
      return [transpose = detail::transposition(op), size = op.shape(0).size()](const Call& call) {
        transpose(call.input(0), call.output(), call.stop_check());
        call.stop_check().for_each(size, [x = call.output<T>()](Index i) { x[i] = std::conj(x[i]); });
      };
    });
  }
};

template <>
struct Kernel<ops::Reverse, Cpu> {
  static Launch bind(Binding& op) {
    Dims axes;
    for (int axis = 0; axis < op.shape(0).rank(); ++axis) {
      if (op.value(1).values<bool>()[axis]) axes.push_back(axis);
    }
    return detail::bind_reverse(op, axes);
  }
};

template <>
struct Kernel<ops::ReverseV2, Cpu> {
  static Launch bind(Binding& op) {
    return op.shape(0).rank() == 0 ? op.view() : detail::bind_reverse(op, op.integers(1));
  }
};

template <>
struct Kernel<ops::DepthToSpace, Cpu> {
  static Launch bind(Binding& op) {
    const Shape in = op.shape(0);
    const Shape out = op.output_shape();
    const Index block = ops::DepthToSpace::block_size(op);
    return detail::bind_copy(
        op, detail::channels_first(op)
                ? detail::StridedCopy::transpose(op.dtype(0), {in[0], block, block, out[1], in[2], in[3]},
                                                 {0, 3, 4, 1, 5, 2})
                : detail::StridedCopy::transpose(op.dtype(0), {in[0], in[1], in[2], block, block, out[3]},
                                                 {0, 1, 3, 2, 4, 5}));
  }
};

template <>
struct Kernel<ops::SpaceToDepth, Cpu> {
  static Launch bind(Binding& op) {
    const Shape in = op.shape(0);
    const Shape out = op.output_shape();
    const Index block = ops::SpaceToDepth::block_size(op);
    return detail::bind_copy(
        op, detail::channels_first(op)
                ? detail::StridedCopy::transpose(op.dtype(0), {in[0], in[1], out[2], block, out[3], block},
                                                 {0, 3, 5, 1, 2, 4})
                : detail::StridedCopy::transpose(op.dtype(0), {in[0], out[1], block, out[2], block, in[3]},
                                                 {0, 1, 3, 2, 4, 5}));
  }
};

template <>
struct Kernel<ops::SpaceToBatchND, Cpu> {
  static Launch bind(Binding& op) {
    const Index size = op.output_shape().size();
    return [size, copies = detail::block_copies(op, op.shape(0).dims(), op.output_shape().dims(), true),
            clear = detail::StridedCopy::fill(op.dtype(0), size > op.shape(0).size() ? size : 0),
            zero = Tensor(op.dtype(0), {})](const Call& call) {
      clear(zero.data(), call.output(), call.stop_check());
      detail::run_copies(call, copies, size);
    };
  }
};

template <>
struct Kernel<ops::BatchToSpaceND, Cpu> {
  static Launch bind(Binding& op) {
    return [copies = detail::block_copies(op, op.output_shape().dims(), op.shape(0).dims(), false),
            size = op.output_shape().size()](const Call& call) { detail::run_copies(call, copies, size); };
  }
};

template <>
struct Kernel<ops::SpaceToBatch, Cpu> : Kernel<ops::SpaceToBatchND, Cpu> {};

template <>
struct Kernel<ops::BatchToSpace, Cpu> : Kernel<ops::BatchToSpaceND, Cpu> {};

}  // namespace runnel
