#pragma once

// What the stand-ins for cuBLASLt and cuDNN share.

#include "emulated_runtime.hpp"

#include <runnel/core/dtype.hpp>
#include <runnel/core/shape.hpp>

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace runnel::emulation {

/// How an array's elements are stored, and read.
struct Numbers {
  DType dtype = DType::float32;
  bool in_tf32 = false;

  std::size_t bytes(Index count) const { return count * size_of(dtype); }

  float load(const void* array, Index i) const {
    if (dtype == DType::float16) return static_cast<float>(static_cast<const Half*>(array)[i]);
    if (dtype == DType::bfloat16) return static_cast<float>(static_cast<const BFloat16*>(array)[i]);
    const float value = static_cast<const float*>(array)[i];
    if (!in_tf32 || !std::isfinite(value)) return value;
    return std::bit_cast<float>((std::bit_cast<std::uint32_t>(value) + 0x1000U) & ~0x1fffU);
  }

  void store(void* array, Index i, float value) const {
    if (dtype == DType::float16) {
      static_cast<Half*>(array)[i] = Half(value);
    } else if (dtype == DType::bfloat16) {
      static_cast<BFloat16*>(array)[i] = BFloat16(value);
    } else {
      static_cast<float*>(array)[i] = value;
    }
  }

  float rounded(float value) const {
    if (dtype == DType::float32) return value;
    return dtype == DType::float16 ? static_cast<float>(Half(value)) : static_cast<float>(BFloat16(value));
  }
};

inline bool is_aligned(const void* address, std::size_t bytes) {
  return std::bit_cast<std::uintptr_t>(address) % bytes == 0;
}

/// Memory that a library may use as it likes.
struct Workspace {
  void* start;
  std::size_t bytes;

  bool holds(std::size_t needed) const {
    return bytes >= needed && (bytes == 0 || (is_aligned(start, 256) && is_allocated(start, bytes)));
  }
  void spoil() const {
    if (bytes > 0) std::memset(start, 0xff, bytes);
  }
};

/// Queues the work of a library's call. False if the stream refuses it.
inline bool try_to_enqueue(cudaStream_t stream, std::function<void()> work) {
  enqueue(stream, std::move(work));
  return cudaGetLastError() == cudaSuccess;
}

inline void add_multiple(float factor, const float* values, float* sums, Index count) {
  for (Index i = 0; i < count; ++i) sums[i] += factor * values[i];
}

}  // namespace runnel::emulation
