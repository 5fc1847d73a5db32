#pragma once

#include <runnel/detail/kernels/nudged_grid.hpp>
#include <runnel/kernels/cpu/quantize.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/quantize_gradient.hpp>

#include <cmath>
#include <concepts>
#include <limits>
#include <optional>

namespace runnel {
namespace detail {

/// The range of one channel, and the sums of the gradients of the inputs that lie outside it.
struct ClampedGradients {
  float min;
  float max;
  double below = 0;
  double above = 0;

  /// A range from 0 to 0 has not been learnt yet, and lets the whole gradient through.
  static ClampedGradients of(float min, float max, float first, float last) {
    constexpr float infinity = std::numeric_limits<float>::infinity();
    if (min == 0 && max == 0) return {-infinity, infinity};
    const GridRounding<float> grid = nudged_grid(min, max, first, last);
    return {grid.min, grid.max};
  }

  float pass(float gradient, float x) {
    below += x < min ? gradient : 0;
    above += x > max ? gradient : 0;
    return x >= min && x <= max ? gradient : 0;
  }
};

template <class Lazy = void>
Launch bind_fake_quantization_gradient(Binding& op, std::optional<Index> axis) {
  const QuantizedChannels channels(op.shape(0), axis);
  const float first = op.attribute<bool>("narrow_range") ? 1 : 0;
  const float last = std::ldexp(1.0F, FakeQuantization::bits(op)) - 1;
  std::optional<ClampedGradients> fixed;
  if (op.output_count() == 1) {
    fixed = ClampedGradients::of(op.attribute<float>("min"), op.attribute<float>("max"), first, last);
  }
  return [=, room = op.scratch<ClampedGradients>(channels.count())](const Call& call) {
    ClampedGradients* const ranges = call[room];
    for (Index c = 0; c < channels.count(); ++c) {
      ranges[c] = fixed ? *fixed : ClampedGradients::of(call.input<float>(2)[c], call.input<float>(3)[c], first, last);
    }
    channels.for_each(call, [&](Index at, Index c) {
      call.output<float>()[at] = ranges[c].pass(call.input<float>(0)[at], call.input<float>(1)[at]);
    });
    if (fixed) return;
    for (Index c = 0; c < channels.count(); ++c) {
      call.output<float>(1)[c] = static_cast<float>(ranges[c].below);
      call.output<float>(2)[c] = static_cast<float>(ranges[c].above);
    }
  };
}

}  // namespace detail

template <class Op>
  requires std::derived_from<Op, detail::FakeQuantizationGradient<typename Op::Forward>>
struct Kernel<Op, Cpu> {
  static Launch bind(Binding& op) { return detail::bind_fake_quantization_gradient(op, Op::Forward::axis(op)); }
};

}  // namespace runnel
