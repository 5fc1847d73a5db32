// Products, convolutions, pools and resizing. A product of quantised integers by bytes is one of Runnel's own ops. Any
// other is TensorFlow's on float32, whose weights the planner keeps narrow.

#include "translation.hpp"

#include <runnel/ops/quantized_layers.hpp>

#include <algorithm>
#include <optional>

namespace runnel::detail::tflite {
namespace {

/// Where an operator has the parts of a product, and along which axis of its weights the channels of the result lie.
struct Product {
  const Translation& op;
  std::uint8_t activation;
  int channel_axis = 0;
  int image = 0;
  int weights = 1;
  int bias = 2;

  const TensorEntry& weights_entry() const { return op.input_entry(weights); }

  Dims weights_dims(std::size_t rank) const {
    const Dims& dims = weights_entry().traced_dims;
    require(dims.size() == rank && std::ranges::min(dims) > 0, "its weights must have {} axes, but are {}", rank, dims);
    return dims;
  }

  bool is_on_integers() const {
    const TensorEntry& input = op.input_entry(image);
    const Quantization& scales = weights_entry().quantization;
    if (!tflite::is_on_integers(op, 0, activation) || input.dtype != op.output_dtype() || !input.quantization ||
        !scales)
      return false;
    const bool is_even =
        std::ranges::count(scales.zero_points(), scales.zero_points()[0]) == std::ssize(scales.zero_points());
    return byte_types.contains(weights_entry().dtype) && scales.axis().value_or(channel_axis) == channel_axis &&
           is_even &&
           (input.dtype != DType::int16 || (int8_zero_point() == 0 && input.quantization.zero_points()[0] == 0));
  }

  Index int8_zero_point() const {
    return weights_entry().quantization.zero_points()[0] - (weights_entry().dtype == DType::uint8 ? 128 : 0);
  }

  Output int8_weights() const {
    if (weights_entry().dtype == DType::int8) return op.input(weights);
    return op.emit.add(ops::Rescale::name, {op.input(weights)},
                       {{"DstT", DType::int8}, {"scale", 1.0F}, {"input_zero_point", Index{128}}}, DType::int8);
  }

  /// The scales of the sums, over `unit`.
  std::vector<float> sum_scales(double unit) const {
    const double input = Affine::of(op.input_entry(image)).scale;
    std::vector<float> scales;
    for (const float scale : weights_entry().quantization.scales())
      scales.push_back(static_cast<float>(input * scale / unit));
    return scales;
  }

  /// The result of a `QuantizedProduct`, whose channels are those of the operator, so many times over.
  Output on_integers(std::string_view name, const Output& input, const Output& its_weights, const Attributes& others,
                     Index repeats = 1) const {
    const std::vector<float> once = sum_scales(Affine::of(op.output_entry()).scale);
    std::vector<float> scales = once;
    for (Index i = 1; i < repeats && once.size() > 1; ++i) scales.insert(scales.end(), once.begin(), once.end());
    Attributes attributes = clamped_result(op, activation);
    for (const auto& [key, value] : others) attributes.set(key, value);
    attributes.set("scales", scales);
    attributes.set("input_zero_point", Affine::of(op.input_entry(image)).zero_point);
    attributes.set("weights_zero_point", int8_zero_point());
    Output biases = op.has(bias) ? op.emit.cast(op.input(bias), DType::int64) : op.emit.integers({0});
    if (op.has(bias) && repeats > 1) biases = op.emit.add("Tile", {biases, op.emit.integers({repeats})});
    return op.emit.add(name, {input, its_weights, biases}, attributes);
  }

  /// The weights as float32, with their axes in this order. They are transposed while they are still narrow.
  Output real_weights(const Dims& order) const {
    const Output moved = op.emit.transpose(op.input(weights), order);
    const Quantization& scales = weights_entry().quantization;
    if (!scales) return op.emit.cast(moved, DType::float32);
    const auto axis = std::ranges::find(order, scales.axis().value_or(0)) - order.begin();
    return dequantized_weights(op.emit, moved, scales, static_cast<int>(axis), static_cast<int>(order.size()));
  }

  /// A float32 input with quantised weights is the converter's dynamic-range quantisation.
  Attributes for_reals(Attributes attributes) const {
    if (op.input_entry(image).dtype == DType::float32 && weights_entry().is_quantized()) {
      attributes.set(std::string(NarrowProducts::int8_attribute), true);
    }
    return attributes;
  }

