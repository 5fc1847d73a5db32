#include "translation.hpp"

#include <runnel/ops/quantized_layers.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

namespace runnel::detail::tflite {
namespace {

enum Activation : std::uint8_t { no_activation, relu, relu_n1_to_1, relu6, tanh };

Output variable_handle(Emitter& emit, const TensorEntry& tensor, const std::string& name) {
  return emit.add("VarHandleOp", {},
                  {{"dtype", tensor.dtype}, {"shape", PartialShape(tensor.traced_dims)}, {"shared_name", name}},
                  DType::resource);
}

Output scaled(Emitter& emit, const Output& x, DType dtype, Affine from, Affine to) {
  return emit.add(ops::Rescale::name, {x},
                  {{"DstT", dtype},
                   {"scale", from.scale / to.scale},
                   {"input_zero_point", from.zero_point},
                   {"output_zero_point", to.zero_point}},
                  dtype);
}

}  // namespace

FunctionName ModelScope::function_of(Index subgraph) {
  require(subgraph >= 0 && subgraph < std::ssize(file.subgraphs), "there is no subgraph {}", subgraph);
  if (is_called.insert(subgraph).second) called.push_back(subgraph);
  return {detail::format("subgraph_{}", subgraph)};
}

Output SubgraphScope::tensor(Index index) {
  const TensorEntry& entry = subgraph().tensors[index];
  if (!entry.unsupported.empty()) refuse_form(entry.unsupported);
  if (entry.is_variable)
    return emit.add_effect("ReadVariableOp", {variable(index)}, {{"dtype", entry.dtype}}, {{entry.dtype}})[0];
  if (tensors[index]) return tensors[index];
  // A constant with no elements has no data to tell it by.
  const bool is_empty = std::ranges::count(entry.traced_dims, 0) > 0 && dtypes::all.contains(entry.dtype);
  require(entry.value || is_empty, "the tensor {} is read before anything has computed it", quote(entry.name));
  define(index, emit.constant(entry.value ? entry.value : Tensor(entry.dtype, entry.traced_dims)));
  return tensors[index];
}

void SubgraphScope::define(Index index, const Output& value) {
  const TensorEntry& entry = subgraph().tensors[index];
  require(value.dtype == entry.dtype, "the tensor {} is {}, but is computed as {}", quote(entry.name), entry.dtype,
          value.dtype);
  if (entry.is_variable) return assign(index, value);
  // The converter may compute a tensor twice. Its name then stands for the later one.
  if (tensors[index] && !node_names.empty()) node_names[index] = emit.reserve_name(entry.name);
  tensors[index] = node_names.empty()
                       ? value
                       : emit.add_named(node_names[index], "Identity", {value}, {{"T", entry.dtype}}, entry.dtype);
}

void SubgraphScope::assign(Index index, const Output& value) {
  emit.add_effect("AssignVariableOp", {variable(index), value}, {{"dtype", subgraph().tensors[index].dtype}}, {});
}

Output SubgraphScope::variable(Index index) {
  const TensorEntry& entry = subgraph().tensors[index];
  require(entry.is_variable, "the tensor {} must be a variable", quote(entry.name));
  if (tensors[index]) return tensors[index];
  const std::string name = detail::format("subgraph_{}/state_{}", number, index);
  Emitter& start = model.top;
  const Output zero =
      start.number(static_cast<double>(entry.quantization ? entry.quantization.zero_points()[0] : 0), entry.dtype);
  const Output zeros = start.add("Fill", {start.integers(entry.traced_dims), zero}, {}, entry.dtype);
  model.starts.push_back({variable_handle(start, entry, name), zeros});
  return tensors[index] = variable_handle(emit, entry, name);
}

const TensorEntry& Translation::tensor_entry(Index index) const {
  const TensorEntry& tensor = scope.subgraph().tensors[index];
  if (!tensor.unsupported.empty()) refuse_form(tensor.unsupported);
  return tensor;
}

const TensorEntry& Translation::input_entry(int position) const {
  require(has(position), "it has no input {}", position);
  return tensor_entry(entry.inputs[position]);
}

const TensorEntry& Translation::output_entry(int position) const {
  require(position < std::ssize(entry.outputs), "it has no output {}", position);
  return tensor_entry(entry.outputs[position]);
}

std::vector<Port> Translation::output_ports() const {
  std::vector<Port> ports;
  for (const Index index : entry.outputs) ports.push_back({scope.subgraph().tensors[index].dtype});
  return ports;
}

Outputs Translation::inputs() const {
  Outputs all(entry.inputs.size());
  for (int position = 0; position < input_count(); ++position) all[position] = input(position);
  return all;
}

Output Translation::real(int position) const {
  return has(position) ? dequantized(emit, input(position), input_entry(position)) : Output();
}

void Translation::set(const Output& value, int position) const {
  output_entry(position);
  scope.define(entry.outputs[position], value);
}

void Translation::set_all(const Outputs& values) const {
  require(values.size() == entry.outputs.size(), "it has {} outputs, and must have {}", entry.outputs.size(),
          values.size());
  for (int position = 0; position < std::ssize(values); ++position) set(values[position], position);
}

void Translation::set_real(const Output& value, std::uint8_t activation, int position) const {
  set(quantized(emit, activated(emit, value, activation), output_entry(position)), position);
}

void Translation::assign(int position, const Output& value) const {
  input_entry(position);
  scope.assign(entry.inputs[position], value);
}

void refuse_form(std::string_view form) { throw Error(Code::unimplemented, std::string(form)); }

Output activated(Emitter& emit, const Output& x, std::uint8_t activation) {
  switch (activation) {
    case no_activation: return x;
    case relu: return emit.add("Relu", {x});
    case relu_n1_to_1: return emit.with_number("Minimum", emit.with_number("Maximum", x, -1), 1);
    case relu6: return emit.add("Relu6", {x});
    case tanh: return emit.add("Tanh", {x});
    default: refuse_form(detail::format("the fused activation {}", Index{activation}));
  }
}

Output dequantized_weights(Emitter& emit, const Output& x, const Quantization& quantization, int axis, int rank) {
  Dims dims(quantization.axis() ? rank - axis : 0, 1);
  if (!dims.empty()) dims[0] = std::ssize(quantization.scales());
  const std::vector<float> zero_points(quantization.zero_points().begin(), quantization.zero_points().end());
  Output values = emit.cast(x, DType::float32);
  if (std::ranges::count(zero_points, 0.0F) < std::ssize(zero_points)) {
    values = emit.add("Sub", {values, emit.constant(Tensor::of<float>(dims, zero_points))});
  }
  return emit.add("Mul", {values, emit.constant(Tensor::of<float>(dims, quantization.scales()))});
}

Output dequantized(Emitter& emit, const Output& x, const TensorEntry& tensor) {
  if (!tensor.is_quantized()) return x;
  const Quantization& quantization = tensor.quantization;
  if (!tensor.value && !quantization.axis()) return scaled(emit, x, DType::float32, Affine::of(tensor), {1, 0});
  return dequantized_weights(emit, x, quantization, quantization.axis().value_or(0), tensor.shape.rank());
}

Output quantized(Emitter& emit, const Output& x, const TensorEntry& tensor) {
  return tensor.is_quantized() ? scaled(emit, x, tensor.dtype, {1, 0}, Affine::of(tensor)) : x;
}

Output requantized(Emitter& emit, const Output& x, const TensorEntry& from, const TensorEntry& to) {
  if (from.dtype == to.dtype && from.quantization == to.quantization) return x;
  if (from.is_quantized() && to.is_quantized()) return scaled(emit, x, to.dtype, Affine::of(from), Affine::of(to));
  return from.dtype == to.dtype ? x : quantized(emit, dequantized(emit, x, from), to);
}

Affine Affine::of(const TensorEntry& tensor) {
  require(bool(tensor.quantization), "the tensor {} has no scale", quote(tensor.name));
  if (tensor.quantization.axis()) refuse_form("a scale for each channel of an activation");
  return {tensor.quantization.scales()[0], tensor.quantization.zero_points()[0]};
}

bool is_on_integers(const Translation& op, int count, std::uint8_t activation) {
  const auto fits = [&](const TensorEntry& tensor) {
    return tensor.dtype == op.output_dtype() && tensor.quantization && !tensor.quantization.axis();
  };
  bool do_all_fit = QuantizedOp::types.contains(op.output_dtype()) && fits(op.output_entry()) && activation <= relu6;
  for (int position = 0; position < count; ++position) do_all_fit = do_all_fit && fits(op.input_entry(position));
  return do_all_fit;
}

Attributes clamped_result(const Translation& op, std::uint8_t activation) {
  const Affine result = Affine::of(op.output_entry());
  const std::pair<Index, Index> range = integer_range(op.output_dtype());
  const auto integer = [&](float bound) {
    const float steps = std::round(bound / result.scale) + static_cast<float>(result.zero_point);
    return static_cast<Index>(std::clamp(steps, static_cast<float>(range.first), static_cast<float>(range.second)));
  };
  constexpr float infinity = std::numeric_limits<float>::infinity();
  constexpr std::array lows = {-infinity, 0.0F, -1.0F, 0.0F};
  constexpr std::array highs = {infinity, infinity, 1.0F, 6.0F};
  return {{"output_zero_point", result.zero_point},
          {"low", integer(lows.at(activation))},
          {"high", integer(highs.at(activation))}};
}

}  // namespace runnel::detail::tflite
