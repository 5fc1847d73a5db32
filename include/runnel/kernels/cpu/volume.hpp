#pragma once

#include <runnel/detail/kernels/channels_last.hpp>
#include <runnel/detail/kernels/finite.hpp>
#include <runnel/detail/kernels/gemm.hpp>
#include <runnel/detail/kernels/pad_copy.hpp>
#include <runnel/kernels/cpu/binary.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/volume.hpp>

#include <algorithm>
#include <concepts>
#include <optional>
#include <utility>
#include <vector>

namespace runnel {
namespace detail {

/// A window whose sizes are all known, over volumes with the channels last.
struct BoundVolume : VolumeWindow {
  Index count = Shape(batch).size();
  Shape input{axes[0].input, axes[1].input, axes[2].input, channels};
  Shape output{axes[0].output, axes[1].output, axes[2].output};
  Shape taps{axes[0].filter, axes[1].filter, axes[2].filter};

  explicit BoundVolume(VolumeWindow window) : VolumeWindow(std::move(window)) {}

  /// Calls `visit(tap, offset)` for each tap of one output's window that is not in the padding.
  template <class Visit>
  void for_each_tap(Index position, const Visit& visit) const {
    const auto along = [](const WindowAxis& axis, Index at, const auto& each) {
      const Index origin = axis.origin(at);
      for (Index tap = origin < 0 ? ceil_div(-origin, axis.dilation) : 0;
           tap < axis.filter && origin + tap * axis.dilation < axis.input; ++tap) {
        each(tap, origin + tap * axis.dilation);
      }
    };
    along(axes[0], position / output[2] / output[1], [&](Index i, Index z) {
      along(axes[1], position / output[2] % output[1], [&](Index j, Index y) {
        along(axes[2], position % output[2], [&](Index k, Index x) {
          visit((i * taps[1] + j) * taps[2] + k, ((z * input[1] + y) * input[2] + x) * channels);
        });
      });
    });
  }

  template <class T, class Body>
  Launch launch(Binding& op, int volume_input, Body body) const {
    return channels_last<T>(op, volume_input, channels_first, static_cast<int>(batch.size()), std::move(body));
  }
};

/// One product for each volume, whose rows are the output's voxels, read where they lie.
template <class T>
class DirectVolumeConvolution {
 public:
  DirectVolumeConvolution(Binding& op, const BoundVolume& window, const Shape& filter)
      : window_(window),
        padded_shape_{window.axes[0].padded(), window.axes[1].padded(), window.axes[2].padded(), window.channels},
        padded_(op.scratch<T>(padded_shape_ == window.input ? 0 : padded_shape_.size())),
        outputs_(filter.back()),
        group_channels_(filter[filter.rank() - 2]),
        groups_(window.channels / group_channels_),
        product_(op, {.rows = voxels(),
                      .segments = segments(),
                      .columns = outputs_ / groups_,
                      .output_stride = outputs_,
                      .weights = {.input = 1, .depth_stride = outputs_},
                      .batches = {{groups_, group_channels_, outputs_ / groups_, outputs_ / groups_}},
                      .uses = window.count}) {
    if (padded_shape_ == window.input) return;
    Dims amounts;
    for (const WindowAxis& axis : window.axes) amounts.insert(amounts.end(), {axis.pad_before, axis.pad_after});
    pad_.emplace(dtype_of<T>, window.input.dims(), join_dims(amounts, {0, 0}));
  }

  void operator()(const Call& call, const T* volumes, T* output) const {
    for (Index item = 0; item < window_.count; ++item) {
      call.stop_check().now();
      const T* volume = volumes + item * window_.input.size();
      if (pad_) {
        const T zero{};
        (*pad_)(volume, call[padded_], &zero, call.stop_check());
        volume = call[padded_];
      }
      product_(call, volume, call.input<T>(1), output, item * window_.output.size() * outputs_);
    }
  }

 private:
  GemmRows voxels() const {
    // A stride that is never taken may be too large to multiply.
    const auto step = [&](int axis) {
      return (window_.output[axis] > 1 ? window_.axes[axis].stride : 1) * padded_shape_.size(axis + 1, 4);
    };
    return {.count = window_.output.size(),
            .stride = step(2),
            .per_line = window_.output[2],
            .line_stride = step(1),
            .lines_per_image = window_.output[1],
            .image_stride = step(0)};
  }

  std::vector<Segment> segments() const {
    const Shape& taps = window_.taps;
    std::vector<Segment> all;
    for (Index tap = 0; tap < taps.size(); ++tap) {
      Index offset = 0;
      for (int axis = 0; axis < 3; ++axis) {
        offset +=
            tap / taps.size(axis + 1, 3) % taps[axis] * window_.axes[axis].dilation * padded_shape_.size(axis + 1, 4);
      }
      if (!all.empty() && all.back().offset + all.back().length == offset) {
        all.back().length += group_channels_;
      } else {
        all.push_back({offset, group_channels_});
      }
    }
    return all;
  }

