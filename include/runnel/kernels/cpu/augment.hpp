#pragma once

#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/augment.hpp>

namespace runnel {

template <>
struct Kernel<ops::ImageProjectiveTransformV2, Cpu> {
  static Launch bind(Binding& op);
};

template <>
struct Kernel<ops::ImageProjectiveTransformV3, Cpu> : Kernel<ops::ImageProjectiveTransformV2, Cpu> {};

template <>
struct Kernel<ops::AdjustContrastv2, Cpu> {
  static Launch bind(Binding& op);
};

template <>
struct Kernel<ops::RGBToHSV, Cpu> {
  static Launch bind(Binding& op);
};

template <>
struct Kernel<ops::HSVToRGB, Cpu> {
  static Launch bind(Binding& op);
};

template <>
struct Kernel<ops::AdjustHue, Cpu> {
  static Launch bind(Binding& op);
};

template <>
struct Kernel<ops::AdjustSaturation, Cpu> {
  static Launch bind(Binding& op);
};

}  // namespace runnel
