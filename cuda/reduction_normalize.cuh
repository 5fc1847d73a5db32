#pragma once

// The kernels of softmax and batch norm.

#include "reduction_folds.cuh"

#include <runnel/ops/normalize.hpp>

#include <cmath>

namespace runnel {
namespace detail::nvidia {

/// Each element is read and written by one thread only, so `y` may be `x`.
struct SoftmaxRow {
  Source x;
  Target y;
  Index length;
  bool takes_log;

  template <class Group>
  __device__ void operator()(Group group, Index row) const {
    const Index first = row * length + group.rank();
    const Index end = (row + 1) * length;
    float top = ops::Max::identity<float>();
    for (Index i = first; i < end; i += Group::size) top = larger(top, x.at<float>(i));
    top = group.reduce(top, CombineAs<ops::Max>());
    float total = 0;
    for (Index i = first; i < end; i += Group::size) total += std::exp(x.at<float>(i) - top);
    total = group.reduce(total, CombineAs<ops::Sum>());
    const float log_total = std::log(total);
    for (Index i = first; i < end; i += Group::size) {
      const float shifted = x.at<float>(i) - top;
      y.set(i, takes_log ? shifted - log_total : std::exp(shifted) / total);
    }
  }
};

/// A tensor seen as `[outer, channels, inner]`.
struct ChannelLayout {
  Index outer;
  Index channels;
  Index inner;
};

/// Writes all the outputs of a batch norm but the first.
struct ChannelStatistics {
  struct Outputs {
    float* kept;
    float* used;
    const float* old;
  };

  ChannelLayout layout;
  Source x;
  Outputs means;
  Outputs variances;
  float* spare;  // may be null
  float factor;
  bool is_training;

  template <class Group>
  __device__ void operator()(Group group, Index channel) const {
    const Index count = layout.outer * layout.inner;
    const auto average = [&](const auto& term) {
      double total = 0;
      for (Index i = group.rank(); i < count; i += Group::size) {
        total += term(x.at<float>((i / layout.inner * layout.channels + channel) * layout.inner + i % layout.inner));
      }
      return static_cast<float>(group.reduce(total, CombineAs<ops::Sum>()) / static_cast<double>(count));
    };
    const float mean = is_training ? average([](float value) { return value; }) : means.old[channel];
    const float variance =
        is_training ? average([mean](float value) { return (value - mean) * (value - mean); }) : variances.old[channel];
    if (group.rank() != 0) return;
    const auto unbias = static_cast<float>(static_cast<double>(count) / static_cast<double>(count > 1 ? count - 1 : 1));
    write(means, channel, mean, 1);
    write(variances, channel, variance, unbias);
    if (spare != nullptr && channel == 0) *spare = 0;
  }

  __device__ void write(const Outputs& outputs, Index channel, float value, float unbias) const {
    outputs.used[channel] = value;
    if (is_training) value *= unbias;
    if (is_training && factor != 1) value = (1 - factor) * outputs.old[channel] + factor * value;
    outputs.kept[channel] = value;
  }
};

struct Normalize {
  ChannelLayout layout;
  Source x;
  const float* scale;
  const float* offset;
  const float* mean;
  const float* variance;
  float epsilon;
  Target y;

  __device__ void operator()(Index i) const {
    const Index c = i / layout.inner % layout.channels;
    y.set(i, (x.at<float>(i) - mean[c]) * (scale[c] / std::sqrt(variance[c] + epsilon)) + offset[c]);
  }
};

template <class Op>
struct SoftmaxKernel {
  static Launch bind(Binding& op) {
    const DType dtype = op.dtype(0);
    if (!float_types.contains(dtype)) return op.decline();
    op.may_overwrite(0);
    const Index length = op.shape(0).back();
    return [dtype, length, rows = op.shape(0).size() / length, &stream = op.stream<GpuStream>()](const Call& call) {
      for_each_group(
          stream, rows, is_long(length),
          SoftmaxRow{{call.input(0), dtype}, {call.output(), dtype}, length, std::same_as<Op, ops::LogSoftmax>});
    };
  }
};

template <class Op>
struct BatchNormKernel {
  static Launch bind(Binding& op) {
    const DType dtype = op.dtype(0);
    const Shape shape = op.shape(0);
    if (!float_types.contains(dtype) || shape.size() == 0) return op.decline();
    const int axis = Op::channels_first(op) ? 1 : shape.rank() - 1;
    const ChannelLayout layout{shape.size(0, axis), shape[axis], shape.size(axis + 1, shape.rank())};
    op.may_overwrite(0);
    return [dtype, layout, size = shape.size(), epsilon = op.attribute<float>("epsilon"),
            factor = op.attribute<float>("exponential_avg_factor"), is_training = op.attribute<bool>("is_training"),
            has_spare = op.output_count() > 5, &stream = op.stream<GpuStream>()](const Call& call) {
      const Source x{call.input(0), dtype};
      const ChannelStatistics::Outputs means{call.output<float>(1), call.output<float>(3), call.input<float>(3)};
      const ChannelStatistics::Outputs variances{call.output<float>(2), call.output<float>(4), call.input<float>(4)};
      float* const spare = has_spare ? call.output<float>(5) : nullptr;
      for_each_group(stream, layout.channels, is_training && is_long(size / layout.channels),
                     ChannelStatistics{layout, x, means, variances, spare, factor, is_training});
      for_each(stream, size,
               Normalize{layout, x, call.input<float>(1), call.input<float>(2), means.used, variances.used, epsilon,
                         Target{call.output(), dtype}});
    };
  }
};

}  // namespace detail::nvidia

template <std::derived_from<detail::RowNormalization> Op>
struct Kernel<Op, cuda::Gpu> : detail::nvidia::SoftmaxKernel<Op> {};

template <std::derived_from<detail::BatchNormalization> Op>
struct Kernel<Op, cuda::Gpu> : detail::nvidia::BatchNormKernel<Op> {};

}  // namespace runnel
