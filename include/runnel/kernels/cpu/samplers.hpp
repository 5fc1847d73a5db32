#pragma once

// Each sample has its own stretch of the generator's output, and uses it in TensorFlow's order.

#include <runnel/detail/core/strided_copy.hpp>
#include <runnel/kernels/cpu/random.hpp>
#include <runnel/ops/samplers.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <limits>
#include <numbers>
#include <vector>

namespace runnel {
namespace detail {

/// One block of the generator gives two uniform numbers or two normal ones, of which the second is used first.
class SampleStream {
 public:
  explicit SampleStream(RandomOrigin origin) : bits_(origin) {}

  double uniform() {
    if ((has_uniform_ = !has_uniform_)) uniforms_ = {bits_.uniform<double>(), bits_.uniform<double>()};
    return uniforms_[has_uniform_ ? 1 : 0];
  }

  double normal() {
    if ((has_normal_ = !has_normal_)) normals_ = normal_pair<double>(bits_);
    return normals_[has_normal_ ? 1 : 0];
  }

 private:
  RandomBits bits_;
  std::array<double, 2> uniforms_{};
  std::array<double, 2> normals_{};
  bool has_uniform_ = false;
  bool has_normal_ = false;
};

inline double log_factorial(double k) {
  int sign = 0;  // std::lgamma would write it to a global
  return ::lgamma_r(k + 1, &sign);
}

/// Marsaglia and Tsang, 2000. Below 1, it draws for `alpha + 1` and scales that down.
inline double draw_gamma(SampleStream stream, double alpha) {
  if (alpha == 1) return -std::log1p(-stream.uniform());
  const double d = alpha + (alpha < 1 ? 2.0 / 3 : -1.0 / 3);
  const double c = 1.0 / 3 / std::sqrt(d);
  while (true) {
    const double x = stream.normal();
    const double root = 1 + c * x;
    if (root <= 0) continue;
    const double v = root * root * root;
    const double u = stream.uniform();
    if (u < 1 - 0.0331 * (x * x) * (x * x) || std::log(u) < 0.5 * x * x + d * (1 - v + std::log(v))) {
      return alpha < 1 ? d * v * std::pow(stream.uniform(), 1 / alpha) : d * v;
    }
  }
}

/// Knuth's product of uniform numbers for a low rate, and else Hörmann's transformed rejection (1993). A sample above
/// `most` is drawn again.
inline double draw_poisson(SampleStream stream, double rate, double most) {
  if (!(rate < most)) return rate;  // which no sample would be under
  if (rate < 10) {
    double count = 0;
    const double end = std::exp(-rate);
    for (double product = stream.uniform(); product > end; ++count) product *= stream.uniform();
    return count;
  }
  const double b = 0.931 + 2.53 * std::sqrt(rate);
  const double a = -0.059 + 0.02483 * b;
  while (true) {
    const double u = stream.uniform() - 0.5;
    const double v = stream.uniform();
    const double margin = 0.5 - std::abs(u);
    const double k = std::floor((2 * a / margin + b) * u + rate + 0.43);
    if (k > most) continue;
    if (margin >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2)) return k;
    if (k < 0 || (margin < 0.013 && v > margin)) continue;
    const double height = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b);
    if (std::log(height) <= -rate + k * std::log(rate) - log_factorial(k)) return k;
  }
}

/// What Stirling's formula for `log(k!)` leaves out.
inline double stirling_remainder(double k) {
  const double n = k + 1;
  if (k <= 9) return log_factorial(k) - ((k + 0.5) * std::log(n) - n + 0.5 * std::log(2 * std::numbers::pi));
  return (1.0 / 12 - (1.0 / 360 - 1.0 / 1260 / (n * n)) / (n * n)) / n;
}

/// Hörmann's transformed rejection (1993), for a mean of 10 or more and `p` up to one half.
inline double draw_many_successes(SampleStream stream, double n, double p) {
  const double deviation = std::sqrt(n * p * (1 - p));
  const double b = 1.15 + 2.53 * deviation;
  const double a = -0.0873 + 0.0248 * b + 0.01 * p;
  const double odds = p / (1 - p);
  const double mode = std::floor((n + 1) * p);
  while (true) {
    const double u = stream.uniform() - 0.5;
    const double v = stream.uniform();
    const double margin = 0.5 - std::abs(u);
    const double k = std::floor((2 * a / margin + b) * u + (n * p + 0.5));
    if (margin >= 0.07 && v <= 0.92 - 4.2 / b) return k;
    if (k < 0 || k > n) continue;
    const double bound = (mode + 0.5) * std::log((mode + 1) / (odds * (n - mode + 1))) +
                         (n + 1) * std::log((n - mode + 1) / (n - k + 1)) +
                         (k + 0.5) * std::log(odds * (n - k + 1) / (k + 1)) + stirling_remainder(mode) +
                         stirling_remainder(n - mode) - stirling_remainder(k) - stirling_remainder(n - k);
    if (std::log(v * (2.83 + 5.1 / b) * deviation / (a / (margin * margin) + b)) <= bound) return k;
  }
}

/// Counts the geometric waits that fit in `n` trials.
inline double draw_few_successes(SampleStream stream, double n, double p) {
  const auto wait = [&, scale = std::log1p(-p)] { return std::ceil(std::log(stream.uniform()) / scale); };
  double count = 0;
  for (double trials = wait(); trials <= n; ++count) trials += wait();
  return count;
}

