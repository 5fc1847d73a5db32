#pragma once

#ifndef RUNNEL_WITH_CUDA
#error "<runnel/cuda/...> needs RUNNEL_WITH_CUDA: use find_package(runnel COMPONENTS cuda), and link runnel::cuda."
#else

#include <runnel/devices/accelerator.hpp>
#include <runnel/kernels/kernel_set.hpp>

#include <cstddef>
#include <optional>
#include <string_view>

struct CUstream_st;  // what cudaStream_t points to

namespace runnel {
namespace detail {
void add_cuda_kernels(KernelTable& table);
}  // namespace detail

namespace cuda {

struct GpuOptions {
  /// A stream of the host's on this GPU, which must outlive the device. Without one, the device makes its own.
  std::optional<CUstream_st*> stream{};
  /// Past this many bytes, a run fails with ResourceExhausted.
  std::size_t memory_limit = Accelerator::no_limit;
  /// Lets float32 products and convolutions round their inputs to 10 bits of mantissa.
  bool allow_tf32 = false;
};

/// One NVIDIA GPU, with one stream.
class Gpu : public Accelerator {
 public:
  static constexpr std::string_view type = "GPU";

  struct Kernels {
    template <class DeviceKind>
    static void add_to(detail::KernelTable& table) {
      detail::add_cuda_kernels(table);
    }
  };

  /// Fails with Unavailable if there is no driver, or no such GPU.
  explicit Gpu(int ordinal = 0, const GpuOptions& options = {});

  /// How many GPUs there are; 0 without a driver.
  static int count();

  int ordinal() const;
  CUstream_st* stream() const;
};

}  // namespace cuda
}  // namespace runnel

#endif
