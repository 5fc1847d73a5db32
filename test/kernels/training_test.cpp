// The tuned forms that training takes, on every instruction set, against the plain ones of float64.

#include "support/checks.hpp"
#include "support/chopping_cpu.hpp"
#include "support/graphs.hpp"

#include <runnel/runnel.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>

namespace runnel::test {
namespace {

/// The nodes read the feeds, which are converted to `dtype`, and the last of them gives "y".
Model computing_in(DType dtype, std::vector<Node> nodes, const std::vector<Feed>& feeds) {
  nodes.push_back({"y", "Cast", {nodes.back().name}, {{"DstT", DType::float32}}});
  for (const auto& [name, value] : feeds) {
    nodes.push_back(placeholder(dtype == DType::float32 ? name : "fed_" + name, value.shape()));
    if (dtype != DType::float32) nodes.push_back({name, "Cast", {"fed_" + name}, {{"DstT", dtype}}});
  }
  Graph graph;
  for (const Node& node : nodes) graph.add(node);
  return Model(graph);
}

/// Winograd's rounding errors go with the largest result. The bits must not depend on how loops are cut.
void check_against_float64(const std::vector<Node>& nodes, const std::vector<Feed>& feeds) {
  std::vector<Feed> renamed = feeds;
  for (Feed& feed : renamed) feed.name.insert(0, "fed_");
  const Session plain(computing_in(DType::float64, nodes, feeds), Options{.optimize = false});
  const Tensor expected = plain.run(renamed, {"y"})[0];
  const double largest = std::ranges::max(expected.values<float>());
  const Model model = computing_in(DType::float32, nodes, feeds);
  for (const InstructionSet instructions : supported_instruction_sets()) {
    CAPTURE(to_string(instructions), nodes.back().op, feeds[0].value.shape(), feeds[1].value.shape());
    const Tensor got = Session(model, SingleThreadedCpu(instructions)).run(feeds, {"y"})[0];
    CHECK(difference(got, expected, {0, 5e-6 * largest}) == "");
    CHECK(difference(Session(model, ChoppingCpu{instructions}).run(feeds, {"y"})[0], got) == "");
  }
}

Node sizes_of(const std::string& name, const Shape& shape) {
  const std::vector<std::int32_t> sizes(shape.dims().begin(), shape.dims().end());
  return constant(name, Tensor::of<std::int32_t>({shape.rank()}, sizes));
}

}  // namespace

TEST_CASE("a dense layer is right when its weights and its bias change") {
  for (const auto& [rows, depth, columns] : {std::array<Index, 3>{37, 530, 144}, {9, 301, 227}, {290, 5, 32}}) {
    for (const bool turns_x : {false, true}) {
      for (const bool turns_w : {false, true}) {
        std::vector<Node> nodes{{"sums", "MatMul", {"x", "w"}, {{"transpose_a", turns_x}, {"transpose_b", turns_w}}},
                                {"biased", "BiasAdd", {"sums", "bias"}}};
        if (turns_x == turns_w) nodes.push_back({"active", "Relu", {"biased"}});
        check_against_float64(nodes, {{"x", random_floats(turns_x ? Shape{depth, rows} : Shape{rows, depth}, 1)},
                                      {"w", random_floats(turns_w ? Shape{columns, depth} : Shape{depth, columns}, 2)},
                                      {"bias", random_floats({columns}, 3)}});
      }
    }
  }
}

TEST_CASE("a 3x3 convolution and its gradients are right when its filter changes") {
  struct Layer {
    Shape images;
    Index outputs;
    Index border = 0;  // that VALID padding loses
  };
  for (const auto& [images, outputs, border] : std::vector<Layer>{{{17, 14, 15, 32}, 48},
                                                                  {{3, 18, 21, 67}, 80, 2},
                                                                  {{4, 16, 16, 40}, 35},
                                                                  {{13, 4, 4, 64}, 64},
                                                                  {{5, 27, 26, 1}, 20}}) {
    const Shape filter{3, 3, images[3], outputs};
    const Shape result{images[0], images[1] - border, images[2] - border, outputs};
    const Attributes window{{"strides", Dims{1, 1, 1, 1}}, {"padding", border == 0 ? "SAME" : "VALID"}};
    const Feed x{"x", random_floats(images, 1)};
    const Feed w{"w", random_floats(filter, 2)};
    const Feed dy{"dy", random_floats(result, 3)};
    check_against_float64({{"sums", "Conv2D", {"x", "w"}, window},
                           {"biased", "BiasAdd", {"sums", "bias"}},
                           {"active", "Relu", {"biased"}}},
                          {x, w, {"bias", random_floats({outputs}, 4)}});
    check_against_float64({sizes_of("sizes", images), {"dx", "Conv2DBackpropInput", {"sizes", "w", "dy"}, window}},
                          {dy, w});
    check_against_float64({sizes_of("sizes", filter), {"dw", "Conv2DBackpropFilter", {"x", "sizes", "dy"}, window}},
                          {x, dy});
    check_against_float64({{"db", "BiasAddGrad", {"dy"}}}, {dy, x});
  }
}

TEST_CASE("the gradient of a filter is zero when the images have no pixels") {
  const Shape filter{3, 3, 2, 2};
  const Attributes window{{"strides", Dims{1, 1, 1, 1}}, {"padding", "SAME"}};
  for (const Shape& images : {Shape{0, 3, 3, 2}, Shape{2, 0, 3, 2}, Shape{2, 3, 0, 2}, Shape{0, 3, 0, 2}}) {
    CAPTURE(images);
    const std::vector<Feed> feeds{{"x", Tensor(DType::float32, images)}};
    const Model model =
        computing_in(DType::float32,
                     {sizes_of("sizes", filter), {"dw", "Conv2DBackpropFilter", {"x", "sizes", "x"}, window}}, feeds);
    CHECK(difference(Session(model).run(feeds, {"y"})[0], Tensor(DType::float32, filter)) == "");
  }
}

TEST_CASE("the gradient of max pooling takes in the steps after it") {
  for (const auto& [size, stride] : {std::pair<Index, Index>{2, 2}, {3, 2}, {2, 3}}) {
    for (const Shape& images : {Shape{3, 7, 9, 21}, Shape{1, 4, 150, 32}}) {
      const Attributes window{
          {"ksize", Dims{1, size, size, 1}}, {"strides", Dims{1, stride, stride, 1}}, {"padding", "SAME"}};
      const Shape pooled{images[0], detail::ceil_div(images[1], stride), detail::ceil_div(images[2], stride),
                         images[3]};
      const std::vector<Feed> feeds{{"x", random_floats(images, 1)}, {"dy", random_floats(pooled, 2)}};
      std::vector<Node> nodes{{"active", "Relu", {"x"}},
                              {"pooled", "MaxPool", {"active"}, window},
                              {"spread", "MaxPoolGrad", {"active", "pooled", "dy"}, window},
                              {"dx", "ReluGrad", {"spread", "active"}}};
      check_against_float64(nodes, feeds);
      nodes.back() = {"dx", "AddV2", {"spread", "active"}};
      check_against_float64(nodes, feeds);
    }
  }
}

TEST_CASE("an optimiser that takes a product line by line gives the same bits") {
  const auto number = [](const std::string& name, float value) { return constant(name, Tensor::scalar(value)); };
  for (const Shape& shape : {Shape{601, 115}, Shape{295, 1000}}) {
    const bool is_resource = shape[1] == 1000;
    const std::vector<Feed> feeds{{"x", random_floats({9, shape[0]}, 1)}, {"dy", random_floats({9, shape[1]}, 2)}};
    Graph graph = graph_of(
        {placeholder("x"),
         placeholder("dy"),
         constant("start", random_floats(shape, 3)),
         number("rate", 0.5F),
         {"dw", "MatMul", {"x", "dy"}, {{"transpose_a", true}}},
         {"step", is_resource ? "ResourceApplyMomentum" : "ApplyMomentum", {"w", "average", "rate", "dw", "rate"}},
         {"read", is_resource ? "ReadVariableOp" : "Identity", {"w", "^step"}, {{"dtype", DType::float32}}}});
    for (const std::string name : {"w", "average"}) {
      graph.add({name,
                 is_resource ? "VarHandleOp" : "VariableV2",
                 {},
                 {{"dtype", DType::float32}, {"shape", PartialShape(shape)}}});
      graph.add({"set_" + name, is_resource ? "AssignVariableOp" : "Assign", {name, "start"}});
    }
    const auto trained = [&](const auto& session, const std::vector<std::string>& fetches, bool is_fused) {
      session.run({}, {}, {"set_w", "set_average"});
      RunMetadata metadata;
      session.run(feeds, fetches, {}, {.metadata = &metadata});
      const auto is_product = [](const TraceEvent& step) { return step.label->name == "dw"; };
      CHECK(std::ranges::none_of(metadata.step_stats, is_product) == is_fused);
      return session.run(feeds, fetches)[0];
    };
    const Model model(graph);
    for (const InstructionSet instructions : supported_instruction_sets()) {
      CAPTURE(to_string(instructions), shape);
      const SingleThreadedCpu cpu(instructions);
      const Tensor expected = trained(Session(model, cpu), {"read", "dw"}, false);
      CHECK(difference(trained(Session(model, cpu), {"read"}, true), expected) == "");
      CHECK(difference(trained(Session(model, ChoppingCpu{instructions}), {"read"}, true), expected) == "");
    }
  }
}

TEST_CASE("Adam in vectors is right for gradients of any size") {
  constexpr Index size = 203;
  Tensor gradient = random_floats({size});
  const std::span values = gradient.mutable_values<float>();
  for (int i = 0; i < 100; ++i) values[i] = std::ldexp(values[i], i - 50);
  values[100] = 0;
  values[101] = std::numeric_limits<float>::infinity();
  values[102] = std::numeric_limits<float>::quiet_NaN();
  const auto step_in = [&](DType dtype, bool nesterov, InstructionSet instructions) {
    Graph graph;
    const auto add = [&](const std::string& name, const Tensor& value) {
      graph.add(constant(name + "/given", value));
      graph.add({name, "Cast", {name + "/given"}, {{"DstT", dtype}}});
    };
    add("g", gradient);
    add("zeros", Tensor(DType::float32, {size}));
    add("rate", Tensor::scalar(0.25F));
    add("beta", Tensor::scalar(0.75F));
    add("epsilon", Tensor::scalar(1e-8F));
    for (const std::string name : {"w", "m", "v"}) {
      graph.add({name + "/variable", "VariableV2", {}, {{"dtype", dtype}, {"shape", PartialShape{size}}}});
      graph.add({name, "Assign", {name + "/variable", "zeros"}});
    }
    graph.add({"step",
               "ApplyAdam",
               {"w", "m", "v", "beta", "beta", "rate", "beta", "beta", "epsilon", "g"},
               {{"use_nesterov", nesterov}}});
    graph.add({"y", "Cast", {"step"}, {{"DstT", DType::float32}}});
    return Session(Model(graph), SingleThreadedCpu(instructions)).run({}, {"y"})[0];
  };
  for (const InstructionSet instructions : supported_instruction_sets()) {
    for (const bool nesterov : {false, true}) {
      CAPTURE(to_string(instructions), nesterov);
      CHECK(difference(step_in(DType::float32, nesterov, instructions), step_in(DType::float64, nesterov, instructions),
                       {5e-7, 0}) == "");
    }
  }
}

TEST_CASE("an optimiser's average of zero gradients falls to zero, and not to a subnormal number") {
  const auto number = [](const std::string& name, float value) { return constant(name, Tensor::scalar(value)); };
  const Attributes scalar{{"dtype", DType::float32}, {"shape", PartialShape{}}};
  const Session session(
      Model(graph_of({number("zero", 0),
                      number("least", std::numeric_limits<float>::min()),
                      number("decay", 0.9F),
                      {"w", "VarHandleOp", {}, scalar},
                      {"average", "VarHandleOp", {}, scalar},
                      {"set_w", "AssignVariableOp", {"w", "zero"}},
                      {"set", "AssignVariableOp", {"average", "least", "^set_w"}},
                      {"step", "ResourceApplyMomentum", {"w", "average", "decay", "zero", "decay", "^set"}},
                      {"read", "ReadVariableOp", {"average", "^step"}, {{"dtype", DType::float32}}}})));
  CHECK(session.run({}, {"read"})[0].item<float>() == 0);
}

}  // namespace runnel::test
