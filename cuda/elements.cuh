#pragma once

// Arrays whose dtype a kernel learns as it runs. All its threads take the same branch, so this costs next to nothing,
// and a kernel is compiled once for floats and once for integers.

#include <runnel/kernels/binding.hpp>

#include <cuda_fp16.h>

#include <concepts>
#include <cstdint>

namespace runnel::detail::nvidia {

/// These are computed as `float`.
inline constexpr DTypeSet float_types = dtypes::halves | DTypeSet{DType::float32};
/// These are computed as `std::int64_t`, whose low bits wrap around as those of a narrower type would.
inline constexpr DTypeSet integer_types = dtypes::indices | dtypes::booleans;

struct Source {
  const void* data;
  DType dtype;

  template <class Number>
  __device__ Number at(Index i) const {
    if constexpr (std::same_as<Number, double>) {
      return dtype == DType::float64 ? as<double>(i) : at<float>(i);
    } else if constexpr (std::same_as<Number, float>) {
      if (dtype == DType::float32) return as<float>(i);
      return dtype == DType::float16 ? __half2float(as<__half>(i)) : static_cast<float>(as<BFloat16>(i));
    } else {
      if (dtype == DType::boolean) return as<bool>(i);
      return dtype == DType::int32 ? as<std::int32_t>(i) : as<std::int64_t>(i);
    }
  }

  template <class T>
  __device__ T as(Index i) const {
    return static_cast<const T*>(data)[i];
  }
};

struct Target {
  void* data;
  DType dtype;

  __device__ void set(Index i, double value) const {
    dtype == DType::float64 ? put(i, value) : set(i, static_cast<float>(value));
  }
  __device__ void set(Index i, float value) const {
    if (dtype == DType::float32) return put(i, value);
    dtype == DType::float16 ? put(i, __float2half_rn(value)) : put(i, BFloat16(value));
  }
  __device__ void set(Index i, std::int64_t value) const {
    if (dtype == DType::boolean) return put(i, value != 0);
    dtype == DType::int32 ? put(i, static_cast<std::int32_t>(value)) : put(i, value);
  }
  __device__ void set(Index i, bool value) const { put(i, value); }

  __device__ float get(Index i) const { return Source{data, dtype}.at<float>(i); }

  template <class T>
  __device__ void put(Index i, T value) const {
    static_cast<T*>(data)[i] = value;
  }
};

/// Returns `bind.operator()<Number>()` for the type in which `dtype` is computed, or declines if there is none or the
/// dtype is not in `set`.
template <DTypeSet set, class Bind>
Launch bind_as_number(Binding& op, DType dtype, const Bind& bind) {
  if (!set.contains(dtype)) return op.decline();
  if constexpr (set.contains(DType::float32)) {
    if (float_types.contains(dtype)) return bind.template operator()<float>();
  }
  if constexpr (set.contains(DType::int64) || set.contains(DType::boolean)) {
    if (integer_types.contains(dtype)) return bind.template operator()<std::int64_t>();
  }
  return op.decline();
}

}  // namespace runnel::detail::nvidia
