#pragma once

// Ops that write image files, and one that reads only a file's header.

#include <runnel/detail/ops/operand_checks.hpp>

#include <string>

namespace runnel {
namespace detail {

inline void check_jpeg_channels(const PartialShape& image) {
  require(compatible(image[2], 1) || image[2] == 3, "a JPEG file has 1 or 3 channels, but the image is {}", image);
}

}  // namespace detail

namespace ops {

/// Any axes before the last three are those of a batch.
struct EncodePng {
  static constexpr std::string_view name = "EncodePng";
  static constexpr std::string_view signature = "image: T -> contents: string";
  static constexpr DTypeSet types = {DType::uint8, DType::uint16};
  static Attributes defaults() { return {{"compression", -1}}; }
  static void infer(Inference& op) {
    const auto level = op.attribute<Index>("compression");
    require(level >= -1 && level <= 9, "compression must be in [-1, 9], but is {}", level);
    const PartialShape& image = op.shape_of_rank_at_least(0, 3);
    if (!image.has_rank()) return;
    const Index channels = image.dims().back();
    require(channels != 0 && channels <= 4, "a PNG file has 1 to 4 channels, but the image is {}", image);
    op.set_output(detail::slice_dims(image.dims(), 0, image.rank() - 3));
  }
};

struct EncodeJpeg {
  static constexpr std::string_view name = "EncodeJpeg";
  static constexpr std::string_view signature = "image: uint8 -> contents: string";
  static Attributes defaults() {
    return {{"format", ""},
            {"quality", 95},
            {"progressive", false},
            {"optimize_size", false},
            {"chroma_downsampling", true},
            {"density_unit", "in"},
            {"x_density", 300},
            {"y_density", 300},
            {"xmp_metadata", ""}};
  }
  static void infer(Inference& op) {
    const PartialShape image = op.shape(0, 3);
    detail::check_jpeg_channels(image);
    const std::string format = detail::choice(op, "format", {"", "grayscale", "rgb"});
    require(format.empty() || compatible(image[2], format == "rgb" ? 3 : 1), "an image of shape {} is not {}", image,
            format);
    detail::choice(op, "density_unit", {"in", "cm"});
    op.set_output({});
  }
};

struct EncodeJpegVariableQuality {
  static constexpr std::string_view name = "EncodeJpegVariableQuality";
  static constexpr std::string_view signature = "images: uint8, quality: int32 -> contents: string";
  static void infer(Inference& op) {
    detail::check_jpeg_channels(op.shape(0, 3));
    op.shape(1, 0);
    op.set_output({});
  }
};

struct ExtractJpegShape {
  static constexpr std::string_view name = "ExtractJpegShape";
  static constexpr std::string_view signature = "contents: string -> image_shape: output_type";
  static Attributes defaults() { return {{"output_type", DType::int32}}; }
  static void infer(Inference& op) {
    detail::require_type_among(op, "output_type", dtypes::indices);
    op.shape(0, 0);
    op.set_output({3});
  }
};

}  // namespace ops

namespace detail {
using ImageEncodingOps = OpList<ops::EncodePng, ops::EncodeJpeg, ops::EncodeJpegVariableQuality, ops::ExtractJpegShape>;
}  // namespace detail
}  // namespace runnel
