#include "passes.hpp"

namespace runnel::test {
namespace {

using detail::FoldTransposes;

Graph two_transposes(std::initializer_list<std::int32_t> first, std::initializer_list<std::int32_t> second) {
  return graph_of({placeholder("x", {2, 3, 4}),
                   integers("p", {3}, first),
                   integers("q", {3}, second),
                   {"t", "Transpose", {"x", "p"}},
                   {"u", "Transpose", {"t", "q"}},
                   {"y", "Neg", {"u"}}});
}

Graph batch_product(DType dtype, std::initializer_list<std::int32_t> order) {
  return graph_of({placeholder("x", {3, 3, 3}, dtype),
                   integers("p", {3}, order),
                   {"t", "Transpose", {"x", "p"}},
                   {"y", "BatchMatMulV2", {"t", "t"}, {{"adj_y", true}}}});
}

Graph channels_first_network() {
  const Attributes same{{"data_format", "NCHW"}, {"strides", Dims{1, 1, 1, 1}}, {"padding", "SAME"}};
  const Attributes padded{{"data_format", "NCHW"},
                          {"strides", Dims{1, 1, 2, 1}},
                          {"dilations", Dims{1, 1, 1, 2}},
                          {"padding", "EXPLICIT"},
                          {"explicit_paddings", Dims{0, 0, 0, 0, 1, 2, 3, 0}}};
  const Attributes pool{
      {"data_format", "NCHW"}, {"ksize", Dims{1, 1, 2, 3}}, {"strides", Dims{1, 1, 1, 2}}, {"padding", "VALID"}};
  return graph_of({placeholder("x", {2, 3, 9, 8}),
                   constant("a", random_floats({3, 3, 3, 4}, 2)),
                   constant("b", random_floats({1, 1, 4, 4}, 3)),
                   constant("bias", Tensor::of<float>({4}, {1, 2, 3, 4})),
                   constant("scale", Tensor::of<float>({4, 1, 1}, {5, 6, 7, 8})),
                   {"first", "Conv2D", {"x", "a"}, padded},
                   {"biased", "BiasAdd", {"first", "bias"}, {{"data_format", "NCHW"}}},
                   {"second", "Conv2D", {"biased", "b"}, same},
                   {"scaled", "Mul", {"scale", "second"}},
                   {"sum", "AddV2", {"scaled", "biased"}},
                   {"y", "MaxPool", {"sum"}, pool}});
}

}  // namespace

TEST_CASE("transposes that undo each other go, and others become one") {
  CHECK(after<FoldTransposes>(two_transposes({1, 2, 0}, {-1, 0, 1})) == R"(
program(%0: float32[2, 3, 4] "x") {
  %1: float32[2, 3, 4] = Neg(%0) "y"
  return %1
}
)");
  CHECK(after<FoldTransposes>(two_transposes({1, 2, 0}, {0, 2, 1})) == R"(
program(%0: float32[2, 3, 4] "x") {
  %1: float32[3, 2, 4] = Transpose(%0, [1, 0, 2]) "u"
  %2: float32[3, 2, 4] = Neg(%1) "y"
  return %2
}
)");
  check_optimized(two_transposes({1, 2, 0}, {0, 2, 1}), {{"x", random_floats({2, 3, 4})}});
}

TEST_CASE("a product absorbs the transposes of its factors") {
  const Graph graph = graph_of({placeholder("x", {unknown_dim, 4}),
                                placeholder("w", {5, 4}),
                                integers("p", {2}, {1, 0}),
                                {"t", "Transpose", {"w", "p"}},
                                {"y", "MatMul", {"x", "t"}}});
  CHECK(after<FoldTransposes>(graph) == R"(
program(%0: float32[?0, 4] "x", %1: float32[5, 4] "w") {
  %2: float32[?0, 5] = MatMul+Transpose(%0, %1) {transpose_b = true} "y"
  return %2
}
)");
  check_optimized(graph, {{"x", random_floats({3, 4})}, {"w", random_floats({5, 4}, 2)}});
  CHECK(after<FoldTransposes>(batch_product(DType::float32, {0, 2, 1})) == R"(
program(%0: float32[3, 3, 3] "x") {
  %1: float32[3, 3, 3] = BatchMatMulV2+Transpose+Transpose(%0, %0) {adj_x = true} "y"
  return %1
}
)");
  check_optimized(batch_product(DType::float32, {0, 2, 1}), {{"x", random_floats({3, 3, 3})}});
}

TEST_CASE("a product keeps a transpose that its flags cannot express") {
  CHECK_FALSE(changes<FoldTransposes>(batch_product(DType::float32, {1, 0, 2})));
  CHECK_FALSE(changes<FoldTransposes>(batch_product(DType::complex64, {0, 2, 1})));
}

TEST_CASE("an NCHW network runs in NHWC, with a transpose at each end") {
  CHECK(after<FoldTransposes>(channels_first_network()) == R"(
program(%0: float32[2, 3, 9, 8] "x") {
  %1: float32[2, 9, 8, 3] = Transpose(%0, [0, 2, 3, 1]) "first"
  %2: float32[2, 5, 7, 4] = Conv2D(%1, float32[3, 3, 3, 4]) {dilations = [1, 1, 2, 1], explicit_paddings = [0, 0, 1, 2, 3, 0, 0, 0], padding = "EXPLICIT", strides = [1, 2, 1, 1]} "first"
  %3: float32[2, 5, 7, 4] = BiasAdd(%2, [1, 2, 3, 4]) "biased"
  %4: float32[2, 5, 7, 4] = Conv2D(%3, float32[1, 1, 4, 4]) {padding = "SAME", strides = [1, 1, 1, 1]} "second"
  %5: float32[2, 5, 7, 4] = Mul([5, 6, 7, 8], %4) "scaled"
  %6: float32[2, 5, 7, 4] = AddV2(%5, %3) "sum"
  %7: float32[2, 4, 3, 4] = MaxPool(%6) {ksize = [1, 2, 3, 1], padding = "VALID", strides = [1, 1, 2, 1]} "y"
  %8: float32[2, 4, 4, 3] = Transpose(%7, [0, 3, 1, 2]) "y"
  return %8
}
)");
  check_optimized(channels_first_network(), {{"x", random_floats({2, 3, 9, 8})}});
}

TEST_CASE("the padding of an NCHW convolution follows it, and is absorbed") {
  const Attributes valid{{"data_format", "NCHW"}, {"strides", Dims{1, 1, 1, 1}}, {"padding", "VALID"}};
  const Graph graph = graph_of({placeholder("x", {1, 2, 5, 6}),
                                constant("w", random_floats({3, 3, 2, 2}, 2)),
                                integers("amounts", {4, 2}, {0, 0, 0, 0, 1, 2, 0, 1}),
                                {"p", "Pad", {"x", "amounts"}},
                                {"c", "Conv2D", {"p", "w"}, valid},
                                {"q", "Pad", {"c", "amounts"}},
                                {"y", "Conv2D", {"q", "w"}, valid}});
  const std::string text = Session(Model(graph)).to_ir(request_for_y(graph));
  CHECK_THAT(text, has_text("Conv2D+Pad(%1,") && has_text("Conv2D+Pad(%2,") && has_text("return %4"));
  check_optimized(graph, {{"x", random_floats({1, 2, 5, 6})}});
}

TEST_CASE("the transposes around two layers cancel across the steps between them") {
  const Node axis = integers("axis", {}, {-3});
  const std::vector<Node> between = GENERATE_COPY(
      std::vector<Node>{{"u", "ConcatV2", {"t", "t", "axis"}}},
      std::vector<Node>{constant("c", random_floats({2, 1, 4, 6})), {"u", "ConcatV2", {"c", "t", "axis"}}},
      std::vector<Node>{{"s", "Split", {"axis", "t"}, {{"num_split", 3}}}, {"u", "Sub", {"s:2", "s:0"}}},
      std::vector<Node>{integers("space", {2}, {2, -1}),
                        {"m", "Mean", {"t", "space"}, {{"keep_dims", true}}},
                        {"u", "Sub", {"t", "m"}}},
      std::vector<Node>{integers("width", {}, {3}), {"m", "Max", {"t", "width"}}, {"u", "ExpandDims", {"m", "width"}}},
      std::vector<Node>{constant("map", random_floats({4, 6})), {"u", "Mul", {"map", "t"}}},
      std::vector<Node>{integers("amounts", {4, 2}, {0, 0, 0, 1, 2, 0, 1, 3}),
                        {"u", "MirrorPad", {"t", "amounts"}, {{"mode", "REFLECT"}}}},
      std::vector<Node>{integers("begin", {4}, {0, 1, 0, 2}),
                        integers("size", {4}, {-1, 2, 3, 4}),
                        {"u", "Slice", {"t", "begin", "size"}}},
      std::vector<Node>{integers("begin", {3}, {0, 1, 3}),
                        integers("end", {3}, {1, 0, 0}),
                        integers("steps", {3}, {1, 1, -2}),
                        {"u", "StridedSlice", {"t", "begin", "end", "steps"}, {{"end_mask", 2}}}},
      std::vector<Node>{integers("times", {4}, {1, 2, 1, 3}), {"u", "Tile", {"t", "times"}}},
      std::vector<Node>{{"u", "SpaceToDepth", {"t"}, {{"block_size", 2}, {"data_format", "NCHW"}}}},
      std::vector<Node>{{"n", "Neg", {"t"}}, {"above", "Less", {"n", "t"}}, {"u", "SelectV2", {"above", "t", "n"}}});
  CAPTURE(between.back().op, between.front().op);
  Graph graph = graph_of({placeholder("x", {2, 4, 6, 3}),
                          axis,
                          integers("first", {4}, {0, 3, 1, 2}),
                          integers("last", {4}, {0, 2, 3, 1}),
                          {"t", "Transpose", {"x", "first"}},
                          {"y", "Transpose", {"u", "last"}}});
  for (const Node& node : between) graph.add(node);
  CHECK_THAT(after<FoldTransposes>(graph), !has_text("Transpose"));
  check_optimized(graph, {{"x", random_floats({2, 4, 6, 3})}});
}

TEST_CASE("a sequence with the channels first is transposed once, though a residual reads it too") {
  const Attributes same{{"data_format", "NCHW"}, {"strides", Dims{1, 1, 1, 1}}, {"padding", "SAME"}};
  const Graph graph = graph_of({placeholder("x", {unknown_dim, 3, 9}),
                                constant("w", random_floats({1, 3, 3, 3}, 2)),
                                integers("height", {}, {2}),
                                {"image", "ExpandDims", {"x", "height"}},
                                {"conv", "Conv2D", {"image", "w"}, same},
                                {"sum", "AddV2", {"conv", "image"}},
                                {"sequence", "Squeeze", {"sum"}, {{"squeeze_dims", Dims{2}}}},
                                {"y", "Mean", {"sequence", "height"}}});
  const std::string text = after<FoldTransposes>(graph);
  CHECK(text.find("Transpose") == text.rfind("Transpose"));
  check_optimized(graph, {{"x", random_floats({2, 3, 9})}});
}

TEST_CASE("two NCHW images of unknown sizes are not taken to be equal") {
  const Attributes valid{{"data_format", "NCHW"}, {"strides", Dims{1, 1, 1, 1}}, {"padding", "VALID"}};
  const Graph graph = graph_of({placeholder("a", {1, 2, unknown_dim, unknown_dim}),
                                placeholder("b", {1, 2, unknown_dim, unknown_dim}),
                                constant("w", random_floats({2, 2, 2, 2}, 2)),
                                {"p", "Conv2D", {"a", "w"}, valid},
                                {"q", "Conv2D", {"b", "w"}, valid},
                                {"y", "AddV2", {"p", "q"}}});
  check_optimized(graph, {{"a", random_floats({1, 2, 4, 4})}, {"b", random_floats({1, 2, 2, 2}, 3)}});
  check_optimized(graph, {{"b", random_floats({1, 2, 4, 4})}, {"a", random_floats({1, 2, 2, 2}, 3)}});
}

TEST_CASE("a constant along the width is not taken for one along the channels") {
  const Graph graph = graph_of({placeholder("x", {1, 4, 4, 4}),
                                integers("p", {4}, {0, 3, 1, 2}),
                                constant("row", random_floats({4}, 2)),
                                {"t", "Transpose", {"x", "p"}},
                                {"y", "Mul", {"t", "row"}}});
  CHECK_FALSE(changes<FoldTransposes>(graph));
}

}  // namespace runnel::test
