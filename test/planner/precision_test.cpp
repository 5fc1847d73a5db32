// `Options::precision`: what it computes, what it leaves alone, and the memory that it takes.

#include "passes.hpp"
#include "support/allocations.hpp"
#include "support/chopping_cpu.hpp"
#include "support/kernels.hpp"

#include <runnel/detail/devices/cpu_features.hpp>
#include <runnel/ops/quantized_layers.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace runnel::test {
namespace {

constexpr std::array narrow_precisions = {Precision::bfloat16, Precision::int8};

/// A node "y" of "x" and "w".
struct NarrowLayer {
  Node node;
  Shape input;
  Shape weights;

  Graph graph(const Tensor& values) const { return graph_of({placeholder("x"), constant("w", values), node}); }
  Graph graph() const { return graph(random_floats(weights, 2)); }
};

std::vector<NarrowLayer> narrow_layers() {
  const auto convolution = [](Index stride) {
    return Node{"y", "Conv2D", {"x", "w"}, {{"padding", "SAME"}, {"strides", Dims{1, stride, stride, 1}}}};
  };
  const auto einsum = [](const char* equation) { return Node{"y", "Einsum", {"x", "w"}, {{"equation", equation}}}; };
  return {{{"y", "MatMul", {"x", "w"}}, {13, 75}, {75, 70}},
          {{"y", "MatMul", {"x", "w"}, {{"transpose_b", true}}}, {2, 2700}, {9, 2700}},
          {{"y", "BatchMatMulV2", {"x", "w"}}, {3, 50, 64}, {64, 128}},
          {einsum("abc,cde->abde"), {2, 7, 64}, {64, 5, 16}},
          {einsum("abcd,cde->abe"), {2, 7, 5, 16}, {5, 16, 64}},
          {convolution(1), {2, 9, 11, 32}, {3, 2, 32, 24}},
          {convolution(2), {2, 9, 11, 3}, {7, 7, 3, 32}},
          {convolution(1), {2, 5, 5, 64}, {1, 1, 64, 64}}};
}

Tensor run_narrow(const Model& model, const Tensor& x, Precision precision,
                  InstructionSet instructions = supported_instruction_sets()[0]) {
  return Session(model, SingleThreadedCpu(instructions), InlineExecutor(), {.precision = precision})
      .run({{"x", x}}, {"y"})[0];
}

/// The norm of the difference over that of `expected`.
double relative_error(const Tensor& got, const Tensor& expected) {
  double error = 0;
  double norm = 0;
  for (Index i = 0; i < expected.size(); ++i) {
    error += std::pow(got.values<float>()[i] - expected.values<float>()[i], 2);
    norm += std::pow(expected.values<float>()[i], 2);
  }
  return std::sqrt(error / norm);
}

Tensor in_bfloat16_steps(const Tensor& floats) {
  Tensor rounded = floats.clone();
  for (float& value : rounded.mutable_values<float>()) value = static_cast<float>(BFloat16(value));
  return rounded;
}

Tensor first_example(const Tensor& batch) {
  const Shape shape = detail::with_dim(batch.shape().dims(), 0, 1);
  return Tensor::of<float>(shape, batch.values<float>().first(shape.size()));
}

}  // namespace

TEST_CASE("a narrow precision is as far from float32 as its rounding explains") {
  for (const NarrowLayer& layer : narrow_layers()) {
    const Model model(layer.graph());
    const Tensor x = random_floats(layer.input);
    const Tensor exact = run_narrow(model, x, Precision::float32);
    for (const InstructionSet instructions : supported_instruction_sets()) {
      CAPTURE(layer.node.op, layer.weights, to_string(instructions));
      // Uniform numbers rounded to 255 steps are off by 0.4%, and to 8 bits of mantissa by 0.15%. Both operands may be.
      CHECK(relative_error(run_narrow(model, x, Precision::int8, instructions), exact) == Approx(0.005).margin(0.002));
      CHECK(relative_error(run_narrow(model, x, Precision::bfloat16, instructions), exact) ==
            Approx(0.002).margin(0.001));
    }
  }
}

TEST_CASE("bfloat16 sums in float32, so operands that it can hold lose nothing") {
  for (const NarrowLayer& layer : narrow_layers()) {
    const Model model(layer.graph(in_bfloat16_steps(random_floats(layer.weights, 2))));
    const Tensor x = in_bfloat16_steps(random_floats(layer.input));
    CAPTURE(layer.node.op, layer.weights);
    CHECK(relative_error(run_narrow(model, x, Precision::bfloat16), run_narrow(model, x, Precision::float32)) < 1e-5);
  }
}

