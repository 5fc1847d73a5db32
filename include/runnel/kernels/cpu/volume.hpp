#pragma once

#include <runnel/detail/kernels/bound_volume.hpp>
#include <runnel/detail/kernels/finite.hpp>
#include <runnel/detail/kernels/gemm.hpp>
#include <runnel/detail/kernels/padded_volume.hpp>
#include <runnel/detail/kernels/pooler.hpp>
#include <runnel/detail/kernels/volume_winograd.hpp>
#include <runnel/kernels/cpu/convolution.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/volume.hpp>

#include <algorithm>
#include <concepts>
#include <functional>
#include <optional>
#include <utility>

namespace runnel {
namespace detail {

/// One product for each volume, whose rows are the output's voxels, read where they lie. `narrow_weights` is as for
/// `Gemm`.
template <class T, bool narrow_weights>
class DirectVolumeConvolution {
 public:
  DirectVolumeConvolution(Binding& op, const BoundVolume& window, const Shape& filter)
      : padded_(op, window),
        outputs_(filter.back()),
        group_channels_(filter[filter.rank() - 2]),
        groups_(window.channels / group_channels_),
        product_(op, {.rows = padded_.voxels(),
                      .segments = padded_.taps(group_channels_),
                      .columns = outputs_ / groups_,
                      .output_stride = outputs_,
                      .weights = {.input = 1, .depth_stride = outputs_},
                      .batches = {{groups_, group_channels_, outputs_ / groups_, outputs_ / groups_}},
                      .uses = window.count}) {}

  /// Convolves one volume, and writes from element `position` of `output` on.
  void operator()(const Call& call, const T* volume, T* output, Index position) const {
    product_(call, padded_(call, volume), call.input<T>(1), output, position);
  }

 private:
  PaddedVolume<T> padded_;
  Index outputs_;
  Index group_channels_;
  Index groups_;
  Gemm<GemmTypes<T>, narrow_weights> product_;
};

/// Lines, images, and volumes whose planes the filter does not mix, are convolved as a batch of images.
template <class T, bool narrow_weights>
Launch bind_plane_convolution(Binding& op, const BoundVolume& volume, const Shape& filter) {
  const Window window = volume.over_planes(volume.count * volume.input[0]);
  const Shape in_plane = slice_dims(filter.dims(), 1, 5);
  if constexpr (std::same_as<T, float>) {
    if (auto fast = WinogradConvolution::bind(op, window, in_plane)) return volume.launch<T>(op, 0, *std::move(fast));
  }
  return volume.launch<T>(op, 0, DirectConvolution<T, narrow_weights>(op, window, in_plane));
}

template <class T, bool narrow_weights>
Launch bind_volume_convolution(Binding& op, const BoundVolume& window) {
  const Shape given = op.shape(1);
  const Shape filter = join_dims(window.taps.dims(), {given[given.rank() - 2], given.back()});
  if (window.axes[0].is_pointwise()) return bind_plane_convolution<T, narrow_weights>(op, window, filter);
  std::optional<VolumeWinograd> fast;
  if constexpr (std::same_as<T, float>) fast = VolumeWinograd::bind(op, window, filter);
  const Index result_size = window.output.size() * filter.back();
  return window.launch<T>(op, 0,
                          [=, direct = DirectVolumeConvolution<T, narrow_weights>(op, window, filter)](
                              const Call& call, const T* volumes, T* output) {
                            for (Index item = 0; item < window.count; ++item) {
                              call.stop_check().now();
                              const T* volume = volumes + item * window.input.size();
                              if constexpr (std::same_as<T, float>) {
                                if (fast && (*fast)(call, volume, output, item * result_size)) continue;
                              }
                              direct(call, volume, output, item * result_size);
                            }
                          });
}

/// Each voxel of the gradient times the filter gives a patch, which is added into the volume. It takes one plane of
/// voxels at a time, to bound the memory of the patches.
template <class T>
class TransposedVolumeConvolution {
 public:
  TransposedVolumeConvolution(Binding& op, const BoundVolume& window, const Shape& filter)
      : window_(window),
        group_channels_(filter[3]),
        groups_(window.channels / group_channels_),
        outputs_(filter[4]),
        patch_(filter.size(0, 4)),
        pixels_(window.output.size(1, 3)),
        product_(op, {.rows = {pixels_, outputs_},
                      .segments = {{0, outputs_ / groups_}},
                      .columns = patch_,
                      .output_stride = patch_,
                      .weights = {.input = 1, .depth_stride = 1, .column_stride = outputs_},
                      .batches = {{groups_, outputs_ / groups_, outputs_ / groups_, multiply_dims(pixels_, patch_)}},
                      .uses = window.count * window.output[0]}),
        patches_(op.scratch<T>(Shape{groups_, pixels_, patch_}.size())) {}

