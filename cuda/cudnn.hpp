#pragma once

#include "gpu_stream.hpp"
#include "owned.hpp"

#include <runnel/detail/ops/window.hpp>
#include <runnel/kernels/binding.hpp>

#include <cudnn.h>

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

namespace runnel::detail::nvidia {

/// A convolution by cuDNN, or one of its two gradients. It sums in float32.
class CudnnConvolution {
 public:
  /// Which of the three arrays it computes from the other two. It is that array's position in `Arrays`.
  enum class Result : std::uint8_t { images, filter, convolved };

  /// The filter's output channels are outermost, and the rest is in the order of an image.
  using Arrays = std::array<void*, 3>;

  /// The window's padding after each axis is taken to be the one before it. `filter` is in TensorFlow's order, and all
  /// sizes fit an `int`. None if cuDNN has no deterministic and accurate algorithm that runs.
  static std::optional<CudnnConvolution> find(Binding& op, Result result, DType dtype, const Window& window,
                                              const Shape& filter);

  static bool uses_tensor_cores(const GpuStream& stream, DType dtype) {
    return dtype != DType::float32 || stream.allows_tf32();
  }

  void operator()(const Call& call, const Arrays& arrays) const;

 private:
  using Images = Owned<cudnnTensorDescriptor_t, cudnnDestroyTensorDescriptor>;

  CudnnConvolution(GpuStream& stream, DType dtype, Result result, const Window& window, const Shape& filter);

  /// The number is of the enumeration that cuDNN has for the result, such as `cudnnConvolutionFwdAlgo_t`.
  struct Algorithm {
    int number;
    cudnnMathType_t math;
  };

  /// Those that are deterministic and accurate, with the likely fastest first.
  std::vector<Algorithm> candidates() const;
  /// False if cuDNN does not support it.
  bool select(Algorithm algorithm);
  cudnnStatus_t queue(const Arrays& arrays, void* workspace) const;

  cudnnHandle_t library_;
  Result result_;
  Images images_;
  Images convolved_;
  Owned<cudnnFilterDescriptor_t, cudnnDestroyFilterDescriptor> filter_;
  Owned<cudnnConvolutionDescriptor_t, cudnnDestroyConvolutionDescriptor> convolution_;
  cudnnMathType_t allowed_math_;
  int algorithm_ = 0;
  std::size_t workspace_bytes_ = 0;
  Scratch<std::byte> workspace_;
};

}  // namespace runnel::detail::nvidia
