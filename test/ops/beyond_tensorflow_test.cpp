// What no recording can show: where TensorFlow has no answer, and precision that the tolerances would hide.

#include "support/checks.hpp"
#include "support/graphs.hpp"

#include <runnel/runnel.hpp>

#include <complex>
#include <limits>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

namespace runnel::test {
namespace {

Tensor compute(std::string op, const std::vector<Tensor>& inputs, Attributes attributes = {}) {
  Graph graph;
  Node node{"tested", std::move(op), {}, std::move(attributes)};
  for (const Tensor& input : inputs) {
    node.inputs.push_back(detail::format("input{}", node.inputs.size()));
    graph.add(constant(node.inputs.back(), input));
  }
  graph.add(node);
  return Session(Model(graph)).run({}, {"tested"})[0];
}

TEST_CASE("Expm1 and Log1p keep small complex numbers") {
  const Tensor small = Tensor::scalar(std::complex(1e-9F, -2e-9F));
  CHECK(difference(compute("Expm1", {small}), small, {1e-6}).empty());
  CHECK(difference(compute("Log1p", {small}), small, {1e-6}).empty());
}

TEST_CASE("Mfcc refuses frequencies that the spectrum does not reach") {
  const std::vector inputs = {random_floats({1, 1, 9}), Tensor::scalar(8000)};
  const Attributes attributes = {{"upper_frequency_limit", 7600.0F}};
  check_error([&] { compute("Mfcc", inputs, attributes); }, Code::invalid_argument, {"7600", "8000"});
}

TEST_CASE("A transform of a large prime length finds a tone") {
  constexpr Index length = 100'003;  // a quadratic algorithm would take minutes
  Tensor signal(DType::complex128, {length});
  Tensor spectrum(DType::complex128, {length});
  for (Index i = 0; i < length; ++i) {
    const double turns = static_cast<double>(i * 777 % length) / length;
    signal.mutable_values<std::complex<double>>()[i] = std::polar(1.0 / length, 2 * std::numbers::pi * turns);
  }
  spectrum.mutable_values<std::complex<double>>()[777] = 1;
  CHECK(difference(compute("FFT", {signal}), spectrum, {.absolute = 1e-13}).empty());
}

TEST_CASE("DynamicStitch zeroes the rows that no index names") {
  const Tensor merged = compute("DynamicStitch", {Tensor::scalar(2), Tensor::scalar(5.0F)}, {{"N", 1}});
  CHECK(elements<float>(merged) == std::vector<float>{0, 0, 5});
}

TEST_CASE("Conv3D gives the same with the ops after it fused") {
  const Model model(graph_of({
      placeholder("x", {2, 3, 4, 5, 6}),
      constant("filter", random_floats({2, 3, 2, 3, 6})),
      constant("bias", random_floats({6})),
      {"conv", "Conv3D", {"x", "filter"}, {{"strides", Dims(5, 1)}, {"padding", "SAME"}}},
      {"biased", "BiasAdd", {"conv", "bias"}},
      {"residual", "AddV2", {"biased", "x"}},
      {"y", "Relu", {"residual"}},
  }));
  const auto run = [&](bool optimize) {
    const Session session(model, SingleThreadedCpu(), InlineExecutor(), {.optimize = optimize});
    return session.run({{"x", random_floats({2, 3, 4, 5, 6}, 2)}}, {"y"})[0];
  };
  CHECK(difference(run(true), run(false), {1e-6, 1e-6}).empty());
}

TEST_CASE("TopKV2 puts NaN first") {
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  const Tensor top = compute("TopKV2", {Tensor::of<float>({4}, {1, nan, 3, 2}), Tensor::scalar(2)});
  CHECK(difference(top, Tensor::of<float>({2}, {nan, 3})).empty());
}

TEST_CASE("Attributes that no window can have are refused") {
  const Tensor image = random_floats({1, 4, 4, 1});
  const Tensor filter = random_floats({2, 2, 1, 1});
  const auto refuses = [&](const std::string& name, const Attribute& value, Code code) {
    Attributes attributes = {{"strides", Dims{1, 1, 1, 1}}, {"padding", "EXPLICIT"}, {"explicit_paddings", Dims(8)}};
    attributes.set(name, value);
    for (const char* op : {"Conv2D", "DepthwiseConv2dNative"}) {
      check_error([&] { compute(op, {image, filter}, attributes); }, code, {name});
    }
  };
  refuses("strides", Dims{1, 0, 1, 1}, Code::invalid_argument);
  refuses("strides", Dims{1, 1}, Code::invalid_argument);
  refuses("strides", Dims{2, 1, 1, 1}, Code::unimplemented);
  refuses("dilations", Dims{1, -1, 1, 1}, Code::invalid_argument);
  refuses("explicit_paddings", Dims{0, 0, 1, 1}, Code::invalid_argument);
  refuses("padding", std::string("FULL"), Code::unimplemented);
  refuses("data_format", std::string("NCHW_VECT_C"), Code::unimplemented);
}

}  // namespace
}  // namespace runnel::test