TEST_CASE("in a narrow precision, a result depends neither on the rest of its batch nor on the threads") {
  for (const NarrowLayer& layer : narrow_layers()) {
    const Model model(layer.graph());
    Tensor x = random_floats(layer.input);
    x.mutable_values<float>().back() = 1e6F;
    for (const Precision precision : narrow_precisions) {
      CAPTURE(layer.node.op, layer.weights, to_string(precision));
      const Tensor y = run_narrow(model, x, precision);
      CHECK(relative_error(run_narrow(model, first_example(x), precision), first_example(y)) < 1e-5);
      CHECK(difference(
                Session(model, ChoppingCpu{supported_instruction_sets()[0]}, InlineExecutor(), {.precision = precision})
                    .run({{"x", x}}, {"y"})[0],
                y) == "");
    }
  }
}

TEST_CASE("a narrow precision keeps the epilogue, zeros, and numbers that are not finite") {
  Tensor weights = random_floats({64, 64}, 2);
  const auto model_with = [](const Tensor& its_weights) {
    return Model(graph_of({placeholder("x"),
                           constant("w", its_weights),
                           constant("b", random_floats({64}, 3)),
                           {"p", "MatMul", {"x", "w"}},
                           {"q", "BiasAdd", {"p", "b"}},
                           {"r", "AddV2", {"q", "x"}},
                           {"y", "Tanh", {"r"}}}));
  };
  Tensor x = random_floats({3, 64});
  std::fill_n(x.mutable_values<float>().begin(), 64, 0.0F);
  x.mutable_values<float>().back() = std::numeric_limits<float>::quiet_NaN();
  for (const float weight : {0.5F, std::numeric_limits<float>::infinity()}) {
    weights.mutable_values<float>()[0] = weight;
    const Model model = model_with(weights.clone());
    for (const Precision precision : narrow_precisions) {
      CHECK(difference(run_narrow(model, x, precision), run_narrow(model, x, Precision::float32), {0, 0.06}) == "");
    }
  }
}

TEST_CASE("a convolution with a prologue is narrowed too") {
  const Model model(graph_of({placeholder("x", {1, 6, 5, 32}),
                              constant("axis", Tensor::scalar<std::int32_t>(3)),
                              constant("w", random_floats({1, 1, 64, 64}, 2)),
                              {"both", "ConcatV2", {"x", "x", "axis"}},
                              {"y", "Conv2D", {"both", "w"}, {{"padding", "SAME"}, {"strides", Dims{1, 1, 1, 1}}}}}));
  const Tensor x = random_floats({1, 6, 5, 32});
  for (const Precision precision : narrow_precisions) {
    CHECK(relative_error(run_narrow(model, x, precision), run_narrow(model, x, Precision::float32)) ==
          Approx(0.004).margin(0.003));
  }
}

TEST_CASE("an embedding is rounded with a scale for each row") {
  Tensor table = random_floats({100, 64});
  std::ranges::for_each(table.mutable_values<float>().first(64), [](float& value) { value *= 1e-6F; });
  const Model model(graph_of({placeholder("x", {1}, DType::int32), constant("w", table), {"y", "Gather", {"w", "x"}}}));
  const Tensor row = Tensor::of<std::int32_t>({1}, {0});
  CHECK(relative_error(run_narrow(model, row, Precision::int8), first_example(table)) == Approx(0.004).margin(0.002));
}

TEST_CASE("weights that a run is fed, and small ones, stay in float32") {
  const NarrowLayer small{{"y", "MatMul", {"x", "w"}}, {4, 32}, {32, 32}};
  const Model model(small.graph());
  const Tensor x = random_floats(small.input);
  CHECK(difference(run_narrow(model, x, Precision::int8), run_narrow(model, x, Precision::float32)) == "");
  const std::vector<Feed> feeds{{"x", x}, {"w", random_floats({32, 512})}};
  CHECK(difference(Session(model, Options{.precision = Precision::int8}).run(feeds, {"y"})[0],
                   Session(model).run(feeds, {"y"})[0]) == "");
}

TEST_CASE("a convolution that Winograd's method computes faster than bfloat16 could stays in float32") {
  const NarrowLayer layer{{"y", "Conv2D", {"x", "w"}, {{"padding", "SAME"}, {"strides", Dims{1, 1, 1, 1}}}},
                          {1, 16, 16, 64},
                          {3, 3, 64, 64}};
  const Model model(layer.graph());
  const Tensor x = random_floats(layer.input);
  CHECK(difference(run_narrow(model, x, Precision::bfloat16), run_narrow(model, x, Precision::float32)) == "");
}

