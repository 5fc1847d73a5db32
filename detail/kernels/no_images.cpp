// In a build without the decoders, a KernelSet that lists one still links, and running it says what to do.

#include "no_images.hpp"

#include <runnel/kernels/cpu/image_decoding.hpp>

namespace runnel {
namespace detail {
namespace {

std::vector<Tensor> refuse_to_decode() { fail(Code::unimplemented, "{}", no_images_advice); }

}  // namespace
}  // namespace detail

std::vector<Tensor> Kernel<ops::DecodeJpeg, Cpu>::compute(const Evaluation&) { return detail::refuse_to_decode(); }
std::vector<Tensor> Kernel<ops::DecodeAndCropJpeg, Cpu>::compute(const Evaluation&) {
  return detail::refuse_to_decode();
}
std::vector<Tensor> Kernel<ops::DecodePng, Cpu>::compute(const Evaluation&) { return detail::refuse_to_decode(); }
std::vector<Tensor> Kernel<ops::DecodeGif, Cpu>::compute(const Evaluation&) { return detail::refuse_to_decode(); }
std::vector<Tensor> Kernel<ops::DecodeBmp, Cpu>::compute(const Evaluation&) { return detail::refuse_to_decode(); }
std::vector<Tensor> Kernel<ops::DecodeImage, Cpu>::compute(const Evaluation&) { return detail::refuse_to_decode(); }

}  // namespace runnel
