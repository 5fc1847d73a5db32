#pragma once

// Like TensorFlow's, these compute in double precision.

#include <runnel/detail/kernels/axis_fft.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/audio.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <numeric>
#include <span>
#include <string>
#include <vector>

namespace runnel {
namespace detail {

/// Triangular filters, evenly spaced on the mel scale. Each bin of the spectrum is shared by two neighbouring bands.
class MelBands {
 public:
  MelBands(Index bins, double sample_rate, Index bands, double low, double high) : bands_(bands) {
    const double hertz_per_bin = 0.5 * sample_rate / static_cast<double>(bins - 1);
    const double last = std::floor(high / hertz_per_bin);
    require(last < static_cast<double>(bins), "the upper frequency limit {} is above half the sample rate {}", high,
            sample_rate);
    first_bin_ = static_cast<Index>(1.5 + low / hertz_per_bin);
    const double spacing = (mel(high) - mel(low)) / static_cast<double>(bands + 1);
    const auto peak = [&](Index band) { return mel(low) + spacing * static_cast<double>(band + 1); };
    Index rising = 0;
    for (Index bin = first_bin_; bin <= static_cast<Index>(last); ++bin) {
      const double pitch = mel(static_cast<double>(bin) * hertz_per_bin);
      while (rising < bands && peak(rising) < pitch) ++rising;
      shares_.push_back({rising, (peak(rising) - pitch) / spacing});
    }
  }

  /// From squared magnitudes to the sums of magnitudes in each band.
  void operator()(const float* spectrum, double* energies) const {
    std::fill_n(energies, bands_, 0.0);
    Index bin = first_bin_;
    for (const auto& [rising, falling_share] : shares_) {
      const double magnitude = std::sqrt(static_cast<double>(spectrum[bin++]));
      if (rising > 0) energies[rising - 1] += magnitude * falling_share;
      if (rising < bands_) energies[rising] += magnitude - magnitude * falling_share;
    }
  }

 private:
  struct Share {
    Index rising_band;
    double falling_share;
  };

  static double mel(double hertz) { return 1127 * std::log1p(hertz / 700); }

  Index bands_;
  Index first_bin_ = 0;
  std::vector<Share> shares_;
};

/// The first rows of the matrix of the type-II cosine transform.
inline std::vector<double> cosine_matrix(Index rows, Index columns) {
  const auto length = static_cast<double>(columns);
  std::vector<double> matrix;
  for (Index row = 0; row < rows; ++row) {
    for (Index column = 0; column < columns; ++column) {
      const double angle = std::numbers::pi / length * static_cast<double>(row) * (static_cast<double>(column) + 0.5);
      matrix.push_back(std::sqrt(2 / length) * std::cos(angle));
    }
  }
  return matrix;
}

}  // namespace detail

template <>
struct Kernel<ops::DecodeWav, Cpu> {
  static Launch bind(Binding& op) {
    return [shape = op.output_shape()](const Call& call) {
      const detail::Wav wav(*call.input<std::string>(0));
      auto* audio = call.output<float>(0);
      // A short clip ends in silence, and missing channels repeat the last.
      for (Index frame = 0; frame < shape[0] && shape[1] > 0; ++frame) {
        for (Index channel = 0; channel < shape[1]; ++channel) {
          *audio++ = frame < wav.frames() ? wav.sample(frame, std::min(channel, wav.channels() - 1)) : 0;
        }
      }
      *call.output<std::int32_t>(1) = wav.sample_rate();
    };
  }
};

template <>
struct Kernel<ops::AudioSpectrogram, Cpu> {
  static Launch bind(Binding& op) {
    const auto size = op.attribute<Index>("window_size");
    const Index length = ops::AudioSpectrogram::fft_length(size);
    const Shape shape = op.output_shape();
    const Index frames = shape.size(0, 2);
    const Index together = std::min<Index>(frames, 2);  // they fill the lanes of the transform
    const detail::FftAxis along{together, 1, length, {size, true}, {shape[2]}};
    op.count_table(length, detail::AxisFft<double>::table_bytes_per_point(along));
    const detail::AxisFft<double> transform(along);
    std::vector<double> hann(size);
    for (Index i = 0; i < size; ++i) {
      hann[i] = 0.5 - 0.5 * std::cos(2 * std::numbers::pi * static_cast<double>(i) / static_cast<double>(size));
    }
    return [=, stride = op.attribute<Index>("stride"), squared = op.attribute<bool>("magnitude_squared"),
            windowed = op.scratch<double>(together * size), spectra = op.scratch<double>(2 * together * shape[2]),
            scratch = op.scratch<double>(transform.scratch_size())](const Call& call) {
      StopCheck stop = call.stop_check();
      for (Index first = 0; first < frames; first += together, stop.after(together * length)) {
        const Index count = std::min(together, frames - first);
        for (Index frame = first; frame < first + count; ++frame) {
          const float* samples = call.input<float>(0) + frame % shape[1] * stride * shape[0] + frame / shape[1];
          for (Index i = 0; i < size; ++i) call[windowed][(frame - first) * size + i] = samples[i * shape[0]] * hann[i];
        }
        transform(call[windowed], call[spectra], call[scratch]);
        const double* parts = call[spectra];
        for (float& bin : std::span(call.output<float>() + first * shape[2], count * shape[2])) {
          const auto power = static_cast<float>(parts[0] * parts[0] + parts[1] * parts[1]);
          bin = squared ? power : std::sqrt(power);
          parts += 2;
        }
      }
    };
  }
};

template <>
struct Kernel<ops::Mfcc, Cpu> {
  static Launch bind(Binding& op) {
    const Index bins = op.shape(0).back();
    const Index frames = op.shape(0).size() / bins;
    const auto bands = op.attribute<Index>("filterbank_channel_count");
    const Index count = op.output_shape().back();
    op.count_table(count * bands, sizeof(double));
    // The sample rate mostly comes from the file. Making the bands costs little beside using them.
    return [=, low = op.attribute<float>("lower_frequency_limit"), high = op.attribute<float>("upper_frequency_limit"),
            cosines = detail::cosine_matrix(count, bands), scratch = op.scratch<double>(bands)](const Call& call) {
      constexpr double least_energy = 1e-12;
      const std::int32_t sample_rate = *call.input<std::int32_t>(1);
      require(sample_rate > 0, "the sample rate cannot be {}", sample_rate);
      const detail::MelBands filter(bins, sample_rate, bands, low, high);
      double* energies = call[scratch];
      StopCheck stop = call.stop_check();
      for (Index frame = 0; frame < frames; ++frame, stop.after(bins + count * bands)) {
        filter(call.input<float>(0) + frame * bins, energies);
        for (Index band = 0; band < bands; ++band) energies[band] = std::log(std::max(energies[band], least_energy));
        for (Index i = 0; i < count; ++i) {
          call.output<float>()[frame * count + i] =
              static_cast<float>(std::inner_product(energies, energies + bands, cosines.begin() + i * bands, 0.0));
        }
      }
    };
  }
};

}  // namespace runnel
