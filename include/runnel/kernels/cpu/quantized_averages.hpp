// The quantised ops whose results are means of their inputs, with or without weights.
#pragma once

#include <runnel/detail/kernels/quantized_attributes.hpp>
#include <runnel/detail/kernels/widest.hpp>
#include <runnel/kernels/cpu/resize.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/quantized_layers.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <span>
#include <type_traits>

namespace runnel {
namespace detail {

/// Holds a sum of millions of `T`.
template <class T>
using QuantizedSum = std::conditional_t<sizeof(T) == 1, std::int32_t, std::int64_t>;

/// So many channels are summed at a time.
inline constexpr Index summed_channels = 256;

/// Adds `terms` runs of `count` integers, which lie `stride` apart, to as many sums.
template <class T, class Sum>
void add_quantized_terms(const T* __restrict from, Index terms, Index stride, Index count, Sum* __restrict sums) {
  if (stride == 1) {
    *sums = std::accumulate(from, from + terms, *sums);
    return;
  }
  for (Index term = 0; term < terms; ++term, from += stride) {
    for (Index i = 0; i < count; ++i) sums[i] += from[i];
  }
}

}  // namespace detail

template <>
struct Kernel<ops::QLinearMean, Cpu> {
  template <DTypeSet types = ops::QLinearMean::types>
  static Launch bind(Binding& op) {
    const Shape shape = op.shape(0);
    const auto first_axis = static_cast<int>(op.attribute<Index>("first_axis"));
    const auto last_axis = static_cast<int>(op.attribute<Index>("last_axis"));
    const Index terms = shape.size(first_axis, last_axis);
    require(terms <= most_terms, "a quantised mean can have at most {} terms, not {}", most_terms, terms);
    const Index inner = shape.size(last_axis, shape.rank());
    const Index parts = detail::ceil_div(inner, detail::summed_channels);
    const Cost cost{static_cast<double>(terms * std::min(inner, detail::summed_channels)) +
                    4 * Cost::of_moving_an_element};
    return dispatch<types, Launch>(op.dtype(0), [&]<class T>() {
      using Sum = detail::QuantizedSum<T>;
      return [=, items = shape.size(0, first_axis) * parts,
              add = detail::widest<&detail::add_quantized_terms<T, Sum>>(op.instruction_set()),
              start = static_cast<Sum>(-terms * op.attribute<Index>("input_zero_point")),
              scale = op.attribute<float>("scale") / static_cast<float>(std::max<Index>(terms, 1)),
              rounding = detail::result_rounding(op)](const Call& call) {
        call.parallel_for(items, cost, [&](Index first, Index last) {
          std::array<Sum, detail::summed_channels> sums;
          for (Index item = first; item < last; ++item) {
            const Index column = item % parts * detail::summed_channels;
            const Index count = std::min(detail::summed_channels, inner - column);
            std::fill_n(sums.begin(), count, start);
            add(call.input<T>(0) + item / parts * terms * inner + column, terms, inner, count, sums.data());
            std::transform(sums.begin(), sums.begin() + count, call.output<T>() + item / parts * inner + column,
                           [=](Sum sum) { return rounding.template to<T>(static_cast<float>(sum) * scale); });
          }
        });
      };
    });
  }

 private:
  static constexpr Index most_terms = std::numeric_limits<std::int32_t>::max() / 256;
};

template <>
struct Kernel<ops::QLinearAvgPool, Cpu> {
  template <DTypeSet types = ops::QLinearAvgPool::types>
  static Launch bind(Binding& op) {
    const detail::Window window = ops::QLinearAvgPool::window_of(op, op.shape(0));
    const Index pixels = op.output_shape().size(0, 3);
    const Cost cost{static_cast<double>(window.channels * (window.y.filter * window.x.filter + 4))};
    return dispatch<types, Launch>(op.dtype(0), [&]<class T>() {
      return [=, instructions = op.instruction_set(), low = static_cast<std::int32_t>(op.attribute<Index>("low")),
              high = static_cast<std::int32_t>(op.attribute<Index>("high"))](const Call& call) {
        call.parallel_for(pixels, cost, [&](Index first, Index last) {
          detail::run_widest(instructions, [&] {
            for (Index pixel = first; pixel < last; ++pixel)
              pool(window, call.input<T>(0), pixel, low, high, call.output<T>());
          });
        });
      };
    });
  }

 private:
  template <class T>
  static void pool(const detail::Window& window, const T* images, Index pixel, std::int32_t low, std::int32_t high,
                   T* output) {
    const Index channels = window.channels;
    const Index line = pixel / window.x.output;
    const auto [top, bottom] = window.y.covered(line % window.y.output);
    const auto [left, right] = window.x.covered(pixel % window.x.output);
    const T* const image = images + line / window.y.output * window.y.input * window.x.input * channels;
    // A share that is a little too large takes ties away from zero, and moves no other mean past one.
    const double share = (1 + 0x1p-40) / static_cast<double>((bottom - top) * (right - left));
    std::array<std::int32_t, detail::summed_channels> sums;
    for (Index first = 0; first < channels; first += detail::summed_channels) {
      const Index count = std::min(detail::summed_channels, channels - first);
      std::fill_n(sums.begin(), count, 0);
      for (Index y = top; y < bottom; ++y) {
        detail::add_quantized_terms(image + (y * window.x.input + left) * channels + first, right - left, channels,
                                    count, sums.data());
      }
      std::transform(sums.begin(), sums.begin() + count, output + pixel * channels + first, [=](std::int32_t sum) {
        return static_cast<T>(
            std::min(std::max(static_cast<std::int32_t>(detail::round_if_small(sum * share)), low), high));
      });
    }
  }
};

template <>
struct Kernel<ops::QLinearResizeBilinear, Cpu> {
  template <DTypeSet types = ops::QLinearResizeBilinear::types>
  static Launch bind(Binding& op) {
    return dispatch<types, Launch>(op.dtype(0), [&]<class T>() {
      return detail::bind_bilinear<T, T>(op, [](auto... arguments) { interpolate<T>(arguments...); });
    });
  }

 private:
  /// The weights are fixed-point numbers, with as many bits as the sums have room for.
  template <class T, class Channels>
  static void interpolate(const T* top, const T* bottom, float down,
                          std::span<const detail::ResizeAxis::Neighbours> columns, Channels channels,
                          T* __restrict result) {
    using Sum = detail::QuantizedSum<T>;
    constexpr int bits = sizeof(T) == 1 ? 11 : 22;
    constexpr Sum one = Sum{1} << bits;
    const auto fixed = [](float weight) { return static_cast<Sum>(detail::round_if_small(weight * one)); };
    const auto between = [](Sum a, Sum b, Sum weight) { return a * one + (b - a) * weight; };
    const Sum lower = fixed(down);
    for (const auto& [low, high, weight] : columns) {
      const Sum across = fixed(weight);
      for (Index c = 0, left = low * channels, right = high * channels; c < channels; ++c) {
        const Sum sum = between(between(top[left + c], top[right + c], across),
                                between(bottom[left + c], bottom[right + c], across), lower);
        *result++ = static_cast<T>((sum + one * one / 2 - (sum < 0 ? 1 : 0)) >> (2 * bits));
      }
    }
  }
};

}  // namespace runnel
