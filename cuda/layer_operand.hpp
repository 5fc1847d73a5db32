#pragma once

// The operands of products, convolutions and pooling.

#include "movement_loops.hpp"
#include "product_layout.hpp"

#include <runnel/detail/core/text.hpp>
#include <runnel/kernels/binding.hpp>

#include <algorithm>
#include <initializer_list>
#include <optional>

namespace runnel::detail::nvidia {

/// Whether these inputs are of the output's dtype, and that is one that the layers take. They all compute in float32.
inline bool takes_types(const Binding& op, std::initializer_list<int> inputs) {
  const DType dtype = op.output_dtype();
  return (dtype == DType::float32 || dtype == DType::float16) &&
         std::ranges::all_of(inputs, [&](int input) { return op.dtype(input) == dtype; });
}

/// A copy between an operand and a dense array in scratch memory.
struct Staging {
  DeviceCopy copy;
  Scratch<std::byte> scratch;
};

/// An input in the order that a library reads it. A constant is put in that order once, and anything else in each run.
class LayerInput {
 public:
  /// Without an arrangement, the input is read where it lies. The result is empty if a copy would have too many axes.
  static std::optional<LayerInput> of(Binding& op, int input, const std::optional<Arrangement>& arrangement) {
    LayerInput result(input);
    if (!arrangement) return result;
    const DType dtype = op.dtype(input);
    const Dims& sizes = arrangement->sizes;
    const Layout from{0, arrangement->strides};
    result.constant_ = op.uploaded(input, format("{} by {}", sizes, from.strides), [&](const Tensor& value) {
      Tensor arranged = Tensor::uninitialized(dtype, Shape(sizes));
      StridedCopy(dtype, sizes, from)(value.data(), arranged.mutable_data());
      return arranged;
    });
    if (result.constant_) {
      op.leave_unread(input);
      return result;
    }
    const std::optional<DeviceCopy> copy = DeviceCopy::of(dtype, sizes, from, {0, row_major_strides(sizes)});
    if (!copy) return std::nullopt;
    result.staging_ = {*copy, op.scratch(dtype, Shape(sizes).size())};
    return result;
  }

  /// Where the elements will be for the work that is queued next.
  const void* operator()(const GpuStream& stream, const Call& call) const {
    if (constant_) return constant_.device_data();
    if (!staging_) return call.input(input_);
    staging_->copy(stream, call.input(input_), call[staging_->scratch]);
    return call[staging_->scratch];
  }

 private:
  explicit LayerInput(int input) : input_(input) {}

  int input_;
  Tensor constant_;
  std::optional<Staging> staging_;
};

}  // namespace runnel::detail::nvidia
