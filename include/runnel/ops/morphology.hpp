#pragma once

// The maxima over windows that are rarer than MaxPool: with their positions, or after adding a filter. Both are NHWC.

#include <runnel/detail/ops/gradient_tools.hpp>
#include <runnel/detail/ops/operand_checks.hpp>
#include <runnel/ops/pool.hpp>
#include <runnel/ops/resample.hpp>

#include <limits>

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
  /// The gradient goes to the first tap that gives the maximum.
  static void gradient(auto& op) {
    const auto filter = op.input(1);
    const PartialShape size = filter.shape();
    if (!size.has_rank() || !is_known(size[0]) || !is_known(size[1])) {
      fail(Code::unimplemented, "the filter's height and width must be known, but its shape is {}", size);
    }
    const Attributes window = detail::patch_window(op, {1, size[0], size[1], 1});
    const auto by_tap = op.make("ConcatV2", {slice(shape_of(op.dy()), Dims{0}, Dims{3}), shape_of(filter), 0});
    const auto patches = [&](const auto& x) { return reshape(op.make("ExtractImagePatches", {x}, window), by_tap); };
    const auto is_inside = patches(ones_like(op.input())) > 0;
    const auto sums = where(is_inside, patches(op.input()) + filter, -std::numeric_limits<double>::infinity());
    const Index taps = size[0] * size[1];
    const auto rows = op.make("Reshape", {sums, {-1, taps, detail::size_of_axis(filter, 2)}});
    const auto chosen = op.make("OneHot", {argmax(rows, 1), taps, 1, 0}, {{"T", filter.dtype()}, {"axis", 1}});
    const auto to_sums = reshape(chosen, by_tap) * expand_dims(expand_dims(op.dy(), 3), 3);
    op.pass(0, detail::gradient_of_patches(op, to_sums, window));
    op.pass_summed(1, to_sums);
  }
};

}  // namespace ops

namespace detail {
using MorphologyOps = OpList<ops::MaxPoolWithArgmax, ops::Dilation2D>;
}  // namespace detail
}  // namespace runnel
