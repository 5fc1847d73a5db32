#include "support/allocations.hpp"
#include "support/checks.hpp"

#include <runnel/detail/kernels/fourier.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <numbers>
#include <thread>
#include <vector>

namespace runnel::test {
namespace {

using Spectrum = std::vector<std::complex<double>>;

Spectrum random_signal(Index length) {
  const std::vector<float> parts = elements<float>(random_floats({2 * length}));
  Spectrum signal;
  for (Index i = 0; i < length; ++i) signal.emplace_back(parts[2 * i], parts[2 * i + 1]);
  return signal;
}

/// The largest distance of a bin from the sum that defines it.
template <class Sample>
double fourier_error(const std::vector<Sample>& signal, const Spectrum& spectrum) {
  const Index length = std::ssize(signal);
  double error = 0;
  for (Index bin = 0; bin < std::ssize(spectrum); ++bin) {
    std::complex<double> sum;
    for (Index i = 0; i < length; ++i) {
      const double turns = static_cast<double>(bin * i % length) / static_cast<double>(length);
      sum += signal[i] * std::polar(1.0, -2 * std::numbers::pi * turns);
    }
    const double distance = std::abs(spectrum[bin] - sum);
    if (std::isnan(distance)) return distance;
    error = std::max(error, distance);
  }
  return error;
}

Spectrum spectrum_of(const detail::ComplexFft& transform, const Spectrum& signal) {
  Spectrum spectrum(signal.size());
  Spectrum scratch(transform.scratch_size());
  transform(signal.data(), spectrum.data(), scratch.data());
  return spectrum;
}

}  // namespace

TEST_CASE("the real Fourier transform is the plain sum for every power of two, and allocates nothing") {
  for (Index length = 2; length <= 1024; length *= 2) {
    CAPTURE(length);
    const std::vector<float> samples = elements<float>(random_floats({length}));
    const std::vector<double> signal(samples.begin(), samples.end());
    Spectrum spectrum(length / 2 + 1);
    const detail::RealFft transform(length);
    REQUIRE(allocations_in([&] { transform(signal.data(), spectrum.data()); }).calls == 0);
    REQUIRE(fourier_error(signal, spectrum) < 1e-12);
  }
}

TEST_CASE("the complex Fourier transform is the plain sum for any length, and allocates nothing once it has run") {
  for (const Index length : {1, 2, 3, 4, 5, 7, 12, 13, 17, 34, 60, 77, 251, 256}) {
    CAPTURE(length);
    const Spectrum signal = random_signal(length);
    const detail::ComplexFft transform(length);
    Spectrum spectrum = spectrum_of(transform, signal);
    REQUIRE(fourier_error(signal, spectrum) < 1e-12);
    Spectrum scratch(transform.scratch_size());
    REQUIRE(allocations_in([&] { transform(signal.data(), spectrum.data(), scratch.data()); }).calls == 0);
  }
}

TEST_CASE("threads that share a Fourier transform get the bits that each would get alone") {
  // One engine serves all threads for the first length, each has its own for the second, and the third is Bluestein's.
  for (const Index length : {240, 7 * 11 * 13, 251}) {
    CAPTURE(length);
    const detail::ComplexFft transform(length);
    const auto repeats_its_bits = [&](const Spectrum& signal, const Spectrum& expected) {
      for (int repeat = 0; repeat < 20; ++repeat) {
        if (spectrum_of(transform, signal) != expected) return false;
      }
      return true;
    };
    const Spectrum first = random_signal(length);
    const Spectrum second(first.rbegin(), first.rend());
    const std::array expected{spectrum_of(transform, first), spectrum_of(transform, second)};
    bool other_agrees = false;
    std::jthread other([&] { other_agrees = repeats_its_bits(second, expected[1]); });
    const bool this_agrees = repeats_its_bits(first, expected[0]);
    other.join();
    REQUIRE(this_agrees);
    REQUIRE(other_agrees);
  }
}

}  // namespace runnel::test
