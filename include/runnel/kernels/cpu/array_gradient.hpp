#pragma once

#include <runnel/detail/kernels/pad_copy.hpp>
#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/kernels/cpu/resize.hpp>
#include <runnel/kernels/cpu/slice.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/array_gradient.hpp>

#include <algorithm>
#include <vector>

namespace runnel {
namespace detail {

/// Where a position along one axis of a gradient goes in the result, and with what weight.
struct GradientTarget {
  Index from;
  Index to;
  float weight = 1;
  Index length = 1;  // along the last axis, so many positions may go to as many that follow each other
};

/// Takes input 0, of type `From`, back through a linear map that treats each of the leading axes by itself.
template <class From, class T>
class SeparableGradient {
 public:
  SeparableGradient(const Binding& op, std::vector<std::vector<GradientTarget>> axes)
      : axes_(std::move(axes)),
        from_(row_major_strides(op.shape(0).dims())),
        to_(row_major_strides(op.output_shape().dims())),
        run_(op.output_shape().size(static_cast<int>(axes_.size()), op.output_shape().rank())),
        size_(op.output_shape().size()) {}

  void operator()(const Call& call) const {
    call.stop_check().fill(call.output<T>(), size_, T{});
    StopCheck stop = call.stop_check();
    add(0, call.input<From>(0), call.output<T>(), 1, 1, stop);
  }

 private:
  void add(std::size_t axis, const From* from, T* to, float weight, Index length, StopCheck& stop) const {
    if (axis == axes_.size()) {
      return stop.for_each(
          length * run_, [=](Index i) { to[i] = plus(to[i], times(static_cast<T>(from[i]), static_cast<T>(weight))); });
    }
    for (const GradientTarget& target : axes_[axis]) {
      add(axis + 1, from + target.from * from_[axis], to + target.to * to_[axis], weight * target.weight, target.length,
          stop);
    }
  }

  std::vector<std::vector<GradientTarget>> axes_;
  Dims from_;
  Dims to_;
  Index run_;
  Index size_;
};

/// Counts the tables of targets against the memory budget, before they are made. A position of input 0 has at most two
/// targets along each of the first `axes` axes.
inline void count_gradient_targets(Binding& op, int axes) {
  for (int axis = 0; axis < axes; ++axis) op.count_table(op.shape(0)[axis], 2 * sizeof(GradientTarget));
}

inline std::vector<GradientTarget> identity_targets(Index count) {
  std::vector<GradientTarget> targets;
  for (Index i = 0; i < count; ++i) targets.push_back({i, i});
  return targets;
}

}  // namespace detail

template <>
struct Kernel<ops::StridedSliceGrad, Cpu> {
  static Launch bind(Binding& op) {
    const detail::StridedView slice(op, op.output_shape(), false);
    return [clear = detail::StridedCopy::fill(op.output_dtype(), op.output_shape().size()),
            copy = detail::StridedCopy(op.output_dtype(), slice.counts, {0, detail::row_major_strides(slice.counts)},
                                       slice.layout),
            zero = Tensor(op.output_dtype(), {})](const Call& call) {
      clear(zero.data(), call.output(), call.stop_check());
      copy(call.input(4), call.output(), call.stop_check());
    };
  }
};

template <>
struct Kernel<ops::MirrorPadGrad, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    const Dims amounts = op.integers(1);
    const Index edge = ops::MirrorPad::skipped(op);
    int padded_axes = op.shape(0).rank();
    while (padded_axes > 0 && op.shape(0)[padded_axes - 1] == op.output_shape()[padded_axes - 1]) --padded_axes;
    detail::count_gradient_targets(op, padded_axes);
    std::vector<std::vector<detail::GradientTarget>> axes(padded_axes);
    for (int axis = 0; axis < padded_axes; ++axis) {
      const Index size = op.output_shape()[axis];
      for (Index i = 0, count = op.shape(0)[axis]; i < count; ++i) {
        const Index at = i - amounts[2 * static_cast<std::size_t>(axis)];
        axes[axis].push_back({i, at < 0 ? edge - 1 - at : (at < size ? at : 2 * size - 1 - edge - at)});
        if (at != 0 || size == 0 || axis + 1 < padded_axes) continue;
        axes[axis].back().length = size;
        i += size - 1;
      }
    }
    return op.dispatch<ops::MirrorPadGrad::types>([&]<class T>() { return detail::SeparableGradient<T, T>(op, axes); });
  }
};

template <>
struct Kernel<ops::ResizeBilinearGrad, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    detail::count_gradient_targets(op, 3);
    std::vector<std::vector<detail::GradientTarget>> axes{detail::identity_targets(op.shape(0)[0])};
    for (const int axis : {1, 2}) {
      std::vector<detail::GradientTarget>& targets = axes.emplace_back();
      Index i = 0;
      for (const auto& [low, high, weight] :
           detail::ResizeAxis(op, op.output_shape()[axis], op.shape(0)[axis]).neighbours()) {
        targets.insert(targets.end(), {{i, low, 1 - weight}, {i, high, weight}});
        ++i;
      }
    }
    return op.dispatch<ops::ResizeBilinearGrad::types>(
        [&]<class T>() { return detail::SeparableGradient<float, T>(op, axes); }, 1);
  }
};

template <>
struct Kernel<ops::ResizeNearestNeighborGrad, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    detail::count_gradient_targets(op, 3);
    std::vector<std::vector<detail::GradientTarget>> axes{detail::identity_targets(op.shape(0)[0])};
    for (const int axis : {1, 2}) {
      std::vector<detail::GradientTarget>& targets = axes.emplace_back();
      for (const Index source : detail::ResizeAxis(op, op.output_shape()[axis], op.shape(0)[axis]).nearest()) {
        targets.push_back({std::ssize(targets), source});
      }
    }
    return op.dispatch<ops::ResizeNearestNeighborGrad::types>(
        [&]<class T>() { return detail::SeparableGradient<T, T>(op, axes); });
  }
};

}  // namespace runnel
