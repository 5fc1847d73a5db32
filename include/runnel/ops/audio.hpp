#pragma once

// The front end of speech models: from the bytes of a WAV file to cepstral coefficients.

#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/detail/ops/wav.hpp>
#include <runnel/ops/op.hpp>

#include <bit>
#include <cmath>
#include <cstdint>
#include <string>

namespace runnel {
namespace ops {

struct DecodeWav {
  static constexpr std::string_view name = "DecodeWav";
  static constexpr std::string_view signature = "contents: string -> audio: float32, sample_rate: int32";
  static Attributes defaults() { return {{"desired_channels", -1}, {"desired_samples", -1}}; }
  static void infer(Inference& op) {
    op.shape(0, 0);
    Dims dims = {op.attribute<Index>("desired_samples"), op.attribute<Index>("desired_channels")};
    require(dims[0] >= -1 && dims[1] >= -1, "the desired samples and channels cannot be {}", dims);
    if (const Tensor* contents = PartialShape(dims).is_complete() ? nullptr : op.value(0)) {
      const detail::Wav wav(contents->item<std::string>());
      if (!is_known(dims[0])) dims[0] = wav.frames();
      if (!is_known(dims[1])) dims[1] = wav.channels();
    }
    op.set_output(0, dims);
    op.set_output(1, {});
  }
};

struct AudioSpectrogram {
  static constexpr std::string_view name = "AudioSpectrogram";
  static constexpr std::string_view signature = "input: float32 -> spectrogram: float32";
  static Attributes defaults() { return {{"magnitude_squared", false}}; }

  static Index fft_length(Index window) {
    return static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(window)));
  }
  static void infer(Inference& op) {
    const PartialShape input = op.shape(0, 2);
    const auto window = op.attribute<Index>("window_size");
    const auto stride = op.attribute<Index>("stride");
    require(window >= 2 && window <= (1 << 30) && stride >= 1, "window_size cannot be {} with a stride of {}", window,
            stride);
    const Index frames = input[0] >= window ? 1 + (input[0] - window) / stride : 0;
    op.set_output({input[1], is_known(input[0]) ? frames : unknown_dim, fft_length(window) / 2 + 1});
  }
};

struct Mfcc {
  static constexpr std::string_view name = "Mfcc";
  static constexpr std::string_view signature = "spectrogram: float32, sample_rate: int32 -> output: float32";
  static Attributes defaults() {
    return {{"upper_frequency_limit", 4000.0F},
            {"lower_frequency_limit", 20.0F},
            {"filterbank_channel_count", 40},
            {"dct_coefficient_count", 13}};
  }
  static void infer(Inference& op) {
    const PartialShape spectrogram = op.shape(0, 3);
    op.shape(1, 0);
    const auto low = op.attribute<float>("lower_frequency_limit");
    const auto high = op.attribute<float>("upper_frequency_limit");
    const auto bands = op.attribute<Index>("filterbank_channel_count");
    const auto coefficients = op.attribute<Index>("dct_coefficient_count");
    require(low >= 0 && high > low && detail::is_finite(high), "the frequency limits cannot be {} and {}", low, high);
    require(coefficients >= 1 && coefficients <= bands && bands <= 4096,
            "cannot take {} coefficients from {} channels, of which there can be 4096", coefficients, bands);
    require(!is_known(spectrogram[2]) || spectrogram[2] >= 2, "a spectrogram of shape {} has too few bins",
            spectrogram);
    op.set_output({spectrogram[0], spectrogram[1], coefficients});
  }
};

}  // namespace ops

namespace detail {
using AudioOps = OpList<ops::DecodeWav, ops::AudioSpectrogram, ops::Mfcc>;
}  // namespace detail
}  // namespace runnel
