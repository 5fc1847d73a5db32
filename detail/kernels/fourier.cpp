#include <runnel/detail/kernels/fourier.hpp>

#include <unsupported/Eigen/FFT>

#include <bit>
#include <cstdint>
#include <limits>
#include <mutex>
#include <numbers>
#include <utility>
#include <vector>

namespace runnel::detail {

/// Eigen's transform keeps its tables and its scratch in one object, so each concurrent caller borrows its own.
class FourierEngines {
 public:
  using Engine = std::unique_ptr<Eigen::FFT<double>>;

  Engine take() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return std::make_unique<Eigen::FFT<double>>();
    Engine engine = std::move(idle_.back());
    idle_.pop_back();
    return engine;
  }

  void give_back(Engine engine) {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(engine));
  }

 private:
  std::mutex mutex_;
  std::vector<Engine> idle_;
};

namespace {

/// Without the search for infinities that makes `std::complex` slow.
std::complex<double> rotated(std::complex<double> value, std::complex<double> root) {
  return {value.real() * root.real() - value.imag() * root.imag(),
          value.real() * root.imag() + value.imag() * root.real()};
}

std::complex<double> over_i(std::complex<double> value) { return {value.imag(), -value.real()}; }

}  // namespace

RealFourier::RealFourier(Index length) : pairs_(length / 2), reversed_(pairs_), roots_(pairs_) {
  for (Index i = 0; i < pairs_; ++i) {
    reversed_[i] = reversed_[i / 2] / 2 + i % 2 * (pairs_ / 2);
    roots_[i] = std::polar(1.0, -std::numbers::pi * static_cast<double>(i) / static_cast<double>(pairs_));
  }
}

// Each pair of samples is taken as one complex number. The spectra of the even and of the odd samples are then told
// apart by their symmetry.
void RealFourier::operator()(const double* signal, std::complex<double>* spectrum) const {
  for (Index i = 0; i < pairs_; ++i) spectrum[reversed_[i]] = {signal[2 * i], signal[2 * i + 1]};
  transform_pairs(spectrum);
  spectrum[pairs_] = spectrum[0];
  for (Index i = 0; i <= pairs_ / 2; ++i) {
    const std::complex<double> mirrored = std::conj(spectrum[pairs_ - i]);
    const std::complex<double> even = 0.5 * (spectrum[i] + mirrored);
    const std::complex<double> odd = rotated(over_i(0.5 * (spectrum[i] - mirrored)), roots_[i]);
    spectrum[i] = even + odd;
    spectrum[pairs_ - i] = std::conj(even - odd);
  }
}

/// In place, from bit-reversed order: each pass joins four transforms into one.
void RealFourier::transform_pairs(std::complex<double>* values) const {
  const bool is_odd_power = std::countr_zero(static_cast<std::uint64_t>(pairs_)) % 2 == 1;
  for (Index i = 0; is_odd_power && i < pairs_; i += 2) {
    values[i + 1] = std::exchange(values[i], values[i] + values[i + 1]) - values[i + 1];
  }
  for (Index part = is_odd_power ? 2 : 1; part < pairs_; part *= 4) {
    const Index step = pairs_ / (2 * part);
    for (Index i = 0; i < part; ++i) {
      const std::complex<double> once = roots_[i * step];
      const std::complex<double> twice = roots_[2 * i * step];
      const std::complex<double> thrice = rotated(once, twice);
      for (Index at = i; at < pairs_; at += 4 * part) {
        const std::complex<double> a = values[at];
        const std::complex<double> b = rotated(values[at + part], twice);
        const std::complex<double> c = rotated(values[at + 2 * part], once);
        const std::complex<double> d = rotated(values[at + 3 * part], thrice);
        values[at] = (a + b) + (c + d);
        values[at + part] = (a - b) + over_i(c - d);
        values[at + 2 * part] = (a + b) - (c + d);
        values[at + 3 * part] = (a - b) - over_i(c - d);
      }
    }
  }
}

// Eigen takes n * p steps for a prime factor p. Past a few, Bluestein's algorithm is faster: it writes the transform as
// a convolution with a chirp, which can be done at a power of two.
ComplexFourier::ComplexFourier(Index length) : length_(length), engines_(std::make_shared<FourierEngines>()) {
  constexpr Index longest = std::numeric_limits<int>::max() / 4;  // Eigen counts in ints
  if (length > longest)
    fail(Code::resource_exhausted, "a transform of length {} is above the limit of {}", length, longest);
  Index rest = length;
  for (const Index prime : {2, 3, 5, 7, 11, 13}) {
    while (rest > 1 && rest % prime == 0) rest /= prime;
  }
  if (rest <= 1) return;
  const auto padded = static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(2 * length - 1)));
  std::vector<Value> response(padded);
  for (Index i = 0; i < length; ++i) {
    const double half_turns = static_cast<double>(i * i % (2 * length)) / static_cast<double>(length);
    chirp_.push_back(std::polar(1.0, -std::numbers::pi * half_turns));
    response[i] = response[(padded - i) % padded] = std::conj(chirp_[i]) / static_cast<double>(padded);
  }
  filter_.resize(padded);
  FourierEngines::Engine engine = engines_->take();
  engine->fwd(filter_.data(), response.data(), padded);
  engines_->give_back(std::move(engine));
}

void ComplexFourier::operator()(const Value* signal, Value* spectrum, Value* room) const {
  if (length_ == 1) {  // which Eigen cannot do
    *spectrum = *signal;
    return;
  }
  FourierEngines::Engine engine = engines_->take();
  if (chirp_.empty()) {
    engine->fwd(spectrum, signal, length_);
  } else {
    const Index padded = std::ssize(filter_);
    Value* before = room;
    Value* after = room + padded;
    for (Index i = 0; i < padded; ++i) before[i] = i < length_ ? signal[i] * chirp_[i] : Value();
    engine->fwd(after, before, padded);
    for (Index i = 0; i < padded; ++i) before[i] = std::conj(after[i] * filter_[i]);
    engine->fwd(after, before, padded);
    for (Index i = 0; i < length_; ++i) spectrum[i] = std::conj(after[i]) * chirp_[i];
  }
  engines_->give_back(std::move(engine));
}

}  // namespace runnel::detail
