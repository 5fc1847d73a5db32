// Ops that read state, but whose results inference knows before a run.

#include "support/checks.hpp"
#include "support/graphs.hpp"
#include "support/kernels.hpp"

#include <runnel/kernels.hpp>
#include <runnel/runnel.hpp>

namespace runnel::test {
namespace {

using SizeKernels =
    KernelSet<FewKernels, ops::TensorArraySizeV3, ops::TensorArrayV3, ops::TensorArrayWriteV3, ops::VariableShape>;

/// "size" must be 3 when it is fetched, when it is computed with, and when it gives a shape.
void check_size_is_three(Graph graph) {
  graph.add(placeholder("x", {3}, DType::int32));
  graph.add({"sum", "AddV2", {"x", "size"}});
  graph.add(constant("vector", Tensor::of<int>({1}, {1})));
  graph.add({"shape", "Reshape", {"size", "vector"}});
  graph.add({"filled", "Fill", {"shape", "scalar"}});
  graph.add(placeholder("scalar", {}, DType::int32));
  const std::vector<Feed> feeds{{"x", Tensor::of<int>({3}, {1, 2, 3})}, {"scalar", Tensor::scalar(7)}};
  for (const bool optimize : {true, false}) {
    CAPTURE(optimize);
    const Session<SingleThreadedCpu, InlineExecutor, SizeKernels> session(Model(graph), {.optimize = optimize});
    CHECK(elements<int>(session.run(feeds, {"size"})[0]) == std::vector{3});
    CHECK(elements<int>(session.run(feeds, {"sum"})[0]) == std::vector{4, 5, 6});
    CHECK(elements<int>(session.run(feeds, {"filled"})[0]) == std::vector{7, 7, 7});
  }
}

}  // namespace

TEST_CASE("the size of a TensorArray can be fetched and computed with") {
  for (const bool grows : {false, true}) {
    check_size_is_three(
        graph_of({constant("length", Tensor::scalar(grows ? 0 : 3)),
                  constant("last", Tensor::scalar(2)),
                  {"array", "TensorArrayV3", {"length"}, {{"dtype", DType::int32}, {"dynamic_size", grows}}},
                  {"written", "TensorArrayWriteV3", {"array", "last", "x", "array:1"}},
                  {"size", "TensorArraySizeV3", {"array", "written"}}}));
  }
}

TEST_CASE("the size of a TensorArray is its own, even after the flow of another") {
  const Attributes integers{{"dtype", DType::int32}};
  check_size_is_three(graph_of({constant("3", Tensor::scalar(3)),
                                constant("5", Tensor::scalar(5)),
                                {"array", "TensorArrayV3", {"3"}, integers},
                                {"other", "TensorArrayV3", {"5"}, integers},
                                {"size", "TensorArraySizeV3", {"array", "other:1"}}}));
}

TEST_CASE("the shape of a variable that the run writes can be fetched and computed with") {
  check_size_is_three(graph_of({{"v", "VarHandleOp", {}, {{"dtype", DType::int32}, {"shape", PartialShape{3}}}},
                                {"set", "AssignVariableOp", {"v", "x"}},
                                {"size", "VariableShape", {"v", "^set"}}}));
}

}  // namespace runnel::test
