#pragma once

// Runnel's own kernels for the layers of a network: those that a library lacks, or would take two launches for.

#include "gpu_stream.hpp"
#include "product_layout.hpp"

#include <runnel/core/dtype.hpp>

#include <limits>

namespace runnel::detail::nvidia {

/// An `Epilogue` as a kernel reads it. A part that is absent is null.
struct EpilogueArguments {
  const float* bias = nullptr;
  const float* scale = nullptr;
  const float* shift = nullptr;
  const void* residual = nullptr;  // of the result's dtype
  Index channels = 1;
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
};

/// A `Window` in 32 bits, in which a GPU divides several times faster.
struct SlidingWindow {
  struct Axis {
    int input;
    int filter;
    int stride;
    int dilation;
    int pad_before;
    int output;
  };

  bool channels_first;
  int batch;
  int channels;
  int multiplier;  // how many channels of the output each one of the input gives
  Axis y;
  Axis x;
};

void queue_epilogue(const GpuStream& stream, DType dtype, const EpilogueArguments& epilogue, void* values, Index count);

/// Queues a plain matrix product, with one thread for each element of the result.
void queue_product(const GpuStream& stream, DType dtype, const MatrixBatch& matrices, const EpilogueArguments& epilogue,
                   const void* left, const void* right, void* result);

void queue_depthwise(const GpuStream& stream, DType dtype, const SlidingWindow& window,
                     const EpilogueArguments& epilogue, const void* images, const void* filter, void* output);

void queue_average_pool(const GpuStream& stream, DType dtype, const SlidingWindow& window, const void* images,
                        void* output);

/// No result is less than `least`, and NaN never wins.
void queue_max_pool(const GpuStream& stream, DType dtype, const SlidingWindow& window, float least, const void* images,
                    void* output);

/// Queues the search for the pixel of each window that has its maximum, as `y * width + x`.
void queue_pool_winners(const GpuStream& stream, DType dtype, const SlidingWindow& window, const void* images,
                        int* winners);

/// Gives each pixel the gradients of the windows that it has won or, without `winners`, its share of all that cover it.
void queue_pool_gradient(const GpuStream& stream, DType dtype, const SlidingWindow& window, const int* winners,
                         const void* gradient, void* images);

}  // namespace runnel::detail::nvidia
