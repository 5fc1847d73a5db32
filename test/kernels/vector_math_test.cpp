// The elementwise loops of every instruction set, against the C library in long double and against the ops' `apply`.

#include "support/checks.hpp"

#include <runnel/kernels/cpu/activation_gradient.hpp>
#include <runnel/kernels/cpu/cast.hpp>
#include <runnel/kernels/cpu/unary.hpp>
#include <runnel/ops/special.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <complex>
#include <cstddef>
#include <limits>
#include <numbers>
#include <random>

namespace runnel::test {
namespace {

/// Zeros, infinities, NaN, and the edges of the ranges in which the functions are computed in one way.
template <class T>
std::vector<T> edge_numbers() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> sizes = {0,  0.25, 0.5, 1,   1.5, 2,      2.5,    3,      4,      6,     10,
                          27, 87,   104, 709, 746, 0x1p17, 0x1p23, 0x1p31, 0x1p32, 0x1p52};
  sizes.insert(sizes.end(),
               {Limits::denorm_min(), Limits::min(), Limits::max(), Limits::infinity(), Limits::quiet_NaN()});
  std::vector<T> numbers;
  for (const T size : sizes) numbers.insert(numbers.end(), {size, -size});
  return numbers;
}

/// Numbers of every sign and exponent, many of the sizes that models have, and those nearest to multiples of pi/2.
template <class T>
std::vector<T> whole_line(unsigned seed) {
  using Word = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  constexpr int rounds = 1500;
  std::mt19937_64 random(seed);
  const auto within = [&](double size) { return size * (static_cast<double>(random()) * 0x1p-63 - 1); };
  std::vector<T> numbers;
  for (int i = 0; i < rounds; ++i) {
    numbers.push_back(std::bit_cast<T>(static_cast<Word>(random())));
    for (const double size : {1.0, 1.0, 4.0, 30.0, sizeof(T) == 4 ? 105.0 : 750.0})
      numbers.push_back(static_cast<T>(within(size)));
    numbers.push_back(static_cast<T>(within(std::exp2(within(40)))));
    numbers.push_back(static_cast<T>(1 + within(std::exp2(within(20) - 20))));
    numbers.push_back(
        static_cast<T>(std::round(within(std::exp2(17 + within(17)))) * std::numbers::pi_v<long double> / 2));
  }
  for (const T edge : edge_numbers<T>()) {
    numbers.insert(numbers.end(), {edge, std::nextafter(edge, T{0}), std::nextafter(edge, 2 * edge)});
  }
  std::shuffle(numbers.begin(), numbers.end(), random);
  return numbers;
}

/// The arguments of a loop: the whole line against itself, and then all pairs of edges.
template <class T>
struct LoopArguments {
  std::vector<T> x = whole_line<T>(1);
  std::vector<T> y = whole_line<T>(2);

