// The paths that only operands longer than a vector take, in norms, reductions, selections and copies.

#include "support/checks.hpp"
#include "support/graphs.hpp"

#include <runnel/runnel.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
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

TEST_CASE("many narrow rows are reduced to their columns, whatever is left over") {
  for (const Index width : {2, 5, 31, 32}) {
    for (const Index rows : {63, 64, 1001}) {
      const Tensor x = random_floats({rows, width});
      std::vector<double> sums(width);
      std::vector<float> maxima(width, -2);
      for (Index at = 0; const float value : x.values<float>()) {
        const Index column = at++ % width;
        sums[column] += value;
        maxima[column] = std::max(maxima[column], value);
      }
      const auto reduction = [](const char* op) {
        return graph_of({placeholder("x"), constant("axis", Tensor::scalar(0)), {"y", op, {"x", "axis"}}});
      };
      check_in_every_set(reduction("Max"), x, Tensor::of<float>({width}, maxima));
      check_in_every_set(reduction("Sum"), x, Tensor::of<float>({width}, std::vector<float>(sums.begin(), sums.end())),
                         {2e-7, 0});
    }
  }
}

TEST_CASE("the columns of integers and booleans are reduced, however narrow they are") {
  for (const Index width : {3, 100, 300}) {
    const Index rows = 1001;
    Tensor numbers(DType::int32, {2, rows, width});
    Tensor flags(DType::boolean, numbers.shape());
    Tensor sums(DType::int32, {2, width});
    Tensor any(DType::boolean, sums.shape());
    for (Index at = 0; at < numbers.size(); ++at) {
      const Index result = at / (rows * width) * width + at % width;
      sums.mutable_values<std::int32_t>()[result] += numbers.mutable_values<std::int32_t>()[at] =
          static_cast<std::int32_t>(at * 7919 % 2001);
      if (at % 4001 == 4000) any.mutable_values<bool>()[result] = flags.mutable_values<bool>()[at] = true;
    }
    const auto reduction = [](const char* op, DType dtype) {
      return graph_of({placeholder("x", PartialShape::unknown(), dtype),
                       constant("axis", Tensor::scalar(1)),
                       {"y", op, {"x", "axis"}}});
    };
    check_in_every_set(reduction("Sum", DType::int32), numbers, sums);
    check_in_every_set(reduction("Any", DType::boolean), flags, any);
  }
}

TEST_CASE("a long product has each of its factors once") {
  for (const Index length : {255, 256, 1061}) {
    std::vector factors(length, -1.0F);
    factors.front() = 3;
    factors[length / 2] = 5;
    factors.back() = 7;
    check_in_every_set(graph_of({placeholder("x"), constant("axis", Tensor::scalar(0)), {"y", "Prod", {"x", "axis"}}}),
                       Tensor::of<float>({length}, factors), Tensor::scalar(length % 2 == 1 ? 105.0F : -105.0F));
  }
}

TEMPLATE_TEST_CASE("elementwise ops on half precision round what float32 gives, in blocks of any shape", "", Half,
                   BFloat16) {
  const auto cast = [](std::string name, std::string x, DType to) {
    return Node{std::move(name), "Cast", {std::move(x)}, {{"DstT", to}}};
  };
  for (const auto& [x_shape, other_shape] : {std::pair<Shape, Shape>{{2500}, {2500}},
                                             {{2500}, {}},
                                             {{700, 3}, {3}},
                                             {{3, 1100}, {3, 1}},
                                             {{50, 1, 3}, {40, 3}},
                                             {{1}, {2, 1030}}}) {
    for (const std::string op : {"Sub", "Less", "Neg"}) {
      CAPTURE(op, other_shape);
      const auto operands = [&](const std::string& x, const std::string& other) {
        return op == "Neg" ? std::vector{x} : std::vector{x, other};
      };
      const Graph graph = graph_of({placeholder("x"),
                                    constant("other", random_floats(other_shape, 2)),
                                    cast("a", "x", dtype_of<TestType>),
                                    cast("b", "other", dtype_of<TestType>),
                                    {"y", op, operands("a", "b")},
                                    cast("wide_a", "a", DType::float32),
                                    cast("wide_b", "b", DType::float32),
                                    {"wide", op, operands("wide_a", "wide_b")},
                                    cast("expected", "wide", op == "Less" ? DType::boolean : dtype_of<TestType>)});
      const Tensor x = random_floats(x_shape);
      check_in_every_set(graph, x, GraphRunner().run(graph, {{"x", x}}, {"expected"})[0]);
    }
  }
}

