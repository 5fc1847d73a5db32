#pragma once

// One decoder for each format. All give TensorFlow's pixels, and reservation their memory from the op's memory budget
// first.

#include <runnel/kernels/evaluation.hpp>

#include <array>
#include <optional>
#include <string_view>

namespace runnel::detail {

struct JpegOptions {
  Index ratio = 1;
  bool fancy_upscaling = true;
  bool accurate_dct = false;
  bool recovers_truncated = false;
  /// The share of the rows that a truncated file must give. The others are black.
  float acceptable_fraction = 1;
  /// Top, left, height and width, in the image as `ratio` leaves it.
  std::optional<std::array<Index, 4>> crop{};
};

// Each of the next three gives [height, width, channels]. With 0 `channels`, there are as many as the file has.
Tensor decode_jpeg(const Evaluation& op, std::string_view file, Index channels, const JpegOptions& options);
Tensor decode_bmp(const Evaluation& op, std::string_view file, Index channels);
/// The result is uint16 if the file has 16 bits and the op's output has more than 8. All other results are uint8.
Tensor decode_png(const Evaluation& op, std::string_view file, Index channels);

/// The height, the width and the number of components of a JPEG file.
Dims jpeg_shape(const Evaluation& op, std::string_view file);

enum class GifFrames : std::uint8_t { all, first, the_only_one };
/// Gives [frames, height, width, 3].
Tensor decode_gif(const Evaluation& op, std::string_view file, GifFrames wanted);

/// TensorFlow's bound, which it puts on the samples of a JPEG file and on the pixels of a PNG file.
inline void check_image_size(Index height, Index width, Index samples_per_pixel = 1) {
  require(height > 0 && width > 0 && height * width * samples_per_pixel < Index{1} << 29U,
          "an image cannot have {} by {} pixels", width, height);
}

}  // namespace runnel::detail
