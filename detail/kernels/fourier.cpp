#include <runnel/kernels/cpu/fourier.hpp>

#include <unsupported/Eigen/FFT>

#include <bit>
#include <cstdint>
#include <limits>
#include <mutex>
#include <numbers>
#include <vector>

namespace runnel::detail {

/// Eigen's transform keeps its tables and its scratch in one object, so each concurrent caller borrows its own.
class FourierEngines {
 public:
  using Engine = std::unique_ptr<Eigen::FFT<double>>;

  Engine take() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) {
      Engine engine = std::make_unique<Eigen::FFT<double>>();
      engine->SetFlag(Eigen::FFT<double>::HalfSpectrum);
      return engine;
    }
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

RealFourier::RealFourier(Index length) : length_(length), engines_(std::make_shared<FourierEngines>()) {}

void RealFourier::operator()(const double* signal, std::complex<double>* spectrum) const {
  FourierEngines::Engine engine = engines_->take();
  engine->fwd(spectrum, signal, length_);
  engines_->give_back(std::move(engine));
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
