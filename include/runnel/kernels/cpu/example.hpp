#pragma once

#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/example.hpp>

#include <vector>

namespace runnel {

template <>
struct Kernel<ops::ParseExample, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

template <>
struct Kernel<ops::ParseExampleV2, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

template <>
struct Kernel<ops::ParseSingleExample, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

}  // namespace runnel
