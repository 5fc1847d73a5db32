#pragma once

// Graphs of many small nodes, for the tests of the GPU's kernels.

#include "support.hpp"

#include <runnel/devices/devices.hpp>
#include <runnel/ops/cast.hpp>

#include <algorithm>
#include <array>
#include <limits>
#include <string>
#include <utility>
#include <vector>

namespace runnel::test {

inline constexpr std::array unary_functions = {
    "Abs", "Acos",       "Acosh",    "Asin",     "Asinh", "Atan",   "Atanh", "Ceil",      "Cos",     "Cosh",
    "Elu", "Erf",        "Erfc",     "Exp",      "Expm1", "Floor",  "Inv",   "LeakyRelu", "Log",     "Log1p",
    "Neg", "Reciprocal", "Relu",     "Relu6",    "Rint",  "Round",  "Rsqrt", "Selu",      "Sigmoid", "Sign",
    "Sin", "Sinh",       "Softplus", "Softsign", "Sqrt",  "Square", "Tan",   "Tanh"};

inline constexpr std::array binary_functions = {
    "Add",         "AddV2",       "Atan2", "Div",      "DivNoNan", "FloorDiv", "FloorMod",          "Maximum",
    "Minimum",     "Mod",         "Mul",   "MulNoNan", "Pow",      "RealDiv",  "SquaredDifference", "Sub",
    "TruncateDiv", "TruncateMod", "Xdivy", "Xlog1py",  "Xlogy"};

inline constexpr std::array gradient_functions = {
    "EluGrad",  "InvGrad",     "LeakyReluGrad", "ReciprocalGrad", "Relu6Grad", "ReluGrad", "RsqrtGrad",
    "SeluGrad", "SigmoidGrad", "SoftplusGrad",  "SoftsignGrad",   "SqrtGrad",  "TanhGrad"};

inline constexpr std::array float_dtypes = {DType::float32, DType::float16, DType::bfloat16};

inline Tensor floats_as(DType dtype, const Tensor& floats) {
  Tensor converted = Tensor::uninitialized(dtype, floats.shape());
  dispatch<dtypes::all - dtypes::strings>(dtype, [&]<class T>() {
    std::ranges::transform(floats.values<float>(), converted.mutable_values<T>().begin(), detail::convert<T, float>);
  });
  return converted;
}

/// Numbers in [-scale, scale), as near as the dtype holds them. Half of the booleans are true.
inline Tensor random_numbers(DType dtype, const Shape& shape, unsigned seed = 1, float scale = 4) {
  Tensor floats = random_floats(shape, seed);
  for (float& value : floats.mutable_values<float>()) {
    value = dtype == DType::boolean ? std::max(value, 0.0F) : value * scale;
  }
  return floats_as(dtype, floats);
}

/// The same, but it starts with the numbers that functions get wrong.
inline Tensor awkward_numbers(DType dtype, const Shape& shape, unsigned seed = 1) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  constexpr std::array<float, 8> first{
      std::numeric_limits<float>::quiet_NaN(), infinity, -infinity, 0, -0.0, 1, -1, 2.5};
  Tensor floats = random_numbers(DType::float32, shape, seed);
  std::copy_n(first.begin(), std::min<Index>(first.size(), shape.size()), floats.mutable_values<float>().begin());
  return floats_as(dtype, floats);
}

/// For one function of numbers near 1: some units in the last place of a float, and one of a half.
inline Tolerance rounding_of(DType dtype) {
  return {dtype == DType::bfloat16 ? 8e-3 : (dtype == DType::float16 ? 1e-3 : 2e-6), 1e-6};
}

/// Each function that adds a node returns its name.
struct OpCases {
  Graph graph;
  std::vector<Feed> feeds;
  std::vector<std::string> fetches;

  std::string step(const std::string& op, std::vector<std::string> inputs, Attributes attributes = {}) {
    graph.add({detail::format("{}_{}", op, graph.nodes().size()), op, std::move(inputs), std::move(attributes)});
    return graph.nodes().back().name;
  }

  /// A step whose first `outputs` are fetched.
  std::string result(const std::string& op, std::vector<std::string> inputs, Attributes attributes = {},
                     int outputs = 1) {
    std::string name = step(op, std::move(inputs), std::move(attributes));
    for (int output = 0; output < outputs; ++output) fetches.push_back(detail::format("{}:{}", name, output));
    return name;
  }

  std::string fed(const Tensor& value) {
    feeds.push_back({step("Placeholder", {}, {{"dtype", value.dtype()}}), value});
    return graph.nodes().back().name;
  }

  std::string fixed(const Tensor& value) { return step("Const", {}, {{"dtype", value.dtype()}, {"value", value}}); }
  std::string integer(int value) { return fixed(Tensor::scalar(value)); }
  std::string integers(const std::vector<int>& values) { return fixed(Tensor::of<int>({std::ssize(values)}, values)); }
  std::string pairs(const std::vector<int>& values) {
    return fixed(Tensor::of<int>({std::ssize(values) / 2, 2}, values));
  }

  /// As `check_on_gpu`. Returns how many steps there are beside the copies.
  Index check(const cuda::Gpu& gpu, Tolerance tolerance = {}, const Options& options = {}) const {
    return std::ranges::count_if(check_on_gpu(gpu, graph, feeds, fetches, tolerance, options),
                                 [](const Placement& step) { return step.op != "_Send" && step.op != "_Recv"; });
  }

  /// Checks that the results are the CPU's, wherever they are computed. Returns the placement.
  std::vector<Placement> check_results(const cuda::Gpu& gpu, Tolerance tolerance = {},
                                       const Options& options = {}) const {
    const Model model(graph);
    RunMetadata metadata;
    const std::vector<Tensor> expected = Session(model, options).run(feeds, fetches);
    const Session session(model, Devices(gpu), InlineExecutor(), options);
    const std::vector<Tensor> got = session.run(
        feeds, fetches, {}, {.metadata = &metadata, .trace_level = TraceLevel::none, .output_placement = true});
    for (std::size_t i = 0; i < fetches.size(); ++i) {
      CAPTURE(fetches[i]);
      CHECK(difference(got[i], expected[i], tolerance) == "");
    }
    return metadata.placement;
  }

  /// Checks that the GPU's kernels decline the node of each fetch, and that the results are right all the same.
  void check_declined(const cuda::Gpu& gpu) const {
    const std::vector<Placement> placement = check_results(gpu);
    for (const std::string& fetch : fetches) {
      CAPTURE(fetch);
      CHECK(std::ranges::any_of(placement, [&](const Placement& step) {
        return step.node + ":0" == fetch && step.device == "CPU:0" &&
               step.reason.find("does not take") != std::string::npos;
      }));
    }
  }
};

}  // namespace runnel::test
