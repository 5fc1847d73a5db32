#pragma once

#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/image_decoding.hpp>

#include <vector>

namespace runnel {

template <>
struct Kernel<ops::DecodeJpeg, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

template <>
struct Kernel<ops::DecodeAndCropJpeg, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

template <>
struct Kernel<ops::DecodePng, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

template <>
struct Kernel<ops::DecodeGif, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

template <>
struct Kernel<ops::DecodeBmp, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

template <>
struct Kernel<ops::DecodeImage, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

}  // namespace runnel
