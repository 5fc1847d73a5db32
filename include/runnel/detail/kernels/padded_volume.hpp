#pragma once

#include <runnel/detail/kernels/bound_volume.hpp>
#include <runnel/detail/kernels/gemm_shape.hpp>
#include <runnel/detail/kernels/pad_copy.hpp>
#include <runnel/kernels/binding.hpp>

#include <optional>
#include <vector>

namespace runnel::detail {

/// One volume of a convolution with its border of zeros, seen as a matrix that has a row for each output voxel.
template <class T>
class PaddedVolume {
 public:
  PaddedVolume(Binding& op, const BoundVolume& window)
      : window_(window),
        shape_{window.axes[0].padded(), window.axes[1].padded(), window.axes[2].padded(), window.channels},
        padded_(op.scratch<T>(shape_ == window.input ? 0 : shape_.size())) {
    if (shape_ == window.input) return;
    const auto& [z, y, x] = window.axes;
    pad_plane_.emplace(dtype_of<T>, slice_dims(window.input.dims(), 1, 4),
                       Dims{y.pad_before, y.pad_after, x.pad_before, x.pad_after, 0, 0});
  }

  GemmRows voxels() const {
    // A stride that is never taken may be too large to multiply.
    const auto step = [&](int axis) {
      return (window_.output[axis] > 1 ? window_.axes[axis].stride : 1) * shape_.size(axis + 1, 4);
    };
    return {.count = window_.output.size(),
            .stride = step(2),
            .per_line = window_.output[2],
            .line_stride = step(1),
            .lines_per_image = window_.output[1],
            .image_stride = step(0)};
  }

  /// The parts of a row, for a filter that takes so many channels.
  std::vector<Segment> taps(Index channels) const {
    const Shape& size = window_.taps;
    std::vector<Segment> all;
    for (Index tap = 0; tap < size.size(); ++tap) {
      Index offset = 0;
      for (int axis = 0; axis < 3; ++axis) {
        offset += tap / size.size(axis + 1, 3) % size[axis] * window_.axes[axis].dilation * shape_.size(axis + 1, 4);
      }
      if (!all.empty() && all.back().offset + all.back().length == offset) {
        all.back().length += channels;
      } else {
        all.push_back({offset, channels});
      }
    }
    return all;
  }

  const T* operator()(const Call& call, const T* volume) const {
    if (!pad_plane_) return volume;
    const Index size = shape_.size(1, 4);
    const Cost cost{2 * Cost::of_moving_an_element * static_cast<double>(size)};
    call.parallel_for(shape_[0], cost, [&](Index first, Index last) {
      const T zero{};
      for (Index plane = first; plane < last; ++plane) {
        const Index z = plane - window_.axes[0].pad_before;
        T* const to = call[padded_] + plane * size;
        if (z >= 0 && z < window_.input[0]) {
          (*pad_plane_)(volume + z * window_.input.size(1, 4), to, &zero, call.stop_check());
        } else {
          call.stop_check().fill(to, size, zero);
        }
      }
    });
    return call[padded_];
  }

 private:
  BoundVolume window_;
  Shape shape_;
  Scratch<T> padded_;
  std::optional<PadCopy> pad_plane_;
};

}  // namespace runnel::detail
