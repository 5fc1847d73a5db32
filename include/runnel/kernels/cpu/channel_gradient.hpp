#pragma once

// The gradients of the ops that have parameters or statistics for each channel.

#include <runnel/detail/kernels/partial_sums.hpp>
#include <runnel/detail/kernels/row_loops.hpp>
#include <runnel/kernels/cpu/normalize.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/layer_gradient.hpp>

#include <algorithm>
#include <cmath>
#include <complex>
#include <concepts>
#include <type_traits>

namespace runnel {
namespace detail {

class BatchNormGradientLoop {
 public:
  explicit BatchNormGradientLoop(Binding& op)
      : each_element_(op.shape(0), BatchNormalization::channels_first(op)),
        epsilon_(op.attribute<float>("epsilon")),
        is_training_(op.attribute<bool>("is_training")),
        totals_(op.scratch<double>(2 * each_element_.channels)),
        factors_(op.scratch<float>(3 * each_element_.channels)) {}

  void operator()(const Call& call) const {
    const Index channels = each_element_.channels;
    const float* dy = call.input<float>(0);
    const float* x = call.input<float>(1);
    const float* mean = call.input<float>(3);
    double* plain = call[totals_];
    double* weighted = plain + channels;
    std::fill_n(plain, 2 * channels, 0.0);
    each_element_(call, [=](Index at, Index c) {
      plain[c] += dy[at];
      weighted[c] += dy[at] * (x[at] - mean[c]);
    });

    // In training, each element also moves the mean and the variance.
    float* gain = call[factors_];
    float* by_mean = gain + channels;
    float* by_variance = by_mean + channels;
    const double share = is_training_ ? static_cast<double>(channels) / static_cast<double>(each_element_.size) : 0;
    for (Index c = 0; c < channels; ++c) {
      const double inverse = 1 / std::sqrt(static_cast<double>(call.input<float>(4)[c] + epsilon_));
      call.output<float>(1)[c] = each_element_.size > 0 ? static_cast<float>(weighted[c] * inverse) : 0;
      call.output<float>(2)[c] = static_cast<float>(plain[c]);
      gain[c] = static_cast<float>(call.input<float>(2)[c] * inverse);
      by_mean[c] = static_cast<float>(plain[c] * share);
      by_variance[c] = static_cast<float>(weighted[c] * share * inverse * inverse);
    }
    auto* dx = call.output<float>();
    if (!is_training_) return each_element_(call, [=](Index at, Index c) { dx[at] = dy[at] * gain[c]; });
    each_element_(call, [=](Index at, Index c) {
      dx[at] = (dy[at] - by_mean[c] - (x[at] - mean[c]) * by_variance[c]) * gain[c];
    });
  }

 private:
  ChannelLoop each_element_;
  float epsilon_;
  bool is_training_;
  Scratch<double> totals_;
  Scratch<float> factors_;
};

/// Sums the rows of a matrix. Threads take strips of the columns if there are many, and else parts of the rows.
template <class T>
Launch bind_bias_sums(Binding& op, Index rows, Index channels) {
  const Index parts = channels <= 256 ? std::min<Index>(rows / 512, 16) : 1;
  const RowLoop loop = vector_columns<Intrinsic::add, T>(op.instruction_set());
  if (parts <= 1) return bind_columns(op, loop, {1, rows, channels}, false);
  return [=, partial = PartialSums<T>(op, parts, channels)](const Call& call) {
    partial(call, rows, {static_cast<double>(rows * channels) * Cost::of_moving_an_element},
            [&](Index first, Index last, T* sums) {
              loop({call.input<T>(0) + first * channels, sums, last - first, channels, channels, 1});
            });
  };
}

template <class Lazy = void>
Launch bind_batch_norm_gradient(Binding& op) {
  return op.dispatch<BatchNormGradient::types>([&]<class T>() { return BatchNormGradientLoop(op); });
}

}  // namespace detail

template <>
struct Kernel<ops::BiasAddGrad, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    const detail::ChannelLoop each_element(op.shape(0), detail::channels_first(op));
    return op.dispatch<ops::BiasAddGrad::types>([&]<class T>() -> Launch {
      if constexpr (detail::VectorFloat<T>) {
        if (each_element.inner == 1 && each_element.size > 0)
          return detail::bind_bias_sums<T>(op, each_element.size / each_element.channels, each_element.channels);
      }
      using Total = std::conditional_t<std::same_as<T, float>, double, T>;
      return [each_element, totals = op.scratch<Total>(each_element.channels)](const Call& call) {
        std::fill_n(call[totals], each_element.channels, Total{});
        each_element(call, [sums = call[totals], x = call.input<T>(0)](Index at, Index c) {
          sums[c] = detail::plus<Total>(sums[c], x[at]);
        });
        std::transform(call[totals], call[totals] + each_element.channels, call.output<T>(),
                       [](Total total) { return static_cast<T>(total); });
      };
    });
  }
};

template <>
struct Kernel<ops::LRNGrad, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    const Index depth = op.shape(0).back();
    const Index radius = std::min(op.attribute<Index>("depth_radius"), depth);
    return op.dispatch<ops::LRNGrad::types>([&]<class T>() {
      return [=, size = op.shape(0).size(), bias = op.attribute<float>("bias"), alpha = op.attribute<float>("alpha"),
              beta = op.attribute<float>("beta")](const Call& call) {
        call.stop_check().fill(call.output<T>(), size, T{0});
        StopCheck stop = call.stop_check();
        for (Index pixel = 0; pixel < size; pixel += depth) {
          const T* x = call.input<T>(1) + pixel;
          T* dx = call.output<T>() + pixel;
          for (Index c = 0; c < depth; ++c, stop.after(radius + 1)) {
            const Index first = std::max<Index>(c - radius, 0);
            const Index last = std::min(c + radius + 1, depth);
            T squares = 0;
            for (Index i = first; i < last; ++i) squares += x[i] * x[i];
            const T norm = bias + alpha * squares;
            const T dy = call.input<T>(0)[pixel + c];
            const T by_norm = -2 * alpha * beta * call.input<T>(2)[pixel + c] / norm * dy;
            for (Index i = first; i < last; ++i) dx[i] += by_norm * x[i];
            dx[c] += std::pow(norm, -beta) * dy;
          }
        }
      };
    });
  }
};

template <std::derived_from<detail::BatchNormGradient> Op>
struct Kernel<Op, Cpu> {
  static Launch bind(Binding& op) { return detail::bind_batch_norm_gradient(op); }
};

}  // namespace runnel