  LoopArguments() {
    const std::vector<T> edges = edge_numbers<T>();
    for (const T first : edges) {
      x.insert(x.end(), edges.size(), first);
      y.insert(y.end(), edges.begin(), edges.end());
    }
  }
};

constexpr float loop_parameter = 0.3F;

template <class Op, class T>
auto apply_op_to(T x, [[maybe_unused]] T y) {
  if constexpr (std::derived_from<Op, detail::UnaryOp> && std::derived_from<Op, detail::HasParameter>) {
    return Op::apply(x, loop_parameter);
  } else if constexpr (std::derived_from<Op, detail::UnaryOp>) {
    return Op::apply(x);
  } else if constexpr (std::derived_from<Op, detail::HasParameter>) {
    return Op::apply(x, y, loop_parameter);
  } else {
    return Op::apply(x, y);
  }
}

template <class T>
bool is_same_number(T x, T y) {
  if constexpr (std::floating_point<T>) {
    if (std::isnan(x)) return std::isnan(y);
  }
  using Bytes = std::array<std::byte, sizeof(T)>;
  return std::bit_cast<Bytes>(x) == std::bit_cast<Bytes>(y);
}

/// Runs an op's loop, and checks that it gives the same bits when the elements come in short pieces.
template <class Op, class T>
auto results_of_loop(InstructionSet instructions, const LoopArguments<T>& given) {
  using Result = std::conditional_t<std::same_as<decltype(apply_op_to<Op>(T{}, T{})), bool>, std::uint8_t, T>;
  const auto run = [&](Index first, Index count, std::vector<Result>& to) {
    if constexpr (std::derived_from<Op, detail::UnaryOp>) {
      detail::unary_loop<Op, T>(instructions)({&given.x[first], &to[first], count, loop_parameter});
    } else {
      detail::binary_loop<Op, T>(instructions)(
          {.x = &given.x[first], .y = &given.y[first], .z = &to[first], .columns = count, .parameter = loop_parameter});
    }
  };
  std::vector<Result> whole(given.x.size());
  std::vector<Result> pieces(given.x.size());
  run(0, std::ssize(whole), whole);
  // The last comes first, so that writing past the end of a piece would show.
  for (Index last = std::ssize(whole), count = 1; last > 0; last -= count, count = std::min(count % 37 + 1, last)) {
    run(last - count, count, pieces);
  }
  CHECK(std::ranges::equal(whole, pieces, is_same_number<Result>));
  return whole;
}

/// The error in units of the last place. It is infinite for a wrong NaN, infinity or sign.
template <class T>
double ulps_between(T got, long double exact, bool may_flush) {
  using Limits = std::numeric_limits<T>;
  const auto nearest = static_cast<T>(exact);
  if (is_same_number(got, nearest) || (may_flush && got == 0 && std::abs(nearest) < Limits::min())) return 0;
  if (!std::isfinite(nearest) || !std::isfinite(got) || exact == 0 || std::signbit(got) != std::signbit(nearest)) {
    return Limits::infinity();
  }
  const int exponent = std::max(std::ilogb(nearest), Limits::min_exponent - 1);
  return static_cast<double>(std::ldexp(std::abs(got - exact), Limits::digits - 1 - exponent));
}

template <class Op, class T>
void check_ulps(const LoopArguments<T>& given, double most) {
  std::vector<long double> exact(given.x.size());
  std::ranges::transform(given.x, given.y, exact.begin(), &apply_op_to<Op, long double>);
  for (const InstructionSet instructions : supported_instruction_sets()) {
    CAPTURE(Op::name, sizeof(T), to_string(instructions));
    const std::vector<T> got = results_of_loop<Op>(instructions, given);
    std::vector<double> errors(got.size());
    std::ranges::transform(got, exact, errors.begin(), [](T number, long double wanted) {
      return ulps_between(number, wanted, std::same_as<Op, ops::Sigmoid>);
    });
    const auto worst = std::ranges::max_element(errors) - errors.begin();
    CAPTURE(given.x[worst], given.y[worst], got[worst]);
    CHECK(errors[worst] <= most);
  }
}

struct AccuracyCheck {
  LoopArguments<float> singles;
  LoopArguments<double> doubles;

