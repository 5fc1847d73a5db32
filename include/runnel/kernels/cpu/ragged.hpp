#pragma once

#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/ragged.hpp>

#include <vector>

namespace runnel {

template <>
struct Kernel<ops::RaggedTensorToTensor, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

template <>
struct Kernel<ops::RaggedTensorToSparse, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

template <>
struct Kernel<ops::RaggedGather, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

template <>
struct Kernel<ops::RaggedBincount, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

template <>
struct Kernel<ops::RaggedRange, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

}  // namespace runnel