  void finish_reals(const Output& sums) const {
    if (!op.has(bias)) return op.set_real(sums, activation);
    Emitter& emit = op.emit;
    Output biases = emit.cast(op.input(bias), sums.dtype);
    if (dtypes::integers.contains(op.input_entry(bias).dtype)) {
      const std::vector<float> scales = sum_scales(1);
      biases = emit.add("Mul", {biases, emit.constant(Tensor::of<float>({std::ssize(scales)}, scales))});
    }
    op.set_real(emit.add("BiasAdd", {sums, emit.reshape(biases, {-1})}), activation);
  }
};

/// The options of every window start with its padding, and its strides along the width and the height.
Attributes window_of(const FlatTable& options) {
  return {{"padding", options.flag(0) ? "VALID" : "SAME"},
          {"strides", Dims{1, options.integer(2), options.integer(1), 1}}};
}

Attributes dilated_window_of(const FlatTable& options, int field) {
  Attributes window = window_of(options);
  window.set("dilations", Dims{1, options.integer(field + 1, 1), options.integer(field, 1), 1});
  return window;
}

void convolution(const Translation& op) {
  const Product product{op, op.activation(3)};
  const Attributes window = dilated_window_of(op.options, 4);
  if (product.is_on_integers())
    return op.set(product.on_integers(ops::QLinearConv2D::name, op.input(0), product.int8_weights(), window));
  product.finish_reals(
      op.emit.add("Conv2D", {op.real(0), product.real_weights({1, 2, 3, 0})}, product.for_reals(window)));
}

/// The option for the multiplier is not reliable, so that follows from the channels.
void depthwise_convolution(const Translation& op) {
  const Product product{op, op.activation(4), 3};
  const Attributes window = dilated_window_of(op.options, 5);
  const Dims dims = product.weights_dims(4);
  const bool can_sum =
      op.output_dtype() != DType::int16 || Shape(dims).size(0, 3) <= ops::QLinearDepthwiseConv2D::most_int16_taps;
  if (product.is_on_integers() && can_sum) {
    return op.set(product.on_integers(ops::QLinearDepthwiseConv2D::name, op.input(0), product.int8_weights(), window));
  }
  const PartialShape& image = op.input_entry(0).shape;
  const Index channels =
      image.rank() == 4 && image[3] > 0 ? image[3] : dims[3] / std::max<Index>(op.options.integer(3), 1);
  const Output filter = op.emit.reshape(op.emit.cast(op.real(1), DType::float32), {dims[1], dims[2], channels, -1});
  product.finish_reals(op.emit.add("DepthwiseConv2dNative", {op.real(0), filter}, window));
}

void fully_connected(const Translation& op) {
  if (op.options.flag(1)) refuse_form("shuffled weights");
  const Product product{op, op.activation(0)};
  const PartialShape& weights = product.weights_entry().shape;
  require(weights.rank() == 2 || !weights.has_rank(), "its weights must be a matrix, but are {}", weights);
  const PartialShape& shape = op.input_entry(0).shape;
  const bool keeps_axes = op.options.flag(2) && shape.rank() != 1;
  const auto as_rows = [&](const Output& x) {
    if (keeps_axes) return x;
    if (weights.has_rank() && weights[1] > 0) return op.emit.reshape(x, {-1, weights[1]});
    const Output depth =
        op.emit.add("Slice", {op.emit.shape_of(op.input(1)), op.emit.integers({1}), op.emit.integers({1})});
    return op.emit.add("Reshape", {x, op.emit.concat({op.emit.integers({-1}), depth}, 0)});
  };
  const auto as_result = [&](const Output& rows) {
    return op.options.flag(2) && !keeps_axes ? op.emit.reshape(rows, {-1}) : rows;
  };
  if (product.is_on_integers()) {
    return op.set(as_result(product.on_integers(ops::QLinearMatMul::name, as_rows(op.input(0)), product.int8_weights(),
                                                {{"adj_y", true}})));
  }
  const bool is_matrix = !keeps_axes || shape.rank() == 2;
  const Outputs factors{as_rows(op.real(0)), op.emit.cast(op.real(1), DType::float32)};
  product.finish_reals(as_result(op.emit.add(is_matrix ? "MatMul" : "BatchMatMulV2", factors,
                                             product.for_reals({{is_matrix ? "transpose_b" : "adj_y", true}}))));
}

void batch_matmul(const Translation& op) {
  const bool transposes_left = op.options.flag(0);
  const bool transposes_right = op.options.flag(1);
  const Product product{op, 0, op.input_entry(1).shape.rank() - (transposes_right ? 2 : 1)};
  const int rank = op.input_entry(0).shape.rank();
  if (product.is_on_integers() && rank >= 2) {
    Dims order(rank);
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[rank - 1], order[rank - 2]);
    const Output left = transposes_left ? op.emit.transpose(op.input(0), order) : op.input(0);
    return op.set(
        product.on_integers(ops::QLinearMatMul::name, left, product.int8_weights(), {{"adj_y", transposes_right}}));
  }
  const Attributes flags{{"adj_x", transposes_left}, {"adj_y", transposes_right}};
  if (op.output_dtype() != DType::int32)
    return op.set_real(op.emit.add("BatchMatMulV2", {op.real(0), op.real(1)}, product.for_reals(flags)));
  Attributes attributes = flags;
  attributes.set("Tout", DType::int32);
  op.set(op.emit.add("BatchMatMulV3", op.inputs(), attributes, DType::int32));
}

/// A transposed convolution with a stride of `s` is an ordinary one, that gives each block of `s` by `s` pixels as
/// channels. None unless the sizes are known.
std::optional<Output> transposed_on_integers(const Product& product, const Attributes& window) {
  const Translation& op = product.op;
  const Dims weights = product.weights_dims(4);
  const Dims strides = window.get<Dims>("strides");
  const Index stride = strides[1];
  const PartialShape& input = op.input_entry(product.image).shape;
  const PartialShape& result = op.output_entry().shape;
  constexpr Index most_stride = 16;
  if (stride != strides[2] || stride < 1 || stride > most_stride || input.rank() != 4 || result.rank() != 4) return {};

  Dims taps(4);
  Dims crop(4);
  Dims paddings(8);
  for (const int axis : {1, 2}) {
    if (input[axis] <= 0 || result[axis] <= 0) return {};
    const bool is_same = window.get<std::string>("padding") == "SAME";
    crop[axis] = is_same ? std::max<Index>((input[axis] - 1) * stride + weights[axis] - result[axis], 0) / 2 : 0;
    taps[axis] = ceil_div(weights[axis], stride);
    paddings[2 * axis] = taps[axis] - 1;
    paddings[2 * axis + 1] = std::max<Index>(ceil_div(result[axis] + crop[axis], stride) - input[axis], 0);
  }
  Emitter& emit = op.emit;
  const Output room = emit.integers({0, 0, 0, taps[1] * stride - weights[1], 0, taps[2] * stride - weights[2], 0, 0});
  const Output zero = emit.number(static_cast<double>(product.int8_zero_point()), DType::int8);
  Output filter = emit.add("PadV2", {product.int8_weights(), emit.reshape(room, {4, 2}), zero});
  filter = emit.reshape(filter, {weights[0], taps[1], stride, taps[2], stride, weights[3]});
  filter = emit.transpose(emit.add("ReverseV2", {filter, emit.integers({1, 3})}), {2, 4, 0, 1, 3, 5});
  filter = emit.reshape(filter, {-1, taps[1], taps[2], weights[3]});
  Output image = product.on_integers(
      ops::QLinearConv2D::name, op.input(product.image), filter,
      {{"padding", "EXPLICIT"}, {"explicit_paddings", paddings}, {"strides", Dims{1, 1, 1, 1}}}, stride * stride);
  if (stride > 1) image = emit.add("DepthToSpace", {image}, {{"block_size", stride}});
  return emit.add("Slice", {image, emit.integers(crop), emit.integers({-1, result[1], result[2], -1})});
}

void volume_convolution(const Translation& op, bool is_transposed) {
  const FlatTable& options = op.options;
  const Product product{op, op.activation(4), 4, is_transposed ? 2 : 0, 1, is_transposed ? 3 : 2};
  const Attributes window{
      {"padding", options.flag(0) ? "VALID" : "SAME"},
      {"strides", Dims{1, options.integer(1), options.integer(3), options.integer(2), 1}},
      {"dilations", Dims{1, options.integer(5, 1), options.integer(7, 1), options.integer(6, 1), 1}}};
  product.finish_reals(is_transposed ? op.emit.add("Conv3DBackpropInputV2", {op.input(0), op.real(1), op.real(2)},
                                                   window, DType::float32)
                                     : op.emit.add("Conv3D", {op.real(0), op.real(1)}, window));
}

Attributes pool_window_of(const FlatTable& options) {
  Attributes window = window_of(options);
  window.set("ksize", Dims{1, options.integer(4), options.integer(3), 1});
  return window;
}

/// Whether a mean of the input's integers is that of the result.
bool keeps_scale(const Translation& op, std::uint8_t activation = 0) {
  return is_on_integers(op, 1, activation) && op.input_entry(0).quantization == op.output_entry().quantization;
}

void average_pool(const Translation& op) {
  Attributes attributes = pool_window_of(op.options);
  if (!keeps_scale(op, op.activation(5)) ||
      op.options.integer(3) * op.options.integer(4) > ops::QLinearAvgPool::most_taps)
    return op.set_real(op.emit.add("AvgPool", {op.real(0)}, attributes), op.activation(5));
  const Attributes result = clamped_result(op, op.activation(5));
  for (const char* bound : {"low", "high"}) attributes.set(bound, result.get<Index>(bound));
  op.set(op.emit.add(ops::QLinearAvgPool::name, {op.input(0)}, attributes));
}

void max_pool(const Translation& op) {
  const Output most = op.emit.add("MaxPool", {op.input(0)}, pool_window_of(op.options));
  op.activation(5) == 0 ? op.set(most) : op.set_real(dequantized(op.emit, most, op.output_entry()), op.activation(5));
}

void l2_pool(const Translation& op) {
  const Output squares = op.emit.add("Square", {op.real(0)});
  op.set_real(op.emit.add("Sqrt", {op.emit.add("AvgPool", {squares}, pool_window_of(op.options))}), op.activation(5));
}

Output resized(const Translation& op, std::string_view name, const Output& image, int field) {
  return op.emit.add(name, {image, op.input(1)},
                     {{"align_corners", op.options.flag(field)}, {"half_pixel_centers", op.options.flag(field + 1)}});
}

void local_response_normalization(const Translation& op) {
  const FlatTable& options = op.options;
  op.set_real(op.emit.add("LRN", {op.real(0)},
                          {{"depth_radius", options.integer(0)},
                           {"bias", options.scalar<float>(1)},
                           {"alpha", options.scalar<float>(2)},
                           {"beta", options.scalar<float>(3)}}));
}

}  // namespace