  BoundVolume window_;
  Shape padded_shape_;
  Scratch<T> padded_;
  Index outputs_;
  Index group_channels_;
  Index groups_;
  Gemm<GemmTypes<T>> product_;
  std::optional<PadCopy> pad_;
};

/// Each voxel of the gradient times the filter gives a patch, which is added into the volume. It takes one plane of
/// voxels at a time, to bound the memory of the patches.
template <class T>
auto transposed_volume_convolution(Binding& op, const BoundVolume& window, const Shape& filter) {
  const Index group_channels = filter[3];
  const Index groups = window.channels / group_channels;
  const Index outputs = filter[4];
  const Index patch = filter.size(0, 4);
  const Index plane = window.output.size(1, 3);
  const Gemm<GemmTypes<T>> product(
      op, {.rows = {plane, outputs},
           .segments = {{0, outputs / groups}},
           .columns = patch,
           .output_stride = patch,
           .weights = {.input = 1, .depth_stride = 1, .column_stride = outputs},
           .batches = {{groups, outputs / groups, outputs / groups, multiply_dims(plane, patch)}},
           .uses = window.count * window.output[0]});
  const Scratch<T> patches = op.scratch<T>(Shape{groups, plane, patch}.size());
  return [=](const Call& call, const T* gradient, T* volumes) {
    call.stop_check().fill(volumes, window.count * window.input.size(), T{});
    const Index voxels = window.output.size();
    StopCheck stop = call.stop_check();
    for (Index first = 0; first < window.count * voxels; first += plane) {
      product(call, gradient + first * outputs, call.input<T>(1), call[patches]);
      for (Index group = 0; group < groups; ++group) {
        T* volume = volumes + first / voxels * window.input.size() + group * group_channels;
        for (Index i = 0; i < plane; ++i, stop.after(patch + outputs)) {
          window.for_each_tap(first % voxels + i, [&](Index tap, Index offset) {
            const T* terms = call[patches] + (group * plane + i) * patch + tap * group_channels;
            for (Index c = 0; c < group_channels; ++c) volume[offset + c] += terms[c];
          });
        }
      }
    }
  };
}

/// As in TensorFlow's pooling, NaN never wins, and the first of two zeros stays.
template <class T>
void keep_larger(const BinaryBlock& block) {
  T* best = static_cast<T*>(block.z);
  std::transform(best, best + block.columns, static_cast<const T*>(block.y), best,
                 [](T old, T next) { return old < next ? next : old; });
}

/// Combines `start` with the voxels under the window, leaving out the padding.
template <class T>
auto volume_pooler(const BoundVolume& window, BinaryLoop combine, T start, bool averages) {
  const Index voxels = window.output.size();
  const Index channels = window.channels;
  const Cost cost{static_cast<double>(channels) * static_cast<double>(window.taps.size())};
  return [=](const Call& call, const T* volumes, T* output) {
    call.parallel_for(window.count * voxels, cost, [&](Index first, Index last) {
      for (Index voxel = first; voxel < last; ++voxel) {
        const T* volume = volumes + voxel / voxels * window.input.size();
        T* result = output + voxel * channels;
        std::fill_n(result, channels, start);
        Index count = 0;
        window.for_each_tap(voxel % voxels, [&](Index /*tap*/, Index offset) {
          combine({.x = result, .y = volume + offset, .z = result, .columns = channels});
          ++count;
        });
        for (Index c = 0; averages && c < channels; ++c) result[c] /= static_cast<T>(count);
      }
    });
  };
}

}  // namespace detail

template <std::derived_from<ops::Conv3D> Op>
struct Kernel<Op, Cpu> : detail::TakesEpilogue {
  static bool takes_epilogue(Inference& op) { return !detail::VolumeWindow::has_channels_first(op); }

  template <DTypeSet types = Op::types>
  static Launch bind(Binding& op) {
    const detail::BoundVolume window(Op::window_of(op, op.shape(0), op.shape(1)));
    return op.dispatch<types>([&]<class T>() {
      return window.launch<T>(op, 0, detail::DirectVolumeConvolution<T>(op, window, op.shape(1)));
    });
  }
};

template <>
struct Kernel<ops::Conv3DBackpropInputV2, Cpu> {
  template <DTypeSet types = ops::Conv3DBackpropInputV2::types>
  static Launch bind(Binding& op) {
    const detail::BoundVolume window(ops::Conv3D::window_of(op, op.output_shape(), op.shape(1)));
    return op.dispatch<types>(
        [&]<class T>() {
          return window.launch<T>(op, 2, detail::transposed_volume_convolution<T>(op, window, op.shape(1)));
        },
        1);
  }
};

template <std::derived_from<detail::VolumePooling> Op>
struct Kernel<Op, Cpu> {
  template <DTypeSet types = Op::types>
  static Launch bind(Binding& op) {
    const detail::BoundVolume window(Op::window_of(op, op.shape(0)));
    const DType stored = op.dtype(0);
    return op.dispatch<types>([&]<class T>() {
      const detail::BinaryLoop combine =
          Op::averages ? detail::binary_loop<ops::AddV2, T>(op.instruction_set()) : &detail::keep_larger<T>;
      const T start = Op::averages ? T{} : detail::lowest_finite<T>(stored);
      return window.launch<T>(op, 0, detail::volume_pooler<T>(window, combine, start, Op::averages));
    });
  }
};

}  // namespace runnel