  void operator()(const Call& call, const T* gradient, T* volumes) const {
    const WindowAxis& z = window_.axes[0];
    const Index plane_size = window_.input.size(1, 4);
    for (Index item = 0; item < window_.count; ++item) {
      T* const volume = volumes + item * window_.input.size();
      // A plane is cleared just before its first patch, and so is still in cache for that.
      Index cleared = 0;
      const auto clear_up_to = [&](Index end) {
        if (end > cleared) call.stop_check().fill(volume + cleared * plane_size, (end - cleared) * plane_size, T{});
        cleared = std::max(cleared, end);
      };
      for (Index plane = 0; plane < z.output; ++plane, gradient += pixels_ * outputs_) {
        call.stop_check().now();
        product_(call, gradient, call.input<T>(1), call[patches_]);
        clear_up_to(std::min(z.origin(plane) + z.span(), z.input));
        add_patches(call, z.origin(plane), volume);
      }
      clear_up_to(z.input);
    }
  }

 private:
  /// Threads take lines of the volume, so no two add to the same element.
  void add_patches(const Call& call, Index first_plane, T* volume) const {
    const WindowAxis& z = window_.axes[0];
    const Index height = window_.input[1];
    if (height == 0) return;
    const Cost cost{2 * Cost::of_moving_an_element * static_cast<double>(groups_ * pixels_ * patch_) /
                    static_cast<double>(z.filter * height)};
    call.parallel_for(z.filter * height, cost, [&](Index first, Index last) {
      for (Index i = first; i < last; ++i) {
        const Index plane = first_plane + i / height * z.dilation;
        if (plane < 0 || plane >= z.input) continue;
        add_to_line(call, i / height, i % height, volume + (plane * height + i % height) * window_.input.size(2, 4));
      }
    });
  }

  void add_to_line(const Call& call, Index z_tap, Index row, T* line) const {
    const auto& [z, y, x] = window_.axes;
    StopCheck stop = call.stop_check();
    for (Index y_tap = y.filter - 1; y_tap >= 0; --y_tap) {
      const Index distance = row + y.pad_before - y_tap * y.dilation;
      if (distance < 0 || distance % y.stride != 0 || distance / y.stride >= y.output) continue;
      for (Index group = 0; group < groups_; ++group, stop.after(x.output * x.filter * group_channels_)) {
        const T* taps = call[patches_] + (group * pixels_ + distance / y.stride * x.output) * patch_ +
                        (z_tap * y.filter + y_tap) * x.filter * group_channels_;
        for (Index pixel = 0; pixel < x.output; ++pixel) {
          add_taps(taps + pixel * patch_, x, x.origin(pixel), window_.channels, group_channels_,
                   line + group * group_channels_);
        }
      }
    }
  }

  /// Adds the taps of one line of a patch, which have `count` channels each, from the pixel `column` on.
  static void add_taps(const T* taps, WindowAxis x, Index column, Index channels, Index count, T* line) {
    if (x.dilation == 1 && count == channels && column >= 0 && column + x.filter <= x.input) {
      T* const sums = line + column * channels;
      std::transform(sums, sums + x.filter * count, taps, sums, std::plus());
      return;
    }
    for (const T* const end = taps + x.filter * count; taps != end; taps += count, column += x.dilation) {
      if (column < 0 || column >= x.input) continue;
      T* const sums = line + column * channels;
      std::transform(sums, sums + count, taps, sums, std::plus());
    }
  }

  BoundVolume window_;
  Index group_channels_;
  Index groups_;
  Index outputs_;
  Index patch_;
  Index pixels_;
  Gemm<GemmTypes<T>> product_;
  Scratch<T> patches_;  // [group][pixel][tap][channel]
};

}  // namespace detail

template <std::derived_from<detail::ForwardVolumeConvolution> Op>
struct Kernel<Op, Cpu> : detail::TakesEpilogue {
  static bool takes_epilogue(Inference& op) { return !detail::VolumeWindow::has_channels_first(op); }

  template <DTypeSet types = Op::types>
  static Launch bind(Binding& op) {
    const detail::BoundVolume window(Op::window_of(op, op.shape(0), op.shape(1)));
    return op.dispatch<types>(
        [&]<class T>() { return detail::bind_volume_convolution<T, detail::may_be_widened<T, types>>(op, window); });
  }
};

template <>
struct Kernel<ops::Conv3DBackpropInputV2, Cpu> {
  template <DTypeSet types = ops::Conv3DBackpropInputV2::types>
  static Launch bind(Binding& op) {
    const detail::BoundVolume window(ops::Conv3D::window_of(op, op.output_shape(), op.shape(1)));
    return op.dispatch<types>(
        [&]<class T>() {
          if (window.axes[0].is_pointwise() && window.batch.size() == 1 && op.shape(2).size() > 0) {
            return detail::bind_transposed_convolution<T>(op, window.over_planes(window.count * window.input[0]),
                                                          detail::slice_dims(op.shape(1).dims(), 1, 5),
                                                          window.channels_first);
          }
          return window.launch<T>(op, 2, detail::TransposedVolumeConvolution<T>(op, window, op.shape(1)));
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
      const T start = Op::averages ? T{} : detail::lowest_finite<T>(stored);
      return window.launch<T>(op, 0,
                              detail::Pooler<T, Op::averages>(window.over_planes(window.count), op.instruction_set(),
                                                              start, window.axes[0]));
    });
  }
};

}  // namespace runnel
