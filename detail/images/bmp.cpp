#include <runnel/detail/kernels/image_decoders.hpp>

#include <algorithm>
#include <cstdint>
#include <cstdlib>

namespace runnel::detail {

// As in TensorFlow, the bytes of a pixel are its grey level, or blue, green, red and perhaps alpha. A palette and the
// masks of the channels are not read.
Tensor decode_bmp(const Evaluation& op, std::string_view file, Index channels) {
  const auto field = [file](std::size_t offset, std::size_t width) {
    require(offset + width <= file.size(), "the BMP file is cut short");
    std::uint32_t value = 0;
    while (width-- > 0) value = (value << 8U) | static_cast<unsigned char>(file[offset + width]);
    return Index{static_cast<std::int32_t>(value)};
  };
  const Index start = field(10, 4);
  const Index width = field(18, 4);
  const Index height = std::abs(field(22, 4));
  const bool runs_downwards = field(22, 4) < 0;
  const Index bits = field(28, 2);
  const Index compression = field(30, 4);
  constexpr Index with_masks = 3;
  require(channels != 1, "channels must be 0, 3 or 4 for a BMP file");
  require(
      field(14, 4) >= 16 && (bits == 8 || bits == 24 || bits == 32) && (compression == 0 || compression == with_masks),
      "a BMP file must be uncompressed, with 8, 24 or 32 bits for a pixel; convert this one to PNG");
  check_image_size(height, width);
  const Index stored = bits / 8;
  const Index row_bytes = ceil_div<Index>(width * stored, 4) * 4;
  require(start >= 0 && start + height * row_bytes <= std::ssize(file), "the BMP file is cut short");

  if (channels == 0) channels = stored;
  Tensor image = internals(op).budget().uninitialized(DType::uint8, {height, width, channels});
  std::uint8_t* sample = image.mutable_values<std::uint8_t>().data();
  StopCheck stop = op.stop_check();
  for (Index y = 0; y < height; ++y, stop.after(width)) {
    const char* pixel = &file[start + (runs_downwards ? y : height - 1 - y) * row_bytes];
    for (Index x = 0; x < width; ++x, pixel += stored) {
      for (Index c = 0; c < std::min<Index>(channels, 3); ++c) *sample++ = pixel[stored == 1 ? 0 : 2 - c];
      if (channels == 4) *sample++ = stored == 4 ? pixel[3] : '\xff';
    }
  }
  return image;
}

}  // namespace runnel::detail
