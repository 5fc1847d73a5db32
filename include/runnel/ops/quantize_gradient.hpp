#pragma once

// The ops that take a gradient back through a FakeQuant op, as if that only clamped. What falls outside the range goes
// to the end which it passes.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/ops/quantize.hpp>

namespace runnel {
namespace detail {

template <class ForwardOp>
struct FakeQuantizationGradient {
  using Forward = ForwardOp;
  static constexpr std::string_view signature =
      "gradients: float32, inputs: float32, min: float32, max: float32 -> backprops_wrt_input: float32, "
      "backprop_wrt_min: float32, backprop_wrt_max: float32";
  static Attributes defaults() { return Forward::defaults(); }
  static void infer(Inference& op) {
    Forward::bits(op);
    const PartialShape inputs = merge_shapes(op.shape(0), op.shape(1));
    op.set_output(inputs);
    for (int end = 2; end < op.input_count(); ++end) {
      op.set_output(end - 1, checked_range_shape(op, end, inputs, Forward::axis(op)));
    }
  }
};

}  // namespace detail

namespace ops {

struct FakeQuantWithMinMaxArgsGradient : detail::FakeQuantizationGradient<FakeQuantWithMinMaxArgs> {
  static constexpr std::string_view name = "FakeQuantWithMinMaxArgsGradient";
  static constexpr std::string_view signature = "gradients: float32, inputs: float32 -> backprops: float32";
  static void infer(Inference& op) {
    Forward::infer(op);
    FakeQuantizationGradient::infer(op);
  }
};

struct FakeQuantWithMinMaxVarsGradient : detail::FakeQuantizationGradient<FakeQuantWithMinMaxVars> {
  static constexpr std::string_view name = "FakeQuantWithMinMaxVarsGradient";
};

struct FakeQuantWithMinMaxVarsPerChannelGradient : detail::FakeQuantizationGradient<FakeQuantWithMinMaxVarsPerChannel> {
  static constexpr std::string_view name = "FakeQuantWithMinMaxVarsPerChannelGradient";
};

}  // namespace ops

namespace detail {
using QuantizeGradientOps = OpList<ops::FakeQuantWithMinMaxArgsGradient, ops::FakeQuantWithMinMaxVarsGradient,
                                   ops::FakeQuantWithMinMaxVarsPerChannelGradient>;
}  // namespace detail
}  // namespace runnel