  template <class Op>
  void within(double float32_ulps, double float64_ulps) const {
    check_ulps<Op>(singles, float32_ulps);
    check_ulps<Op>(doubles, float64_ulps);
  }
};

template <class Op, class T>
void check_equals_apply(const LoopArguments<T>& given) {
  for (const InstructionSet instructions : supported_instruction_sets()) {
    const auto got = results_of_loop<Op>(instructions, given);
    using Result = typename decltype(got)::value_type;
    std::size_t at = 0;
    while (at < got.size() && is_same_number<Result>(got[at], apply_op_to<Op>(given.x[at], given.y[at]))) ++at;
    CAPTURE(Op::name, sizeof(T), to_string(instructions), given.x[at % got.size()], given.y[at % got.size()]);
    CHECK(at == got.size());
  }
}

template <class... Ops>
void check_all_equal_apply() {
  const AccuracyCheck arguments;
  (check_equals_apply<Ops>(arguments.singles), ...);
  (check_equals_apply<Ops>(arguments.doubles), ...);
}

template <class From>
Tensor numbers_to_cast() {
  std::vector<From> numbers;
  if constexpr (std::floating_point<From>) {
    numbers = whole_line<From>(3);
    // These lie half way between two numbers of half precision.
    for (const From tie : {0x1p-25F, 0x3p-25F, 0x1.002p0F, 0x1.006p0F, 0x1.01p0F, 0x1.03p0F, 65520.0F})
      numbers.push_back(tie);
  } else {
    std::mt19937_64 random;
    for (int i = 0; i <= 0xffff; ++i) {
      if constexpr (detail::HalfPrecision<From>) {
        numbers.push_back(std::bit_cast<From>(static_cast<std::uint16_t>(i)));
      } else if (i < 1001) {
        numbers.push_back(static_cast<From>(static_cast<std::int64_t>(random()) >> (i % 64)));
      }
    }
  }
  Tensor tensor(dtype_of<From>, {std::ssize(numbers)});
  std::copy(numbers.begin(), numbers.end(), tensor.mutable_values<From>().begin());
  return tensor;
}

template <class To, class From>
void check_cast_loop() {
  const Tensor x = numbers_to_cast<From>();
  Tensor expected(dtype_of<To>, x.shape());
  detail::convert_all<To, From>(x.data(), expected.mutable_data(), x.size());
  for (const InstructionSet instructions : supported_instruction_sets()) {
    CAPTURE(to_string(dtype_of<From>), to_string(dtype_of<To>), to_string(instructions));
    Tensor got(dtype_of<To>, x.shape());
    detail::vector_cast<To, From>(instructions)({x.data(), got.mutable_data(), x.size()});
    CHECK(std::ranges::equal(got.values<To>(), expected.values<To>(), is_same_number<To>));
  }
}

}  // namespace

// Beside each line is the error of TensorFlow 2.22 on x86, on numbers like these.
TEST_CASE("elementwise functions are within a few units of the last place on the whole line") {
  const AccuracyCheck check;
  check.within<ops::Exp>(1.2, 1.2);      // 1.2, 1.4
  check.within<ops::Expm1>(2, 2);        // 3.4, 2.9
  check.within<ops::Log>(1, 1);          // 2.8, 1.4
  check.within<ops::Log1p>(1, 1);        // 3.4, 2.5
  check.within<ops::Tanh>(3, 3);         // 4.8, 7.5
  check.within<ops::Sigmoid>(3.5, 2.5);  // 5.5, 2.2
  check.within<ops::Softplus>(3, 3);     // 6.5, 5.8
  check.within<ops::Elu>(1.2, 1.2);      // no digits near 0
  check.within<ops::Selu>(2.5, 2.5);     // no digits near 0
  check.within<ops::Erf>(6, 2);          // 5.3, 2.8
  check.within<ops::Erfc>(8, 5);         // 61, 483
  check.within<ops::Sin>(1, 1);          // 1.8, 0.5
  check.within<ops::Cos>(1, 1);          // 1.9, 0.5
  check.within<ops::Tan>(1.5, 1);        // 3.6, 0.5
  check.within<ops::Asin>(1, 1);         // 3.8, 0.5
  check.within<ops::Acos>(1, 1);         // 3.7, 0.5
  check.within<ops::Atan>(1.5, 1.5);     // 3.1, 3.3
  check.within<ops::Atan2>(1.7, 1.7);    // 3.3, 3.6
  check.within<ops::Sinh>(1.8, 1.8);     // 1.6, 1.7
  check.within<ops::Cosh>(1.6, 1.6);     // 1.6, 1.0
  check.within<ops::Atanh>(1.8, 1.8);    // 1.4, 1.8
  check.within<ops::Rsqrt>(1.5, 1.5);    // 1.7, 1.4
  check.within<ops::Pow>(1, 1);          // 2.7, 185
}

