#pragma once

#include <runnel/core/error.hpp>
#include <runnel/core/shape.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

namespace runnel::detail {

/// A view of a WAV file of 16-bit PCM samples, the only kind that TensorFlow decodes.
class Wav {
 public:
  explicit Wav(std::string_view file) {
    require(file.size() >= 12 && file.starts_with("RIFF") && file.substr(8, 4) == "WAVE",
            "the bytes are not a WAV file");
    // Editors add chunks of their own, before and after the samples. All are walked, as that shows a wrong size.
    bool has_samples = false;
    for (std::string_view rest = file.substr(12); !rest.empty();) {
      require(rest.size() >= 8, "the WAV file is truncated: {} bytes are too few for a chunk", rest.size());
      const std::string_view id = rest.substr(0, 4);
      const std::size_t size = number(rest, 4, 4);
      rest.remove_prefix(8);
      require(size <= rest.size(), "the WAV file is truncated: a chunk takes {} bytes, but {} are left", size,
              rest.size());
      require(std::ranges::all_of(id, [](char letter) { return letter >= ' ' && letter <= '~'; }),
              "the WAV file is damaged: a chunk is named {}", quote(id));
      if (id == "fmt ") read_format(rest.substr(0, size));
      if (id == "data") {
        require(!std::exchange(has_samples, true), "the WAV file has more than one data chunk");
        read_samples(rest.substr(0, size));
      }
      rest.remove_prefix(size + (size < rest.size() ? size % 2 : 0));
    }
    require(has_samples, "the WAV file has no data chunk");
  }

  Index channels() const { return channels_; }
  Index frames() const { return std::ssize(samples_) / (2 * channels_); }
  std::int32_t sample_rate() const { return sample_rate_; }

  /// In [-1, 1).
  float sample(Index frame, Index channel) const {
    return static_cast<float>(static_cast<std::int16_t>(number(samples_, 2 * (frame * channels_ + channel), 2))) /
           32768;
  }

 private:
  static std::uint32_t number(std::string_view bytes, std::size_t offset, std::size_t width) {
    std::uint32_t value = 0;
    while (width-- > 0) value = (value << 8U) | static_cast<unsigned char>(bytes[offset + width]);
    return value;
  }

  void read_format(std::string_view chunk) {
    constexpr std::uint32_t pcm = 1;
    constexpr std::uint32_t extensible = 0xfffe;  // the real format comes later in the chunk
    require(channels_ == 0, "the WAV file has more than one format chunk");
    require(chunk.size() >= 16, "the WAV file's format chunk is too short");
    const std::uint32_t format = number(chunk, number(chunk, 0, 2) == extensible && chunk.size() >= 26 ? 24 : 0, 2);
    const std::uint32_t bits = number(chunk, 14, 2);
    require(format == pcm && bits == 16, "the WAV file must be 16-bit PCM, but has {} bits in format {}", bits, format);
    channels_ = number(chunk, 2, 2);
    sample_rate_ = static_cast<std::int32_t>(number(chunk, 4, 4));
    require(channels_ > 0, "the WAV file has no channel");
    const Index frame_bytes = number(chunk, 12, 2);
    const Index bytes_per_second = number(chunk, 8, 4);
    require(frame_bytes == 2 * channels_ && bytes_per_second == frame_bytes * sample_rate_,
            "the WAV file is damaged: {} channels at {} Hz do not take {} bytes a frame and {} a second", channels_,
            sample_rate_, frame_bytes, bytes_per_second);
  }

  void read_samples(std::string_view chunk) {
    require(channels_ > 0, "the WAV file has no format chunk before its samples");
    require(std::ssize(chunk) % (2 * channels_) == 0, "the WAV file's {} bytes of samples do not fill {} channels",
            chunk.size(), channels_);
    samples_ = chunk;
  }

  std::string_view samples_;
  Index channels_ = 0;
  std::int32_t sample_rate_ = 0;
};

}  // namespace runnel::detail
