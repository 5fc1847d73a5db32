// The passes that move work across convolutions, or into them.

#include "passes.hpp"
#include "support/chopping_cpu.hpp"

#include <cmath>
#include <limits>

namespace runnel::test {
namespace {

using detail::FusePrologues;
using detail::HoistPools;
using detail::HoistStrides;

Node images(std::string name, Index channels) {
  return placeholder(std::move(name), {unknown_dim, unknown_dim, unknown_dim, channels});
}

Node convolved(std::string name, std::string image, std::string filter, Index stride = 1,
               const char* padding = "SAME") {
  return {std::move(name),
          "Conv2D",
          {std::move(image), std::move(filter)},
          {{"strides", Dims{1, stride, stride, 1}}, {"padding", padding}}};
}

/// Compares with the graph as it is written, for each instruction set, and for two ways to divide the loops.
void check_rewritten(const Graph& graph, const std::vector<Feed>& feeds) {
  const Model model(graph);
  const Tensor expected = Session(model, Options{.optimize = false}).run(feeds, {"y"})[0];
  for (const InstructionSet instructions : supported_instruction_sets()) {
    CAPTURE(to_string(instructions));
    const Tensor got = Session(model, SingleThreadedCpu(instructions)).run(feeds, {"y"})[0];
    CHECK(difference(got, expected, {1e-5, 1e-4}) == "");
    CHECK(difference(Session(model, ChoppingCpu{instructions}).run(feeds, {"y"})[0], got) == "");
  }
}

Tensor with_a_nan(const Shape& shape) {
  Tensor x = random_floats(shape);
  x.mutable_values<float>()[x.size() / 2] = std::nanf("");
  return x;
}

Graph pooled_convolution(const Tensor& filter, const char* pool = "AvgPool") {
  return graph_of(
      {images("x", 3),
       constant("w", filter),
       convolved("c", "x", "w"),
       {"y", pool, {"c"}, {{"ksize", Dims{1, 3, 3, 1}}, {"strides", Dims{1, 2, 2, 1}}, {"padding", "SAME"}}}});
}

/// The end of one stage of a ResNet, and the two convolutions that start the next.
Graph resnet_stages(Index window, const char* padding, Index second_stride, const char* residual = "rectified") {
  return graph_of({images("x", 4),
                   constant("a", random_floats({window, window, 4, 4}, 2)),
                   constant("b", random_floats({1, 1, 4, 4}, 3)),
                   convolved("skip", "x", "a", 1, padding),
                   {"rectified", "Relu", {"skip"}},
                   convolved("wide", "rectified", "b"),
                   convolved("narrow", "wide", "b"),
                   {"sum", "AddV2", {"narrow", residual}},
                   convolved("left", "sum", "b", 2),
                   constant("c", random_floats({1, 1, 4, 4}, 4)),
                   convolved("right", "sum", "c", second_stride, "VALID"),
                   {"y", "Maximum", {"left", "right"}}});
}

/// A layer of a DenseNet, after two others.
Graph dense_layer(Index channels) {
  const Index all = 3 + 2 * channels;
  Tensor variance = random_floats({all}, 5);
  for (float& value : variance.mutable_values<float>()) value += 2;
  return graph_of({images("x", 3),
                   images("a", channels),
                   images("b", channels),
                   integers("axis", {}, {-1}),
                   constant("v", random_floats({all}, 4)),
                   constant("variance", variance),
                   constant("w", random_floats({1, 1, all, 19}, 6)),
                   {"xa", "ConcatV2", {"x", "a", "axis"}, {{"N", 2}}},
                   {"xab", "ConcatV2", {"xa", "b", "axis"}, {{"N", 2}}},
                   {"norm", "FusedBatchNormV3", {"xab", "v", "v", "v", "variance"}, {{"is_training", false}}},
                   {"rectified", "Relu", {"norm"}},
                   convolved("c", "rectified", "w"),
                   {"y", "Tanh", {"c"}}});
}

Graph squeeze_and_excite() {
  return graph_of({images("x", 20),
                   integers("axes", {2}, {1, 2}),
                   constant("w", random_floats({1, 1, 20, 20}, 2)),
                   {"gate", "Mean", {"x", "axes"}, {{"keep_dims", true}}},
                   {"gated", "Mul", {"gate", "x"}},
                   convolved("c", "gated", "w"),
                   {"y", "AddV2", {"c", "x"}}});
}

}  // namespace

TEST_CASE("an average pool moves before a 1x1 convolution") {
  Tensor filter = random_floats({1, 1, 3, 16});
  CHECK(after<HoistPools>(pooled_convolution(filter)) == R"(
program(%0: float32[?0, ?1, ?2, 3] "x") {
  %1: float32[?0, ?3, ?4, 3] = AvgPool(%0) {ksize = [1, 3, 3, 1], padding = "SAME", strides = [1, 2, 2, 1]} "y"
  %2: float32[?0, ?5, ?6, 16] = Conv2D(%1, float32[1, 1, 3, 16]) {padding = "SAME", strides = [1, 1, 1, 1]} "c"
  return %2
}
)");
  check_rewritten(pooled_convolution(filter), {{"x", with_a_nan({2, 7, 6, 3})}});

  CHECK_FALSE(changes<HoistPools>(pooled_convolution(filter, "MaxPool")));
  CHECK_FALSE(changes<HoistPools>(pooled_convolution(random_floats({1, 2, 3, 16}))));
  filter.mutable_values<float>()[1] = std::numeric_limits<float>::infinity();
  CHECK_FALSE(changes<HoistPools>(pooled_convolution(filter)));
}

TEST_CASE("a stride that all readers take moves up through convolutions") {
  CHECK('\n' + Session(Model(resnet_stages(3, "SAME", 2))).to_ir({.feeds = {"x"}, .fetches = {"y"}}) == R"(
program(%0: float32[?0, ?1, ?2, 4] "x") {
  %1: float32[?0, ?3, ?4, 4] = Conv2D+Relu(%0, float32[3, 3, 4, 4]) {explicit_paddings = [0, 0, 1, 1, 1, 1, 0, 0], padding = "EXPLICIT", strides = [1, 2, 2, 1]} "skip"
  %2: float32[?0, ?5, ?6, 4] = Conv2D(%1, float32[1, 1, 4, 4]) {explicit_paddings = [0, 0, 0, 0, 0, 0, 0, 0], padding = "EXPLICIT", strides = [1, 1, 1, 1]} "wide"
  %3: float32[?0, ?7, ?8, 4] = Conv2D+AddV2(%2, float32[1, 1, 4, 4], %1) {explicit_paddings = [0, 0, 0, 0, 0, 0, 0, 0], padding = "EXPLICIT", strides = [1, 1, 1, 1]} "narrow"
  %4: float32[?0, ?9, ?10, 4] = Conv2D(%3, float32[1, 1, 4, 4]) {padding = "SAME", strides = [1, 1, 1, 1]} "left"
  %5: float32[?0, ?11, ?12, 4] = Conv2D(%3, float32[1, 1, 4, 4]) {padding = "VALID", strides = [1, 1, 1, 1]} "right"
  %6: float32[?0, ?13, ?14, 4] = Maximum(%4, %5) "y"
  return %6
}
)");
  const auto chain = [](Index window, const char* padding, Index other_stride) {
    return graph_of({images("x", 4),
                     constant("a", random_floats({window, window, 4, 4}, 2)),
                     constant("b", random_floats({1, 1, 4, 4}, 3)),
                     convolved("first", "x", "a", 1, padding),
                     convolved("left", "first", "b", 2),
                     convolved("right", "first", "b", other_stride, "VALID"),
                     {"y", "Mul", {"left", "right"}}});
  };
  CHECK(changes<HoistStrides>(chain(3, "SAME", 2)));
  CHECK_FALSE(changes<HoistStrides>(chain(3, "SAME", 3)));
  for (const Shape& shape : {Shape{2, 7, 8, 4}, Shape{1, 4, 5, 4}}) {
    check_rewritten(resnet_stages(3, "SAME", 2), {{"x", with_a_nan(shape)}});
    check_rewritten(resnet_stages(3, "SAME", 2, "x"), {{"x", with_a_nan(shape)}});  // whose residual is subsampled
    for (const Index window : {2, 3, 4}) {
      for (const char* padding : {"SAME", "VALID"})
        check_rewritten(chain(window, padding, 2), {{"x", with_a_nan(shape)}});
    }
  }
}

TEST_CASE("concatenations, a batch norm and a clamp become a convolution's prologue") {
  CHECK(after<FusePrologues>(dense_layer(8)) == R"(
program(%0: float32[?0, ?1, ?2, 3] "x", %1: float32[?3, ?4, ?5, 8] "a", %2: float32[?6, ?7, ?8, 8] "b") {
  %3: float32[?6, ?7, ?8, 19] = _Conv2DWithPrologue<Conv2D+FusedBatchNormV3+Relu+ConcatV2>(%0, float32[1, 1, 19, 19], %1, %2, float32[19], float32[19]) {clamp = [0, inf], pieces = [0, 2, 3], scale = 4, shift = 5} "c"
  %4: float32[?6, ?7, ?8, 19] = Tanh(%3) "y"
  return %4
}
)");
  for (const Index channels : {5, 18}) {
    for (const auto& [height, width] : {std::pair<Index, Index>{2, 3}, {11, 13}}) {
      check_rewritten(dense_layer(channels), {{"x", with_a_nan({2, height, width, 3})},
                                              {"a", random_floats({2, height, width, channels}, 2)},
                                              {"b", random_floats({2, height, width, channels}, 3)}});
    }
  }
  const Session session{Model(dense_layer(8))};
  check_error(
      [&] {
        session.run({{"x", random_floats({1, 2, 2, 3})},
                     {"a", random_floats({1, 2, 3, 8})},
                     {"b", random_floats({1, 2, 2, 8})}},
                    {"y"});
      },
      Code::invalid_argument, {"cannot join", "[1, 2, 3, 8]"});
}

TEST_CASE("a 3x3 convolution reads the pieces of a concatenation where they lie") {
  const auto joined_layer = [](Index channels, Index stride) {
    return graph_of({images("x", 16),
                     images("a", channels),
                     integers("axis", {}, {3}),
                     constant("w", random_floats({3, 3, 32 + channels, 20}, 6)),
                     {"xax", "ConcatV2", {"x", "a", "x", "axis"}, {{"N", 3}}},
                     convolved("c", "xax", "w", stride),
                     {"y", "Softsign", {"c"}}});
  };
  CHECK_THAT(after<FusePrologues>(joined_layer(21, 1)), has_text("_Conv2DOfPieces<Conv2D+ConcatV2>"));
  CHECK_FALSE(changes<FusePrologues>(joined_layer(15, 1)));
  CHECK_FALSE(changes<FusePrologues>(joined_layer(21, 2)));
  // The first image is too small for Winograd's method.
  for (const auto& [height, width] : {std::pair<Index, Index>{1, 2}, {9, 7}, {30, 41}}) {
    check_rewritten(joined_layer(21, 1),
                    {{"x", random_floats({2, height, width, 16})}, {"a", with_a_nan({2, height, width, 21})}});
  }
}

TEST_CASE("the gate of squeeze-and-excite becomes a convolution's prologue") {
  CHECK(changes<FusePrologues>(squeeze_and_excite()));
  for (const Shape& shape : {Shape{1, 3, 3, 20}, Shape{5, 7, 7, 20}, Shape{3, 1, 1, 20}})
    check_rewritten(squeeze_and_excite(), {{"x", with_a_nan(shape)}});
}

TEST_CASE("what can join the cluster before it does not become a prologue") {
  CHECK_FALSE(changes<FusePrologues>(graph_of({images("x", 4),
                                               constant("w", random_floats({1, 1, 4, 4})),
                                               {"t", "Tanh", {"x"}},
                                               {"r", "Relu", {"t"}},
                                               convolved("y", "r", "w")})));
}

TEST_CASE("a transposed convolution applies the steps after it") {
  for (const auto& [window, stride] : {std::pair<Index, Index>{2, 2}, {3, 2}, {3, 1}, {1, 1}}) {
    for (const Index size : {0, 3, 12}) {
      CAPTURE(window, stride, size);
      const auto side = static_cast<std::int32_t>(size * stride + (size == 0 ? window - 1 : window - stride));
      const Graph graph = graph_of({placeholder("x", {2, size, size, 16}),
                                    placeholder("skip", {2, side, side, 17}),
                                    integers("sizes", {4}, {2, side, side, 17}),
                                    constant("w", random_floats({window, window, 17, 16}, 2)),
                                    constant("bias", random_floats({17}, 3)),
                                    {"up",
                                     "Conv2DBackpropInput",
                                     {"sizes", "w", "x"},
                                     {{"strides", Dims{1, stride, stride, 1}}, {"padding", "VALID"}}},
                                    {"biased", "BiasAdd", {"up", "bias"}},
                                    {"sum", "AddV2", {"biased", "skip"}},
                                    {"t", "Tanh", {"sum"}},
                                    {"y", "Mul", {"t", "skip"}}});
      check_rewritten(graph,
                      {{"x", random_floats({2, size, size, 16})}, {"skip", random_floats({2, side, side, 17}, 4)}});
    }
  }
}

}  // namespace runnel::test
