// Elementwise operators and reductions. Most are written once, on the numbers that their tensors stand for. The
// planner turns such a function of one quantised tensor into a table.

#include "translation.hpp"

#include <runnel/detail/ops/fact.hpp>
#include <runnel/ops/quantized_layers.hpp>

#include <algorithm>
#include <array>
#include <numbers>

namespace runnel::detail::tflite {
namespace {

using Names = std::pair<std::string_view, std::string_view>;

// clang-format off
/// Those that are one op of TensorFlow, with the same inputs and no options.
constexpr auto functions = std::to_array<Names>({
    {"ABS", "Abs"}, {"ADD_N", "AddN"}, {"ATAN2", "Atan2"}, {"BITWISE_XOR", "BitwiseXor"}, {"CEIL", "Ceil"}, {"COS", "Cos"},
    {"ELU", "Elu"}, {"EQUAL", "Equal"}, {"EXP", "Exp"}, {"FLOOR", "Floor"}, {"FLOOR_DIV", "FloorDiv"},
    {"FLOOR_MOD", "FloorMod"}, {"GREATER", "Greater"}, {"GREATER_EQUAL", "GreaterEqual"}, {"LESS", "Less"},
    {"LESS_EQUAL", "LessEqual"}, {"LOG", "Log"}, {"LOGICAL_AND", "LogicalAnd"}, {"LOGICAL_NOT", "LogicalNot"},
    {"LOGICAL_OR", "LogicalOr"}, {"LOGISTIC", "Sigmoid"}, {"LOG_SOFTMAX", "LogSoftmax"}, {"NEG", "Neg"},
    {"NOT_EQUAL", "NotEqual"}, {"POW", "Pow"}, {"RELU", "Relu"}, {"RELU6", "Relu6"}, {"RIGHT_SHIFT", "RightShift"},
    {"ROUND", "Round"}, {"RSQRT", "Rsqrt"}, {"SIGN", "Sign"}, {"SIN", "Sin"}, {"SQRT", "Sqrt"}, {"SQUARE", "Square"},
    {"TANH", "Tanh"}});

constexpr auto reductions = std::to_array<Names>({
    {"MEAN", "Mean"}, {"REDUCE_ALL", "All"}, {"REDUCE_ANY", "Any"}, {"REDUCE_MAX", "Max"}, {"REDUCE_MIN", "Min"},
    {"REDUCE_PROD", "Prod"}, {"SUM", "Sum"}});
// clang-format on

std::string_view op_among(std::span<const Names> names, const Translation& op) {
  return std::ranges::find(names, op.entry.name, &Names::first)->second;
}

void function(const Translation& op) {
  Outputs inputs(op.input_count());
  for (int i = 0; i < op.input_count(); ++i) inputs[i] = op.real(i);
  op.set_real(op.emit.add(op_among(functions, op), inputs, {},
                          op.output_entry().is_quantized() ? DType::float32 : op.output_dtype()));
}

/// Returns false unless the operator is on quantised integers. `sign` is that of the second operand.
bool on_integers(const Translation& op, const char* name, std::uint8_t activation, float sign = 1) {
  if (!is_on_integers(op, 2, activation)) return false;
  Attributes attributes = clamped_result(op, activation);
  attributes.set("function", name);
  attributes.set("output_scale", Affine::of(op.output_entry()).scale);
  for (const int i : {0, 1}) {
    const Affine operand = Affine::of(op.input_entry(i));
    attributes.set(i == 0 ? "x_scale" : "y_scale", operand.scale * (i == 0 ? 1 : sign));
    attributes.set(i == 0 ? "x_zero_point" : "y_zero_point", operand.zero_point);
  }
  op.set(op.emit.add(ops::QLinearBinary::name, {op.input(0), op.input(1)}, attributes));
  return true;
}

void on_reals(const Translation& op, std::string_view name, std::uint8_t activation = 0) {
  op.set_real(op.emit.add(name, {op.real(0), op.real(1)}), activation);
}

/// The greatest of quantised numbers is that of their integers, if all have the same scale.
bool keeps_integers(const Translation& op, int count) {
  bool is_same = true;
  for (int i = 0; i < count; ++i) is_same = is_same && op.input_entry(i).quantization == op.output_entry().quantization;
  return is_same;
}

void extremum(const Translation& op, std::string_view name) {
  keeps_integers(op, 2) ? op.set(op.emit.add(name, op.inputs())) : on_reals(op, name);
}

void prelu(const Translation& op) {
  if (on_integers(op, "prelu", 0)) return;
  Emitter& emit = op.emit;
  const Output x = op.real(0);
  const Output is_negative = emit.add("Less", {x, emit.number(0, x.dtype)}, {}, DType::boolean);
  op.set_real(emit.add("SelectV2", {is_negative, emit.add("Mul", {x, op.real(1)}), x}, {}, x.dtype));
}

void gelu(const Translation& op) {
  Emitter& emit = op.emit;
  const Output x = op.real(0);
  Output gate;
  if (op.options.flag(0)) {
    const Output cube = emit.add("Mul", {emit.add("Mul", {x, x}), x});
    const Output inner = emit.add("AddV2", {x, emit.with_number("Mul", cube, 0.044715)});
    const double factor = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    gate = emit.with_number("AddV2", emit.add("Tanh", {emit.with_number("Mul", inner, factor)}), 1);
  } else {
    gate = emit.add("Erfc", {emit.with_number("Mul", x, -1 / std::numbers::sqrt2)});
  }
  op.set_real(emit.add("Mul", {emit.with_number("Mul", x, 0.5), gate}));
}

void hard_swish(const Translation& op) {
  Emitter& emit = op.emit;
  const Output x = op.real(0);
  const Output gate = emit.add("Relu6", {emit.with_number("AddV2", x, 3)});
  op.set_real(emit.with_number("Mul", emit.add("Mul", {x, gate}), 1.0 / 6));
}

void clamp_to_one(const Translation& op, double low) {
  op.set_real(op.emit.with_number("Minimum", op.emit.with_number("Maximum", op.real(0), low), 1));
}

void softmax(const Translation& op) {
  const auto beta = op.options.scalar<float>(0);
  if (beta >= 0 && is_on_integers(op, 1)) {
    Attributes attributes = clamped_result(op, 0);
    attributes.set("scale", beta * Affine::of(op.input_entry(0)).scale);
    attributes.set("output_scale", Affine::of(op.output_entry()).scale);
    return op.set(op.emit.add(ops::QLinearSoftmax::name, {op.input(0)}, attributes));
  }
  op.set_real(op.emit.add("Softmax", {beta == 1 ? op.real(0) : op.emit.with_number("Mul", op.real(0), beta)}));
}

void l2_normalization(const Translation& op) {
  Emitter& emit = op.emit;
  const Output x = op.real(0);
  const Output norm = emit.add("Sqrt", {emit.reduce("Sum", emit.add("Square", {x}), -1, true)});
  op.set_real(emit.add("RealDiv", {x, emit.with_number("Maximum", norm, 1e-6)}), op.activation(0));
}

/// The axes of a reduction, sorted and each once. None unless they are constant.
std::optional<Dims> constant_axes(const Translation& op) {
  const Tensor& given = op.input_entry(1).value;
  const Index rank = op.input_entry(0).shape.rank();
  if (!given || rank <= 0 || given.size() > max_rank) return std::nullopt;
  Dims axes = to_integers(given);
  for (Index& axis : axes) axis += axis < 0 ? rank : 0;
  std::ranges::sort(axes);
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  return axes;
}

void reduction(const Translation& op) {
  const std::string_view name = op_among(reductions, op);
  const std::optional<Dims> axes = constant_axes(op);
  const bool are_neighbours =
      axes && !axes->empty() && axes->front() >= 0 && axes->back() - axes->front() == std::ssize(*axes) - 1;
  if (name == "Mean" && are_neighbours && is_on_integers(op, 1)) {
    const Affine input = Affine::of(op.input_entry(0));
    Attributes attributes = clamped_result(op, 0);
    attributes.set("scale", input.scale / Affine::of(op.output_entry()).scale);
    attributes.set("input_zero_point", input.zero_point);
    attributes.set("first_axis", axes->front());
    attributes.set("last_axis", axes->back() + 1);
    attributes.set("keep_dims", op.options.flag(0));
    return op.set(op.emit.add(ops::QLinearMean::name, {op.input(0)}, attributes));
  }
  const auto reduce = [&](const Output& x) {
    return op.emit.add(name, {x, axes ? op.emit.integers(*axes) : op.input(1)}, {{"keep_dims", op.options.flag(0)}});
  };
  (name == "Max" || name == "Min") && keeps_integers(op, 1) ? op.set(reduce(op.input(0)))
                                                            : op.set_real(reduce(op.real(0)));
}

void complex_part(const Translation& op, std::string_view name) {
  op.set(op.emit.add(name, {op.input(0)}, {{"Tout", op.output_dtype()}}, op.output_dtype()));
}

void dequantize(const Translation& op) {
  const TensorEntry& tensor = op.input_entry(0);
  const Quantization& scales = tensor.quantization;
  const bool is_bias = scales && !tensor.is_quantized();
  op.set(op.emit.cast(
      is_bias ? dequantized_weights(op.emit, op.input(0), scales, scales.axis().value_or(0), tensor.shape.rank())
              : op.real(0),
      op.output_dtype()));
}

void fake_quant(const Translation& op) {
  const FlatTable& options = op.options;
  op.set(op.emit.add("FakeQuantWithMinMaxArgs", {op.input(0)},
                     {{"min", options.scalar<float>(0)},
                      {"max", options.scalar<float>(1)},
                      {"num_bits", options.integer(2)},
                      {"narrow_range", options.flag(3)}}));
}

}  // namespace

void add_arithmetic(Translators& translators) {
  using Op = const Translation&;
  for (const Names& names : functions) translators[names.first] = &function;
  for (const Names& names : reductions) translators[names.first] = &reduction;
  translators.insert({
      {"ADD",
       [](Op op) {
         if (!on_integers(op, "add", op.activation(0))) on_reals(op, "AddV2", op.activation(0));
       }},
      {"SUB",
       [](Op op) {
         if (!on_integers(op, "add", op.activation(0), -1)) on_reals(op, "Sub", op.activation(0));
       }},
      {"MUL",
       [](Op op) {
         if (!on_integers(op, "multiply", op.activation(0))) on_reals(op, "Mul", op.activation(0));
       }},
      {"SQUARED_DIFFERENCE",
       [](Op op) {
         if (!on_integers(op, "squared_difference", 0)) on_reals(op, "SquaredDifference");
       }},
      {"DIV",
       [](Op op) { on_reals(op, dtypes::indices.contains(op.output_dtype()) ? "Div" : "RealDiv", op.activation(0)); }},
      {"MAXIMUM", [](Op op) { extremum(op, "Maximum"); }},
      {"MINIMUM", [](Op op) { extremum(op, "Minimum"); }},
      {"PRELU", &prelu},
      {"GELU", &gelu},
      {"HARD_SWISH", &hard_swish},
      {"LEAKY_RELU",
       [](Op op) { op.set_real(op.emit.add("LeakyRelu", {op.real(0)}, {{"alpha", op.options.scalar<float>(0)}})); }},
      {"RELU_0_TO_1", [](Op op) { clamp_to_one(op, 0); }},
      {"RELU_N1_TO_1", [](Op op) { clamp_to_one(op, -1); }},
      {"SOFTMAX", &softmax},
      {"L2_NORMALIZATION", &l2_normalization},
      {"CUMSUM",
       [](Op op) {
         op.set_real(op.emit.add("Cumsum", {op.real(0), op.scalar(1)},
                                 {{"exclusive", op.options.flag(0)}, {"reverse", op.options.flag(1)}}));
       }},
      {"COMPLEX_ABS", [](Op op) { complex_part(op, "ComplexAbs"); }},
      {"IMAG", [](Op op) { complex_part(op, "Imag"); }},
      {"REAL", [](Op op) { complex_part(op, "Real"); }},
      {"CAST", [](Op op) { op.set(op.emit.cast(op.input(0), op.output_dtype())); }},
      {"DEQUANTIZE", &dequantize},
      {"QUANTIZE",
       [](Op op) {
         if (!op.output_entry().is_quantized()) refuse_form(detail::format("a result of {}", op.output_dtype()));
         op.set(requantized(op.emit, op.input(0), op.input_entry(0), op.output_entry()));
       }},
      {"FAKE_QUANT", &fake_quant},
  });
}

}  // namespace runnel::detail::tflite
