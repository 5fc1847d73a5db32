#include "passes.hpp"

namespace runnel::test {
namespace {

using detail::DilateConvolutions;

Attributes valid_window(Index stride = 1) { return {{"strides", Dims{1, stride, stride, 1}}, {"padding", "VALID"}}; }

Graph atrous_image(const std::string& op, const Attributes& window, std::initializer_list<std::int32_t> crops) {
  return graph_of({placeholder("x", {unknown_dim, 7, 8, 2}),
                   constant("w", random_floats({3, 2, 2, 3}, 2)),
                   integers("block", {2}, {2, 3}),
                   integers("paddings", {2, 2}, {2, 3, 1, 3}),
                   integers("crops", {2, 2}, crops),
                   {"to_batch", "SpaceToBatchND", {"x", "block", "paddings"}},
                   {"conv", op, {"to_batch", "w"}, window},
                   {"y", "BatchToSpaceND", {"conv", "block", "crops"}}});
}

/// As TensorFlow writes it for a length that it does not know: the padding at the end makes that a multiple of 4.
Graph atrous_sequence() {
  return graph_of({placeholder("x", {1, unknown_dim, 2}),
                   constant("w", random_floats({1, 3, 2, 3}, 2)),
                   integers("block", {1}, {4}),
                   integers("one", {}, {1}),
                   integers("height", {}, {-3}),
                   integers("same", {1, 2}, {4, 4}),
                   integers("at_end", {1, 2}, {0, 1}),
                   {"shape", "Shape", {"x"}},
                   {"length", "Gather", {"shape", "one"}},
                   {"negated", "Neg", {"length"}},
                   {"extra", "FloorMod", {"negated", "block"}},
                   {"crops", "Mul", {"at_end", "extra"}},
                   {"paddings", "AddV2", {"same", "crops"}},
                   {"to_batch", "SpaceToBatchND", {"x", "block", "paddings"}},
                   {"image", "ExpandDims", {"to_batch", "height"}},
                   {"conv", "Conv2D", {"image", "w"}, valid_window()},
                   {"sequence", "Squeeze", {"conv"}, {{"squeeze_dims", Dims{-3}}}},
                   {"y", "BatchToSpaceND", {"sequence", "block", "crops"}}});
}

}  // namespace

TEST_CASE("a convolution between SpaceToBatchND and BatchToSpaceND becomes a dilated one") {
  CHECK(after<DilateConvolutions>(atrous_image("Conv2D", valid_window(), {0, 1, 0, 1})) == R"(
program(%0: float32[?0, 7, 8, 2] "x") {
  %1: float32[?0, 7, 8, 3] = Conv2D+SpaceToBatchND+BatchToSpaceND(%0, float32[3, 2, 2, 3]) {dilations = [1, 2, 3, 1], explicit_paddings = [0, 0, 2, 2, 1, 2, 0, 0], padding = "EXPLICIT", strides = [1, 1, 1, 1]} "conv"
  return %1
}
)");
  for (const char* op : {"Conv2D", "DepthwiseConv2dNative"}) {
    const Graph graph = atrous_image(op, valid_window(), {1, 1, 0, 2});
    CHECK(changes<DilateConvolutions>(graph));
    check_optimized(graph, {{"x", random_floats({2, 7, 8, 2})}});
  }
}

TEST_CASE("steps that treat each pixel by itself may stand before the BatchToSpaceND") {
  const auto with = [](const std::vector<Node>& steps) {
    Graph graph = graph_of({placeholder("x", {1, 7, 8, 2}),
                            constant("w", random_floats({3, 2, 2, 1}, 2)),
                            constant("pair", Tensor::of<float>({2}, {0.5F, 2})),
                            integers("block", {2}, {2, 3}),
                            integers("paddings", {2, 2}, {2, 3, 1, 3}),
                            integers("crops", {2, 2}, {0, 1, 0, 1}),
                            {"to_batch", "SpaceToBatchND", {"x", "block", "paddings"}},
                            {"conv", "DepthwiseConv2dNative", {"to_batch", "w"}, valid_window()},
                            {"y", "BatchToSpaceND", {"last", "block", "crops"}}});
    for (const Node& step : steps) graph.add(step);
    check_optimized(graph, {{"x", random_floats({1, 7, 8, 2})}});
    return changes<DilateConvolutions>(graph);
  };
  const auto second_convolution = [&](Index height) {
    const Attributes same{{"strides", Dims(4, 1)}, {"padding", "SAME"}};
    return with({constant("v", random_floats({height, 1, 2, 3})), {"last", "Conv2D", {"conv", "v"}, same}});
  };
  const auto batch_norm = [&](bool is_training) {
    return with(
        {{"last", "FusedBatchNormV3", {"conv", "pair", "pair", "pair", "pair"}, {{"is_training", is_training}}}});
  };
  CHECK(with({{"b", "BiasAdd", {"conv", "pair"}}, {"gate", "Sigmoid", {"b"}}, {"last", "Mul", {"b", "gate"}}}));
  CHECK(second_convolution(1));
  CHECK(batch_norm(false));
  CHECK_FALSE(second_convolution(3));
  CHECK_FALSE(batch_norm(true));
  CHECK_FALSE(with({constant("column", random_floats({4, 1, 1})), {"last", "Mul", {"conv", "column"}}}));
}

TEST_CASE("a convolution of volumes is dilated, with the channels last or first, and absorbs a Pad") {
  const bool is_first = GENERATE(false, true);
  const Shape shape = is_first ? Shape{1, 2, 3, 6, 4} : Shape{1, 3, 6, 4, 2};
  const Index axes = is_first ? 4 : 3;
  Tensor border(DType::int32, {5, 2});
  border.mutable_values<std::int32_t>()[is_first ? 4 : 2] = 1;
  const Attributes window{{"strides", Dims(5, 1)}, {"padding", "VALID"}, {"data_format", is_first ? "NCDHW" : "NDHWC"}};
  const Graph graph = graph_of({placeholder("x", shape),
                                constant("w", random_floats({2, 2, 1, 2, 3}, 2)),
                                is_first ? integers("block", {4}, {1, 2, 3, 2}) : integers("block", {3}, {2, 3, 2}),
                                constant("none", Tensor(DType::int32, {axes, 2})),
                                constant("border", border),
                                {"padded", "Pad", {"x", "border"}},
                                {"to_batch", "SpaceToBatchND", {"padded", "block", "none"}},
                                {"conv", "Conv3D", {"to_batch", "w"}, window},
                                {"y", "BatchToSpaceND", {"conv", "block", "none"}}});
  CHECK_THAT(Session(Model(graph)).to_ir(request_for_y(graph)), has_text("Conv3D+SpaceToBatchND+BatchToSpaceND+Pad("));
  check_optimized(graph, {{"x", random_floats(shape)}});
}

TEST_CASE("a strided convolution, or a crop beyond the padding, is not taken for a dilation") {
  CHECK_FALSE(changes<DilateConvolutions>(atrous_image("Conv2D", valid_window(2), {0, 0, 0, 0})));
  CHECK_FALSE(changes<DilateConvolutions>(atrous_image("Conv2D", valid_window(), {3, 0, 0, 0})));
}

TEST_CASE("a branch whose SpaceToBatchND cannot run fails only if it is taken") {
  const Session session(Model(graph_of({placeholder("x", {1, 3, 3, 1}),
                                        placeholder("p", {}, DType::boolean),
                                        constant("w", random_floats({3, 3, 1, 1})),
                                        integers("block", {2}, {2, 2}),
                                        integers("none", {2, 2}, {0, 0, 0, 0}),
                                        {"switch", "Switch", {"x", "p"}},
                                        {"to_batch", "SpaceToBatchND", {"switch:1", "block", "none"}},
                                        {"conv", "Conv2D", {"to_batch", "w"}, valid_window()},
                                        {"back", "BatchToSpaceND", {"conv", "block", "none"}},
                                        {"y", "Merge", {"switch", "back"}}})));
  const Tensor x = random_floats({1, 3, 3, 1});
  CHECK(difference(session.run({{"x", x}, {"p", Tensor::scalar(false)}}, {"y"})[0], x) == "");
  check_error([&] { session.run({{"x", x}, {"p", Tensor::scalar(true)}}, {"y"}); }, Code::invalid_argument,
              {"to_batch"});
}

TEST_CASE("a sequence of unknown length is dilated once its length is known") {
  const Graph graph = atrous_sequence();
  CHECK('\n' + Session(Model(graph)).to_ir(request_for_y(graph), {.shapes = {{1, 10, 2}}}) == R"(
program(%0: float32[1, 10, 2] "x") {
  %1: float32[1, 1, 10, 2] = ExpandDims(%0, -3) "image"
  %2: float32[1, 1, 10, 3] = Conv2D+SpaceToBatchND+BatchToSpaceND(%1, float32[1, 3, 2, 3]) {dilations = [1, 1, 4, 1], explicit_paddings = [0, 0, 0, 0, 4, 4, 0, 0], padding = "EXPLICIT", strides = [1, 1, 1, 1]} "conv"
  %3: float32[1, 10, 3] = Squeeze(%2) {squeeze_dims = [-3]} "sequence"
  return %3
}
)");
  for (const Index length : {1, 10, 12}) check_optimized(graph, {{"x", random_floats({1, length, 2})}});
}

}  // namespace runnel::test
