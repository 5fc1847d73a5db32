#pragma once

// One encoder for each format. They give the libraries the settings that TensorFlow gives them.

#include <runnel/kernels/evaluation.hpp>

#include <string>

namespace runnel::detail {

struct JpegEncoding {
  Index quality = 95;
  bool progressive = false;
  bool optimizes_size = false;
  bool halves_chroma = true;
  bool density_is_per_inch = true;
  Index x_density = 300;
  Index y_density = 300;
  std::string xmp_metadata{};
};

/// The image is uint8, and has the shape [height, width, channels] with 1 or 3 channels.
std::string encode_jpeg(const Evaluation& op, const Tensor& image, const JpegEncoding& encoding);
/// The image is uint8 or uint16, and has 1 to 4 channels. `compression` is zlib's level.
std::string encode_png(const Evaluation& op, const Tensor& image, int compression);

}  // namespace runnel::detail
