#include <runnel/detail/kernels/fourier.hpp>

#include <Eigen/Core>

#include <complex>

namespace Eigen::internal {

/// The butterflies of the header below find this product in place of the standard one, whose search for infinities
/// takes a fifth of their instructions. Finite results have the same bits.
inline std::complex<double> operator*(const std::complex<double>& x, const std::complex<double>& y) {
  return {x.real() * y.real() - x.imag() * y.imag(), x.real() * y.imag() + x.imag() * y.real()};
}

}  // namespace Eigen::internal

#include <unsupported/Eigen/FFT>

#include <bit>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <mutex>
#include <numbers>
#include <utility>
#include <vector>

namespace runnel::detail {
namespace {

void check_fft_length(Index length) {
  constexpr Index longest = std::numeric_limits<int>::max() / 4;  // Eigen counts in ints, and Bluestein's pads
  if (length > longest) {
    fail(Code::resource_exhausted, "a transform of length {} is above the limit of {}", length, longest);
  }
}

bool has_only_factors(Index length, std::initializer_list<Index> primes) {
  for (const Index prime : primes) {
    while (length > 1 && length % prime == 0) length /= prime;
  }
  return length <= 1;
}

}  // namespace

/// Eigen's transform for one length and one type of sample, made safe to call from several threads.
///
/// An `Eigen::FFT` makes its tables in its first call. After that it writes to itself only for a prime factor above 5,
/// whose butterfly has its scratch memory there, and for a real signal whose length 4 does not divide. So for most
/// lengths all threads share one engine, and for the others each concurrent caller borrows its own.
class FftPlan {
 public:
  using Value = std::complex<double>;

  template <class Sample>
  static std::shared_ptr<FftPlan> of(Index length) {
    auto plan = std::make_shared<FftPlan>(length);
    if (length > 2 && has_only_factors(length, {2, 3, 5})) {
      plan->shared_ = make_engine();
      const std::vector<Sample> zeros(length);
      std::vector<Value> spectrum(std::same_as<Sample, double> ? length / 2 + 1 : length);
      plan->transform(zeros.data(), spectrum.data());
    }
    return plan;
  }

  explicit FftPlan(Index length) : length_(length) {}

  template <class Sample>
  void transform(const Sample* signal, Value* spectrum) {
    if (length_ <= 2) {  // Eigen fails on a length of 1, and would not share its engine for a real signal of 2
      spectrum[0] = length_ == 1 ? signal[0] : signal[0] + signal[1];
      if (length_ == 2) spectrum[1] = signal[0] - signal[1];
    } else if (shared_) {
      shared_->fwd(spectrum, signal, length_);
    } else {
      Engine engine = borrow();
      engine->fwd(spectrum, signal, length_);
      const std::scoped_lock lock(mutex_);
      idle_.push_back(std::move(engine));
    }
  }

 private:
  using Fft = Eigen::FFT<double>;
  using Engine = std::unique_ptr<Fft>;

  static Engine make_engine() { return std::make_unique<Fft>(Fft::impl_type(), Fft::HalfSpectrum); }

  Engine borrow() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return make_engine();
    Engine engine = std::move(idle_.back());
    idle_.pop_back();
    return engine;
  }

  Index length_;
  Engine shared_;  // null if each caller needs its own
  std::mutex mutex_;
  std::vector<Engine> idle_;
};

RealFft::RealFft(Index length) {
  check_fft_length(length);
  plan_ = FftPlan::of<double>(length);
}

void RealFft::operator()(const double* signal, std::complex<double>* spectrum) const {
  plan_->transform(signal, spectrum);
}

// Eigen takes n * p steps for a prime factor p. Past 13, Bluestein's algorithm is faster: it writes the transform as a
// convolution with a chirp, which can be done at a power of two.
ComplexFft::ComplexFft(Index length) {
  check_fft_length(length);
  if (has_only_factors(length, {2, 3, 5, 7, 11, 13})) {
    plan_ = FftPlan::of<Value>(length);
    return;
  }
  const auto padded = static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(2 * length - 1)));
  plan_ = FftPlan::of<Value>(padded);
  std::vector<Value> response(padded);
  for (Index i = 0; i < length; ++i) {
    const double half_turns = static_cast<double>(i * i % (2 * length)) / static_cast<double>(length);
    chirp_.push_back(std::polar(1.0, -std::numbers::pi * half_turns));
    response[i] = response[(padded - i) % padded] = std::conj(chirp_[i]) / static_cast<double>(padded);
  }
  chirp_spectrum_.resize(padded);
  plan_->transform(response.data(), chirp_spectrum_.data());
}

void ComplexFft::operator()(const Value* signal, Value* spectrum, Value* scratch) const {
  if (chirp_.empty()) return plan_->transform(signal, spectrum);
  const Index length = std::ssize(chirp_);
  const Index padded = std::ssize(chirp_spectrum_);
  Value* before = scratch;
  Value* after = scratch + padded;
  for (Index i = 0; i < padded; ++i) before[i] = i < length ? signal[i] * chirp_[i] : Value();
  plan_->transform(before, after);
  // Conjugating before and after makes the second transform an inverse one.
  for (Index i = 0; i < padded; ++i) before[i] = std::conj(after[i] * chirp_spectrum_[i]);
  plan_->transform(before, after);
  for (Index i = 0; i < length; ++i) spectrum[i] = std::conj(after[i]) * chirp_[i];
}

}  // namespace runnel::detail