void translate_transposed_convolution(const Translation& op, const Output& sizes, Attributes window, int image,
                                      int bias, std::uint8_t activation) {
  const Product product{op, activation, 0, image, 1, bias};
  if (product.is_on_integers()) {
    if (const std::optional<Output> result = transposed_on_integers(product, window)) return op.set(*result);
  }
  product.finish_reals(op.emit.add("Conv2DBackpropInput", {sizes, product.real_weights({1, 2, 0, 3}), op.real(image)},
                                   std::move(window), DType::float32));
}

void add_layers(Translators& translators) {
  using Op = const Translation&;
  translators.insert({
      {"CONV_2D", &convolution},
      {"DEPTHWISE_CONV_2D", &depthwise_convolution},
      {"FULLY_CONNECTED", &fully_connected},
      {"BATCH_MATMUL", &batch_matmul},
      {"TRANSPOSE_CONV",
       [](Op op) { translate_transposed_convolution(op, op.input(0), window_of(op.options), 2, 3, op.activation(3)); }},
      {"CONV_3D", [](Op op) { volume_convolution(op, false); }},
      {"CONV_3D_TRANSPOSE", [](Op op) { volume_convolution(op, true); }},
      {"AVERAGE_POOL_2D", &average_pool},
      {"MAX_POOL_2D", &max_pool},
      {"L2_POOL_2D", &l2_pool},
      {"RESIZE_BILINEAR",
       [](Op op) {
         keeps_scale(op) ? op.set(resized(op, ops::QLinearResizeBilinear::name, op.input(0), 2))
                         : op.set_real(resized(op, "ResizeBilinear", op.real(0), 2));
       }},
      {"RESIZE_NEAREST_NEIGHBOR", [](Op op) { op.set(resized(op, "ResizeNearestNeighbor", op.input(0), 0)); }},
      {"LOCAL_RESPONSE_NORMALIZATION", &local_response_normalization},
  });
}

}  // namespace runnel::detail::tflite
