// The ops of <runnel/ops/composed.hpp>.

#include "expressions.hpp"

#include <runnel/ops/composed.hpp>

#include <algorithm>
#include <array>
#include <limits>
#include <numbers>
#include <utility>

namespace runnel::detail::composing {
namespace {

/// Hands out the operands of the fused ops, which follow the two of the product.
class FusedArguments {
 public:
  explicit FusedArguments(const Composition& op) : left_(std::span(op.inputs()).subspan(2)) {}

  Expr next() {
    require(!left_.empty(), "it has too few args for its fused_ops");
    return std::exchange(left_, left_.subspan(1))[0];
  }
  void require_all_used() const { require(left_.empty(), "it has {} args too many for its fused_ops", left_.size()); }

 private:
  std::span<const Expr> left_;
};

Expr after_batch_norm(Composition& op, const Expr& x, FusedArguments& arguments, bool channels_first) {
  const auto next = [&, channels = size_along(x, channels_first ? 1 : 3)](std::string_view name) {
    const Expr vector = of_shape(arguments.next(), name, {channels});
    return channels_first ? reshaped(vector, {-1, 1, 1}) : vector;
  };
  const Expr scale = next("the scale");
  const Expr offset = next("the offset");
  const Expr mean = next("the mean");
  const Expr factor = make("Rsqrt", {next("the variance") + op.attribute<float>("epsilon")}) * scale;
  return (x - mean) * factor + offset;
}

Expr after_activation(Composition& op, const Expr& x, const std::string& name) {
  if (name == "LeakyRelu") return make(name, {x}, {{"T", x.dtype}, {"alpha", op.attribute<float>("leakyrelu_alpha")}});
  if (name == "GeluExact") return x * 0.5 * (make("Erf", {x * (1 / std::numbers::sqrt2)}) + 1);
  if (name == "GeluApproximate") {
    const Expr inner = (x + x * x * x * 0.044715) * (std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
    return x * 0.5 * (make("Tanh", {inner}) + 1);
  }
  constexpr std::array<std::string_view, 5> plain{"Elu", "Relu", "Relu6", "Sigmoid", "Tanh"};
  if (std::ranges::count(plain, name) == 0)
    fail(Code::unimplemented, "the fused op {} is not implemented", quote(name));
  return make(name, {x});
}

/// Composes the op of a product with these attributes, and its `fused_ops`.
void compose_with_fused_ops(Composition& op, std::string_view product, const Attributes& attributes) {
  const Attributes layout = op.attributes({"data_format"});
  const bool channels_first = layout.find("data_format") != nullptr && layout.get<std::string>("data_format") == "NCHW";
  FusedArguments arguments(op);
  Expr x = make(product, {op.input(0), op.input(1)}, attributes);
  for (const std::string& name : op.attribute<std::vector<std::string>>("fused_ops")) {
    if (name == "BiasAdd") {
      x = make(name, {x, arguments.next()}, layout);
    } else if (name == "Add") {
      x = x + arguments.next();
    } else if (name == "FusedBatchNorm") {
      x = after_batch_norm(op, x, arguments, channels_first);
    } else {
      x = after_activation(op, x, name);
    }
  }
  arguments.require_all_used();
  op.set_outputs({x});
}

Attributes window_attributes(const Composition& op) {
  return op.attributes({"strides", "padding", "explicit_paddings", "data_format", "dilations"});
}

void compose_padded_convolution(Composition& op, const Expr& images, const Expr& paddings, const Expr& filter) {
  const Expr padded = make("MirrorPad", {images, paddings}, op.attributes({"mode"}));
  // Conv2D would take a filter with fewer channels for one of groups.
  const Expr channels = size_along(padded, 3);
  check(equal(channels, size_along(filter, 2)), "the filter must have the channels of the image", {channels});
  op.set_outputs({make("Conv2D", {padded, filter}, window_attributes(op))});
}

/// The window of ExtractImagePatches that moves along these two axes of a volume. An axis of 0 stands for none.
Attributes patch_window(const Composition& op, int first_axis, int second_axis) {
  Attributes attributes{{"rates", Dims{1, 1, 1, 1}}, {"padding", op.choice("padding", {"SAME", "VALID"})}};
  for (const char* name : {"ksizes", "strides"}) {
    const auto sizes = op.attribute<Dims>(name);
    require(sizes.size() == 5, "{} must have 5 elements, but is {}", name, sizes);
    if (sizes[0] != 1 || sizes[4] != 1)
      fail(Code::unimplemented, "{} must start and end with 1, but is {}", name, sizes);
    attributes.set(name, Dims{1, sizes[first_axis], sizes[second_axis], 1});
  }
  return attributes;
}

/// With SAME padding and strides beyond the window, ExtractVolumePatches centres its windows on the volume, whereas
/// ExtractImagePatches starts at the edge. This cuts off what lies before the first window.
Expr from_first_window(Composition& op, const Expr& volumes) {
  if (op.attribute<std::string>("padding") != "SAME") return volumes;
  Amounts starts(5, 0);
  for (const int axis : {1, 2, 3}) {
    const auto size_in = [&](std::string_view name) {
      return std::clamp<Index>(op.attribute<Dims>(name)[axis], 1, std::numeric_limits<std::int32_t>::max());
    };
    const Expr from_last_window = binary("Mod", size_along(volumes, axis) - 1, size_in("strides")) + 1;
    starts[axis] = maximum(from_last_window - size_in("ksizes"), 0) / 2;
  }
  return make("Slice", {volumes, vector_of(op, starts), vector_of(op, Amounts(5, -1))});
}

}  // namespace
}  // namespace runnel::detail::composing

namespace runnel::ops {

void FusedMatMul::compose(detail::Composition& op) {
  using namespace detail::composing;
  compose_with_fused_ops(op, "MatMul", op.attributes({"transpose_a", "transpose_b"}));
}

void FusedConv2D::compose(detail::Composition& op) {
  using namespace detail::composing;
  if (op.attributes({"filter_format"}).find("filter_format") != nullptr) op.choice("filter_format", {"HWIO"});
  compose_with_fused_ops(op, "Conv2D", window_attributes(op));
}

void FusedDepthwiseConv2dNative::compose(detail::Composition& op) {
  using namespace detail::composing;
  compose_with_fused_ops(op, "DepthwiseConv2dNative", window_attributes(op));
}

void FusedBatchNormEx::compose(detail::Composition& op) {
  using namespace detail::composing;
  const Exprs& inputs = op.inputs();
  require(inputs.size() <= 6, "it takes one side input at most, but has {}", inputs.size() - 5);
  Exprs outputs =
      op.add("FusedBatchNormV3", {inputs.begin(), inputs.begin() + 5},
             op.attributes({"epsilon", "exponential_avg_factor", "data_format", "is_training"}), op.output_dtypes());
  if (inputs.size() == 6) outputs[0] = make("AddN", {outputs[0], inputs[5]});
  if (op.choice("activation_mode", {"Identity", "Relu"}) == "Relu") outputs[0] = make("Relu", {outputs[0]});
  op.set_outputs(outputs);
}

void UnaryOpsComposition::compose(detail::Composition& op) {
  using namespace detail::composing;
  constexpr auto known = std::to_array<std::string_view>(
      {"Abs",   "Acos",  "Acosh", "Asin",    "Asinh", "Atan",  "Atanh", "Ceil",       "Cos",  "Cosh",  "Elu",
       "Exp",   "Expm1", "Floor", "Inv",     "Log",   "Log1p", "Neg",   "Reciprocal", "Relu", "Relu6", "Rint",
       "Round", "Rsqrt", "Selu",  "Sigmoid", "Sin",   "Sinh",  "Sqrt",  "Square",     "Tan",  "Tanh"});
  const auto names = op.attribute<std::vector<std::string>>("op_names");
  require(!names.empty(), "op_names is empty");
  Expr x = op.input(0);
  for (const std::string& name : names) {
    require(std::ranges::count(known, name) > 0, "op_names cannot have {}", detail::quote(name));
    x = make(name, {x});
  }
  op.set_outputs({x});
}

void FusedPadConv2D::compose(detail::Composition& op) {
  using namespace detail::composing;
  compose_padded_convolution(op, op.input(0), op.input(1), op.input(2));
}

void FusedResizeAndPadConv2D::compose(detail::Composition& op) {
  using namespace detail::composing;
  const Expr& images = op.input(0);
  const auto aligns_corners = op.attribute<bool>("resize_align_corners");
  const auto blend = [](const Expr& lower, const Expr& upper, const Expr& fraction, int /*axis*/) {
    return lower + (upper - lower) * cast(fraction, lower.dtype);
  };
  // ResizeBilinear is faster, but gives float32.
  const Expr larger = images.dtype == DType::float64 ? resized(images, op.input(1), aligns_corners, false, blend)
                                                     : make_as(DType::float32, "ResizeBilinear", {images, op.input(1)},
                                                               {{"align_corners", aligns_corners}});
  compose_padded_convolution(op, cast(larger, images.dtype), op.input(2), op.input(3));
}

void AccumulateNV2::compose(detail::Composition& op) {
  using namespace detail::composing;
  require(!op.inputs().empty(), "it has no input");
  const Expr sum = make("AddN", {op.inputs().begin(), op.inputs().end()});
  op.set_outputs({make("EnsureShape", {sum}, op.attributes({"shape"}))});
}

void SparseMatMul::compose(detail::Composition& op) {
  using namespace detail::composing;
  op.set_outputs({make_as(DType::float32, "MatMul", {widened(op.input(0)), widened(op.input(1))},
                          op.attributes({"transpose_a", "transpose_b"}))});
}

// The patches of each plane, and then patches of those along the depth.
void ExtractVolumePatches::compose(detail::Composition& op) {
  using namespace detail::composing;
  const Attributes in_planes = patch_window(op, 2, 3);
  const Expr volumes = from_first_window(op, of_rank(op.input(0), 5));
  const Expr batch = size_along(volumes, 0);
  const Expr depth = size_along(volumes, 1);
  const Expr planes =
      reshaped(volumes, {batch * depth, size_along(volumes, 2), size_along(volumes, 3), size_along(volumes, 4)});
  const Expr flat = make("ExtractImagePatches", {planes}, in_planes);
  const Expr height = size_along(flat, 1);
  const Expr width = size_along(flat, 2);
  const Expr columns = reshaped(flat, {batch, depth, height * width, size_along(flat, 3)});
  const Expr deep = make("ExtractImagePatches", {columns}, patch_window(op, 1, 0));
  op.set_outputs({reshaped(deep, {batch, size_along(deep, 1), height, width, size_along(deep, 3)})});
}

void ToBool::compose(detail::Composition& op) {
  using namespace detail::composing;
  const Expr& x = op.input(0);
  const Expr has_nonzero = make("Any", {reshaped(compare("NotEqual", x, make("ZerosLike", {x})), {-1}), 0});
  const Expr is_scalar = equal(make_as(DType::int32, "Rank", {x}), 0);
  op.set_outputs({select(is_scalar, has_nonzero, less(0, element_count(x)))});
}

}  // namespace runnel::ops
