// Compares each vector loop on bytes with its portable twin, for every set of features that the processor can run.

#include "support/checks.hpp"
#include "support/chopping_cpu.hpp"
#include "support/graphs.hpp"

#include <runnel/kernels/cpu/quantized_layers.hpp>
#include <runnel/runnel.hpp>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <numeric>
#include <random>
#include <vector>

namespace runnel::test {
namespace {

using detail::CpuFeatures;

/// None, which gives the twins, and then each instruction set without and with its extensions.
std::vector<CpuFeatures> feature_sets() {
  std::vector<CpuFeatures> sets{{}};
  for (const InstructionSet set : supported_instruction_sets()) {
    sets.insert(sets.end(), {detail::required_features(set), detail::usable_features(set)});
  }
  return sets;
}

/// The op with the attribute `features`, a position among those sets.
template <class Op>
struct WithFeatures : Op {};

Tensor random_bytes(DType dtype, const Shape& shape, unsigned seed) {
  Tensor tensor = Tensor::uninitialized(dtype, shape);
  std::ranges::generate(std::span(static_cast<std::uint8_t*>(tensor.mutable_data()), tensor.byte_size()),
                        std::mt19937(seed));
  return tensor;
}

}  // namespace
}  // namespace runnel::test

template <class Op>
struct runnel::Kernel<runnel::test::WithFeatures<Op>, runnel::Cpu> {
  static Launch bind(Binding& op) {
    return Kernel<Op, Cpu>::bind_with(op, test::feature_sets().at(op.attribute<Index>("features")));
  }
};

