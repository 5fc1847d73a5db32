#pragma once

#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/strings.hpp>

#include <vector>

namespace runnel {

template <>
struct Kernel<ops::StringJoin, Cpu> {
  static Launch bind(Binding& op);
};

template <>
struct Kernel<ops::ReduceJoin, Cpu> {
  static Launch bind(Binding& op);
};

template <>
struct Kernel<ops::StringSplit, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

template <>
struct Kernel<ops::StringSplitV2, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

template <>
struct Kernel<ops::StringNGrams, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op);
};

template <>
struct Kernel<ops::StringLower, Cpu> {
  static Launch bind(Binding& op);
};

template <>
struct Kernel<ops::StringUpper, Cpu> {
  static Launch bind(Binding& op);
};

template <>
struct Kernel<ops::StringStrip, Cpu> {
  static Launch bind(Binding& op);
};

template <>
struct Kernel<ops::StringLength, Cpu> {
  static Launch bind(Binding& op);
};

template <>
struct Kernel<ops::Substr, Cpu> {
  static Launch bind(Binding& op);
};

template <>
struct Kernel<ops::StringToHashBucketFast, Cpu> {
  static Launch bind(Binding& op);
};

template <>
struct Kernel<ops::StringToHashBucketStrong, Cpu> {
  static Launch bind(Binding& op);
};

template <>
struct Kernel<ops::StringToHashBucket, Cpu> {
  static Launch bind(Binding& op);
};

template <>
struct Kernel<ops::RegexFullMatch, Cpu> {
  static Launch bind(Binding& op);
};

template <>
struct Kernel<ops::StaticRegexFullMatch, Cpu> : Kernel<ops::RegexFullMatch, Cpu> {};

template <>
struct Kernel<ops::RegexReplace, Cpu> {
  static Launch bind(Binding& op);
};

template <>
struct Kernel<ops::StaticRegexReplace, Cpu> : Kernel<ops::RegexReplace, Cpu> {};

}  // namespace runnel
