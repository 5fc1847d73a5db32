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
  } else if (dtype == DType::bfloat16) {
    visit.template operator()<BFloat16>();
  } else {
    visit.template operator()<float>();
  }
}

/// The element `position` of an output, which is in `channel`.
template <class T>
__device__ T with_epilogue(float value, const EpilogueArguments& parts, Index channel, Index position) {
  if (parts.bias != nullptr) value += parts.bias[channel];
  if (parts.scale != nullptr) value *= parts.scale[channel];
  if (parts.shift != nullptr) value += parts.shift[channel];
  if (parts.residual != nullptr) value += static_cast<float>(static_cast<const T*>(parts.residual)[position]);
  // Neither comparison holds for NaN.
  if (value < parts.low) value = parts.low;
  return static_cast<T>(value > parts.high ? parts.high : value);
}

template <class T>
struct EpilogueInPlace {
  EpilogueArguments parts;
  T* values;

  __device__ void operator()(Index i) const {
    values[i] = with_epilogue<T>(static_cast<float>(values[i]), parts, i % parts.channels, i);
  }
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
    result[position] = with_epilogue<T>(sum, epilogue, position % epilogue.channels, position);
  }

  __device__ static Index offset(const Matrices& array, Index matrix, Index row, Index column) {
    return matrix * array.stride + row * array.row_stride + column * array.column_stride;
  }
};

/// Where an element lies in a batch of images.
struct Pixel {
  int image;
  int y;
  int x;
  int channel;

  __device__ Pixel(const SlidingWindow& window, int height, int width, int channels, Index position) {
    auto rest = static_cast<unsigned>(position);
    const auto take = [&rest](unsigned size) {
      const unsigned index = rest % size;
      rest /= size;
      return static_cast<int>(index);
    };
    if (!window.channels_first) channel = take(channels);
    x = take(width);
    y = take(height);
    if (window.channels_first) channel = take(channels);
    image = static_cast<int>(rest);
  }
};

/// The positions under a pool's window that starts at `origin`, without the padding.
struct Covered {
  int first;
  int end;

  __device__ Covered(const SlidingWindow::Axis& axis, int origin)
      : first(std::max(origin, 0)), end(std::min(origin + axis.filter, axis.input)) {}
  __device__ int count() const { return end - first; }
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
    const Pixel own(window, window.y.output, window.x.output, window.channels * window.multiplier, position);
    channel = own.channel;
    left = own.x * window.x.stride - window.x.pad_before;
    top = own.y * window.y.stride - window.y.pad_before;
    const int pixels = window.y.input * window.x.input;
    const int source = window.multiplier == 1 ? channel : channel / window.multiplier;
    plane = images + own.image * pixels * window.channels + source * (window.channels_first ? pixels : 1);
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
    output[i] = with_epilogue<T>(sum, epilogue, patch.channel, i);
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
    const Covered rows(window.y, patch.top);
    const Covered columns(window.x, patch.left);
    float result = start;
    for (int y = rows.first; y < rows.end; ++y) {
      for (int x = columns.first; x < columns.end; ++x) {
        const float value = patch.at(y, x);
        result = averages ? result + value : (value > result ? value : result);
      }
    }
    output[i] = static_cast<T>(averages ? result / static_cast<float>(rows.count() * columns.count()) : result);
  }
};

/// As on the CPU, the first of equal maxima wins, and a NaN only if it comes first.
template <class T>
struct WinnerOfPatch {
  SlidingWindow window;
  const T* images;
  int* winners;

  __device__ void operator()(Index i) const {
    const Patch<T> patch(window, images, i);
    const Covered rows(window.y, patch.top);
    const Covered columns(window.x, patch.left);
    int winner = -1;
    float best = 0;
    for (int y = rows.first; y < rows.end; ++y) {
      for (int x = columns.first; x < columns.end; ++x) {
        if (const float value = patch.at(y, x); winner < 0 || value > best) {
          best = value;
          winner = y * window.x.input + x;
        }
      }
    }
    winners[i] = winner;
  }
};

template <class T>
struct PoolGradientOfPixel {
  SlidingWindow window;
  const int* winners;
  const T* gradient;
  T* images;

  /// The windows that cover a position along an axis.
  struct Covering {
    int first;
    int end;

    __device__ Covering(const SlidingWindow::Axis& axis, int position) {
      const int padded = position + axis.pad_before;
      first = padded < axis.filter ? 0 : (padded - axis.filter) / axis.stride + 1;
      end = std::min(padded / axis.stride + 1, axis.output);
    }
  };

  __device__ void operator()(Index i) const {
    const Pixel pixel(window, window.y.input, window.x.input, window.channels, i);
    const Covering rows(window.y, pixel.y);
    const Covering columns(window.x, pixel.x);
    const int outputs = window.y.output * window.x.output;
    const int plane = pixel.image * outputs * window.channels + pixel.channel * (window.channels_first ? outputs : 1);
    float sum = 0;
    for (int y = rows.first; y < rows.end; ++y) {
      for (int x = columns.first; x < columns.end; ++x) {
        const int at = plane + (y * window.x.output + x) * (window.channels_first ? 1 : window.channels);
        if (winners == nullptr) {
          const int count = Covered(window.y, y * window.y.stride - window.y.pad_before).count() *
                            Covered(window.x, x * window.x.stride - window.x.pad_before).count();
          sum += static_cast<float>(gradient[at]) * (1 / static_cast<float>(count));
        } else if (winners[at] == pixel.y * window.x.input + pixel.x) {
          sum += static_cast<float>(gradient[at]);
        }
      }
    }
    images[i] = static_cast<T>(sum);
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

void queue_epilogue(const GpuStream& stream, DType dtype, const EpilogueArguments& epilogue, void* values,
                    Index count) {
  with_element_type(dtype,
                    [&]<class T>() { for_each(stream, count, EpilogueInPlace<T>{epilogue, static_cast<T*>(values)}); });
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

void queue_pool_winners(const GpuStream& stream, DType dtype, const SlidingWindow& window, const void* images,
                        int* winners) {
  with_element_type(dtype, [&]<class T>() {
    for_each(stream, output_size(window), WinnerOfPatch<T>{window, static_cast<const T*>(images), winners});
  });
}

void queue_pool_gradient(const GpuStream& stream, DType dtype, const SlidingWindow& window, const int* winners,
                         const void* gradient, void* images) {
  with_element_type(dtype, [&]<class T>() {
    for_each(stream, Index{window.batch} * window.y.input * window.x.input * window.channels,
             PoolGradientOfPixel<T>{window, winners, static_cast<const T*>(gradient), static_cast<T*>(images)});
  });
}

}  // namespace runnel::detail::nvidia
