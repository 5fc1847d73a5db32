#include <runnel/kernels/cpu/image_decoding.hpp>

// Private to this file, so that a host can have an stb_image of its own. Its failure strings would be global state.
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_NO_FAILURE_STRINGS
#define STBI_NO_THREAD_LOCALS
#define STBI_NO_LINEAR
#define STBI_NO_STDIO
#define STBI_ONLY_BMP
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
// It reads tables and samples that a damaged file has never set.
#define STBI_MALLOC(size) calloc(1, size)
#define STBI_REALLOC realloc
#define STBI_FREE free
// Its sums and shifts also overflow on such a file, which spoils only pixels.
#ifdef __clang__
#pragma clang attribute push(__attribute__((no_sanitize("shift", "signed-integer-overflow"))), apply_to = function)
#endif
#include <stb/stb_image.h>
#ifdef __clang__
#pragma clang attribute pop
#endif

#include "jpeg_fast_dct.hpp"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

namespace runnel {
namespace detail {
namespace {

/// An image file, whose header has been checked.
class EncodedImage {
 public:
  EncodedImage(std::string_view bytes, std::string_view format, const Allowance& allowance)
      : bytes_(bytes), format_(format) {
    constexpr Index max_samples = Index{1} << 29U;  // as in TensorFlow
    require(
        std::in_range<int>(bytes.size()) && stbi_info_from_memory(data(), size(), &width_, &height_, &channels_) != 0,
        "the {} file's header is damaged, or is of a kind that is not implemented", format_);
    const Index pixels =
        Index{width_} * std::abs(Index{height_});  // a BMP file that runs downwards has a negative height
    require(pixels > 0 && pixels < max_samples / channels_, "an image cannot have {} by {} pixels of {} channels",
            width_, height_, channels_);
    allowance.check_array(pixels, 4 * sizeof(std::uint16_t));  // the decoder's own copy, at its widest
  }

  int channels() const { return channels_; }

  /// `Sample` is of 8 or 16 bits, whichever the file has.
  template <class Sample>
  Tensor decode(int channels) const {
    int width = 0;
    int height = 0;
    int stored = 0;
    const Samples samples(
        sizeof(Sample) == 1
            ? static_cast<void*>(stbi_load_from_memory(data(), size(), &width, &height, &stored, channels))
            : stbi_load_16_from_memory(data(), size(), &width, &height, &stored, channels),
        stbi_image_free);
    return copy_of(samples, dtype_of<Sample>, {height, width, channels});
  }

  /// stb_image has no public way to replace its transform.
  Tensor decode_with_fast_dct(int channels) const {
    const std::string scaled = jpeg::with_scaled_tables(bytes_);
    require(std::in_range<int>(scaled.size()), "the JPEG file is too large");
    stbi__context source{};
    stbi__start_mem(&source, reinterpret_cast<const stbi_uc*>(scaled.data()), static_cast<int>(scaled.size()));
    const auto decoder = std::make_unique<stbi__jpeg>();
    decoder->s = &source;
    stbi__setup_jpeg(decoder.get());
    decoder->idct_block_kernel = jpeg::fast_inverse_dct;
    int width = 0;
    int height = 0;
    int stored = 0;
    const Samples samples(load_jpeg_image(decoder.get(), &width, &height, &stored, channels), stbi_image_free);
    return copy_of(samples, DType::uint8, {height, width, channels});
  }

 private:
  using Samples = std::unique_ptr<void, void (*)(void*)>;

  Tensor copy_of(const Samples& samples, DType dtype, Shape shape) const {
    require(samples != nullptr, "the {} file is damaged or cut short", format_);
    return Tensor::borrow(dtype, std::move(shape), samples.get()).clone();
  }

  const stbi_uc* data() const { return reinterpret_cast<const stbi_uc*>(bytes_.data()); }
  int size() const { return static_cast<int>(bytes_.size()); }

