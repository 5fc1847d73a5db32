// The paths that only operands longer than a vector take, in norms, quantisation, segments and fills.

#include "support/checks.hpp"
#include "support/graphs.hpp"

#include <runnel/runnel.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

namespace runnel::test {
namespace {

/// The nodes read `x`, and give `y`.
void check_in_every_set(const Graph& graph, const Tensor& x, const Tensor& expected, Tolerance tolerance = {}) {
  for (const InstructionSet instructions : supported_instruction_sets()) {
    CAPTURE(x.shape(), to_string(instructions));
    const Tensor y = GraphRunner(SingleThreadedCpu(instructions)).run(graph, {{"x", x}}, {"y"})[0];
    CHECK(difference(y, expected, tolerance) == "");
  }
}

}  // namespace

TEST_CASE("squares are summed in double precision, in rows of any length") {
  for (const Index length : {3, 32, 77, 40'001}) {
    Tensor x = random_floats({length});
    double squares = 0;
    for (const float value : x.values<float>()) squares += static_cast<double>(value) * value;
    check_in_every_set(graph_of({placeholder("x"), {"y", "L2Loss", {"x"}}}), x,
                       Tensor::scalar(static_cast<float>(squares / 2)), {2e-7, 0});
    for (float& value : x.mutable_values<float>()) value *= 0x1p100F;
    check_in_every_set(
        graph_of({placeholder("x"), constant("axis", Tensor::scalar(0)), {"y", "EuclideanNorm", {"x", "axis"}}}), x,
        Tensor::scalar(static_cast<float>(std::sqrt(squares) * 0x1p100)), {2e-7, 0});
  }
}

TEST_CASE("simulated quantisation clamps, keeps NaN, and rounds halves as it is told") {
  using Limits = std::numeric_limits<float>;
  std::vector<float> values = {Limits::quiet_NaN(), Limits::infinity(), -Limits::infinity()};
  for (int quarters = -40; quarters <= 40; ++quarters) values.push_back(static_cast<float>(quarters) / 4);
  const Tensor x = Tensor::of<float>({std::ssize(values)}, values);
  Tensor up = x.clone();
  Tensor even = x.clone();
  for (float& value : up.mutable_values<float>()) value = std::floor(std::clamp(value, -8.0F, 7.0F) + 0.5F);
  for (float& value : even.mutable_values<float>()) value = std::nearbyint(std::clamp(value, -8.0F, 7.0F));

  const Attributes grid = {{"min", -8.0F}, {"max", 7.0F}, {"num_bits", 4}};
  check_in_every_set(graph_of({placeholder("x"), {"y", "FakeQuantWithMinMaxArgs", {"x"}, grid}}), x, up, {0, 0});
  check_in_every_set(
      graph_of({placeholder("x"),
                constant("min", Tensor::scalar(-8.0F)),
                constant("max", Tensor::scalar(7.0F)),
                {"y", "QuantizeAndDequantizeV2", {"x", "min", "max"}, {{"num_bits", 4}, {"range_given", true}}}}),
      x, even, {0, 0});
}

TEST_CASE("the rows of a segment are added in order, however wide and many they are") {
  for (const Index width : {1, 19, 1000}) {
    const std::vector<std::int32_t> counts = {1, 0, 2, 70};
    std::vector<std::int32_t> ids;
    for (std::int32_t id = 0; id < std::ssize(counts); ++id) ids.insert(ids.end(), counts[id], id);
    const Tensor x = random_floats({std::ssize(ids), width});
    std::vector<float> sums(counts.size() * width);
    for (Index at = 0; const float value : x.values<float>()) {
      sums[ids[at / width] * width + at % width] += value;
      ++at;
    }
    check_in_every_set(graph_of({placeholder("x"),
                                 constant("ids", Tensor::of<std::int32_t>({std::ssize(ids)}, ids)),
                                 {"y", "SegmentSum", {"x", "ids"}}}),
                       x, Tensor::of<float>({std::ssize(counts), width}, sums), {0, 0});
  }
}

TEST_CASE("a long fill reaches every element") {
  for (const std::int32_t length : {64, 65, 5001}) {
    check_in_every_set(graph_of({placeholder("x"),
                                 constant("shape", Tensor::of<std::int32_t>({1}, {length})),
                                 {"y", "Fill", {"shape", "x"}}}),
                       Tensor::scalar(2.5F), Tensor::of<float>({length}, std::vector(length, 2.5F)));
  }
}

}  // namespace runnel::test