namespace runnel::test {
namespace {

struct ByteLayer {
  std::string_view op;
  Shape input;
  Shape weights;
  Index channels;
  Attributes attributes{};
};

Tensor run_byte_layer(const ByteLayer& layer, DType dtype, Index weights_zero_point, bool has_constant_weights,
                      Index features) {
  using Kernels = KernelSet<WithFeatures<ops::QLinearMatMul>, WithFeatures<ops::QLinearConv2D>,
                            WithFeatures<ops::QLinearDepthwiseConv2D>>;
  const Index offset = dtype == DType::uint8 ? 128 : 0;
  const Index range = dtype == DType::int16 ? 256 : 1;
  // A sum's spread grows with the root of the depth, and most results should lie between the bounds.
  std::vector<float> scales(layer.channels, 0.004F / std::sqrt(static_cast<float>(layer.weights.size()) /
                                                               static_cast<float>(layer.channels)));
  Tensor bias(DType::int32, {layer.channels});
  for (Index c = 0; c < layer.channels; ++c) {
    scales[c] *= 1 + static_cast<float>(c % 7) / 8;
    bias.mutable_values<std::int32_t>()[c] = static_cast<std::int32_t>(c % 11 * 1000 - 5000);
  }
  scales[0] = 1e6F;  // whose products are beyond any int32
  Attributes attributes{{"features", features},
                        {"scales", scales},
                        {"input_zero_point", dtype == DType::int16 ? 0 : offset - 9},
                        {"weights_zero_point", weights_zero_point},
                        {"output_zero_point", offset + 5},
                        {"low", offset - 100 * range},
                        {"high", offset + 120 * range}};
  for (const auto& [key, value] : layer.attributes) attributes.set(key, value);

  const Tensor weights = random_bytes(DType::int8, layer.weights, 1);
  std::vector<Feed> feeds{{"x", random_bytes(dtype, layer.input, 2)}};
  if (!has_constant_weights) feeds.push_back({"w", weights});
  const Model model(graph_of({placeholder("x", PartialShape::unknown(), dtype),
                              constant("w", weights),
                              constant("b", bias),
                              {"y", std::string(layer.op), {"x", "w", "b"}, attributes}}));
  return Session<ChoppingCpu, InlineExecutor, Kernels>(model, ChoppingCpu{supported_instruction_sets()[0]})
      .run(feeds, {"y"})[0];
}

void check_against_twin(const ByteLayer& layer) {
  CAPTURE(layer.op, layer.input, layer.weights);
  for (const auto& [dtype, zero_point, is_constant] : {std::tuple(DType::int8, Index{0}, true),
                                                       {DType::uint8, -128, true},
                                                       {DType::int8, 37, false},
                                                       {DType::int16, 0, true}}) {
    const Tensor expected = run_byte_layer(layer, dtype, zero_point, is_constant, 0);
    for (Index features = 1; features < std::ssize(feature_sets()); ++features) {
      CAPTURE(to_string(dtype), zero_point, features);
      CHECK(difference(run_byte_layer(layer, dtype, zero_point, is_constant, features), expected) == "");
    }
  }
}

Attributes byte_window(const char* padding, Index stride, Index dilation = 1) {
  return {{"padding", padding}, {"strides", Dims{1, stride, stride, 1}}, {"dilations", Dims{1, dilation, dilation, 1}}};
}

std::vector<std::uint8_t> bytes_from(unsigned seed, Index count) {
  return elements<std::uint8_t>(random_bytes(DType::uint8, {count}, seed));
}

}  // namespace

TEST_CASE("products of bytes are the same bits in every microkernel") {
  constexpr std::string_view op = ops::QLinearMatMul::name;
  for (Index rows = 1; rows <= 7; ++rows) {
    for (const Index columns : {3, 24, 48, 70})
      check_against_twin({op, {rows, 5 + rows}, {5 + rows, columns}, columns});
  }
  check_against_twin({op, {130, 16}, {96, 16}, 96, {{"adj_y", true}}});
  check_against_twin(
      {op, {7, 9301}, {70, 9301}, 70, {{"adj_y", true}}});  // deeper than the rows that are staged at once
  check_against_twin({op, {3, 1, 9, 32}, {2, 32, 20}, 20});
}

TEST_CASE("products of int16 are exact where an int32 would overflow") {
  constexpr Index depth = 3000;
  Tensor x(DType::int16, {7, depth});
  Tensor weights(DType::int8, {depth, 20});
  std::ranges::fill(x.mutable_values<std::int16_t>(), -32768);
  std::ranges::fill(weights.mutable_values<std::int8_t>(), -128);
  // The bias leaves 5 of a sum of 3000 * 2^22.
  const Model model(graph_of({placeholder("x", x.shape(), x.dtype()),
                              constant("w", weights),
                              constant("b", Tensor::of<Index>({1}, {5 - (depth << 22)})),
                              {"y",
                               "_QLinearMatMul",
                               {"x", "w", "b"},
                               {{"scales", std::vector{1.0F}},
                                {"input_zero_point", 0},
                                {"weights_zero_point", 0},
                                {"output_zero_point", 0},
                                {"low", -32768},
                                {"high", 32767}}}}));
  for (const InstructionSet instructions : supported_instruction_sets()) {
    const Tensor y = Session(model, SingleThreadedCpu(instructions)).run({{"x", x}}, {"y"})[0];
    CHECK(std::ranges::count(y.values<std::int16_t>(), 5) == y.size());
  }
}

TEST_CASE("plain products of bytes are those of their int32") {
  const DType left = GENERATE(DType::int8, DType::uint8);
  const DType right = GENERATE(DType::int8, DType::uint8);
  const auto [x_shape, w_shape, adjoint] = GENERATE(
      std::tuple(Shape{2, 7, 23}, Shape{23, 13}, false), std::tuple(Shape{3, 5201, 4}, Shape{3, 70, 5201}, true),
      std::tuple(Shape{2, 0}, Shape{0, 5}, false), std::tuple(Shape{5, 64}, Shape{64, 1}, false));
  CAPTURE(to_string(left), to_string(right), x_shape, w_shape);
  const Tensor x = random_bytes(left, x_shape, 1);
  const Tensor w = random_bytes(right, w_shape, 2);
  const Attributes flags{{"adj_x", adjoint}, {"adj_y", adjoint}, {"Tout", DType::int32}};
  const Model model(graph_of({placeholder("x", x_shape, left),
                              constant("w", w),
                              {"y", "BatchMatMulV3", {"x", "w"}, flags},
                              {"wide_x", "Cast", {"x"}, {{"DstT", DType::int32}}},
                              {"wide_w", "Cast", {"w"}, {{"DstT", DType::int32}}},
                              {"expected", "BatchMatMulV3", {"wide_x", "wide_w"}, flags}}));
  const Tensor expected = Session(model).run({{"x", x}}, {"expected"})[0];
  for (const InstructionSet instructions : supported_instruction_sets()) {
    const Session session(model, ChoppingCpu{instructions});
    CHECK(difference(session.run({{"x", x}}, {"y"})[0], expected) == "");
    CHECK(difference(session.run({{"x", x}, {"w", w}}, {"y"})[0], expected) == "");
  }
  // Only a constant that was read from bytes gives way to its packed form, and must be unpacked again.
  const Model loaded = load_model_from_memory(serialize_graph_def(model.graph()));
  const Session session(loaded);
  session.run({{"x", x}}, {"y"});
  CHECK(difference(session.run({}, {"w"})[0], w) == "");
}

TEST_CASE("convolutions of bytes are the same bits in every microkernel") {
  constexpr std::string_view op = ops::QLinearConv2D::name;
  check_against_twin({op, {2, 9, 31, 3}, {32, 3, 3, 3}, 32, byte_window("SAME", 2)});
  check_against_twin({op, {1, 7, 8, 70}, {17, 3, 2, 70}, 17, byte_window("VALID", 1, 2)});
  check_against_twin({op, {1, 4, 5, 10}, {36, 1, 1, 5}, 36, byte_window("SAME", 1)});
  check_against_twin({op, {1, 3, 3, 301}, {5, 3, 3, 301}, 5, byte_window("SAME", 1)});
}

TEST_CASE("depthwise convolutions of bytes are the same bits in every loop") {
  constexpr std::string_view op = ops::QLinearDepthwiseConv2D::name;
  for (const Index stride : {1, 2, 3}) {
    for (const Index side : {3, 4, 5})
      check_against_twin({op, {2, 5, 19, 21}, {1, side, side, 21}, 21, byte_window("SAME", stride)});
  }
  check_against_twin({op, {1, 3, 200, 80}, {1, 3, 3, 80}, 80, byte_window("SAME", 1)});  // wider than the buffer
  check_against_twin({op, {1, 8, 9, 3}, {1, 3, 3, 6}, 6, byte_window("SAME", 1, 3)});
  check_against_twin({op, {1, 25, 1, 64}, {1, 23, 1, 64}, 64, byte_window("VALID", 1)});
}

TEST_CASE("the elementwise loops on bytes agree with their twins") {
  const std::vector<std::uint8_t> table = bytes_from(1, 256);
  const detail::IntegerRounding rounding = detail::IntegerRounding::of(DType::uint8, 100, 3, 250);
  for (const Index count : {1, 31, 64, 700}) {
    const std::vector<std::uint8_t> bytes = bytes_from(2, count);
    std::vector<float> floats = elements<float>(random_floats({count}));
    const auto results_of = [&](CpuFeatures usable) {
      std::vector<std::uint8_t> results(2 * count);
      detail::look_up_loop(usable)(table.data(), bytes.data(), results.data(), count);
      detail::quantizing_loop(usable)(floats.data(), &results[count], count, 200, rounding);
      const auto [scale, zero_point] = detail::spanning_loop(usable)(floats.data(), count);
      return std::tuple(results, std::isnan(scale) ? -1 : scale, zero_point);
    };
    for (const float odd :
         {0.0025F, 1e30F, -std::numeric_limits<float>::infinity(), std::numeric_limits<float>::quiet_NaN()}) {
      floats[count / 2] = odd;
      CAPTURE(count, odd);
      for (const CpuFeatures usable : feature_sets()) CHECK((results_of(usable) == results_of({})));
    }
  }
}

TEST_CASE("the arithmetic on two tensors of bytes agrees with its twin") {
  constexpr Index rows = 19;
  for (const Index columns : {5, 32, 150}) {
    const std::vector<std::uint8_t> x = bytes_from(1, rows * columns);
    const std::vector<std::uint8_t> y = bytes_from(2, rows * columns);
    for (int form = 0; form < 32; ++form) {
      // With these scales every product is exact, so a fused multiply-add changes nothing.
      const detail::QuantizedArithmetic arithmetic{
          static_cast<detail::QuantizedFunction>(form % 4),
          {0.375F, 0.046875F},
          {-7, 20},
          {4, -120, 110, detail::sign_flip(form / 4 % 2 == 0 ? DType::int8 : DType::uint8)}};
      const int broadcast = form / 8;
      const auto results_of = [&](CpuFeatures usable) {
        std::vector<std::uint8_t> z(rows * columns);
        detail::byte_binary_loop(usable)(arithmetic, {x.data(), y.data(), z.data(), rows, columns, columns,
                                                      broadcast == 1 ? 0 : columns, broadcast != 2, broadcast != 3});
        return z;
      };
      CAPTURE(columns, form);
      for (const CpuFeatures usable : feature_sets()) CHECK((results_of(usable) == results_of({})));
    }
  }
}

}  // namespace runnel::test
