#pragma once

#include <runnel/detail/core/strided_copy.hpp>
#include <runnel/detail/kernels/pad_copy.hpp>
#include <runnel/kernels/cpu/slice.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/permute.hpp>

#include <algorithm>
#include <complex>
#include <numeric>
#include <utility>

namespace runnel {
namespace detail {

/// A padded tensor whose space axes are each split into a position and a place in the block, and the order of those
/// axes that puts the places in front of the batch.
struct BlockAxes {
  Dims split;
  Dims order;

  BlockAxes(const Dims& padded, const Dims& block) : split{padded[0]} {
    Dims positions{0};
    for (std::size_t i = 0; i < block.size(); ++i) {
      positions.push_back(std::ssize(split));
      order.push_back(std::ssize(split) + 1);
      split.insert(split.end(), {padded[i + 1] / block[i], block[i]});
    }
    positions.push_back(std::ssize(split));
    split.push_back(Shape(padded).size(static_cast<int>(block.size()) + 1, static_cast<int>(padded.size())));
    order = join_dims(order, positions);
  }

  StridedCopy to_batch(DType dtype) const { return StridedCopy::transpose(dtype, split, order); }

  StridedCopy to_space(DType dtype) const {
    Dims batched;
    Dims inverse(order.size());
    for (const Index axis : order) {
      inverse[axis] = std::ssize(batched);
      batched.push_back(split[axis]);
    }
    return StridedCopy::transpose(dtype, batched, inverse);
  }
};

inline BatchBlocks batch_blocks(const Binding& op) {
  return {op.shape(0), op.input_count() > 2 ? op.integers(1) : BatchBlocks::square_block(op),
          op.integers(op.input_count() - 1)};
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
    const DType dtype = op.dtype(0);
    const detail::BatchBlocks blocks = detail::batch_blocks(op);
    const detail::BlockAxes axes(detail::padded_dims(op.shape(0).dims(), blocks.amounts), blocks.block);
    return [pad = detail::PadCopy(dtype, op.shape(0).dims(), blocks.amounts), shuffle = axes.to_batch(dtype),
            zero = Tensor(dtype, {}), padded = op.scratch(dtype, op.output_shape().size())](const Call& call) {
      pad(call.input(0), call[padded], zero.data(), call.stop_check());
      shuffle(call[padded], call.output(), call.stop_check());
    };
  }
};

template <>
struct Kernel<ops::BatchToSpaceND, Cpu> {
  static Launch bind(Binding& op) {
    const DType dtype = op.dtype(0);
    const detail::BatchBlocks blocks = detail::batch_blocks(op);
    const Dims dims = op.output_shape().dims();
    return [shuffle = detail::BlockAxes(detail::padded_dims(dims, blocks.amounts), blocks.block).to_space(dtype),
            crop = detail::StridedCopy(dtype, dims, detail::interior_layout(dims, blocks.amounts)),
            whole = op.scratch(dtype, op.shape(0).size())](const Call& call) {
      shuffle(call.input(0), call[whole], call.stop_check());
      crop(call[whole], call.output(), call.stop_check());
    };
  }
};

template <>
struct Kernel<ops::SpaceToBatch, Cpu> : Kernel<ops::SpaceToBatchND, Cpu> {};

template <>
struct Kernel<ops::BatchToSpace, Cpu> : Kernel<ops::BatchToSpaceND, Cpu> {};

}  // namespace runnel
