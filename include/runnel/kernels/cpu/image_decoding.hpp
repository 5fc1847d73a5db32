#pragma once

// The kernels of the ops that decode images: which decoder a file goes to, and the dtype of its samples.

#include <runnel/detail/kernels/image_decoders.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/image_decoding.hpp>

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

namespace runnel {
namespace detail {

enum class ImageFormat : std::uint8_t { jpeg, png, gif, bmp };

inline std::string_view encoded_image(const Evaluation& op) { return op.input(0).item<std::string>(); }

inline ImageFormat image_format(std::string_view file) {
  if (file.starts_with("\xff\xd8\xff")) return ImageFormat::jpeg;
  if (file.starts_with("\x89PNG\r\n\x1a\n")) return ImageFormat::png;
  if (file.starts_with("GIF8")) return ImageFormat::gif;
  if (file.starts_with("BM")) return ImageFormat::bmp;
  const bool is_webp = file.starts_with("RIFF") && file.size() > 12 && file.substr(8, 4) == "WEBP";
  const bool is_jpeg_xl = file.starts_with("\xff\x0a") || (file.size() > 8 && file.substr(4, 4) == "JXL ");
  if (is_webp || is_jpeg_xl) {
    fail(Code::unimplemented, "{} files are not implemented; JPEG, PNG, GIF and BMP are", is_webp ? "WebP" : "JPEG XL");
  }
  fail(Code::invalid_argument, "expected a JPEG, PNG, GIF or BMP file, but the bytes start with {}",
       quote(file.substr(0, 16)));
}

template <class From, class To, class Convert>
Tensor convert_samples(const Evaluation& op, const Tensor& image, Convert convert) {
  Tensor converted = internals(op).budget().uninitialized(dtype_of<To>, image.shape());
  const Index row_size = image.shape().size(image.shape().rank() - 2, image.shape().rank());
  StopCheck stop = op.stop_check();
  for (Index first = 0; first < image.size(); first += row_size, stop.after(row_size)) {
    std::ranges::transform(image.values<From>().subspan(first, row_size), &converted.mutable_values<To>()[first],
                           convert);
  }
  return converted;
}

/// TensorFlow stretches the samples of a PNG file to all of 16 bits, and only shifts those of the other formats.
inline Tensor image_in_output_dtype(const Evaluation& op, const Tensor& image, ImageFormat format) {
  if (image.dtype() == op.output_dtype()) return image;
  if (image.dtype() == DType::uint16) {
    return convert_samples<std::uint16_t, float>(op, image, [](float x) { return x * (1.0F / 65535); });
  }
  const bool is_png = format == ImageFormat::png;
  if (op.output_dtype() == DType::uint16) {
    return convert_samples<std::uint8_t, std::uint16_t>(op, image,
                                                        [=](unsigned x) { return x * (is_png ? 257 : 256); });
  }
  return convert_samples<std::uint8_t, float>(
      op, image, [=](float x) { return is_png ? x * 257 * (1.0F / 65535) : x * (1.0F / 255); });
}

/// Decodes a file of any format. The result has rank 3, but for a GIF file of which all the frames are wanted, it has
/// rank 4.
inline Tensor decode_any_image(const Evaluation& op, Index channels, GifFrames frames, const JpegOptions& jpeg = {}) {
  const std::string_view file = encoded_image(op);
  const ImageFormat format = image_format(file);
  Tensor image;
  if (format == ImageFormat::jpeg) image = decode_jpeg(op, file, channels, jpeg);
  if (format == ImageFormat::png) image = decode_png(op, file, channels);
  if (format == ImageFormat::bmp) image = decode_bmp(op, file, channels);
  if (format == ImageFormat::gif) {
    require(channels == 0 || channels == 3, "channels must be 0 or 3 for a GIF file, not {}", channels);
    image = decode_gif(op, file, frames);
    if (frames != GifFrames::all) image = image.reshaped({image.shape()[1], image.shape()[2], 3});
  }
  return image_in_output_dtype(op, image, format);
}

inline void refuse_bmp(const Evaluation& op) {
  require(image_format(encoded_image(op)) != ImageFormat::bmp, "only DecodeBmp and DecodeImage take a BMP file");
}

inline JpegOptions jpeg_options(const Evaluation& op) {
  return {.ratio = op.attribute<Index>("ratio"),
          .fancy_upscaling = op.attribute<bool>("fancy_upscaling"),
          .accurate_dct = op.attribute<std::string>("dct_method") == "INTEGER_ACCURATE",
          .recovers_truncated = op.attribute<bool>("try_recover_truncated"),
          .acceptable_fraction = op.attribute<float>("acceptable_fraction")};
}

}  // namespace detail

template <>
struct Kernel<ops::DecodeJpeg, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    using namespace detail;
    refuse_bmp(op);
    return {decode_any_image(op, op.attribute<Index>("channels"), GifFrames::the_only_one, jpeg_options(op))};
  }
};

template <>
struct Kernel<ops::DecodeAndCropJpeg, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    using namespace detail;
    require(image_format(encoded_image(op)) == ImageFormat::jpeg,
            "this is not a JPEG file; decode it with DecodeImage");
    JpegOptions options = jpeg_options(op);
    std::ranges::copy(op.input(1).values<std::int32_t>(), options.crop.emplace().begin());
    return {decode_jpeg(op, encoded_image(op), op.attribute<Index>("channels"), options)};
  }
};

template <>
struct Kernel<ops::DecodePng, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    using namespace detail;
    refuse_bmp(op);
    return {decode_any_image(op, op.attribute<Index>("channels"), GifFrames::the_only_one)};
  }
};

template <>
struct Kernel<ops::DecodeGif, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    using namespace detail;
    refuse_bmp(op);
    const Tensor frames = decode_any_image(op, 3, GifFrames::all);
    const Shape& shape = frames.shape();
    return {shape.rank() == 4 ? frames : frames.reshaped({1, shape[0], shape[1], 3})};
  }
};

template <>
struct Kernel<ops::DecodeBmp, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    using namespace detail;
    require(image_format(encoded_image(op)) == ImageFormat::bmp, "this is not a BMP file; decode it with DecodeImage");
    return {decode_bmp(op, encoded_image(op), op.attribute<Index>("channels"))};
  }
};

template <>
struct Kernel<ops::DecodeImage, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    using namespace detail;
    const GifFrames frames = op.attribute<bool>("expand_animations") ? GifFrames::all : GifFrames::first;
    return {decode_any_image(op, op.attribute<Index>("channels"), frames)};
  }
};

}  // namespace runnel
