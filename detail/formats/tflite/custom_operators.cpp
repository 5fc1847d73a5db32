// The custom operators that published models have: those of TFLite itself and of MediaPipe, and TensorFlow's own ops,
// which the converter calls Flex ops.

#include "../protobuf/message_writer.hpp"
#include "translation.hpp"

#include <runnel/io/graph_def.hpp>
#include <runnel/ops/detection.hpp>

#include <array>
#include <cmath>
#include <cstring>

namespace runnel::detail::tflite {
namespace {

constexpr std::string_view flex_prefix = "Flex";

/// A FlexBuffer's numbers as attributes. They are floats, but for those that are named here.
Attributes flex_attributes(const Translation& op, std::initializer_list<std::string_view> integers,
                           std::string_view flag = {}) {
  Attributes attributes;
  for (const auto& [key, value] : flex_numbers(op.entry.custom_options)) {
    require(std::abs(value) < 0x1p31 || std::isinf(value), "its option {} is out of range", quote(key));
    if (key == flag) {
      attributes.set(key, value != 0);
    } else if (std::ranges::count(integers, key) > 0 && std::isfinite(value)) {
      attributes.set(key, static_cast<Index>(value));
    } else {
      attributes.set(key, static_cast<float>(value));
    }
  }
  return attributes;
}

void detection(const Translation& op) {
  const Attributes attributes = flex_attributes(
      op, {"max_detections", "max_classes_per_detection", "detections_per_class", "num_classes"}, "use_regular_nms");
  constexpr DType real = DType::float32;
  op.set_all(op.emit.add_many(ops::DetectionPostProcess::name, {op.real(0), op.real(1), op.real(2)}, attributes,
                              {{real, "boxes"}, {real, "classes"}, {real, "scores"}, {real, "count"}}));
}

/// Its options are three int32 of a C struct: the padding, where 1 is SAME, and the strides along the width and the
/// height.
void transposed_convolution_with_bias(const Translation& op) {
  std::array<std::int32_t, 3> options{};
  require(op.entry.custom_options.size() >= sizeof(options), "its options are too short");
  std::memcpy(options.data(), op.entry.custom_options.data(), sizeof(options));
  const auto [padding, stride_x, stride_y] = options;
  const Dims& weights = op.input_entry(1).traced_dims;
  require(weights.size() == 4, "its weights must have 4 axes, but are {}", weights);

  Emitter& emit = op.emit;
  const Output input = emit.add("Slice", {emit.shape_of(op.input(0)), emit.integers({1}), emit.integers({2})});
  Output sizes = emit.add("Mul", {input, emit.integers({stride_y, stride_x})});
  if (padding != 1) sizes = emit.add("AddV2", {sizes, emit.integers({weights[1] - stride_y, weights[2] - stride_x})});
  translate_transposed_convolution(
      op, sizes, {{"padding", padding == 1 ? "SAME" : "VALID"}, {"strides", Dims{1, stride_y, stride_x, 1}}}, 0, 2, 0);
}

/// Its options are the op's name and its NodeDef.
void flex(const Translation& op) {
  // A GraphDef of that one node, which is given a name since it may have none.
  const std::string node =
      last_flex_string(op.entry.custom_options) + MessageWriter().bytes(FieldsOf{Proto::node}("name"), "node").finish();
  const Graph graph = parse_binary_graph_def(MessageWriter().bytes(FieldsOf{Proto::graph}("node"), node).finish(),
                                             {.repeated_bytes = node.size()});
  const Node& its = graph.nodes().front();
  // Which of TensorFlow's ops have effects is not known here, but those have a handle or give nothing.
  const auto is_handle = [](const auto& tensor) { return tensor.dtype == DType::resource; };
  const Outputs inputs = op.inputs();
  const bool has_effect = op.entry.outputs.empty() || std::ranges::any_of(inputs, is_handle);
  std::vector<Port> ports = op.output_ports();
  for (Port& port : ports) port.argument = "";
  op.set_all(has_effect ? op.emit.add_effect(its.op, inputs, its.attributes, ports)
                        : op.emit.add_many(its.op, inputs, its.attributes, ports));
}

}  // namespace

Translator find_custom_operator(std::string_view name) {
  if (name.starts_with(flex_prefix)) return &flex;
  if (name == "TFLite_Detection_PostProcess") return &detection;
  if (name == "Convolution2DTransposeBias") return &transposed_convolution_with_bias;
  return nullptr;
}

}  // namespace runnel::detail::tflite
