#pragma once

// The maxima over windows that are rarer than MaxPool: with their positions, or after adding a filter. Both are NHWC.

#include <runnel/detail/ops/operand_checks.hpp>
#include <runnel/ops/pool.hpp>

namespace runnel {
namespace ops {

struct MaxPoolWithArgmax {
  static constexpr std::string_view name = "MaxPoolWithArgmax";
  static constexpr std::string_view signature = "input: T -> output: T, argmax: Targmax";
  static constexpr DTypeSet types = dtypes::reals;
  static Attributes defaults() {
    return {{"data_format", "NHWC"}, {"Targmax", DType::int64}, {"include_batch_in_index", false}};
  }
  static void infer(Inference& op) {
    detail::require_type_among(op, "Targmax", dtypes::indices);
    detail::choice(op, "data_format", {"NHWC"});
    detail::Pooling::infer(op);
    op.set_output(1, op.output_shape(0));
  }
  static void gradient(auto& op) {
    Attributes window{{"padding", op.template attribute<std::string>("padding")}};
    for (const char* part : {"ksize", "strides"}) window.set(part, op.template attribute<Dims>(part));
    op.pass(0, op.make("MaxPoolGrad", {op.input(), op.output(), op.dy()}, window));
  }
};

struct Dilation2D {
  static constexpr std::string_view name = "Dilation2D";
  static constexpr std::string_view signature = "input: T, filter: T -> output: T";
  static constexpr DTypeSet types = dtypes::reals;
  static Attributes defaults() { return {{"data_format", "NHWC"}}; }
  static detail::Window window_of(const detail::NodeView& op, const PartialShape& image, const PartialShape& filter) {
    detail::choice(op, "data_format", {"NHWC"});
    return {op,
            image,
            {filter[0], filter[1]},
            detail::spatial_attribute(op, "strides"),
            detail::spatial_attribute(op, "rates")};
  }
  static void infer(Inference& op) {
    const PartialShape filter = op.shape(1, 3);
    const detail::Window window = window_of(op, op.shape(0, 4), filter);
    op.set_output(window.output_dims(detail::common_length(window.channels, filter[2], "channels", "filters")));
  }
};

}  // namespace ops

namespace detail {
using MorphologyOps = OpList<ops::MaxPoolWithArgmax, ops::Dilation2D>;
}  // namespace detail
}  // namespace runnel
