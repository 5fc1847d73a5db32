#pragma once

#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/boxes.hpp>

#include <vector>

namespace runnel {

template <>
struct Kernel<ops::NonMaxSuppression, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

template <>
struct Kernel<ops::NonMaxSuppressionV2, Cpu> : Kernel<ops::NonMaxSuppression, Cpu> {};

template <>
struct Kernel<ops::NonMaxSuppressionV3, Cpu> : Kernel<ops::NonMaxSuppression, Cpu> {};

template <>
struct Kernel<ops::NonMaxSuppressionV4, Cpu> : Kernel<ops::NonMaxSuppression, Cpu> {};

template <>
struct Kernel<ops::NonMaxSuppressionV5, Cpu> : Kernel<ops::NonMaxSuppression, Cpu> {};

template <>
struct Kernel<ops::NonMaxSuppressionWithOverlaps, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

template <>
struct Kernel<ops::CombinedNonMaxSuppression, Cpu> {
  static Launch bind(Binding& op);
};

}  // namespace runnel
