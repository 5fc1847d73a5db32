// The layers of a quantised .tflite model, for which TensorFlow has no ops. An integer stands for
// `scale * (integer - zero_point)`. A result is rounded to the nearest step, and then clamped to [`low`, `high`].
#pragma once

#include <runnel/ops/convolution.hpp>
#include <runnel/ops/matmul.hpp>
#include <runnel/ops/pool.hpp>
#include <runnel/ops/resize.hpp>

#include <cmath>
#include <limits>
#include <vector>

namespace runnel {
namespace detail {

inline constexpr DTypeSet byte_types = {DType::int8, DType::uint8};

/// The least and the greatest integer of int8, uint8 or int16.
inline std::pair<Index, Index> integer_range(DType dtype) {
  if (dtype == DType::uint8) return {0, 255};
  return dtype == DType::int8 ? std::pair<Index, Index>(-128, 127) : std::pair<Index, Index>(-32768, 32767);
}

struct QuantizedOp {
  static constexpr DTypeSet types = byte_types | DTypeSet{DType::int16};

 protected:
  /// Each of these attributes must be an integer of the dtype.
  static void check_integers(const NodeView& op, DType dtype, std::initializer_list<std::string_view> names) {
    const auto [least, most] = integer_range(dtype);
    for (const std::string_view name : names) {
      const auto value = op.attribute<Index>(name);
      require(value >= least && value <= most, "{} is {}, which is no {}", name, value, dtype);
    }
  }

  static void check_result(const Inference& op) {
    check_integers(op, op.output_dtype(), {"output_zero_point", "low", "high"});
    require(op.attribute<Index>("low") <= op.attribute<Index>("high"), "low is above high");
  }
};

/// The attribute `scales` has one number, or one for each channel of the result: the input's scale times the weights',
/// over the result's. The bias counts in the product of the first two. With int16, the input and the weights have no
/// zero point.
struct QuantizedProduct : QuantizedOp {
  static constexpr std::string_view signature = "input: T, weights: int8, bias: Tbias -> output: T";

 protected:
  static void set_product(Inference& op, const Dims& dims) {
    check_integers(op, op.output_dtype(), {"input_zero_point"});
    check_integers(op, DType::int8, {"weights_zero_point"});
    require(op.dtype(0) != DType::int16 ||
                (op.attribute<Index>("input_zero_point") == 0 && op.attribute<Index>("weights_zero_point") == 0),
            "a product of int16 can have no zero points");
    require(dtypes::indices.contains(op.dtype(2)) || op.dtype(2) == DType::invalid, "the bias cannot be {}",
            op.dtype(2));
    check_result(op);
    for (const Index count : {op.shape(2, 1)[0], Index{std::ssize(op.attribute<std::vector<float>>("scales"))}}) {
      require(count == 1 || compatible(count, dims.back()), "it has {} biases or scales for {} channels", count,
              dims.back());
    }
    op.set_output(dims);
  }
};

struct QuantizedConvolution : QuantizedProduct {
  using passes = PassList<AbsorbQuantizedPadding>;

  static Attributes defaults() { return Convolution::defaults(); }

 protected:
  static void check_format(const NodeView& op) { choice(op, "data_format", {"NHWC"}); }
};

}  // namespace detail

namespace ops {

/// `(x - input_zero_point) * scale`, which for an integer result is rounded and moved by `output_zero_point`. So it
/// quantises, dequantises, or changes a quantisation.
struct Rescale : detail::QuantizedOp {
  using passes = detail::PassList<detail::TabulateFunctions>;

  static constexpr std::string_view name = "_Rescale";
  static constexpr std::string_view signature = "x: SrcT -> y: DstT";
  static constexpr DTypeSet types = QuantizedOp::types | DTypeSet{DType::float32};

  static Attributes defaults() { return {{"input_zero_point", Index{0}}, {"output_zero_point", Index{0}}}; }

  static void infer(Inference& op) {
    for (const auto& [dtype, attribute] :
         {std::pair(op.dtype(0), "input_zero_point"), {op.output_dtype(), "output_zero_point"}}) {
      require(types.contains(dtype) || dtype == DType::invalid, "it cannot take or give {}, but only {}", dtype, types);
      require(dtype != DType::float32 || op.attribute<Index>(attribute) == 0, "float32 has no zero point");
      check_integers(op, dtype, {attribute});
    }
    op.set_output(op.shape(0));
  }
};

/// Its `function` is add, multiply, squared_difference or prelu. Its operands broadcast.
struct QLinearBinary : detail::QuantizedOp {
  using passes = detail::PassList<detail::TabulateFunctions>;

  static constexpr std::string_view name = "_QLinearBinary";
  static constexpr std::string_view signature = "x: T, y: T -> z: T";

  static void infer(Inference& op) {
    detail::choice(op, "function", {"add", "multiply", "squared_difference", "prelu"});
    check_integers(op, op.output_dtype(), {"x_zero_point", "y_zero_point"});
    check_result(op);
    op.set_output(detail::broadcast(op.shape(0), op.shape(1)));
  }
};

/// The mean along the axes from `first_axis` up to, and without, `last_axis`. Its `scale` is the input's over the
/// result's.
struct QLinearMean : detail::QuantizedOp {
  static constexpr std::string_view name = "_QLinearMean";
  static constexpr std::string_view signature = "input: T -> output: T";