TEST_CASE("TopK ranks the extremes of 64-bit integers") {
  using Limits = std::numeric_limits<std::int64_t>;
  const Graph graph = graph_of({placeholder("x", PartialShape::unknown(), DType::int64),
                                constant("k", Tensor::scalar(5)),
                                {"top", "TopKV2", {"x", "k"}},
                                {"y", "Identity", {"top:1"}}});
  check_in_every_set(graph, Tensor::of<std::int64_t>({5}, {-1, Limits::max() - 1, Limits::min(), Limits::max(), 0}),
                     Tensor::of<std::int32_t>({5}, {3, 1, 4, 0, 2}));
}

TEST_CASE("TopK picks what a stable sort would, with NaN first") {
  Tensor x = random_floats({70'000});
  const std::span<float> values = x.mutable_values<float>();
  for (float& value : values) value = std::round(value * 50);
  values[40'000] = values[7] = std::numeric_limits<float>::quiet_NaN();
  std::vector<std::int32_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int at) { return std::isnan(values[at]) ? 1e9F : values[at]; });
  for (const std::int32_t k : {1, 3, 1000, 50'000, 70'000}) {
    const Graph graph = graph_of({placeholder("x"),
                                  constant("k", Tensor::scalar(k)),
                                  {"top", "TopKV2", {"x", "k"}},
                                  {"y", "Identity", {"top:1"}}});
    check_in_every_set(graph, x, Tensor::of<std::int32_t>({k}, std::vector(order.begin(), order.begin() + k)));
  }
}

TEST_CASE("a contrast is taken from the mean of each channel of each image") {
  for (const Index channels : {1, 3, 100}) {
    const Index image = 77 * channels;
    const Tensor x = random_floats({2, 7, 11, channels});
    const auto channel_at = [&](Index at) { return at / image * channels + at % channels; };
    std::vector<double> means(2 * channels);
    for (Index at = 0; const float value : x.values<float>()) means[channel_at(at++)] += value / 77.0;
    Tensor expected = x.clone();
    for (Index at = 0; float& value : expected.mutable_values<float>())
      value = static_cast<float>(2 * value - means[channel_at(at++)]);
    check_in_every_set(
        graph_of({placeholder("x"), constant("by", Tensor::scalar(2.0F)), {"y", "AdjustContrastv2", {"x", "by"}}}), x,
        expected, {1e-6, 1e-6});
  }
}

TEST_CASE("the loops that are compiled twice give the same integers in each instruction set") {
  std::vector<std::int64_t> values(1003);
  for (Index i = 0; i < std::ssize(values); ++i) values[i] = (i * 7919 % 2001 - 1000) * 5'000'000'011;
  const Tensor x = Tensor::of<std::int64_t>({std::ssize(values)}, values);
  const auto of_x = [](const char* op, const Tensor& other) {
    return graph_of(
        {placeholder("x", PartialShape::unknown(), DType::int64), constant("other", other), {"y", op, {"x", "other"}}});
  };
  check_in_every_set(of_x("Max", Tensor::scalar(0)), x, Tensor::scalar(std::ranges::max(values)));
  for (std::int64_t& value : values) value = std::min<std::int64_t>(value, 3);
  check_in_every_set(of_x("Minimum", Tensor::scalar<std::int64_t>(3)), x, Tensor::of<std::int64_t>(x.shape(), values));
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
