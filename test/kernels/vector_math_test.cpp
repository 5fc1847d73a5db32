// The vector functions of every instruction set, against the C library in double precision.

#include "support/checks.hpp"
#include "support/graphs.hpp"

#include <runnel/runnel.hpp>

#include <bit>
#include <cmath>
#include <limits>

namespace runnel::test {
namespace {

using Limits = std::numeric_limits<float>;

/// Floats of every sign and exponent, then the edges of the functions' ranges. The count fills no whole vector.
std::vector<float> whole_line() {
  std::vector<float> values;
  for (std::uint64_t bits = 0; bits <= 0xffffffffU; bits += 100'003) {
    const auto value = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    if (std::isnormal(value)) values.push_back(value);
  }
  for (const float edge : {0.0F, 1.0F, 6.0F, 87.0F, 88.7F, 88.8F, 104.0F, 1000.0F, Limits::max(), Limits::infinity(),
                           Limits::quiet_NaN()}) {
    values.insert(values.end(), {edge, -edge});
  }
  while (values.size() % 16 != 7) values.push_back(0.5F);
  return values;
}

struct Function {
  const char* op;
  double (*exact)(double);
  double relative_error = 1e-6;
};

}  // namespace

TEST_CASE("float32 functions are right on the whole line, with every instruction set") {
  const std::vector<Function> functions = {
      {"Abs", [](double x) { return std::abs(x); }, 0},
      {"Neg", [](double x) { return -x; }, 0},
      {"Relu", [](double x) { return x < 0 ? 0 : x; }, 0},
      {"Relu6", [](double x) { return std::clamp(x, 0.0, 6.0); }, 0},
      {"Square", [](double x) { return x * x; }, 0},
      {"Sqrt", [](double x) { return std::sqrt(x); }},
      {"Rsqrt", [](double x) { return 1 / std::sqrt(x); }},
      {"LeakyRelu", [](double x) { return x < 0 ? 0.2 * x : x; }},
      {"Elu", [](double x) { return x < 0 ? std::expm1(x) : x; }},
      {"Selu", [](double x) { return 1.0507009873554805 * (x < 0 ? 1.6732632423543772 * std::expm1(x) : x); }},
      {"Exp", [](double x) { return std::exp(x); }},
      {"Log", [](double x) { return std::log(x); }},
      {"Tanh", [](double x) { return std::tanh(x); }},
      {"Sigmoid", [](double x) { return 1 / (1 + std::exp(-x)); }},
      {"Softplus", [](double x) { return x > 100 ? x : std::log1p(std::exp(x)); }},
      {"Softsign", [](double x) { return x / (1 + std::abs(x)); }},
      {"Erf", [](double x) { return std::erf(x); }},
      // Far out, the rounding of x * x is multiplied by x * x.
      {"Erfc", [](double x) { return std::erfc(x); }, 1e-5},
  };
  const std::vector<float> line = whole_line();
  const Tensor x = Tensor::borrow({std::ssize(line)}, line);
  for (const Function& function : functions) {
    Tensor expected = x.clone();
    for (float& value : expected.mutable_values<float>()) value = static_cast<float>(function.exact(value));
    for (const InstructionSet instructions : supported_instruction_sets()) {
      CAPTURE(function.op, to_string(instructions));
      const Graph graph = graph_of({placeholder("x"), {"y", function.op, {"x"}}});
      const Tensor y = GraphRunner(SingleThreadedCpu(instructions)).run(graph, {{"x", x}}, {"y"})[0];
      CHECK(difference(y, expected, {function.relative_error, Limits::min()}) == "");
    }
  }
}

}  // namespace runnel::test
