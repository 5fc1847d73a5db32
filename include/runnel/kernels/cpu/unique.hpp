#pragma once

#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/unique.hpp>

#include <vector>

namespace runnel {

template <>
struct Kernel<ops::Unique, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

template <>
struct Kernel<ops::UniqueV2, Cpu> : Kernel<ops::Unique, Cpu> {};

template <>
struct Kernel<ops::UniqueWithCounts, Cpu> : Kernel<ops::Unique, Cpu> {};

template <>
struct Kernel<ops::UniqueWithCountsV2, Cpu> : Kernel<ops::Unique, Cpu> {};

template <>
struct Kernel<ops::ListDiff, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

}  // namespace runnel
