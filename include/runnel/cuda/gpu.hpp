#pragma once

#ifndef RUNNEL_WITH_CUDA
#error "<runnel/cuda/...> needs RUNNEL_WITH_CUDA: use find_package(runnel COMPONENTS cuda), and link runnel::cuda."
#else

#include <runnel/detail/devices/process_group.hpp>
#include <runnel/devices/accelerator.hpp>
#include <runnel/devices/collectives.hpp>
#include <runnel/kernels/kernel_set.hpp>
#include <runnel/trace/trace.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

struct CUstream_st;  // what cudaStream_t points to

namespace runnel {
namespace detail {

void add_cuda_kernels(KernelTable& table);

struct CudaKernels {
  template <class DeviceKind>
  static void add_to(KernelTable& table) {
    add_cuda_kernels(table);
  }
};

namespace nvidia {
class Communicator;
class StepObserver;
}  // namespace nvidia
}  // namespace detail

namespace cuda {

struct GpuOptions {
  /// A stream of the host's on this GPU, which must outlive the device. Without one, the device makes its own.
  /// No other thread may give it work during a run. Only on a non-blocking stream do runs replay as CUDA graphs.
  std::optional<CUstream_st*> stream{};
  /// Past this many bytes, a run fails with ResourceExhausted.
  std::size_t memory_limit = Accelerator::no_limit;
  /// Lets float32 products and convolutions round their inputs to 10 bits of mantissa.
  bool allow_tf32 = false;
  /// Leaves CUPTI to a profiler such as Nsight Systems. Tracing at the hardware level then only marks the steps for it.
  bool external_profiler = false;
};

/// One NVIDIA GPU, with one stream.
class Gpu : public Accelerator {
 public:
  static constexpr std::string_view type = "GPU";

  using Kernels = detail::CudaKernels;

  /// Fails with Unavailable if there is no driver, or no such GPU.
  explicit Gpu(int ordinal = 0, const GpuOptions& options = {});

  /// How many GPUs there are; 0 without a driver.
  static int count();

  int ordinal() const;
  CUstream_st* stream() const;
};

}  // namespace cuda

/// Adds the GPU's kernels and copies to the trace, from CUPTI, and makes each step an NVTX range. It fails with
/// Unavailable if another profiler has CUPTI.
template <>
struct Tracer<cuda::Gpu> {
  Tracer(const cuda::Gpu& gpu, Trace& trace);

 private:
  std::shared_ptr<detail::nvidia::StepObserver> observer_;
};

/// An NCCL communicator, with a rank on each of the GPUs. Once a rank has failed, so does every launch.
template <>
class Collectives<cuda::Gpu> {
 public:
  explicit Collectives(std::vector<cuda::Gpu> ranks);

  void launch(const Collective& collective);

  static int processor(const cuda::Gpu& gpu) { return gpu.ordinal(); }
  static void combine(const cuda::Gpu& gpu, Reduction reduction, DType dtype, Index count, const void* x, const void* y,
                      void* out);

  /// Halves are summed as float32. A minimum or a maximum of floats is taken of integers in the same order, since
  /// NCCL's own would drop a NaN.
  static DType carrier(Reduction reduction, DType dtype);
  static void to_carrier(const cuda::Gpu& gpu, Reduction reduction, DType dtype, Index count, const void* from,
                         void* to);
  static void from_carrier(const cuda::Gpu& gpu, Reduction reduction, DType dtype, Index count, const void* from,
                           void* to);

 private:
  std::vector<cuda::Gpu> gpus_;
  std::shared_ptr<detail::nvidia::Communicator> communicator_;
};

/// An NCCL communicator whose other ranks are GPUs of other processes.
template <>
class detail::ProcessCollectives<cuda::Gpu> {
 public:
  ProcessCollectives(const cuda::Gpu& gpu, const Membership& membership);

  void start(const Contribution& own, int sender, const Tensor& input, const Tensor& output);
  void finish();

 private:
  cuda::Gpu gpu_;  // it keeps the stream alive for the communicator
  std::shared_ptr<nvidia::Communicator> communicator_;
};

}  // namespace runnel

#endif