TEST_CASE("rounded weights replace the model's own only if it was loaded so") {
  const NarrowLayer layer{{"y", "MatMul", {"x", "w"}}, {1, 512}, {512, 512}};
  const std::string bytes = serialize_graph_def(layer.graph());
  const Tensor x = random_floats(layer.input);
  const Tensor exact = run_narrow(Model(layer.graph()), x, Precision::float32);
  const bool has_narrow_weights =
      detail::usable_features(supported_instruction_sets()[0]).has_all({detail::CpuFeature::avx2});
  for (const Precision precision : narrow_precisions) {
    const Model keeping = load_model_from_memory(bytes);
    const Tensor rounded = run_narrow(keeping, x, precision);
    CHECK(difference(run_narrow(keeping, x, Precision::float32), exact) == "");

    std::optional<Session<>> session;
    const Allocations allocations = allocations_in([&] {
      session.emplace(load_model_from_memory(bytes, {.keep_wide_weights = false}), Options{.precision = precision});
      session->run({{"x", x}}, {"y"});
    });
    const Index bytes_of_each = precision == Precision::int8 ? 1 : 2;
    if (has_narrow_weights) CHECK(allocations.kept < layer.weights.size() * bytes_of_each + 100'000);
    CHECK(difference(session->run({{"x", x}}, {"y", "x"})[0], rounded) == "");  // which is another plan
  }
}

TEST_CASE("a precision that cannot be had is refused") {
  const Model model(narrow_layers()[0].graph());
  const std::vector<Feed> feeds{{"x", random_floats({1, 75})}};
  const Options options{.precision = Precision::int8};
  check_error([&] { Session(model, Options{.optimize = false, .precision = Precision::int8}); }, Code::invalid_argument,
              {"int8", "optimiser"});
  check_error([&] { Session<SingleThreadedCpu, InlineExecutor, FewKernels>(model, options).run(feeds, {"y"}); },
              Code::invalid_argument, {"NarrowKernels"});
  using Asking = Session<SingleThreadedCpu, InlineExecutor, KernelSet<FewKernels, NarrowKernels>>;
  CHECK(difference(Asking(model, options).run(feeds, {"y"})[0], Session(model, options).run(feeds, {"y"})[0]) == "");
}

TEST_CASE("a stride moves up through quantised convolutions and their residual") {
  const auto bytes = [](const Shape& shape) {
    Tensor tensor(DType::int8, shape);
    std::ranges::generate(tensor.mutable_values<std::int8_t>(), [i = 0]() mutable { return i++ * 37 % 101 - 50; });
    return tensor;
  };
  const Attributes result{{"output_zero_point", 3}, {"low", -128}, {"high", 127}};
  const auto with = [&](Attributes attributes) {
    for (const auto& [key, value] : result) attributes.set(key, value);
    return attributes;
  };
  const auto convolution = [&](const char* name, const char* image, const char* weights, Index stride) {
    return Node{name,
                "_QLinearConv2D",
                {image, weights, "b"},
                with({{"padding", "SAME"},
                      {"strides", Dims{1, stride, stride, 1}},
                      {"scales", std::vector{0.01F}},
                      {"input_zero_point", 3},
                      {"weights_zero_point", 0}})};
  };
  const Graph graph = graph_of({placeholder("x", {1, 7, 6, 4}, DType::int8),
                                constant("wide", bytes({4, 3, 3, 4})),
                                constant("single", bytes({4, 1, 1, 4})),
                                constant("b", Tensor::of<std::int32_t>({1}, {7})),
                                convolution("first", "x", "wide", 1),
                                convolution("second", "first", "single", 1),
                                {"sum",
                                 "_QLinearBinary",
                                 {"second", "x"},
                                 with({{"function", "add"},
                                       {"x_scale", 1.0F},
                                       {"y_scale", 1.0F},
                                       {"output_scale", 2.0F},
                                       {"x_zero_point", 3},
                                       {"y_zero_point", 3}})},
                                convolution("y", "sum", "single", 2)});
  const std::string steps = after<detail::HoistStrides>(graph);
  CAPTURE(steps);
  CHECK(steps.find("int8[1, 7, 6, 4] =") == std::string::npos);
  CHECK(steps.find("_Subsample") == steps.rfind("_Subsample"));
  check_optimized(graph, {{"x", bytes({1, 7, 6, 4})}}, {});
}

}  // namespace runnel::test
