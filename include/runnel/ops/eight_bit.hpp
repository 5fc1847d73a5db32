#pragma once

// TensorFlow 1's quantised ops, in which each tensor of integers comes with the real numbers that its lowest and its
// highest value stand for. All are composed of other ops. Where the type of an op of `quantized_layers.hpp` has the
// name already, that of the op here ends in V1.

#include <runnel/ops/composed.hpp>

namespace runnel {
namespace detail {

struct EightBitOp : Composed {
  static constexpr DTypeSet types = dtypes::quantized;
};

}  // namespace detail

namespace ops {

struct QuantizeV2 : detail::EightBitOp {
  static constexpr std::string_view name = "QuantizeV2";
  static constexpr std::string_view signature =
      "input: float32, min_range: float32, max_range: float32 -> output: T, output_min: float32, output_max: float32";
  static Attributes defaults() {
    return {{"mode", "MIN_COMBINED"},
            {"round_mode", "HALF_AWAY_FROM_ZERO"},
            {"narrow_range", false},
            {"axis", -1},
            {"ensure_minimum_range", 0.01F}};
  }
  static void compose(detail::Composition& op);
};

struct Requantize : detail::EightBitOp {
  static constexpr std::string_view name = "Requantize";
  static constexpr std::string_view signature =
      "input: Tinput, input_min: float32, input_max: float32, requested_output_min: float32, requested_output_max: "
      "float32 -> output: out_type, output_min: float32, output_max: float32";
  static void compose(detail::Composition& op);
};

struct RequantizationRange : detail::EightBitOp {
  static constexpr std::string_view name = "RequantizationRange";
  static constexpr std::string_view signature =
      "input: Tinput, input_min: float32, input_max: float32 -> output_min: float32, output_max: float32";
  static void compose(detail::Composition& op);
};

struct QuantizeDownAndShrinkRange : detail::EightBitOp {
  static constexpr std::string_view name = "QuantizeDownAndShrinkRange";
  static constexpr std::string_view signature =
      "input: Tinput, input_min: float32, input_max: float32 -> output: out_type, output_min: float32, output_max: "
      "float32";
  static void compose(detail::Composition& op);
};

struct QuantizedConv2D : detail::EightBitOp {
  static constexpr std::string_view name = "QuantizedConv2D";
  static constexpr std::string_view signature =
      "input: Tinput, filter: Tfilter, min_input: float32, max_input: float32, min_filter: float32, max_filter: "
      "float32 -> output: out_type, min_output: float32, max_output: float32";
  static Attributes defaults() { return {{"out_type", DType::qint32}}; }
  static void compose(detail::Composition& op);
};

struct QuantizedMatMul : detail::EightBitOp {
  static constexpr std::string_view name = "QuantizedMatMul";
  static constexpr std::string_view signature =
      "a: T1, b: T2, min_a: float32, max_a: float32, min_b: float32, max_b: float32 -> out: Toutput, min_out: float32, "
      "max_out: float32";
  static Attributes defaults() { return {{"Toutput", DType::qint32}}; }
  static void compose(detail::Composition& op);
};

struct QuantizedMul : detail::EightBitOp {
  static constexpr std::string_view name = "QuantizedMul";
  static constexpr std::string_view signature =
      "x: T1, y: T2, min_x: float32, max_x: float32, min_y: float32, max_y: float32 -> z: Toutput, min_z: float32, "
      "max_z: float32";
  static Attributes defaults() { return {{"Toutput", DType::qint32}}; }
  static void compose(detail::Composition& op);
};

struct QuantizedAdd : detail::EightBitOp {
  static constexpr std::string_view name = "QuantizedAdd";
  static constexpr std::string_view signature = QuantizedMul::signature;
  static Attributes defaults() { return {{"Toutput", DType::qint32}}; }
  static void compose(detail::Composition& op);
};

struct QuantizedBiasAdd : detail::EightBitOp {
  static constexpr std::string_view name = "QuantizedBiasAdd";
  static constexpr std::string_view signature =
      "input: T1, bias: T2, min_input: float32, max_input: float32, min_bias: float32, max_bias: float32 -> output: "
      "out_type, min_out: float32, max_out: float32";
  static void compose(detail::Composition& op);
};

struct QuantizedRelu : detail::EightBitOp {
  static constexpr std::string_view name = "QuantizedRelu";
  static constexpr std::string_view signature =
      "features: Tinput, min_features: float32, max_features: float32 -> activations: out_type, min_activations: "
      "float32, max_activations: float32";
  static Attributes defaults() { return {{"out_type", DType::quint8}}; }
  static void compose(detail::Composition& op);
};

struct QuantizedRelu6 : detail::EightBitOp {
  static constexpr std::string_view name = "QuantizedRelu6";
  static constexpr std::string_view signature = QuantizedRelu::signature;
  static Attributes defaults() { return {{"out_type", DType::quint8}}; }
  static void compose(detail::Composition& op);
};

struct QuantizedMaxPool : detail::EightBitOp {
  static constexpr std::string_view name = "QuantizedMaxPool";
  static constexpr std::string_view signature =
      "input: T, min_input: float32, max_input: float32 -> output: T, min_output: float32, max_output: float32";
  static void compose(detail::Composition& op);
};

struct QuantizedAvgPool : detail::EightBitOp {
  static constexpr std::string_view name = "QuantizedAvgPool";
  static constexpr std::string_view signature = QuantizedMaxPool::signature;
  static void compose(detail::Composition& op);
};

struct QuantizedReshape : detail::EightBitOp {
  static constexpr std::string_view name = "QuantizedReshape";
  static constexpr std::string_view signature =
      "tensor: T, shape: Tshape, input_min: float32, input_max: float32 -> output: T, output_min: float32, output_max: "
      "float32";
  static void compose(detail::Composition& op);
};

struct QuantizedConcat : detail::EightBitOp {
  static constexpr std::string_view name = "QuantizedConcat";
  static constexpr std::string_view signature =
      "concat_dim: int32, values: N*T, input_mins: N*float32, input_maxes: N*float32 -> output: T, output_min: "
      "float32, output_max: float32";
  static void compose(detail::Composition& op);
};

struct QuantizedResizeBilinear : detail::EightBitOp {
  static constexpr std::string_view name = "QuantizedResizeBilinear";
  static constexpr std::string_view signature =
      "images: T, size: int32, min: float32, max: float32 -> resized_images: T, out_min: float32, out_max: float32";
  static constexpr DTypeSet types = {DType::quint8, DType::qint32, DType::float32};
  static Attributes defaults() { return {{"align_corners", false}, {"half_pixel_centers", false}}; }
  static void compose(detail::Composition& op);
};

}  // namespace ops

namespace detail {
using EightBitOps =
    OpList<ops::QuantizeV2, ops::Requantize, ops::RequantizationRange, ops::QuantizeDownAndShrinkRange,
           ops::QuantizedConv2D, ops::QuantizedMatMul, ops::QuantizedMul, ops::QuantizedAdd, ops::QuantizedBiasAdd,
           ops::QuantizedRelu, ops::QuantizedRelu6, ops::QuantizedMaxPool, ops::QuantizedAvgPool, ops::QuantizedReshape,
           ops::QuantizedConcat, ops::QuantizedResizeBilinear>;
}  // namespace detail
}  // namespace runnel
