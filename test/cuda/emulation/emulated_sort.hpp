#pragma once

// Stands in for CUB's sort of a whole array.

#include "emulated_runtime.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <vector>

namespace cub {

struct DeviceRadixSort {
  /// It is stable, and looks only at the bits that it is told to.
  static cudaError_t SortPairs(void* workspace, std::size_t& bytes, const std::uint32_t* keys,
                               std::uint32_t* sorted_keys, const std::uint32_t* values, std::uint32_t* sorted_values,
                               int count, int first_bit, int end_bit, cudaStream_t stream) {
    const std::size_t needed = 2 * sizeof(std::uint32_t) * count + 1;
    if (workspace == nullptr) {
      bytes = needed;
      return cudaSuccess;
    }
    if (bytes < needed || !runnel::emulation::is_allocated(workspace, bytes)) return cudaErrorInvalidValue;
    runnel::emulation::enqueue(stream, [=] {
      std::memset(workspace, 0xff, needed);
      std::vector<int> order(count);
      std::iota(order.begin(), order.end(), 0);
      std::ranges::stable_sort(order, {}, [&](int i) { return keys[i] % (std::uint64_t{1} << end_bit) >> first_bit; });
      std::ranges::transform(order, sorted_keys, [&](int i) { return keys[i]; });
      std::ranges::transform(order, sorted_values, [&](int i) { return values[i]; });
    });
    return cudaGetLastError();
  }
};

}  // namespace cub
