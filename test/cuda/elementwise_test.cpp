#include "op_cases.hpp"

namespace runnel::test {

TEST_CASE("functions of one element agree with the CPU's, on NaN and infinity too") {
  const cuda::Gpu gpu = gpu_or_skip();
  for (const DType dtype : float_dtypes) {
    CAPTURE(to_string(dtype));
    OpCases cases;
    const std::string x = cases.fed(awkward_numbers(dtype, {3, 101}));
    for (const char* op : unary_functions) cases.result(op, {x}, {{"T", dtype}});
    for (const char* op : {"IsFinite", "IsInf", "IsNan"}) cases.result(op, {x});
    cases.result("LeakyRelu", {x}, {{"T", dtype}, {"alpha", -1.5F}});
    cases.check(gpu, rounding_of(dtype));
  }
}

TEST_CASE("functions of two elements agree with the CPU's, on all pairs of NaN, infinity and zero too") {
  const cuda::Gpu gpu = gpu_or_skip();
  for (const DType dtype : float_dtypes) {
    CAPTURE(to_string(dtype));
    OpCases cases;
    const std::string x = cases.fed(awkward_numbers(dtype, {19, 1}, 1));
    const std::string y = cases.fed(awkward_numbers(dtype, {23}, 2));
    for (const char* op : binary_functions) cases.result(op, {x, y});
    for (const char* op : {"Equal", "NotEqual", "Less", "LessEqual", "Greater", "GreaterEqual"})
      cases.result(op, {x, y});
    cases.check(gpu, rounding_of(dtype));
  }
}

TEST_CASE("integers wrap around on the GPU, and booleans combine") {
  const cuda::Gpu gpu = gpu_or_skip();
  OpCases cases;
  for (const auto& [dtype, scale] : {std::pair{DType::int32, 2e9F}, {DType::int64, 9e18F}}) {
    const std::string x = cases.fed(random_numbers(dtype, {3, 70}, 1, scale));
    const std::string y = cases.fed(random_numbers(dtype, {70}, 2, scale));
    for (const char* op : {"Abs", "Neg", "Sign", "Square", "Relu", "Relu6"}) cases.result(op, {x});
    for (const char* op : {"AddV2", "Sub", "Mul", "Maximum", "SquaredDifference", "Less"}) cases.result(op, {x, y});
  }
  const std::string p = cases.fed(random_numbers(DType::boolean, {3, 70}, 1));
  const std::string q = cases.fed(random_numbers(DType::boolean, {70}, 2));
  cases.result("LogicalNot", {p});
  for (const char* op : {"LogicalAnd", "LogicalOr", "Equal"}) cases.result(op, {p, q});
  cases.check(gpu);
}

TEST_CASE("operands of the GPU's functions are broadcast") {
  const cuda::Gpu gpu = gpu_or_skip();
  const std::vector<Shape> shapes{{}, {1}, {7}, {5, 1}, {3, 1, 7}, {2, 1, 5, 1}, {2, 3, 5, 7}, {0, 1, 1, 1, 1}};
  OpCases cases;
  for (const Shape& left : shapes) {
    const std::string x = cases.fed(random_floats(left, 1));
    for (const Shape& right : shapes) cases.result("Sub", {x, cases.fed(random_floats(right, 2))});
  }
  cases.check(gpu);
}

TEST_CASE("the GPU adds many terms and biases, and clips") {
  const cuda::Gpu gpu = gpu_or_skip();
  for (const DType dtype : float_dtypes) {
    CAPTURE(to_string(dtype));
    OpCases cases;
    std::vector<std::string> terms;
    for (unsigned count = 1; count <= 17; ++count) {
      terms.push_back(cases.fed(random_numbers(dtype, {2, 3, 5, 11}, count)));
      cases.result("AddN", terms);
    }
    const std::string x = cases.fed(awkward_numbers(dtype, {2, 3, 5, 11}));
    cases.result("BiasAdd", {x, cases.fed(random_numbers(dtype, {11}))});
    cases.result("BiasAdd", {x, cases.fed(random_numbers(dtype, {3}))}, {{"data_format", "NCHW"}});
    cases.result("ClipByValue", {x, terms[1], terms[2]});
    cases.result("ClipByValue", {x, cases.fed(random_numbers(dtype, {}, 1)), cases.fed(random_numbers(dtype, {}, 3))});
    cases.check(gpu, rounding_of(dtype), {.optimize = false});
  }
}

TEST_CASE("the GPU casts as the CPU does, also what does not fit") {
  const cuda::Gpu gpu = gpu_or_skip();
  using enum DType;
  constexpr std::array types{float32, float16, bfloat16, float64, int32, int64, uint8, boolean};
  OpCases cases;
  for (const DType from : types) {
    for (const Tensor& values : {awkward_numbers(from, {67}), random_numbers(from, {67}, 2, 5e9F)}) {
      const std::string x = cases.fed(values);
      for (const DType to : types) cases.result("Cast", {x}, {{"DstT", to}});
    }
  }
  cases.check(gpu);
}

TEST_CASE("a function on the GPU overwrites only what nothing else needs") {
  const cuda::Gpu gpu = gpu_or_skip();
  OpCases cases;
  const std::string row = cases.step("Neg", {cases.fed(random_numbers(DType::float16, {300}))});
  const std::string all = cases.step("Abs", {cases.fed(random_numbers(DType::float16, {3, 300}, 2))});
  const std::string product = cases.step("Mul", {row, all});
  cases.result("Less", {cases.step("Sub", {cases.step("Square", {product}), product}), all});
  cases.result("Neg", {row});
  cases.check(gpu);
}

TEST_CASE("variables are updated on the GPU") {
  const cuda::Gpu gpu = gpu_or_skip();
  const Model model(graph_of({placeholder("x"),
                              {"v", "VarHandleOp", {}, {{"dtype", DType::float32}, {"shape", PartialShape{3}}}},
                              {"set", "AssignVariableOp", {"v", "x"}},
                              {"add", "AssignAddVariableOp", {"v", "x"}},
                              {"take", "AssignSubVariableOp", {"v", "x"}},
                              {"y", "ReadVariableOp", {"v"}, {{"dtype", DType::float32}}}}));
  const Session session(model, Devices(gpu));
  session.run({{"x", Tensor::of<float>({3}, {1, 2, 3})}}, {}, {"set"});
  for (const char* update : {"add", "add", "add", "take"}) {
    RunMetadata metadata;
    session.run({{"x", Tensor::of<float>({3}, {10, 20, 30})}}, {}, {update},
                {.metadata = &metadata, .output_placement = true});
    CHECK(std::ranges::any_of(metadata.placement,
                              [&](const Placement& step) { return step.node == update && step.device == "GPU:0"; }));
  }
  CHECK(elements<float>(session.run({}, {"y"})[0]) == std::vector<float>{21, 42, 63});
}

TEST_CASE("the CPU computes the functions that the GPU declines") {
  const cuda::Gpu gpu = gpu_or_skip();
  OpCases cases;
  cases.result("Exp", {cases.fed(random_numbers(DType::float64, {5}))});
  cases.result("Neg", {cases.fed(random_numbers(DType::complex64, {5}))});
  cases.result("Add", {cases.fed(random_numbers(DType::int8, {5})), cases.fed(random_numbers(DType::int8, {5}, 2))});
  cases.result("FloorDiv", {cases.fed(random_numbers(DType::int32, {99})), cases.integer(3)});
  cases.result("Cast", {cases.fed(random_floats({5}))}, {{"DstT", DType::bfloat16}, {"Truncate", true}});
  cases.result("Mul", {cases.fed(random_floats({2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2})),
                       cases.fed(random_floats({2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1}))});
  cases.check_declined(gpu);
}

}  // namespace runnel::test
