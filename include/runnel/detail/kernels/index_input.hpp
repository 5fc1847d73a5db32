#pragma once

#include <runnel/kernels/binding.hpp>

#include <cstdint>

namespace runnel::detail {

/// Reads an input of indices during a run, so that a kernel need not be compiled for each of their dtypes.
class IndexInput {
 public:
  IndexInput(const Binding& op, int input) : input_(input), size_(op.shape(input).size()), dtype_(op.dtype(input)) {
    require(dtypes::indices.contains(dtype_) || dtype_ == DType::int16, "input {} cannot be {}", input, dtype_);
  }

  Index size() const { return size_; }
  Index operator()(const Call& call, Index at) const {
    if (dtype_ == DType::int32) return call.input<std::int32_t>(input_)[at];
    return dtype_ == DType::int64 ? call.input<std::int64_t>(input_)[at] : call.input<std::int16_t>(input_)[at];
  }

 private:
  int input_;
  Index size_;
  DType dtype_;
};

}  // namespace runnel::detail
