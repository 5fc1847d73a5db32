#pragma once

// Ops that read quantised numbers, or round real ones as quantising would.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/ops/op.hpp>

#include <optional>
#include <string>

namespace runnel {
namespace detail {

/// The shape of the input `end`, which holds one end of a range, or of one for each position along an axis of `values`.
inline PartialShape checked_range_shape(const Inference& op, int end, const PartialShape& values,
                                        std::optional<Index> axis) {
  const Index count = axis && values.has_rank() ? values[normalize_axis(*axis, values.rank())] : unknown_dim;
  const PartialShape expected = axis ? PartialShape{count} : PartialShape();
  require(compatible(op.shape(end), expected), "input {} must have the shape {}, but has {}", end, expected,
          op.shape(end));
  return merge_shapes(op.shape(end), expected);
}

/// For an op whose inputs 1 and 2 hold the ends of the ranges of input 0.
inline void infer_ranges(Inference& op, std::optional<Index> axis) {
  op.set_output(op.shape(0));
  for (const int end : {1, 2}) checked_range_shape(op, end, op.shape(0), axis);
}

/// The base of ops that have one range for the whole input, or one for each position along the attribute `axis`.
struct RangesAlongAxis {
  static std::optional<Index> axis(const NodeView& op) {
    const auto given = op.attribute<Index>("axis");
    require(given >= -1, "the axis cannot be {}", given);
    return given == -1 ? std::nullopt : std::optional(given);
  }
};

/// The base of ops that round floats to the nearest of `2 ** num_bits` evenly spaced values.
struct FakeQuantization {
  using passes = PassList<FoldWeights>;
  static constexpr std::string_view signature = "inputs: float32, min: float32, max: float32 -> outputs: float32";
  static Attributes defaults() { return {{"num_bits", 8}, {"narrow_range", false}}; }
  static std::optional<Index> axis(const NodeView& /*op*/) { return std::nullopt; }
  static int bits(const NodeView& op) {
    const auto bits = op.attribute<Index>("num_bits");
    require(bits >= 2 && bits <= 16, "num_bits is {}, outside [2, 16]", bits);
    return static_cast<int>(bits);
  }
  /// The gradient op has this one's name with a suffix, and an output for each of its inputs.
  static void gradient(auto& op) {
    auto operands = op.all_inputs();
    operands.emplace(operands.begin(), op.dy());
    const auto parts = op.make(std::string(op.type()) + "Gradient", operands, op.attributes());
    for (int i = 0; i < op.input_count(); ++i) op.pass(i, parts.output(i));
  }
};

}  // namespace detail

namespace ops {

struct FakeQuantWithMinMaxArgs : detail::FakeQuantization {
  static constexpr std::string_view name = "FakeQuantWithMinMaxArgs";
  static constexpr std::string_view signature = "inputs: float32 -> outputs: float32";
  static Attributes defaults() { return {{"min", -6.0F}, {"max", 6.0F}, {"num_bits", 8}, {"narrow_range", false}}; }
  static void infer(Inference& op) {
    bits(op);
    require(op.attribute<float>("min") < op.attribute<float>("max"), "min must be less than max");
    op.set_output(op.shape(0));
  }
};

struct FakeQuantWithMinMaxVars : detail::FakeQuantization {
  static constexpr std::string_view name = "FakeQuantWithMinMaxVars";
  static void infer(Inference& op) {
    bits(op);
    detail::infer_ranges(op, axis(op));
  }
};

struct FakeQuantWithMinMaxVarsPerChannel : detail::FakeQuantization {
  static constexpr std::string_view name = "FakeQuantWithMinMaxVarsPerChannel";
  static std::optional<Index> axis(const detail::NodeView& /*op*/) { return -1; }
  static void infer(Inference& op) {
    bits(op);
    detail::infer_ranges(op, axis(op));
  }
};

/// Unlike TensorFlow's op, it also takes the plain integers in which the quantised dtypes are held.
struct Dequantize : detail::RangesAlongAxis {
  using passes = detail::PassList<detail::FoldWeights>;
  static constexpr std::string_view name = "Dequantize";
  static constexpr std::string_view signature = "input: T, min_range: float32, max_range: float32 -> output: dtype";
  static constexpr DTypeSet types =
      dtypes::quantized | DTypeSet{DType::int8, DType::uint8, DType::int16, DType::uint16, DType::int32};
  static Attributes defaults() {
    return {{"mode", "MIN_COMBINED"}, {"narrow_range", false}, {"axis", -1}, {"dtype", DType::float32}};
  }
  static void infer(Inference& op) {
    require(op.output_dtype() == DType::float32 || op.output_dtype() == DType::bfloat16, "it cannot give {}",
            op.output_dtype());
    detail::infer_ranges(op, axis(op));
  }
};

struct QuantizeAndDequantizeV2 : detail::RangesAlongAxis {
  static constexpr std::string_view name = "QuantizeAndDequantizeV2";
  static constexpr std::string_view signature = "input: T, input_min: T, input_max: T -> output: T";
  static constexpr DTypeSet types = dtypes::floats;
  static Attributes defaults() {
    return {{"signed_input", true},         {"num_bits", 8},         {"range_given", false},
            {"round_mode", "HALF_TO_EVEN"}, {"narrow_range", false}, {"axis", -1}};
  }
  static void infer(Inference& op) {
    const bool bits_are_input = op.input_count() > 3;
    if (bits_are_input) op.shape(3, 0);
    const std::optional<Index> bits = bits_are_input ? op.integer(3) : op.attribute<Index>("num_bits");
    const Index most = op.attribute<bool>("signed_input") ? 61 : 62;
    require(!bits || (*bits >= 1 && *bits <= most), "num_bits is {}, outside [1, {}]", bits.value_or(0), most);
    const std::optional<Index> along = axis(op);
    if (op.attribute<bool>("range_given")) {
      detail::infer_ranges(op, along);
    } else {
      if (along && op.shape(0).has_rank()) detail::normalize_axis(*along, op.shape(0).rank());
      op.set_output(op.shape(0));
    }
  }
  static void gradient(auto& op) { op.pass(0, op.dy()); }
};

struct QuantizeAndDequantizeV3 : QuantizeAndDequantizeV2 {
  static constexpr std::string_view name = "QuantizeAndDequantizeV3";
  static constexpr std::string_view signature = "input: T, input_min: T, input_max: T, num_bits: int32 -> output: T";
  static Attributes defaults() {
    return {{"signed_input", true}, {"range_given", true}, {"narrow_range", false}, {"axis", -1}};
  }
};

struct QuantizeAndDequantizeV4 : QuantizeAndDequantizeV2 {
  static constexpr std::string_view name = "QuantizeAndDequantizeV4";
  /// Unlike in the earlier versions, no gradient reaches what lies outside a given range.
  static void gradient(auto& op) {
    if (!op.template attribute<bool>("range_given")) return op.pass(0, op.dy());
    const auto x = op.input();
    const auto along = op.template attribute<Index>("axis");
    const auto beside_x = [&](const auto& end) {
      return along == -1 ? end : reshape(end, op.make("OneHot", {along, rank_of(x), -1, 1}));
    };
    op.pass(0, where(x >= beside_x(op.input(1)) && x <= beside_x(op.input(2)), op.dy(), 0));
  }
};

}  // namespace ops

namespace detail {
using QuantizeOps =
    OpList<ops::FakeQuantWithMinMaxArgs, ops::FakeQuantWithMinMaxVars, ops::FakeQuantWithMinMaxVarsPerChannel,
           ops::Dequantize, ops::QuantizeAndDequantizeV2, ops::QuantizeAndDequantizeV3, ops::QuantizeAndDequantizeV4>;
}  // namespace detail
}  // namespace runnel
