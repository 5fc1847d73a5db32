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
  return (dtype == DType::float32 || dtypes::halves.contains(dtype)) &&
         std::ranges::all_of(inputs, [&](int input) { return op.dtype(input) == dtype; });
}

/// Whether `Options::precision` has a float32 layer round its operands to bfloat16, for the tensor cores that take
/// them.
inline bool rounds_to_bfloat16(const Binding& op) {
  constexpr int ampere = 80;
  return op.output_dtype() == DType::float32 && internals(op).environment().precision == Precision::bfloat16 &&
         op.optimizes() && op.stream<GpuStream>().architecture() >= ampere;
}

/// A float32 tensor in a dtype that the layers take.
inline Tensor floats_in(DType dtype, const Tensor& floats) {
  if (dtype == floats.dtype()) return floats;
  Tensor rounded = Tensor::uninitialized(dtype, floats.shape());
  dispatch<dtypes::halves>(dtype, [&]<class T>() {
    std::ranges::transform(floats.values<float>(), rounded.mutable_values<T>().begin(), [](float x) { return T(x); });
  });
  return rounded;
}

/// A copy between an operand and a dense array in scratch memory.
struct Staging {
  DeviceCopy copy;
  Scratch<std::byte> scratch;
};

/// An input in the order and the dtype in which a library reads it. A constant is put so once, and anything else in
/// each run.
class LayerInput {
 public:
  /// Without an arrangement, the elements keep their order. The result is empty if a copy would have too many axes.
  static std::optional<LayerInput> of(Binding& op, int input, std::optional<Arrangement> arrangement, DType dtype) {
    LayerInput result(input);
    const DType own = op.dtype(input);
    if (!arrangement && dtype == own) return result;
    if (!arrangement) arrangement = {{op.shape(input).size()}, {1}};
    const Dims& sizes = arrangement->sizes;
    const Layout from{0, arrangement->strides};
    result.constant_ = op.uploaded(input, format("{} {} by {}", dtype, sizes, from.strides), [&](const Tensor& value) {
      Tensor arranged = Tensor::uninitialized(own, Shape(sizes));
      StridedCopy(own, sizes, from)(value.data(), arranged.mutable_data());
      return floats_in(dtype, arranged);
    });
    if (result.constant_) {
      op.leave_unread(input);
      return result;
    }
    const std::optional<DeviceCopy> copy = DeviceCopy::of({own, dtype}, sizes, from, {0, row_major_strides(sizes)});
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
