#pragma once

// The kernels that sum over all but the channels: batch norm, its gradient, and that of a bias.

#include "reduction_folds.cuh"

#include <runnel/ops/layer_gradient.hpp>
#include <runnel/ops/normalize.hpp>

#include <cmath>

namespace runnel {
namespace detail::nvidia {

/// A tensor seen as `[outer, channels, inner]`.
struct ChannelLayout {
  Index outer;
  Index channels;
  Index inner;

  static ChannelLayout of(const Shape& shape, bool channels_first) {
    const int axis = channels_first ? 1 : shape.rank() - 1;
    return {shape.size(0, axis), shape[axis], shape.size(axis + 1, shape.rank())};
  }

  constexpr Index per_channel() const { return outer * inner; }
  constexpr Index size() const { return per_channel() * channels; }
  constexpr Index channel_of(Index position) const { return position / inner % channels; }

  Folding<ops::Sum, double> sums(Binding& op) const {
    return {op, FoldLayout::of({outer, channels, inner}, {true, false, true}).value()};
  }
};

/// The square of an element's distance from its channel's mean.
struct Deviation {
  Source x;
  const float* mean;

  __device__ float operator()(Index position, Index channel) const {
    const float centred = x.at<float>(position) - mean[channel];
    return centred * centred;
  }
};

/// Writes the statistics that a batch norm keeps, from those that it uses. Outside training it writes those too.
struct KeepStatistics {
  struct Outputs {
    float* kept;
    float* used;
    const float* old;
  };

  Outputs means;
  Outputs variances;
  float* spare;  // may be null
  float unbias;
  float factor;
  bool is_training;

  __device__ void operator()(Index channel) const {
    write(means, channel, 1);
    write(variances, channel, unbias);
    if (spare != nullptr && channel == 0) *spare = 0;
  }

  __device__ void write(const Outputs& outputs, Index channel, float correction) const {
    if (!is_training) outputs.used[channel] = outputs.old[channel];
    float value = outputs.used[channel];
    if (is_training) value *= correction;
    if (is_training && factor != 1) value = (1 - factor) * outputs.old[channel] + factor * value;
    outputs.kept[channel] = value;
  }
};

/// What normalises each channel.
struct Statistics {
  const float* mean;
  const float* variance;
  float epsilon;

  __device__ float deviation(Index channel) const { return std::sqrt(variance[channel] + epsilon); }
};

struct Normalize {
  ChannelLayout layout;
  Source x;
  const float* scale;
  const float* offset;
  Statistics statistics;
  Target y;

  __device__ void operator()(Index i) const {
    const Index c = layout.channel_of(i);
    y.set(i, (x.at<float>(i) - statistics.mean[c]) * (scale[c] / statistics.deviation(c)) + offset[c]);
  }
};

/// An element's part of the gradient of a batch norm's scale.
struct ScaleGradientTerm {
  Source dy;
  Source x;
  Statistics statistics;

  __device__ double operator()(Index position, Index c) const {
    return dy.at<float>(position) * (x.at<float>(position) - statistics.mean[c]) /
           static_cast<double>(statistics.deviation(c));
  }
};

/// In training, each element also moves the mean and the variance, by its `share` of the channel.
struct NormalizeBack {
  ChannelLayout layout;
  ScaleGradientTerm given;
  const float* scale;
  const float* scale_gradient;
  const float* offset_gradient;
  float share;  // 0 outside training
  Target dx;

  __device__ void operator()(Index i) const {
    const Index c = layout.channel_of(i);
    const float deviation = given.statistics.deviation(c);
    auto rest = given.dy.at<float>(i);
    if (share != 0) {
      const float normal = (given.x.at<float>(i) - given.statistics.mean[c]) / deviation;
      rest = rest - offset_gradient[c] * share - normal * (scale_gradient[c] * share);
    }
    dx.set(i, rest * (scale[c] / deviation));
  }
};

struct BatchNormKernel {
  static Launch bind(Binding& op) {
    const DType dtype = op.dtype(0);
    if (!float_types.contains(dtype) || op.shape(0).size() == 0) return op.decline();
    const ChannelLayout layout = ChannelLayout::of(op.shape(0), BatchNormalization::channels_first(op));
    const Index count = layout.per_channel();
    op.may_overwrite(0);
    return [dtype, layout, count, sum = layout.sums(op), epsilon = op.attribute<float>("epsilon"),
            unbias = static_cast<float>(static_cast<double>(count) / static_cast<double>(count > 1 ? count - 1 : 1)),
            factor = op.attribute<float>("exponential_avg_factor"), is_training = op.attribute<bool>("is_training"),
            has_spare = op.output_count() > 5, &stream = op.stream<GpuStream>()](const Call& call) {
      const Source x{call.input(0), dtype};
      const KeepStatistics::Outputs means{call.output<float>(1), call.output<float>(3), call.input<float>(3)};
      const KeepStatistics::Outputs variances{call.output<float>(2), call.output<float>(4), call.input<float>(4)};
      if (is_training) {
        sum(call, ReadTerm<double>{x}, {means.used, DType::float32}, count);
        sum(call, Deviation{x, means.used}, {variances.used, DType::float32}, count);
      }
      float* const spare = has_spare ? call.output<float>(5) : nullptr;
      for_each(stream, layout.channels, KeepStatistics{means, variances, spare, unbias, factor, is_training});
      for_each(stream, layout.size(),
               Normalize{layout,
                         x,
                         call.input<float>(1),
                         call.input<float>(2),
                         {means.used, variances.used, epsilon},
                         Target{call.output(), dtype}});
    };
  }
};

struct BatchNormGradientKernel {
  static Launch bind(Binding& op) {
    const DType dtype = op.dtype(0);
    if (!float_types.contains(dtype) || op.shape(0).size() == 0) return op.decline();
    const ChannelLayout layout = ChannelLayout::of(op.shape(0), BatchNormalization::channels_first(op));
    op.may_overwrite(0);
    return [dtype, layout, sum = layout.sums(op), epsilon = op.attribute<float>("epsilon"),
            share = op.attribute<bool>("is_training") ? 1 / static_cast<float>(layout.per_channel()) : 0,
            &stream = op.stream<GpuStream>()](const Call& call) {
      const ScaleGradientTerm given{
          {call.input(0), dtype}, {call.input(1), dtype}, {call.input<float>(3), call.input<float>(4), epsilon}};
      sum(call, given, {call.output(1), DType::float32});
      sum(call, ReadTerm<double>{given.dy}, {call.output(2), DType::float32});
      for_each(stream, layout.size(),
               NormalizeBack{layout, given, call.input<float>(2), call.output<float>(1), call.output<float>(2), share,
                             Target{call.output(), dtype}});
    };
  }
};

}  // namespace detail::nvidia

template <std::derived_from<detail::BatchNormalization> Op>
struct Kernel<Op, cuda::Gpu> : detail::nvidia::BatchNormKernel {};

template <std::derived_from<detail::BatchNormGradient> Op>
struct Kernel<Op, cuda::Gpu> : detail::nvidia::BatchNormGradientKernel {};

template <>
struct Kernel<ops::BiasAddGrad, cuda::Gpu> {
  static Launch bind(Binding& op) {
    using namespace detail::nvidia;
    const DType dtype = op.dtype(0);
    if (!float_types.contains(dtype)) return op.decline();
    return [dtype, sum = ChannelLayout::of(op.shape(0), detail::channels_first(op)).sums(op)](const Call& call) {
      sum(call, ReadTerm<double>{{call.input(0), dtype}}, {call.output(), dtype});
    };
  }
};

}  // namespace runnel
