#pragma once

#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/text_coding.hpp>

#include <vector>

namespace runnel {

template <>
struct Kernel<ops::AsString, Cpu> {
  static Launch bind(Binding& op);
};

template <>
struct Kernel<ops::StringToNumber, Cpu> {
  static Launch bind(Binding& op);
};

template <>
struct Kernel<ops::StringFormat, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

template <>
struct Kernel<ops::PrintV2, Cpu> {
  static Launch bind(Binding& op);
};

template <>
struct Kernel<ops::DecodeRaw, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

template <>
struct Kernel<ops::EncodeBase64, Cpu> {
  static Launch bind(Binding& op);
};

template <>
struct Kernel<ops::DecodeBase64, Cpu> {
  static Launch bind(Binding& op);
};

template <>
struct Kernel<ops::UnicodeDecode, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

template <>
struct Kernel<ops::UnicodeDecodeWithOffsets, Cpu> : Kernel<ops::UnicodeDecode, Cpu> {};

template <>
struct Kernel<ops::UnicodeEncode, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

template <>
struct Kernel<ops::EncodeWav, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

}  // namespace runnel
