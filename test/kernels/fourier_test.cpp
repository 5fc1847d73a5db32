#include "support/allocations.hpp"
#include "support/checks.hpp"

#include <runnel/detail/kernels/axis_fft.hpp>

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <numbers>
#include <utility>
#include <vector>

namespace runnel::test {
namespace {

using Spectrum = std::vector<std::complex<double>>;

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

/// Transforms the middle axis of `[outer, length, inner]`, and checks each line, its inverse, and that neither
/// allocates.
template <class T>
void check_axis_fft(Index outer, Index length, Index inner, double tolerance) {
  CAPTURE(sizeof(T), outer, length, inner);
  const std::vector<float> parts = elements<float>(random_floats({2 * outer * length * inner}));
  const std::vector<T> signals(parts.begin(), parts.end());
  const auto transformed = [&](const std::vector<T>& from, bool inverse) {
    const detail::AxisFft<T> transform({outer, inner, length, {length}, {length}, inverse});
    std::vector<T> to(from.size());
    std::vector<T> scratch(transform.scratch_size(), std::numeric_limits<T>::quiet_NaN());
    REQUIRE(allocations_in([&] { transform(from.data(), to.data(), scratch.data()); }).calls == 0);
    return to;
  };
  const std::vector<T> spectra = transformed(signals, false);
  const auto line_of = [&](const std::vector<T>& all, Index line) {
    Spectrum values;
    for (Index i = 0; i < length; ++i) {
      const Index at = 2 * ((line / inner * length + i) * inner + line % inner);
      values.emplace_back(all[at], all[at + 1]);
    }
    return values;
  };
  for (const Index line : {Index{0}, outer * inner - 1})
    REQUIRE(fourier_error(line_of(signals, line), line_of(spectra, line)) < tolerance);
  const Shape shape = {std::ssize(signals)};
  const Tensor restored = Tensor::of<T>(shape, transformed(spectra, true));
  REQUIRE(difference(restored, Tensor::of<T>(shape, signals), {.absolute = tolerance}).empty());
}

}  // namespace

TEST_CASE("the Fourier transform of real lines is the plain sum, with the same bits alone as among others") {
  constexpr Index lines = 3;
  for (const Index length : {1, 2, 4, 6, 8, 14, 28, 60, 400, 1024}) {
    CAPTURE(length);
    const Index bins = length / 2 + 1;
    const std::vector<float> samples = elements<float>(random_floats({lines * length}));
    const std::vector<double> signals(samples.begin(), samples.end());
    const auto first_spectrum = [&](Index count) {
      const detail::AxisFft<double> transform({count, 1, length, {length, true}, {bins}});
      Spectrum spectra(count * bins);
      std::vector<double> scratch(transform.scratch_size());
      auto* const parts = reinterpret_cast<double*>(spectra.data());
      REQUIRE(allocations_in([&] { transform(signals.data(), parts, scratch.data()); }).calls == 0);
      spectra.resize(bins);
      return spectra;
    };
    REQUIRE(fourier_error(std::vector(signals.begin(), signals.begin() + length), first_spectrum(1)) < 1e-12);
    REQUIRE(first_spectrum(lines) == first_spectrum(1));
  }
}

TEST_CASE("the Fourier transform along an axis is the plain sum for any length, and allocates nothing") {
  for (const Index length : {1, 2, 3, 4, 5, 7, 12, 13, 17, 34, 49, 60, 77, 128, 131}) {
    // One line has no lanes, and the others end in a block that is not full.
    for (const auto& [outer, inner] : {std::pair<Index, Index>{1, 1}, {19, 1}, {3, 7}}) {
      check_axis_fft<double>(outer, length, inner, 1e-12);
      check_axis_fft<float>(outer, length, inner, 3e-5);
    }
  }
}

TEST_CASE("a NaN in one line of a Fourier transform reaches no other") {
  constexpr Index lines = 20;
  constexpr Index length = 11;
  constexpr Index bins = length / 2 + 1;
  std::vector<float> signals(lines * length, 1);
  signals[2 * length] = std::numeric_limits<float>::quiet_NaN();
  const detail::AxisFft<float> transform({lines, 1, length, {length, true}, {bins}});
  std::vector<float> spectra(2 * lines * bins);
  std::vector<float> scratch(transform.scratch_size());
  transform(signals.data(), spectra.data(), scratch.data());
  for (Index line = 0; line < lines; ++line) {
    const float sum = spectra[2 * line * bins];
    CHECK((line == 2 ? std::isnan(sum) : std::abs(sum - length) < 1e-5F));
  }
}

}  // namespace runnel::test
