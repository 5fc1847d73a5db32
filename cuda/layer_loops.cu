#include "for_each.cuh"
#include "layer_loops.hpp"

#include <cuda_fp16.h>

#include <cmath>

namespace runnel::detail::nvidia {
namespace {

template <class Visit>
void with_element_type(DType dtype, const Visit& visit) {
  if (dtype == DType::float16) {
    visit.template operator()<__half>();
  } else {
    visit.template operator()<float>();
  }
}

/// The element `position` of an output, which is in `channel`.
__device__ float with_epilogue(float value, const EpilogueArguments& parts, Index channel, Index position) {
  if (parts.bias != nullptr) value += parts.bias[channel];
  if (parts.scale != nullptr) value *= parts.scale[channel];
  if (parts.shift != nullptr) value += parts.shift[channel];
  if (parts.residual != nullptr) value += parts.residual[position];
  // Neither comparison holds for NaN.
  if (value < parts.low) return parts.low;
  return value > parts.high ? parts.high : value;
}

struct EpilogueInPlace {
  EpilogueArguments parts;
  float* values;

  __device__ void operator()(Index i) const { values[i] = with_epilogue(values[i], parts, i % parts.channels, i); }
};

template <class T>
struct SumOfProducts {
  MatrixBatch matrices;
  EpilogueArguments epilogue;
  const T* left;
  const T* right;
  T* result;

  __device__ void operator()(Index i) const {
    const Index line = i / matrices.result.columns;
    const Index matrix = line / matrices.result.rows;
    const Index column = i - line * matrices.result.columns;
    const Index row = line - matrix * matrices.result.rows;
    const T* a = left + offset(matrices.left, matrix, row, 0);
    const T* b = right + offset(matrices.right, matrix, 0, column);
    float sum = 0;
    for (Index k = 0; k < matrices.left.columns; ++k) {
      sum = fmaf(static_cast<float>(a[k * matrices.left.column_stride]),
                 static_cast<float>(b[k * matrices.right.row_stride]), sum);
    }
    const Index position = offset(matrices.result, matrix, row, column);
    result[position] = static_cast<T>(with_epilogue(sum, epilogue, position % epilogue.channels, position));
  }

  __device__ static Index offset(const Matrices& array, Index matrix, Index row, Index column) {
    return matrix * array.stride + row * array.row_stride + column * array.column_stride;
  }
};

/// What one element of the output reads of the images.
template <class T>
struct Patch {
  const T* plane;  // the first pixel of its channel
  int pixel_stride;
  int width;
  int channel;  // of the output
  int top;      // these two are negative in the padding
  int left;

  __device__ Patch(const SlidingWindow& window, const T* images, Index position) : width(window.x.input) {
    auto rest = static_cast<unsigned>(position);
    const auto take = [&rest](unsigned size) {
      const unsigned index = rest % size;
      rest /= size;
      return static_cast<int>(index);
    };
    const int outputs = window.channels * window.multiplier;
    if (!window.channels_first) channel = take(outputs);
    left = take(window.x.output) * window.x.stride - window.x.pad_before;
    top = take(window.y.output) * window.y.stride - window.y.pad_before;
    if (window.channels_first) channel = take(outputs);
    const int pixels = window.y.input * window.x.input;
    const int source = window.multiplier == 1 ? channel : channel / window.multiplier;
    plane = images + static_cast<int>(rest) * pixels * window.channels + source * (window.channels_first ? pixels : 1);
    pixel_stride = window.channels_first ? 1 : window.channels;
  }

  __device__ float at(int y, int x) const { return static_cast<float>(plane[(y * width + x) * pixel_stride]); }
};

/// With a `side` other than 0 the filter is a square of that size, whose loads can then all be under way at once.
template <class T, int side>
struct DepthwiseSum {
  SlidingWindow window;
  EpilogueArguments epilogue;
  const T* images;
  const T* filter;
  T* output;

