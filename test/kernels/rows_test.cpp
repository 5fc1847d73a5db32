// Softmax and the reductions of every instruction set, against plain loops in long double.

#include "support/checks.hpp"
#include "support/graphs.hpp"

#include <runnel/runnel.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace runnel::test {
namespace {

void check_on_rows(const Node& node, const Tensor& x, const Tensor& expected, Tolerance tolerance) {
  const Graph graph =
      graph_of({placeholder("x", PartialShape::unknown(), x.dtype()), constant("axis", Tensor::scalar(1)), node});
  for (const InstructionSet instructions : supported_instruction_sets()) {
    CAPTURE(node.op, x.shape(), to_string(instructions));
    const Tensor y = GraphRunner(SingleThreadedCpu(instructions)).run(graph, {{"x", x}}, {"y"})[0];
    CHECK(difference(y, expected, tolerance) == "");
  }
}

/// The first rows hold a NaN, an infinity and a masked element.
template <class T>
Tensor awkward_rows(const Shape& shape) {
  using Limits = std::numeric_limits<T>;
  const Tensor fractions = random_floats(shape);
  Tensor x(dtype_of<T>, shape);
  const std::span values = x.mutable_values<T>();
  std::ranges::transform(fractions.values<float>(), values.begin(), [](T value) { return value * 10; });
  const Index length = shape.size() / shape[0];
  values[length / 2] = Limits::quiet_NaN();
  values[2 * length - 1] = Limits::infinity();
  values[2 * length] = -Limits::infinity();
  values[3 * length] = -1e9F;
  return x;
}

long double extreme(std::span<const long double> values, long double sign) {
  long double most = values[0];
  for (const long double value : values) most = std::isnan(value) || sign * value > sign * most ? value : most;
  return most;
}

}  // namespace

TEMPLATE_TEST_CASE("softmax is right for rows of any length", "", float, double) {
  constexpr double finer = std::numeric_limits<TestType>::epsilon() / std::numeric_limits<float>::epsilon();
  for (const Index length : {1, 2, 8, 10, 37, 128, 1000, 1024, 2500, 5000}) {
    const Tensor x = awkward_rows<TestType>({20'000 / length + 4, length});
    Tensor shares = x.clone();
    Tensor logs = x.clone();
    for (Index at = 0; at < x.size(); at += length) {
      const std::vector<long double> row(x.values<TestType>().begin() + at, x.values<TestType>().begin() + at + length);
      const long double top = extreme(row, 1);
      long double total = 0;
      for (const long double value : row) total += std::exp(value - top);
      for (Index i = 0; i < length; ++i) {
        shares.mutable_values<TestType>()[at + i] = static_cast<TestType>(std::exp(row[i] - top) / total);
        logs.mutable_values<TestType>()[at + i] = static_cast<TestType>(row[i] - top - std::log(total));
      }
    }
    check_on_rows({"y", "Softmax", {"x"}}, x, shares, {5e-6 * finer, 0});
    check_on_rows({"y", "LogSoftmax", {"x"}}, x, logs, {1e-6 * finer, 2e-6 * finer});
  }
}

TEMPLATE_TEST_CASE("reductions are right along rows and down columns", "", float, double) {
  constexpr double finer = std::numeric_limits<TestType>::epsilon() / std::numeric_limits<float>::epsilon();
  for (const Index length : {2, 7, 16, 49, 131}) {
    for (const Index inner : {1, 3, 39, 1100}) {
      const Tensor x = awkward_rows<TestType>({5, length, inner});
      const auto reduced = [&](const auto& reduce) {
        Tensor result(dtype_of<TestType>, {5, inner});
        std::vector<long double> line(length);
        for (Index at = 0; at < result.size(); ++at) {
          for (Index i = 0; i < length; ++i)
            line[i] = x.values<TestType>()[(at / inner * length + i) * inner + at % inner];
          result.mutable_values<TestType>()[at] = static_cast<TestType>(reduce(line));
        }
        return result;
      };
      const auto sum = [](const auto& line) { return std::accumulate(line.begin(), line.end(), 0.0L); };
      check_on_rows({"y", "Sum", {"x", "axis"}}, x, reduced(sum), {2e-7 * finer, 0});
      check_on_rows({"y", "Mean", {"x", "axis"}}, x,
                    reduced([&](const auto& line) { return sum(line) / static_cast<long double>(length); }),
                    {2e-7 * finer, 0});
      check_on_rows({"y", "Max", {"x", "axis"}}, x, reduced([](const auto& line) { return extreme(line, 1); }), {});
      check_on_rows({"y", "Min", {"x", "axis"}}, x, reduced([](const auto& line) { return extreme(line, -1); }), {});
    }
  }
}

}  // namespace runnel::test