/// The method depends on a product in the parameters' own type, `T`.
template <class T>
double draw_binomial(RandomOrigin origin, std::uint64_t number, T count, T probability) {
  using Real = Computed<T>;
  const auto n = static_cast<double>(static_cast<Real>(count));
  const auto p = static_cast<double>(static_cast<Real>(probability));
  if (n <= 0 || p <= 0) return 0;
  if (p >= 1 || !is_finite(n) || !is_finite(p)) return p >= 1 ? n : n * p;
  const bool counts_failures = p > 0.5;
  const double lesser = counts_failures ? 1 - p : p;
  constexpr std::uint64_t blocks_for_few = 42;
  const double drawn = static_cast<Real>(T(static_cast<Real>(n * lesser))) >= 10
                           ? draw_many_successes(SampleStream(origin.after(number * blocks_per_draw)), n, lesser)
                           : draw_few_successes(SampleStream(origin.after(number * blocks_for_few)), n, lesser);
  return counts_failures ? n - drawn : drawn;
}

class SamplerKernel {
 public:
  SamplerKernel(Binding& op, Law law, Seeding seeding, int parameter_count)
      : source_(op, seeding, 1), law_(law), size_(op.output_shape().size()) {
    const int first = op.input_count() - parameter_count;
    Shape shape;
    for (int input = first; input < op.input_count(); ++input) shape = broadcast(shape, op.shape(input)).dims();
    distributions_ = shape.size();
    for (int input = first; input < op.input_count(); ++input) {
      const Layout layout{0, broadcast_strides(op.shape(input).dims(), shape.rank())};
      parameters_.push_back(
          {input, {op.dtype(input), shape.dims(), layout}, op.scratch(op.dtype(input), shape.size())});
    }
    draw_ = dispatch<numbers, Draw>(op.dtype(first), []<class T>() { return &SamplerKernel::draw<T>; });
    dispatch<numbers>(op.output_dtype(), [&]<class T>() {
      store_ = &store<T>;
      most_ = std::same_as<T, Half> ? 65504 : static_cast<double>(std::numeric_limits<Computed<T>>::max());
    });
  }

  /// The samples of one distribution have neighbouring stretches of the stream, though they lie apart in the result.
  void operator()(const Call& call) const {
    for (const Parameter& parameter : parameters_)
      parameter.spread(call.input(parameter.input), call[parameter.values], call.stop_check());
    const RandomOrigin origin = source_.take(call, size_ * blocks_per_draw);
    constexpr Cost cost{500};
    call.parallel_for(size_, cost, [&, samples = size_ / distributions_](Index first, Index last) {
      for (Index i = first; i < last; ++i) {
        const Index distribution = i % distributions_;
        const Index number = distribution * samples + i / distributions_;
        store_((this->*draw_)(call, origin, number, distribution), call.output(), i);
      }
    });
  }

 private:
  static constexpr DTypeSet numbers = dtypes::floats | dtypes::indices;

  using Draw = double (SamplerKernel::*)(const Call&, RandomOrigin, std::uint64_t, Index) const;

  struct Parameter {
    int input;
    StridedCopy spread;  // to one value for each distribution
    Scratch<std::byte> values;
  };

  template <class T>
  double draw(const Call& call, RandomOrigin origin, std::uint64_t number, Index distribution) const {
    const auto parameter = [&](int i) { return call[Scratch<T>{parameters_[i].values.offset}][distribution]; };
    if (law_ == Law::binomial) return draw_binomial(origin, number, parameter(0), parameter(1));
    const SampleStream stream(origin.after(number * blocks_per_draw));
    const auto value = static_cast<double>(static_cast<Computed<T>>(parameter(0)));
    return law_ == Law::gamma ? draw_gamma(stream, value) : draw_poisson(stream, value, most_);
  }

  /// An integer cannot be NaN or infinite, and is then the greatest.
  template <class T>
  static void store(double sample, void* results, Index position) {
    T& result = static_cast<T*>(results)[position];
    if constexpr (std::integral<T>) {
      constexpr T most = std::numeric_limits<T>::max();
      result = sample < static_cast<double>(most) ? static_cast<T>(std::max(sample, 0.0)) : most;
    } else {
      result = T(static_cast<Computed<T>>(sample));
    }
  }

  RandomSource source_;
  Law law_;
  Index size_;
  Index distributions_;
  std::vector<Parameter> parameters_;
  Draw draw_;
  void (*store_)(double, void*, Index) = nullptr;
  double most_ = 0;
};

template <class Op>
concept DrawsSamples = std::derived_from<Op, Sampler<Op::law, Op::seeding>>;

}  // namespace detail

template <detail::DrawsSamples Op>
struct Kernel<Op, Cpu> {
  static Launch bind(Binding& op) { return detail::SamplerKernel(op, Op::law, Op::seeding, Op::parameter_count); }
};

template <>
struct Kernel<ops::RngReadAndSkip, Cpu> {
  static Launch bind(Binding& /*op*/) {
    return [](const Call& call) {
      detail::check_random_algorithm(*call.input<std::int32_t>(1));
      auto* const state = call.variable<std::uint64_t>();
      std::copy_n(state, ops::RngReadAndSkip::state_size, call.output<std::uint64_t>());
      const detail::RandomOrigin moved =
          detail::RandomOrigin{0, state[0], state[1]}.after(*call.input<std::uint64_t>(2) * detail::blocks_per_draw);
      state[0] = moved.low;
      state[1] = moved.high;
    };
  }
};

}  // namespace runnel