TEST_CASE("products with logarithms and exponentials keep their accuracy") {
  AccuracyCheck check;
  check.within<ops::Xlogy>(2.5, 2.5);
  check.within<ops::Xlog1py>(2.5, 2.5);
  // Further down, the exponential in the op's formula overflows.
  for (float& x : check.singles.y) x = std::max(x, -88.0F);
  for (double& x : check.doubles.y) x = std::max(x, -709.0);
  check.within<ops::SoftplusGrad>(3, 3);
}

TEST_CASE("arithmetic, rounding, comparisons and gradients give the bits of their ops") {
  using namespace ops;
  check_all_equal_apply<Abs, Neg, Square, Sqrt, Reciprocal, Sign, Floor, Ceil, Round, Relu, Relu6, LeakyRelu, Softsign,
                        AddV2, Sub, Mul, Div, Maximum, Minimum, SquaredDifference, MulNoNan, DivNoNan, Xdivy, FloorDiv,
                        TruncateDiv, Mod, FloorMod, Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual, TanhGrad,
                        SigmoidGrad, SqrtGrad, RsqrtGrad, ReciprocalGrad, ReluGrad, Relu6Grad, LeakyReluGrad, EluGrad,
                        SeluGrad, SoftsignGrad>();
}

TEMPLATE_TEST_CASE("a power that its type can hold is exact", "", float, double) {
  LoopArguments<TestType> given;
  given.x = given.y = {};
  std::vector<TestType> powers;
  for (int base = -300; base <= 300; ++base) {
    long double power = 1;
    for (int exponent = 0; exponent < 60 && static_cast<TestType>(power) == power && std::abs(power) < 0x1p62L;
         ++exponent, power *= base) {
      // Also as a power of the square root of the square.
      given.x.insert(given.x.end(), {static_cast<TestType>(base), static_cast<TestType>(base * base)});
      given.y.insert(given.y.end(), {static_cast<TestType>(exponent), static_cast<TestType>(exponent) / 2});
      powers.insert(powers.end(), {static_cast<TestType>(power), static_cast<TestType>(std::abs(power))});
    }
  }
  for (const InstructionSet instructions : supported_instruction_sets()) {
    CAPTURE(to_string(instructions));
    CHECK(std::ranges::equal(results_of_loop<ops::Pow>(instructions, given), powers));
  }
}

TEST_CASE("the complex exponential has the C library's infinities and zeros") {
  const LoopArguments<float> parts;
  std::vector<std::complex<float>> x(parts.x.size());
  std::ranges::transform(parts.x, parts.y, x.begin(), [](float re, float im) { return std::complex(re, im); });
  for (const InstructionSet instructions : supported_instruction_sets()) {
    std::vector<std::complex<float>> y = x;
    detail::vector_complex_exp(instructions)({y.data(), y.data(), std::ssize(y)});
    double worst = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
      const auto exact = std::exp(std::complex<long double>(x[i]));
      worst = std::max(
          {worst, ulps_between(y[i].real(), exact.real(), false), ulps_between(y[i].imag(), exact.imag(), false)});
    }
    CAPTURE(to_string(instructions));
    CHECK(worst <= 4);
  }
}

TEST_CASE("the vector loops of Cast give the bits of the scalar ones") {
  static constexpr DTypeSet types = dtypes::reals | dtypes::booleans;
  int pairs = 0;
  for (const DType from : detail::element_dtypes) {
    for (const DType to : detail::element_dtypes) {
      if (!types.contains(from) || !types.contains(to)) continue;
      dispatch<types>(from, [&]<class From>() {
        dispatch<types>(to, [&]<class To>() {
          if constexpr (detail::HasVectorCast<To, From>) {
            check_cast_loop<To, From>();
            ++pairs;
          }
        });
      });
    }
  }
  CHECK(pairs == 20);
}

}  // namespace runnel::test
