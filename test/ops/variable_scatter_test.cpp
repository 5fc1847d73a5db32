// The ops that change parts of a variable. A recording holds one node, so it cannot have these.

#include "support/checks.hpp"
#include "support/graphs.hpp"

#include <runnel/runnel.hpp>

#include <string>
#include <utility>
#include <vector>

namespace runnel::test {
namespace {

using Floats = std::vector<float>;

/// A variable of the kind that an op takes, and a node of that op on it.
class Scattering {
 public:
  Scattering(const std::string& op, const Tensor& initial, const std::vector<Tensor>& operands,
             Attributes attributes = {})
      : session_(Model(graph(op, initial, operands, std::move(attributes)))) {
    session_.run({}, {}, {"initialise"});
  }

  void run() const { session_.run({}, {}, {"tested"}); }
  Tensor fetch(const std::string& name = "read") const { return session_.run({}, {name})[0]; }

 private:
  static Graph graph(const std::string& op, const Tensor& initial, const std::vector<Tensor>& operands,
                     Attributes attributes) {
    const bool is_resource = op.starts_with("Resource");
    const Attributes declared = {{"dtype", initial.dtype()}, {"shape", PartialShape(initial.shape())}};
    Graph graph = graph_of({
        {"v", is_resource ? "VarHandleOp" : "VariableV2", {}, declared},
        constant("initial", initial),
        {"initialise", is_resource ? "AssignVariableOp" : "Assign", {"v", "initial"}},
        {"read", is_resource ? "ReadVariableOp" : "Identity", {"v"}, {{"dtype", initial.dtype()}}},
    });
    Node tested{"tested", op, {"v"}, std::move(attributes)};
    for (const Tensor& operand : operands) {
      tested.inputs.push_back(detail::format("operand{}", tested.inputs.size()));
      graph.add(constant(tested.inputs.back(), operand));
    }
    graph.add(tested);
    return graph;
  }

  Session<> session_;
};

Tensor matrix() { return Tensor::of<float>({3, 2}, {1, 2, 3, 4, 5, 6}); }

Tensor changed(const std::string& op, const Tensor& initial, const std::vector<Tensor>& operands,
               Attributes attributes = {}) {
  const Scattering variable(op, initial, operands, std::move(attributes));
  variable.run();
  return variable.fetch();
}

TEST_CASE("Scatter ops apply their updates in order") {
  const std::string kind = GENERATE("", "Resource");
  const std::vector<std::pair<std::string, Floats>> results = {
      {"Update", {4, 1, 3, 4, 10, 2}},       {"Add", {5, 3, 3, 4, 17, 16}}, {"Sub", {-3, 1, 3, 4, -7, -4}},
      {"Min", {1, 1, 3, 4, 2, 2}},           {"Max", {4, 2, 3, 4, 10, 8}},  {"Mul", {4, 2, 3, 4, 100, 96}},
      {"Div", {0.25, 2, 3, 4, 0.25, 0.375}},
  };
  const Tensor rows = Tensor::of<float>({3, 2}, {2, 8, 4, 1, 10, 2});
  const Tensor positions = Tensor::of<Index>({3, 2, 2}, {2, 0, 2, 1, 0, 0, 0, 1, 2, 0, 2, 1});
  for (const auto& [rule, expected] : results) {
    CAPTURE(kind, rule);
    const Tensor indices = Tensor::of<int>({3}, {2, 0, 2});
    CHECK(elements<float>(changed(detail::format("{}Scatter{}", kind, rule), matrix(), {indices, rows})) == expected);
    if (rule == "Mul" || rule == "Div") continue;
    for (const Tensor& each : {indices, indices.reshaped({3, 1}), positions}) {
      CHECK(elements<float>(changed(detail::format("{}ScatterNd{}", kind, rule), matrix(), {each, rows})) == expected);
    }
  }
}

TEST_CASE("A scalar update goes to every element of the rows") {
  const Tensor result = changed("ResourceScatterAdd", matrix(), {Tensor::of<int>({2}, {0, 2}), Tensor::scalar(10.0F)});
  CHECK(elements<float>(result) == Floats{11, 12, 3, 4, 15, 16});
}

TEST_CASE("Scatter ops change halves and strings") {
  const Tensor halves = Tensor::of<Half>({2}, {Half(1), Half(2)});
  const Tensor doubled = changed("ScatterMul", halves, {Tensor::scalar(1), Tensor::scalar(Half(2))});
  CHECK(difference(doubled, Tensor::of<Half>({2}, {Half(1), Half(4)})).empty());
  const Tensor words = changed("ResourceScatterUpdate", Tensor::of<std::string>({2}, {"a", "b"}),
                               {Tensor::scalar(0), Tensor::scalar<std::string>("c")});
  CHECK(elements<std::string>(words) == std::vector<std::string>{"c", "b"});
}

TEST_CASE("A scatter on a reference gives the new value, and adds up over runs") {
  const Scattering variable("ScatterAdd", matrix(), {Tensor::scalar(1), Tensor::of<float>({2}, {1, 2})});
  variable.run();
  CHECK(elements<float>(variable.fetch("tested")) == Floats{1, 2, 5, 8, 5, 6});
}

TEST_CASE("A scatter that fails leaves the variable as it was") {
  const std::string op = GENERATE("ScatterUpdate", "ResourceScatterAdd", "ScatterNdUpdate", "ResourceScatterNdSub");
  const Scattering outside(op, matrix(), {Tensor::of<int>({2}, {0, 3}), random_floats({2, 2})});
  check_error([&] { outside.run(); }, Code::invalid_argument, {"index 3", "[3, 2]"});
  CHECK(difference(outside.fetch(), matrix()).empty());

  const Scattering misshapen(op, matrix(), {Tensor::of<int>({2}, {0, 1}), random_floats({2, 3})});
  check_error([&] { misshapen.run(); }, Code::invalid_argument, {"[2, 2]", "[2, 3]"});
}

TEST_CASE("ScatterDiv refuses to divide an integer by zero") {
  const Tensor pair = Tensor::of<int>({2}, {1, 0});
  const Scattering variable("ResourceScatterDiv", Tensor::of<int>({2}, {8, 6}), {pair, Tensor::of<int>({2}, {2, 0})});
  check_error([&] { variable.run(); }, Code::invalid_argument, {"division by zero"});
  CHECK(elements<int>(variable.fetch()) == std::vector{8, 6});
}

TEST_CASE("A strided slice of a variable can be assigned") {
  const std::string op = GENERATE("StridedSliceAssign", "ResourceStridedSliceAssign");
  const auto pair = [](int first, int second) { return Tensor::of<int>({2}, {first, second}); };
  // v[2::-2, 1] = [7, 8]
  const Tensor result = changed(op, matrix(), {pair(2, 1), pair(0, 2), pair(-2, 1), Tensor::of<float>({2}, {7, 8})},
                                {{"end_mask", 1}, {"shrink_axis_mask", 2}});
  CHECK(elements<float>(result) == Floats{1, 8, 3, 4, 5, 7});
}

}  // namespace
}  // namespace runnel::test
