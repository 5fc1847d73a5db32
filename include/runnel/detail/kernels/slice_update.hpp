#pragma once

#include <runnel/core/tensor.hpp>
#include <runnel/detail/kernels/widest.hpp>
#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/ops/scatter.hpp>

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>

namespace runnel::detail {

/// Combines one slice at a time into another array. Only its inner loop is compiled for each rule and dtype.
class SliceUpdate {
 public:
  /// `Rule` is a binary op or `Replace`.
  template <class Rule>
  static SliceUpdate of(DType dtype, Index slice_size, [[maybe_unused]] InstructionSet instructions) {
    if constexpr (std::same_as<Rule, Replace>) {
      return {dtype, slice_size, &replace};
    } else {
      return {dtype, slice_size, dispatch<Rule::types, Loop>(dtype, [&]<class T>() -> Loop {
                if constexpr (std::floating_point<T>) return widest<&combine<Rule, T>>(instructions);
                return &combine<Rule, T>;
              })};
    }
  }

  /// Combines `slices` consecutive ones, in order, into the same place.
  void operator()(const void* from, Index from_slice, void* into, Index into_slice, Index slices = 1) const {
    loop_(dtype_, static_cast<const std::byte*>(from) + from_slice * bytes_,
          static_cast<std::byte*>(into) + into_slice * bytes_, size_, slices);
  }

 private:
  using Loop = void (*)(DType, const void* from, void* into, Index count, Index slices);

  SliceUpdate(DType dtype, Index size, Loop loop)
      : dtype_(dtype), size_(size), bytes_(size * size_of(dtype)), loop_(loop) {}

  static void replace(DType dtype, const void* from, void* into, Index count, Index slices) {
    copy_elements(dtype, static_cast<const std::byte*>(from) + (slices - 1) * count * size_of(dtype), into, count);
  }

  template <class Rule, class T>
  static void combine(DType /*dtype*/, const void* from, void* into, Index count, Index slices) {
    const auto* updates = static_cast<const T*>(from);
    auto* values = static_cast<T*>(into);
    if constexpr (std::floating_point<T>) {
      if (slices > 1) {
        Index first = 0;
        combine_in_registers<Rule, 128 / sizeof(T)>(updates, values, first, count, slices);
        combine_in_registers<Rule, 64 / sizeof(T)>(updates, values, first, count, slices);
        combine_in_registers<Rule, 1>(updates, values, first, count, slices);
        return;
      }
    }
    for (; slices > 0; --slices, updates += count) {
      for (Index i = 0; i < count; ++i)
        values[i] = T(Rule::apply(static_cast<Computed<T>>(values[i]), static_cast<Computed<T>>(updates[i])));
    }
  }

  /// Does as many elements from `first` on as fill whole groups of `width`.
  template <class Rule, Index width, class T>
  static void combine_in_registers(const T* updates, T* values, Index& first, Index count, Index slices) {
    for (; first + width <= count; first += width) {
      std::array<T, width> totals;
      std::copy_n(values + first, width, totals.begin());
      for (Index slice = 0; slice < slices; ++slice) {
        _Pragma("GCC unroll 4") for (Index i = 0; i < width; ++i) {
          totals[i] = Rule::apply(totals[i], updates[slice * count + first + i]);
        }
      }
      std::ranges::copy(totals, values + first);
    }
  }

  DType dtype_;
  Index size_;
  std::size_t bytes_;
  Loop loop_;
};

}  // namespace runnel::detail