  __device__ void operator()(Index i) const {
    const Patch<T> patch(window, images, i);
    const int height = side > 0 ? side : window.y.filter;
    const int width = side > 0 ? side : window.x.filter;
    const int outputs = window.channels * window.multiplier;
    float sum = 0;
    for (int row = 0; row < height; ++row) {
      for (int column = 0; column < width; ++column) {
        const int y = patch.top + row * window.y.dilation;
        const int x = patch.left + column * window.x.dilation;
        const bool inside = y >= 0 && y < window.y.input && x >= 0 && x < window.x.input;
        // The padding is multiplied too, since a weight may not be finite.
        sum = fmaf(inside ? patch.at(y, x) : 0.0F,
                   static_cast<float>(filter[(row * width + column) * outputs + patch.channel]), sum);
      }
    }
    output[i] = static_cast<T>(with_epilogue(sum, epilogue, patch.channel, i));
  }
};

/// The padding takes no part.
template <class T>
struct PoolOfPatch {
  SlidingWindow window;
  bool averages;
  float start;
  const T* images;
  T* output;

  __device__ void operator()(Index i) const {
    const Patch<T> patch(window, images, i);
    const int top = std::max(patch.top, 0);
    const int left = std::max(patch.left, 0);
    const int bottom = std::min(patch.top + window.y.filter, window.y.input);
    const int right = std::min(patch.left + window.x.filter, window.x.input);
    float result = start;
    for (int y = top; y < bottom; ++y) {
      for (int x = left; x < right; ++x) {
        const float value = patch.at(y, x);
        result = averages ? result + value : (value > result ? value : result);
      }
    }
    output[i] = static_cast<T>(averages ? result / static_cast<float>((bottom - top) * (right - left)) : result);
  }
};

Index output_size(const SlidingWindow& window) {
  return Index{window.batch} * window.y.output * window.x.output * window.channels * window.multiplier;
}

void queue_pool(const GpuStream& stream, DType dtype, const SlidingWindow& window, bool averages, float start,
                const void* images, void* output) {
  with_element_type(dtype, [&]<class T>() {
    for_each(stream, output_size(window),
             PoolOfPatch<T>{window, averages, start, static_cast<const T*>(images), static_cast<T*>(output)});
  });
}

}  // namespace

void queue_epilogue(const GpuStream& stream, const EpilogueArguments& epilogue, float* values, Index count) {
  for_each(stream, count, EpilogueInPlace{epilogue, values});
}

void queue_product(const GpuStream& stream, DType dtype, const MatrixBatch& matrices, const EpilogueArguments& epilogue,
                   const void* left, const void* right, void* result) {
  with_element_type(dtype, [&]<class T>() {
    for_each(stream, matrices.result.count * matrices.result.rows * matrices.result.columns,
             SumOfProducts<T>{matrices, epilogue, static_cast<const T*>(left), static_cast<const T*>(right),
                              static_cast<T*>(result)});
  });
}

void queue_depthwise(const GpuStream& stream, DType dtype, const SlidingWindow& window,
                     const EpilogueArguments& epilogue, const void* images, const void* filter, void* output) {
  with_element_type(dtype, [&]<class T>() {
    const auto* from = static_cast<const T*>(images);
    const auto* weights = static_cast<const T*>(filter);
    auto* to = static_cast<T*>(output);
    if (window.y.filter == 3 && window.x.filter == 3) {
      for_each(stream, output_size(window), DepthwiseSum<T, 3>{window, epilogue, from, weights, to});
    } else {
      for_each(stream, output_size(window), DepthwiseSum<T, 0>{window, epilogue, from, weights, to});
    }
  });
}

void queue_average_pool(const GpuStream& stream, DType dtype, const SlidingWindow& window, const void* images,
                        void* output) {
  queue_pool(stream, dtype, window, true, 0, images, output);
}

void queue_max_pool(const GpuStream& stream, DType dtype, const SlidingWindow& window, float least, const void* images,
                    void* output) {
  queue_pool(stream, dtype, window, false, least, images, output);
}

}  // namespace runnel::detail::nvidia
