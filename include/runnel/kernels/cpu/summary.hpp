#pragma once

#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/summary.hpp>

#include <vector>

namespace runnel {

template <>
struct Kernel<ops::ScalarSummary, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

template <>
struct Kernel<ops::HistogramSummary, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

template <>
struct Kernel<ops::MergeSummary, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

}  // namespace runnel
