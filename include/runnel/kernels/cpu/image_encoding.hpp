#pragma once

#include <runnel/detail/kernels/image_decoders.hpp>
#include <runnel/detail/kernels/image_encoders.hpp>
#include <runnel/detail/ops/operand_tools.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/image_encoding.hpp>

#include <cstddef>
#include <string>
#include <vector>

namespace runnel {
namespace detail {

inline Tensor jpeg_file(const Evaluation& op, const JpegEncoding& encoding) {
  require(op.input(0).size() > 0, "an image of shape {} has no pixels", op.input(0).shape());
  Tensor file(DType::string, {});
  file.mutable_values<std::string>()[0] = encode_jpeg(op, op.input(0), encoding);
  return file;
}

}  // namespace detail

template <>
struct Kernel<ops::EncodePng, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const Tensor& images = op.input(0);
    const Dims& dims = images.shape().dims();
    const Shape shape = detail::slice_dims(dims, std::ssize(dims) - 3, std::ssize(dims));
    require(shape.size() > 0, "an image of shape {} has no pixels", shape);
    Tensor files = detail::uninitialized_result(op, DType::string, detail::slice_dims(dims, 0, std::ssize(dims) - 3));
    const auto compression = static_cast<int>(op.attribute<Index>("compression"));
    detail::Reservation held(detail::internals(op).budget());
    const auto* next = static_cast<const std::byte*>(images.data());
    for (std::string& file : files.mutable_values<std::string>()) {
      op.stop_check().now();
      const Tensor image = Tensor::borrow(images.dtype(), shape, next);
      file = detail::encode_png(op, image, compression);
      held.add(file.size());
      next += image.byte_size();
    }
    return {files};
  }
};

template <>
struct Kernel<ops::EncodeJpeg, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    return {detail::jpeg_file(op, {.quality = op.attribute<Index>("quality"),
                                   .progressive = op.attribute<bool>("progressive"),
                                   .optimizes_size = op.attribute<bool>("optimize_size"),
                                   .halves_chroma = op.attribute<bool>("chroma_downsampling"),
                                   .density_is_per_inch = op.attribute<std::string>("density_unit") == "in",
                                   .x_density = op.attribute<Index>("x_density"),
                                   .y_density = op.attribute<Index>("y_density"),
                                   .xmp_metadata = op.attribute<std::string>("xmp_metadata")})};
  }
};

template <>
struct Kernel<ops::EncodeJpegVariableQuality, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    return {detail::jpeg_file(op, {.quality = op.input(1).item<std::int32_t>()})};
  }
};

template <>
struct Kernel<ops::ExtractJpegShape, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    return {detail::index_vector(op.output_dtype(), detail::jpeg_shape(op, op.input(0).item<std::string>()))};
  }
};

}  // namespace runnel
