#include "support/checks.hpp"
#include "support/graphs.hpp"
#include "support/kernels.hpp"
#include "support/programs.hpp"

#include <limits>
#include <runnel/kernels/cpu/unary.hpp>

namespace runnel::test {
namespace {

Graph classifier() {
  return graph_of({placeholder("input_image", {unknown_dim, 3}),
                   constant("model/dense/kernel", random_floats({3, 2})),
                   {"model/dense/MatMul", "MatMul", {"input_image", "model/dense/kernel"}},
                   {"model/logits", "Identity", {"model/dense/MatMul"}}});
}

void check_refused(const std::vector<Feed>& feeds, const std::string& fetch,
                   std::initializer_list<std::string_view> parts) {
  check_error([&] { run_graph(classifier(), feeds, {fetch}); }, Code::invalid_argument, parts);
}

}  // namespace

TEST_CASE("a misspelt name gets suggestions") {
  const Tensor x = random_floats({1, 3});
  check_refused({{"input_imgae", x}}, "model/logits", {"feed \"input_imgae\"", "did you mean \"input_image\""});
  check_refused({{"input_image", x}}, "Logits:0", {"fetch \"Logits:0\"", "did you mean \"model/logits\""});
  check_refused({{"input_image", x}}, "dense", {"did you mean \"model/dense/MatMul\""});
  check_refused({{"input_image", x}}, "model/logits:1", {"no output 1"});
  check_error([] { run_graph(classifier(), {}, {}, {"init"}); }, Code::not_found, {"target \"init\""});
}

TEST_CASE("a wrong feed is shown beside the right one") {
  const auto check_feed = [](const Tensor& x, std::initializer_list<std::string_view> parts) {
    check_refused({{"input_image", x}}, "model/logits", parts);
  };
  check_feed(Tensor(DType::float64, {1, 3}), {"\"input_image\"", "float32", "float64"});
  check_feed(random_floats({1, 4}), {"\"input_image\"", "[?, 3]", "[1, 4]"});
  check_feed(random_floats({3}), {"[?, 3]", "has [3]"});
  check_feed(Tensor(), {"empty Tensor"});
  check_refused({}, "model/logits", {"needs a feed", "\"input_image\" (float32 [?, 3])"});
  const Tensor x = random_floats({1, 3});
  check_refused({{"input_image", x}, {"input_image:0", x}}, "model/logits", {"fed twice"});
}

TEST_CASE("all the missing ops that a run needs are listed at once, and no others") {
  const Graph graph = graph_of({placeholder("x"),
                                {"a", "Warp", {"x"}},
                                {"b", "Weft", {"a"}},
                                {"c", "Warp", {"b"}},
                                {"y", "Neg", {"c"}, {{"T", DType::float32}}},
                                {"dead", "Loom"}});
  const std::vector<Feed> feeds{{"x", Tensor::scalar(1.0F)}};
  CHECK_THROWS_WITH(run_graph(graph, feeds, {"y"}),
                    R"(NotFound: this run needs ops that are not in the KernelSet: "Warp" (node "a" and 1 more), )"
                    R"("Weft" (node "b"); add ops::Warp, ops::Weft, or have `runnel kernels` write the set)");
  CHECK(run_graph(graph, {{"c", Tensor::scalar(1.0F)}}, {"y"}).results[0].item<float>() == -1);
}

TEST_CASE("a malformed node is named with its fault") {
  const auto check_node = [](const Node& node, Code code, std::initializer_list<std::string_view> parts) {
    const Graph graph = graph_of({constant("image", random_floats({1, 2, 2, 1})), constant("one", Tensor::scalar(1)),
                                  constant("wide", random_floats({2, 3})), node});
    check_error([&] { run_graph(graph, {}, {"y"}); }, code, parts);
  };
  check_node({"y", "MatMul", {"wide", "wide"}}, Code::invalid_argument, {"node \"y\" (MatMul)", "[2, 3]"});
  check_node({"y", "AddV2", {"wide", "one"}}, Code::invalid_argument, {"float32", "int32"});
  check_node({"y", "AddV2", {"wide"}}, Code::invalid_argument, {"takes 2 inputs"});
  check_node({"y", "Neg", {"wode"}}, Code::invalid_argument, {"node \"y\"", "did you mean \"wide\""});
  check_node({"y", "Neg", {"y"}}, Code::invalid_argument, {"cycle"});
  check_node({"y", "Conv2D", {"image", "image"}}, Code::invalid_argument, {"missing"});
  const Attributes reflecting{{"strides", Dims{1, 1, 1, 1}}, {"padding", "REFLECT"}};
  check_node({"y", "Conv2D", {"image", "image"}, reflecting}, Code::unimplemented, {"padding", "\"REFLECT\"", "SAME"});
}

TEST_CASE("a session works again after a run has failed") {
  const SmallSession session(Model(graph_of({placeholder("x"), {"y", "CheckNumerics", {"x"}, {{"message", "x"}}}})));
  const Tensor nan = Tensor::scalar(std::numeric_limits<float>::quiet_NaN());
  check_error([&] { session.run({{"x", nan}}, {"y"}); }, Code::invalid_argument, {"node \"y\"", "is nan"});
  CHECK(session.run({{"x", Tensor::scalar(1.0F)}}, {"y"})[0].item<float>() == 1);
}

TEST_CASE("a narrow or a small KernelSet says what to add") {
  using Narrow = Session<SingleThreadedCpu, InlineExecutor, KernelSet<Only<ops::Neg, DType::float32, DType::bfloat16>>>;
  const auto negate = [](const Tensor& x) {
    return Narrow(Model(graph_of({constant("x", x), {"y", "Neg", {"x"}}}))).run({}, {"y"})[0];
  };
  CHECK(negate(Tensor::scalar(2.0F)).item<float>() == -2);
  CHECK(static_cast<float>(negate(Tensor::scalar(BFloat16(2.0F))).item<BFloat16>()) == -2);
  check_error([&] { negate(Tensor::scalar(2)); }, Code::unimplemented, {"add int32 to its Only<ops::Neg, ...>"});

  const std::vector<Feed> feeds{{"limit", Tensor::scalar(1)}, {"step", Tensor::scalar(1)}};
  check_error([&] { Narrow(Model(counting())).run(feeds, {"count"}); }, Code::not_found, {"add ops::While"});
  const Graph old_loop = graph_of(
      {placeholder("x"), {"in", "Enter", {"x"}}, {"y", "Merge", {"in", "next"}}, {"next", "NextIteration", {"y"}}});
  check_error([&] { Narrow(Model(old_loop)).run({{"x", Tensor::scalar(1.0F)}}, {"y"}); }, Code::not_found,
              {"add ops::Enter, ops::Merge, ops::NextIteration"});

  using Both = KernelSet<ops::Neg, Only<ops::Neg, DType::float32>>;
  CHECK(GraphRunner<SingleThreadedCpu, Both>()
            .run(graph_of({constant("x", Tensor::scalar(2)), {"y", "Neg", {"x"}}}), {}, {"y"})[0]
            .item<int>() == -2);
}

TEST_CASE("a name in an error stays text") {
  CHECK(detail::quote("a\n\"\\\x01é\u202e\xff\xe2\x82") == R"("a\n\"\\\x01é\u202e\xff\xe2\x82")");
}

}  // namespace runnel::test
