#pragma once

// What cuDNN's descriptors of a two-dimensional convolution mean.

#include "numbers.hpp"

#include <cudnn.h>

#include <algorithm>
#include <array>
#include <vector>

/// Also a filter, whose output channels are the `count`. It is packed, in one of two formats.
struct cudnnTensorStruct {
  using Index = runnel::Index;

  cudnnTensorFormat_t format{};
  cudnnDataType_t type{};
  Index count = 0;
  Index channels = 0;
  Index height = 0;
  Index width = 0;

  runnel::DType dtype() const {
    if (type == CUDNN_DATA_FLOAT) return runnel::DType::float32;
    return type == CUDNN_DATA_HALF ? runnel::DType::float16 : runnel::DType::bfloat16;
  }
  Index size() const { return count * channels * height * width; }
  Index at(Index n, Index c, Index y, Index x) const {
    if (format == CUDNN_TENSOR_NCHW) return ((n * channels + c) * height + y) * width + x;
    return ((n * height + y) * width + x) * channels + c;
  }
};

struct cudnnFilterStruct : cudnnTensorStruct {};

struct cudnnConvolutionStruct {
  struct Axis {
    runnel::Index pad = 0;
    runnel::Index stride = 1;
    runnel::Index dilation = 1;

    runnel::Index outputs(runnel::Index inputs, runnel::Index filter) const {
      const runnel::Index room = inputs + 2 * pad - ((filter - 1) * dilation + 1);
      return room < 0 ? 0 : 1 + room / stride;
    }
  };

  Axis y{};
  Axis x{};
  bool flips_filter = false;
  cudnnDataType_t compute{};
  cudnnMathType_t math = CUDNN_DEFAULT_MATH;
  runnel::Index groups = 1;
};

namespace runnel::emulation {

struct Convolution {
  cudnnTensorStruct images;
  cudnnTensorStruct filter;
  cudnnConvolutionStruct how;
  cudnnTensorStruct convolved;

  cudnnStatus_t status() const {
    const bool fits = images.size() > 0 && filter.size() > 0 && convolved.size() > 0 &&
                      images.count == convolved.count && images.channels == filter.channels * how.groups &&
                      convolved.channels == filter.count && filter.count % how.groups == 0 &&
                      convolved.height == how.y.outputs(images.height, filter.height) &&
                      convolved.width == how.x.outputs(images.width, filter.width);
    if (!fits || images.type != filter.type || images.type != convolved.type) return CUDNN_STATUS_BAD_PARAM;
    const bool formats_go_together = filter.format == CUDNN_TENSOR_NCHW ||
                                     (images.format == CUDNN_TENSOR_NHWC && convolved.format == CUDNN_TENSOR_NHWC);
    return formats_go_together && how.compute == CUDNN_DATA_FLOAT ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_NOT_SUPPORTED;
  }

  /// Only FMA math keeps a GPU with TF32 from using it.
  Numbers numbers() const { return {images.dtype(), how.math != CUDNN_FMA_MATH}; }

  std::vector<float> forward(const void* from, const void* weights) const {
    std::vector<float> result(convolved.size());
    std::vector<float> sums(group_outputs());
    const Numbers source = numbers();
    for_each_patch(weights, [&](const Patch& patch, const std::vector<float>& taps) {
      std::ranges::fill(sums, 0.0F);
      for (std::size_t tap = 0; tap < patch.inputs.size(); ++tap) {
        const float value = patch.inputs[tap] == in_padding ? 0 : source.load(from, patch.inputs[tap]);
        add_multiple(value, &taps[tap * sums.size()], sums.data(), group_outputs());
      }
      for (std::size_t k = 0; k < sums.size(); ++k) result[patch.outputs[k]] = sums[k];
    });
    return result;
  }

  std::vector<float> backward(const void* from, const void* weights) const {
    std::vector<float> result(images.size());
    const Numbers source = numbers();
    for_each_patch(weights, [&](const Patch& patch, const std::vector<float>& taps) {
      for (std::size_t tap = 0; tap < patch.inputs.size(); ++tap) {
        if (patch.inputs[tap] == in_padding) continue;
        for (std::size_t k = 0; k < patch.outputs.size(); ++k) {
          result[patch.inputs[tap]] += source.load(from, patch.outputs[k]) * taps[tap * patch.outputs.size() + k];
        }
      }
    });
    return result;
  }

  /// The padding is multiplied too.
  std::vector<float> filter_gradient(const void* from, const void* gradient) const {
    std::vector<float> result(filter.size());
    const Numbers source = numbers();
    for (Index group = 0; group < how.groups; ++group) {
      for_each_patch_of(group, [&](const Patch& patch) {
        auto input = patch.inputs.begin();
        for_each_tap([&](Index c, Index r, Index s) {
          const float value = *input == in_padding ? 0 : source.load(from, *input);
          ++input;
          for (Index k = 0; k < group_outputs(); ++k)
            result[weight_at(group, k, c, r, s)] += value * source.load(gradient, patch.outputs[k]);
        });
      });
    }
    return result;
  }

 private:
  static constexpr Index in_padding = -1;

  /// The positions of one group's channels in one pixel of the output, and of all that they are computed from.
  struct Patch {
    std::vector<Index> inputs;
    std::vector<Index> outputs;
  };

  Index group_outputs() const { return filter.count / how.groups; }

  template <class Visit>
  void for_each_tap(const Visit& visit) const {
    for (Index r = 0; r < filter.height; ++r) {
      for (Index s = 0; s < filter.width; ++s) {
        for (Index c = 0; c < filter.channels; ++c) visit(c, r, s);
      }
    }
  }

  Index weight_at(Index group, Index k, Index c, Index r, Index s) const {
    const Index row = how.flips_filter ? filter.height - 1 - r : r;
    const Index column = how.flips_filter ? filter.width - 1 - s : s;
    return filter.at(group * group_outputs() + k, c, row, column);
  }

  /// For each tap, the weight of each output.
  std::vector<float> taps_of(const void* weights, Index group) const {
    std::vector<float> taps;
    for_each_tap([&](Index c, Index r, Index s) {
      for (Index k = 0; k < group_outputs(); ++k) taps.push_back(numbers().load(weights, weight_at(group, k, c, r, s)));
    });
    return taps;
  }

  Patch patch_at(Index group, Index n, Index p, Index q) const {
    Patch patch;
    for_each_tap([&](Index c, Index r, Index s) {
      const Index y = p * how.y.stride - how.y.pad + r * how.y.dilation;
      const Index x = q * how.x.stride - how.x.pad + s * how.x.dilation;
      const bool inside = y >= 0 && y < images.height && x >= 0 && x < images.width;
      patch.inputs.push_back(inside ? images.at(n, group * filter.channels + c, y, x) : in_padding);
    });
    for (Index k = 0; k < group_outputs(); ++k)
      patch.outputs.push_back(convolved.at(n, group * group_outputs() + k, p, q));
    return patch;
  }

  template <class Visit>
  void for_each_patch_of(Index group, const Visit& visit) const {
    for (Index line = 0; line < convolved.count * convolved.height; ++line) {
      for (Index q = 0; q < convolved.width; ++q)
        visit(patch_at(group, line / convolved.height, line % convolved.height, q));
    }
  }

  template <class Visit>
  void for_each_patch(const void* weights, const Visit& visit) const {
    for (Index group = 0; group < how.groups; ++group) {
      const std::vector<float> taps = taps_of(weights, group);
      for_each_patch_of(group, [&](const Patch& patch) { visit(patch, taps); });
    }
  }
};

}  // namespace runnel::emulation
