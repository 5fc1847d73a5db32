#pragma once

#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/resample.hpp>

namespace runnel {

template <>
struct Kernel<ops::ResizeBicubic, Cpu> {
  static Launch bind(Binding& op);
};

template <>
struct Kernel<ops::ResizeArea, Cpu> {
  static Launch bind(Binding& op);
};

template <>
struct Kernel<ops::ScaleAndTranslate, Cpu> {
  static Launch bind(Binding& op);
};

template <>
struct Kernel<ops::CropAndResize, Cpu> {
  static Launch bind(Binding& op);
};

template <>
struct Kernel<ops::ExtractImagePatches, Cpu> {
  static Launch bind(Binding& op);
};

}  // namespace runnel
