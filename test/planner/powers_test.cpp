#include "passes.hpp"

#include <cmath>
#include <limits>

namespace runnel::test {
namespace {

using detail::ExpandPowers;

Graph power(const Tensor& exponent) {
  return graph_of(
      {placeholder("x", {unknown_dim}, exponent.dtype()), constant("n", exponent), {"y", "Pow", {"x", "n"}}});
}

}  // namespace

TEST_CASE("a small whole power becomes multiplications") {
  CHECK(after<ExpandPowers>(power(Tensor::scalar(5.0F))) == R"(
program(%0: float32[?0] "x") {
  %1: float32[?0] = Mul(%0, %0) "y"
  %2: float32[?0] = Mul(%1, %1) "y"
  %3: float32[?0] = Mul(%2, %0) "y"
  return %3
}
)");
  CHECK(after<ExpandPowers>(power(Tensor::scalar(1.0))) == R"(
program(%0: float64[?0] "x") {
  return %0
}
)");
}

TEST_CASE("other powers stay") {
  for (const float exponent : {0.0F, 0.5F, 2.5F, -2.0F, 9.0F, std::numeric_limits<float>::quiet_NaN()}) {
    CHECK_FALSE(changes<ExpandPowers>(power(Tensor::scalar(exponent))));
  }
  CHECK_FALSE(changes<ExpandPowers>(power(Tensor::of<float>({2}, {2, 2}))));
  CHECK_FALSE(changes<ExpandPowers>(power(Tensor::of<float>({1, 1}, {2}))));  // it adds an axis
}

TEST_CASE("an expanded power keeps infinities, NaN and the sign of zero") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const Tensor x = Tensor::of<float>({7}, {-0.0F, -1.5F, 0.3F, 1e30F, -infinity, infinity, std::nanf("")});
  for (int exponent = 1; exponent <= 8; ++exponent) {
    const Graph graph = power(Tensor::scalar(static_cast<float>(exponent)));
    check_optimized(graph, {{"x", x}}, {1e-6, 0});
    CHECK(std::signbit(Session(Model(graph)).run({{"x", x}}, {"y"})[0].values<float>()[0]) == (exponent % 2 == 1));
    check_optimized(power(Tensor::scalar(exponent)), {{"x", Tensor::of<std::int32_t>({3}, {-3, 0, 100'000})}}, {});
  }
}

}  // namespace runnel::test