  std::string_view bytes_;
  std::string_view format_;
  int width_ = 0;
  int height_ = 0;
  int channels_ = 0;
};

template <class To, class From, class Convert>
Tensor convert_samples(const Tensor& image, Convert convert) {
  Tensor converted = Tensor::uninitialized(dtype_of<To>, image.shape());
  std::ranges::transform(image.values<From>(), converted.mutable_values<To>().begin(), convert);
  return converted;
}

Tensor widen_samples(const Tensor& image, DType dtype) {
  if (dtype == DType::uint16)
    return convert_samples<std::uint16_t, std::uint8_t>(image, [](unsigned x) { return x * 256; });
  if (dtype == DType::float32)
    return convert_samples<float, std::uint8_t>(image, [](float x) { return x * (1.0F / 255); });
  return image;
}

/// The mean of each square of `ratio` by `ratio` pixels. The last row and column stand in for those past the edge.
Tensor shrink_image(const Tensor& image, Index ratio) {
  const Shape& from = image.shape();
  const Shape to = {ceil_div(from[0], ratio), ceil_div(from[1], ratio), from[2]};
  Tensor small = Tensor::uninitialized(DType::uint8, to);
  const auto samples = image.values<std::uint8_t>();
  for (Index i = 0; std::uint8_t& mean : small.mutable_values<std::uint8_t>()) {
    const Index top = i / to[2] / to[1] * ratio;
    const Index left = i / to[2] % to[1] * ratio;
    const Index channel = i++ % to[2];
    Index sum = ratio * ratio / 2;
    for (Index y = top; y < top + ratio; ++y) {
      for (Index x = left; x < left + ratio; ++x)
        sum += samples[(std::min(y, from[0] - 1) * from[1] + std::min(x, from[1] - 1)) * from[2] + channel];
    }
    mean = static_cast<std::uint8_t>(sum / (ratio * ratio));
  }
  return small;
}

Tensor decode_jpeg(const Evaluation& op, std::string_view bytes, int channels) {
  constexpr std::string_view start_of_scan = "\xff\xda";
  constexpr std::string_view end_of_image = "\xff\xd9";
  require(channels != 4, "a JPEG file cannot give 4 channels");
  std::string completed;
  if (op.attribute<bool>("try_recover_truncated")) bytes = completed.append(bytes).append(end_of_image);
  require(bytes.find(end_of_image, bytes.find(start_of_scan)) != std::string_view::npos, "the JPEG file is cut short");
  jpeg::check_huffman_tables(bytes);
  const EncodedImage file(bytes, "JPEG", op.allowance());
  if (channels == 0) channels = file.channels();
  const auto ratio = op.attribute<Index>("ratio");
  const bool is_fast =
      choice(op, "dct_method", {"", "INTEGER_FAST", "INTEGER_ACCURATE"}) != "INTEGER_ACCURATE" && ratio == 1;
  const Tensor image = is_fast ? file.decode_with_fast_dct(channels) : file.decode<std::uint8_t>(channels);
  return widen_samples(ratio == 1 ? image : shrink_image(image, ratio), op.output_dtype());
}

/// With libpng's weights and roundings, which depend on the depth of the file.
Tensor png_luminance(const Tensor& colours, bool is_deep) {
  Tensor grey = Tensor::uninitialized(DType::uint16, with_dim(colours.shape().dims(), 2, 1));
  const std::uint16_t* pixel = colours.values<std::uint16_t>().data();
  for (std::uint16_t& value : grey.mutable_values<std::uint16_t>()) {
    const unsigned sum = 9797U * pixel[0] + 19234U * pixel[1] + 3737U * pixel[2];
    value = static_cast<std::uint16_t>(is_deep ? (sum + 16384) / 32768 : sum / 257 / 32768 * 257);
    pixel += 3;
  }
  return grey;
}

/// stb_image takes memory for a chunk before it finds that the file is shorter.
void check_png_chunks(std::string_view bytes) {
  constexpr std::size_t head = 8;  // the size of the file's signature, and of a chunk's length and type
  constexpr std::size_t checksum = 4;
  for (std::size_t at = head; at + head <= bytes.size() && bytes.substr(at + 4, 4) != "IEND"; at += checksum) {
    at += head + jpeg::big_endian_at(bytes, at, 4);
    require(at <= bytes.size(), "the PNG file is cut short");
  }
}

Tensor decode_png(const Evaluation& op, std::string_view bytes, int channels) {
  const DType dtype = op.output_dtype();
  constexpr std::size_t depth_offset = 24;
  check_png_chunks(bytes);
  const EncodedImage file(bytes, "PNG", op.allowance());
  require(bytes.size() > depth_offset + 1, "the PNG file is cut short");
  const auto kind = static_cast<unsigned char>(bytes[depth_offset + 1]);
  const bool has_palette = (kind & 1U) != 0;
  const bool has_colour = (kind & 2U) != 0;
  const bool has_alpha = (kind & 4U) != 0;
  if (channels == 0) channels = has_palette ? file.channels() : (has_colour ? 3 : 1) + (has_alpha ? 1 : 0);
  const bool drops_colour = channels == 1 && has_colour;
  if (dtype == DType::uint8 && !drops_colour) return file.decode<std::uint8_t>(channels);
  Tensor deep = drops_colour ? png_luminance(file.decode<std::uint16_t>(3), bytes[depth_offset] == 16)
                             : file.decode<std::uint16_t>(channels);
  if (dtype == DType::uint8)
    return convert_samples<std::uint8_t, std::uint16_t>(deep, [](unsigned x) { return x / 256; });
  if (dtype == DType::float32)
    return convert_samples<float, std::uint16_t>(deep, [](float x) { return x * (1.0F / 65535); });
  return deep;
}

Tensor decode_bmp(const Evaluation& op, std::string_view bytes, int channels) {
  const DType dtype = op.output_dtype();
  require(channels != 1, "channels must be 0, 3 or 4 for a BMP file");
  const EncodedImage file(bytes, "BMP", op.allowance());
  const auto field = [&](std::size_t offset, std::size_t width) {
    require(offset + width <= bytes.size(), "the BMP file is cut short");
    std::uint32_t value = 0;
    while (width-- > 0) value = (value << 8U) | static_cast<unsigned char>(bytes[offset + width]);
    return Index{static_cast<std::int32_t>(value)};
  };
  require(field(14, 4) >= 40, "BMP files of OS/2 are not implemented");
  // stb_image would read zeros past the end.
  const Index bits = field(28, 2);
  const Index pixel_bytes = multiply_dims(ceil_div<Index>(field(18, 4) * bits, 32) * 4, std::abs(field(22, 4)));
  require(field(10, 4) >= 0 && pixel_bytes <= std::ssize(bytes) - field(10, 4), "the BMP file is cut short");
  return widen_samples(file.decode<std::uint8_t>(channels != 0 ? channels : (bits == 8 ? 1 : file.channels())), dtype);
}

}  // namespace
}  // namespace detail

std::vector<Tensor> Kernel<ops::DecodeImage, Cpu>::compute(const Evaluation& op) {
  const auto& bytes = op.input(0).item<std::string>();
  const auto channels = static_cast<int>(op.attribute<Index>("channels"));
  if (bytes.starts_with("\xff\xd8\xff")) return {detail::decode_jpeg(op, bytes, channels)};
  if (bytes.starts_with("\x89PNG\r\n\x1a\n")) return {detail::decode_png(op, bytes, channels)};
  if (bytes.starts_with("BM")) return {detail::decode_bmp(op, bytes, channels)};
  if (bytes.starts_with("GIF8") || (bytes.starts_with("RIFF") && bytes.find("WEBP") == 8)) {
    fail(Code::unimplemented, "GIF and WebP files are not implemented; JPEG, PNG and BMP are");
  }
  fail(Code::invalid_argument, "expected a JPEG, PNG or BMP file, but the bytes start with {}",
       detail::quote(bytes.substr(0, 16)));
}

}  // namespace runnel
