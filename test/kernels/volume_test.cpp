// The tuned forms of convolutions and pools over volumes, against the plain ones that float64 uses.

#include "support/checks.hpp"
#include "support/chopping_cpu.hpp"
#include "support/graphs.hpp"

#include <runnel/runnel.hpp>

#include <limits>
#include <numeric>

namespace runnel::test {
namespace {

Node to_dtype(std::string name, std::string input, DType dtype) {
  return {std::move(name), "Cast", {std::move(input)}, {{"DstT", dtype}}};
}

/// "y" is a convolution of "x" with a bias and a Relu, and "expected" the same in float64.
Model volume_layer(const Shape& x, const Tensor& filter, const Attributes& window) {
  return Model(graph_of({placeholder("x", x),
                         constant("w", filter),
                         constant("b", random_floats({filter.shape().back()}, 3)),
                         {"conv", "Conv3D", {"x", "w"}, window},
                         {"biased", "BiasAdd", {"conv", "b"}},
                         {"y", "Relu", {"biased"}},
                         to_dtype("x64", "x", DType::float64),
                         to_dtype("w64", "w", DType::float64),
                         {"conv64", "Conv3D", {"x64", "w64"}, window},
                         to_dtype("conv32", "conv64", DType::float32),
                         {"biased32", "BiasAdd", {"conv32", "b"}},
                         {"expected", "Relu", {"biased32"}}}));
}

}  // namespace

TEST_CASE("Winograd's method within planes gives the direct result, and the same bits however it is cut") {
  // One round and many, rounds that reach past the tiles and past the planes, and a filter within one plane.
  const auto [x_shape, w_shape, padding] =
      GENERATE(table<Shape, Shape, std::string>({{{2, 3, 9, 10, 16}, {3, 3, 3, 16, 33}, "SAME"},
                                                 {{1, 9, 15, 27, 17}, {2, 3, 3, 17, 32}, "VALID"},
                                                 {{1, 35, 7, 8, 16}, {3, 3, 3, 16, 32}, "SAME"},
                                                 {{2, 2, 12, 12, 32}, {1, 3, 3, 32, 32}, "SAME"}}));
  const Model model = volume_layer(x_shape, random_floats(w_shape, 2), {{"strides", Dims(5, 1)}, {"padding", padding}});
  Tensor x = random_floats(x_shape);
  const Session session(model);
  const Tensor expected = session.run({{"x", x}}, {"expected"})[0];
  const Tensor y = session.run({{"x", x}}, {"y"})[0];
  CHECK(difference(y, expected, {1e-4, 2e-4}) == "");
  CHECK(difference(y, Session(model, Options{.optimize = false}).run({{"x", x}}, {"y"})[0]) != "");
  CHECK(difference(Session(model, ChoppingCpu{SingleThreadedCpu().instruction_set()}).run({{"x", x}}, {"y"})[0], y) ==
        "");
}

TEST_CASE("an infinity or a NaN in a volume reaches only the voxels whose windows have it") {
  const Shape shape{2, 4, 8, 8, 16};
  const Session session(
      volume_layer(shape, random_floats({3, 3, 3, 16, 32}, 2), {{"strides", Dims(5, 1)}, {"padding", "SAME"}}));
  Tensor x = random_floats(shape);
  x.mutable_values<float>()[x.size() - 1000] =
      GENERATE(std::numeric_limits<float>::infinity(), std::numeric_limits<float>::quiet_NaN());
  const std::vector results = session.run({{"x", x}}, {"y", "expected"});
  CHECK(difference(results[0], results[1], {1e-4, 2e-4}) == "");
}

TEST_CASE("pooling over volumes and long lines is right for any number of channels") {
  const Shape size = GENERATE(Shape{2, 5, 4, 13}, Shape{1, 1, 1, 700});
  const Attributes window{{"ksize", Dims{1, 2, 3, 4, 1}}, {"strides", Dims{1, 2, 1, 2, 1}}, {"padding", "SAME"}};
  for (const char* op : {"MaxPool3D", "AvgPool3D"}) {
    const Model model(graph_of({placeholder("x"),
                                {"y", op, {"x"}, window},
                                to_dtype("wide", "x", DType::float64),
                                {"pooled", op, {"wide"}, window},
                                to_dtype("expected", "pooled", DType::float32)}));
    for (const Index channels : {1, 21, 87}) {
      const Tensor x = random_floats({size[0], size[1], size[2], size[3], channels});
      for (const InstructionSet instructions : supported_instruction_sets()) {
        CAPTURE(op, size, channels, to_string(instructions));
        const std::vector results = Session(model, ChoppingCpu{instructions}).run({{"x", x}}, {"y", "expected"});
        CHECK(difference(results[0], results[1], {1e-6, 1e-6}) == "");
      }
    }
  }
}

TEST_CASE("a transposed Conv3D whose filter is flat is the adjoint of that convolution") {
  const auto dot = [](const Tensor& a, const Tensor& b) {
    const auto values = a.values<float>();
    return std::inner_product(values.begin(), values.end(), b.values<float>().begin(), 0.0);
  };
  for (const std::string format : {"NDHWC", "NCDHW"}) {
    for (const auto& [side, stride] : {std::pair<Index, Index>{3, 1}, {2, 2}, {3, 2}}) {
      CAPTURE(format, side, stride);
      const bool is_last = format == "NDHWC";
      const Tensor x = random_floats(is_last ? Shape{2, 3, 12, 10, 16} : Shape{2, 16, 3, 12, 10});
      const Attributes window{{"strides", is_last ? Dims{1, 1, stride, stride, 1} : Dims{1, 1, 1, stride, stride}},
                              {"padding", "SAME"},
                              {"data_format", format}};
      const Graph graph = graph_of({placeholder("x"),
                                    constant("w", random_floats({1, side, side, 16, 32}, 2)),
                                    {"y", "Conv3D", {"x", "w"}, window},
                                    {"shape", "Shape", {"x"}},
                                    {"back", "Conv3DBackpropInputV2", {"shape", "w", "y"}, window}});
      const std::vector<Tensor> results = GraphRunner().run(graph, {{"x", x}}, {"y", "back"});
      CHECK(dot(x, results[1]) == Approx(dot(results[0], results[0])).epsilon(1e-5));
    }
  }
}

}  // namespace runnel::test
