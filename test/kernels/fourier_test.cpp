#include "support/checks.hpp"

#include <runnel/detail/kernels/fourier.hpp>

#include <numbers>

namespace runnel::test {

TEST_CASE("the real Fourier transform is the plain sum, for every power of two") {
  for (Index length = 2; length <= 1024; length *= 2) {
    const std::vector<float> samples = elements<float>(random_floats({length}));
    const std::vector<double> signal(samples.begin(), samples.end());
    std::vector<std::complex<double>> spectrum(length / 2 + 1);
    const detail::RealFourier transform(length);
    transform(signal.data(), spectrum.data());
    for (Index bin = 0; bin <= length / 2; ++bin) {
      std::complex<double> sum;
      for (Index i = 0; i < length; ++i) {
        const double turns = static_cast<double>(bin * i % length) / static_cast<double>(length);
        sum += signal[i] * std::polar(1.0, -2 * std::numbers::pi * turns);
      }
      REQUIRE(std::abs(spectrum[bin] - sum) < 1e-12);
    }
  }
}

}  // namespace runnel::test
