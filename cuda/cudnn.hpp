#pragma once

#include "gpu_stream.hpp"
#include "owned.hpp"

#include <runnel/detail/ops/window.hpp>
#include <runnel/kernels/binding.hpp>

#include <cudnn.h>

#include <optional>
#include <vector>

namespace runnel::detail::nvidia {

/// A convolution by cuDNN, or its transpose, in the dtype of a node's output. It sums in float32.
class CudnnConvolution {
 public:
  enum class Direction { forward, transposed };

  /// The window's padding after each axis is taken to be the one before it. `filter` is in TensorFlow's order, and all
  /// sizes fit an `int`. None if cuDNN has no deterministic and accurate algorithm that runs.
  static std::optional<CudnnConvolution> find(Binding& op, Direction direction, const Window& window,
                                              const Shape& filter);

  /// The filter's output channels are outermost, and the rest is in the order of an image.
  void operator()(const Call& call, const void* from, const void* filter, void* to) const;

 private:
  using Images = Owned<cudnnTensorDescriptor_t, cudnnDestroyTensorDescriptor>;

  CudnnConvolution(GpuStream& stream, DType dtype, Direction direction, const Window& window, const Shape& filter);

  /// The number is a `cudnnConvolutionFwdAlgo_t` or a `cudnnConvolutionBwdDataAlgo_t`, as the direction is.
  struct Algorithm {
    int number;
    cudnnMathType_t math;
  };

  /// Those that are deterministic and accurate, with the likely fastest first.
  std::vector<Algorithm> candidates(bool allows_winograd) const;
  /// False if cuDNN does not support it.
  bool select(Algorithm algorithm);
  cudnnStatus_t queue(const void* from, const void* filter, void* workspace, void* to) const;

  cudnnHandle_t library_;
  Direction direction_;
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
