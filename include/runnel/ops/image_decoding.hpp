#pragma once

// Ops that decode image files. As in TensorFlow, it is a file's first bytes that say which format it has.

#include <runnel/ops/operand_checks.hpp>

namespace runnel {
namespace detail {

struct DecodesImage {
  static constexpr std::string_view signature = "contents: string -> image: uint8";
  static Attributes defaults() {
    return {
        {"channels", 0}, {"ratio", 1}, {"dct_method", ""}, {"try_recover_truncated", false}, {"dtype", DType::uint8}};
  }
  static void infer(Inference& op) {
    op.shape(0, 0);
    require_type_among(op, "dtype", {DType::uint8, DType::uint16, DType::float32});
    const auto channels = op.attribute<Index>("channels");
    const auto ratio = op.attribute<Index>("ratio");
    require(channels == 0 || channels == 1 || channels == 3 || channels == 4, "channels must be 0, 1, 3 or 4, not {}",
            channels);
    require(ratio == 1 || ratio == 2 || ratio == 4 || ratio == 8, "ratio must be 1, 2, 4 or 8, not {}", ratio);
    op.set_output({unknown_dim, unknown_dim, channels == 0 ? unknown_dim : channels});
  }
};

}  // namespace detail

namespace ops {

struct DecodeJpeg : detail::DecodesImage {
  static constexpr std::string_view name = "DecodeJpeg";
};

struct DecodeBmp : detail::DecodesImage {
  static constexpr std::string_view name = "DecodeBmp";
};

struct DecodePng : detail::DecodesImage {
  static constexpr std::string_view name = "DecodePng";
  static constexpr std::string_view signature = "contents: string -> image: dtype";
};

struct DecodeImage : DecodePng {
  static constexpr std::string_view name = "DecodeImage";
};

}  // namespace ops

namespace detail {
using ImageDecodingOps = OpList<ops::DecodeJpeg, ops::DecodeBmp, ops::DecodePng, ops::DecodeImage>;
}  // namespace detail
}  // namespace runnel
