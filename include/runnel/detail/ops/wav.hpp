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
    // RIFF asks for a byte of padding after a chunk of odd size, but many writers leave it out. TensorFlow never
    // expects one, so its reading comes first, and every file that it takes gives the same samples here.
    const std::string_view chunks = file.substr(12);
    if (read_chunks(chunks, Padding::none) == nullptr) return;
    if (const char* fault = read_chunks(chunks, Padding::optional))
      fail(Code::invalid_argument, "the WAV file {}", fault);
  }

  Index channels() const { return channels_; }
  Index frames() const { return std::ssize(samples_) / (2 * channels_); }
  std::int32_t sample_rate() const { return sample_rate_; }

  /// One sample, scaled to [-1, 1).
  float sample(Index frame, Index channel) const {
    return static_cast<float>(static_cast<std::int16_t>(number(samples_, 2 * (frame * channels_ + channel), 2))) /
           32768;
  }

 private:
  enum class Padding : std::uint8_t { none, optional };
  static constexpr std::size_t header_size = 8;  // a chunk's name and size

  static std::uint32_t number(std::string_view bytes, std::size_t offset, std::size_t width) {
    std::uint32_t value = 0;
    while (width-- > 0) value = (value << 8U) | static_cast<unsigned char>(bytes[offset + width]);
    return value;
  }

  static bool starts_with_chunk(std::string_view bytes) {
    return bytes.size() >= header_size && number(bytes, 4, 4) <= bytes.size() - header_size &&
           std::ranges::all_of(bytes.substr(0, 4), [](char letter) { return letter >= ' ' && letter <= '~'; });
  }

  /// Reads the chunks, and returns what is wrong with them, or null. Editors add chunks of their own, before and after
  /// the samples, and the last of those may be cut short. The size in the file's own header is often wrong, and is not
  /// used.
  const char* read_chunks(std::string_view rest, Padding padding) {
    channels_ = 0;
    bool has_samples = false;
    while (!rest.empty()) {
      if (rest.size() < header_size) return "is truncated or damaged: its last bytes are too few for a chunk";
      const std::string_view id = rest.substr(0, 4);
      std::size_t size = number(rest, 4, 4);
      rest.remove_prefix(header_size);
      if (!std::in_range<std::int32_t>(size)) return "is damaged or unfinished: a chunk claims 2 GB or more";
      if (id == "fmt " && channels_ == 0) read_format(rest.substr(0, size));
      if (id == "data") {
        if (channels_ == 0) return "has no format chunk before its samples";
        if (std::exchange(has_samples, true)) return "has more than one data chunk";
        size -= size % (2 * channels_);
        if (size > rest.size()) return "is truncated: it has fewer samples than its data chunk claims";
        samples_ = rest.substr(0, size);
      }
      rest.remove_prefix(std::min(size, rest.size()));
      if (padding == Padding::optional && size % 2 == 1 && !rest.empty() && !starts_with_chunk(rest)) {
        rest.remove_prefix(1);
      }
    }
    return has_samples ? nullptr : "has no data chunk";
  }

  void read_format(std::string_view chunk) {
    constexpr std::uint32_t pcm = 1;
    constexpr std::uint32_t extensible = 0xfffe;  // the real format comes later in the chunk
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

  std::string_view samples_;
  Index channels_ = 0;
  std::int32_t sample_rate_ = 0;
};

}  // namespace runnel::detail