  static void infer(Inference& op) {
    check_integers(op, op.output_dtype(), {"input_zero_point"});
    check_result(op);
    if (!op.shape(0).has_rank()) return;
    Dims dims = op.shape(0).dims();
    const auto first = op.attribute<Index>("first_axis");
    const auto last = op.attribute<Index>("last_axis");
    require(first >= 0 && first <= last && last <= std::ssize(dims), "a tensor of shape {} has no axes from {} to {}",
            op.shape(0), first, last);
    const auto after = dims.erase(dims.begin() + first, dims.begin() + last);
    if (op.attribute<bool>("keep_dims")) dims.insert(after, last - first, 1);
    op.set_output(dims);
  }
};

/// Like AvgPool, on the integers themselves. As in LiteRT, ties go away from zero.
struct QLinearAvgPool : detail::QuantizedOp, detail::Pooling {
  static constexpr std::string_view name = "_QLinearAvgPool";
  static constexpr Index most_taps = 65535;  // that an int32 can sum

  static void infer(Inference& op) {
    detail::choice(op, "data_format", {"NHWC"});
    check_integers(op, op.output_dtype(), {"low", "high"});
    const detail::Spatial size = detail::spatial_attribute(op, "ksize");
    require(size.y * size.x <= most_taps, "its window can have at most {} pixels", Index{most_taps});
    Pooling::infer(op);
  }
};

/// Like ResizeBilinear, on the integers themselves. As in LiteRT, ties go away from zero.
struct QLinearResizeBilinear : detail::Resizing {
  static constexpr std::string_view name = "_QLinearResizeBilinear";
  static constexpr std::string_view signature = "images: T, size: int32 -> resized_images: T";
  static constexpr DTypeSet types = detail::QuantizedOp::types;
};

/// Along the last axis. Its `scale` is that of the logits.
struct QLinearSoftmax : detail::QuantizedOp {
  static constexpr std::string_view name = "_QLinearSoftmax";
  static constexpr std::string_view signature = "logits: T -> softmax: T";

  static void infer(Inference& op) {
    check_result(op);
    require(op.attribute<float>("scale") >= 0, "its scale cannot be {}", op.attribute<float>("scale"));
    op.set_output(op.shape_of_rank_at_least(0, 1));
  }
};

/// Like BatchMatMulV2. The weights need not be constant.
struct QLinearMatMul : detail::QuantizedProduct {
  static constexpr std::string_view name = "_QLinearMatMul";

  static Attributes defaults() { return {{"adj_y", false}}; }

  static void infer(Inference& op) {
    const PartialShape& a = op.shape_of_rank_at_least(0, 2);
    const PartialShape& b = op.shape_of_rank_at_least(1, 2);
    if (!a.has_rank() || !b.has_rank()) return;
    const PartialShape batch =
        detail::broadcast(detail::slice_dims(a.dims(), 0, a.rank() - 2), detail::slice_dims(b.dims(), 0, b.rank() - 2));
    set_product(op, detail::join_dims(batch.dims(),
                                      detail::MatrixProduct::matrix_dims(a, b, false, op.attribute<bool>("adj_y"))));
  }
};

/// Like Conv2D, but its weights are [output channels, height, width, input channels of a group].
struct QLinearConv2D : detail::QuantizedConvolution {
  static constexpr std::string_view name = "_QLinearConv2D";

  static Dims as_filter(const PartialShape& weights) { return {weights[1], weights[2], weights[3], weights[0]}; }

  static void infer(Inference& op) {
    check_format(op);
    set_product(op, Conv2D::convolved(op, op.shape(0, 4), as_filter(op.shape(1, 4))));
  }
};

/// Like DepthwiseConv2dNative, but its weights are [1, height, width, output channels].
struct QLinearDepthwiseConv2D : detail::QuantizedConvolution {
  static constexpr std::string_view name = "_QLinearDepthwiseConv2D";

  static constexpr Index most_int16_taps = 511;  // that an int32 can sum

  static Dims as_filter(const PartialShape& weights) { return {weights[1], weights[2], 1, weights[3]}; }

  static void infer(Inference& op) {
    check_format(op);
    require(compatible(op.shape(1, 4)[0], 1), "the first size of the weights must be 1, but they are {}", op.shape(1));
    const PartialShape weights = op.shape(1, 4);
    require(op.dtype(0) != DType::int16 || detail::multiply_dims(weights[1], weights[2]) <= most_int16_taps,
            "with int16, its window can have at most {} pixels", Index{most_int16_taps});
    set_product(op, Conv2D::convolved(op, op.shape(0, 4), as_filter(op.shape(1, 4))));
  }
};

}  // namespace ops

namespace detail {
using QuantizedLayerOps =
    OpList<ops::Rescale, ops::QLinearBinary, ops::QLinearMean, ops::QLinearAvgPool, ops::QLinearResizeBilinear,
           ops::QLinearSoftmax, ops::QLinearMatMul, ops::QLinearConv2D, ops::QLinearDepthwiseConv2D>;
}  // namespace detail

}  // namespace runnel
