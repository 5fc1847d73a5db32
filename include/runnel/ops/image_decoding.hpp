#pragma once

// Ops that decode image files. As in TensorFlow, it is a file's first bytes that say which format it has, so
// DecodeJpeg, DecodePng and DecodeGif also take each other's files.

#include <runnel/detail/ops/operand_checks.hpp>

namespace runnel {
namespace detail {

struct DecodesImage {
  static constexpr std::string_view signature = "contents: string -> image: uint8";
  static Attributes defaults() { return {{"channels", 0}}; }
  static void infer(Inference& op) {
    op.shape(0, 0);
    const auto channels = op.attribute<Index>("channels");
    require(channels == 0 || channels == 1 || channels == 3 || channels == 4, "channels must be 0, 1, 3 or 4, not {}",
            channels);
    op.set_output({unknown_dim, unknown_dim, channels == 0 ? unknown_dim : channels});
  }
};

}  // namespace detail

namespace ops {

struct DecodeJpeg : detail::DecodesImage {
  static constexpr std::string_view name = "DecodeJpeg";
  static Attributes defaults() {
    return {{"channels", 0},
            {"ratio", 1},
            {"dct_method", ""},
            {"fancy_upscaling", true},
            {"try_recover_truncated", false},
            {"acceptable_fraction", 1.0F}};
  }
  static void infer(Inference& op) {
    const auto ratio = op.attribute<Index>("ratio");
    require(ratio == 1 || ratio == 2 || ratio == 4 || ratio == 8, "ratio must be 1, 2, 4 or 8, not {}", ratio);
    detail::choice(op, "dct_method", {"", "INTEGER_FAST", "INTEGER_ACCURATE"});
    DecodesImage::infer(op);
  }
};

struct DecodeAndCropJpeg : DecodeJpeg {
  static constexpr std::string_view name = "DecodeAndCropJpeg";
  static constexpr std::string_view signature = "contents: string, crop_window: int32 -> image: uint8";
  static void infer(Inference& op) {
    const Index length = op.shape(1, 1)[0];
    require(compatible(length, 4), "crop_window must be [top, left, height, width], but has {} elements", length);
    DecodeJpeg::infer(op);
  }
};

struct DecodePng : detail::DecodesImage {
  static constexpr std::string_view name = "DecodePng";
  static constexpr std::string_view signature = "contents: string -> image: dtype";
  static Attributes defaults() { return {{"channels", 0}, {"dtype", DType::uint8}}; }
  static void infer(Inference& op) {
    detail::require_type_among(op, "dtype", {DType::uint8, DType::uint16});
    DecodesImage::infer(op);
  }
};

struct DecodeGif {
  static constexpr std::string_view name = "DecodeGif";
  static constexpr std::string_view signature = "contents: string -> image: uint8";
  static void infer(Inference& op) {
    op.shape(0, 0);
    op.set_output({unknown_dim, unknown_dim, unknown_dim, 3});
  }
};

struct DecodeBmp : detail::DecodesImage {
  static constexpr std::string_view name = "DecodeBmp";
};

struct DecodeImage : detail::DecodesImage {
  static constexpr std::string_view name = "DecodeImage";
  static constexpr std::string_view signature = "contents: string -> image: dtype";
  static Attributes defaults() { return {{"channels", 0}, {"dtype", DType::uint8}, {"expand_animations", true}}; }
  static void infer(Inference& op) {
    detail::require_type_among(op, "dtype", {DType::uint8, DType::uint16, DType::float32});
    DecodesImage::infer(op);
    // A GIF file then gives one more axis, for its frames.
    if (op.attribute<bool>("expand_animations")) op.set_output(PartialShape::unknown());
  }
};

}  // namespace ops

namespace detail {
using ImageDecodingOps =
    OpList<ops::DecodeJpeg, ops::DecodeAndCropJpeg, ops::DecodePng, ops::DecodeGif, ops::DecodeBmp, ops::DecodeImage>;
}  // namespace detail
}  // namespace runnel
