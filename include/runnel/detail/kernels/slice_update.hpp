#pragma once

#include <runnel/core/tensor.hpp>
#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/ops/scatter.hpp>

#include <concepts>
#include <cstddef>

namespace runnel::detail {

/// Combines one slice at a time into another array. Only its inner loop is compiled for each rule and dtype.
class SliceUpdate {
 public:
  /// `Rule` is a binary op or `Replace`.
  template <class Rule>
  static SliceUpdate of(DType dtype, Index slice_size) {
    if constexpr (std::same_as<Rule, Replace>) {
      return {dtype, slice_size, &copy_elements};
    } else {
      return {dtype, slice_size, dispatch<Rule::types, Loop>(dtype, []<class T>() { return &combine<Rule, T>; })};
    }
  }

  void operator()(const void* from, Index from_slice, void* into, Index into_slice) const {
    loop_(dtype_, static_cast<const std::byte*>(from) + from_slice * bytes_,
          static_cast<std::byte*>(into) + into_slice * bytes_, size_);
  }

 private:
  using Loop = void (*)(DType, const void* from, void* into, Index count);

  SliceUpdate(DType dtype, Index size, Loop loop)
      : dtype_(dtype), size_(size), bytes_(size * size_of(dtype)), loop_(loop) {}

  template <class Rule, class T>
  static void combine(DType /*dtype*/, const void* from, void* into, Index count) {
    const auto* updates = static_cast<const T*>(from);
    auto* values = static_cast<T*>(into);
    for (Index i = 0; i < count; ++i) {
      values[i] = T(Rule::apply(static_cast<Computed<T>>(values[i]), static_cast<Computed<T>>(updates[i])));
    }
  }

  DType dtype_;
  Index size_;
  std::size_t bytes_;
  Loop loop_;
};

}  // namespace runnel::detail
