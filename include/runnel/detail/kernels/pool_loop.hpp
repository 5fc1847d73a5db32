#pragma once

#include <runnel/core/shape.hpp>
#include <runnel/detail/kernels/vector_loops.hpp>
#include <runnel/devices/instruction_set.hpp>

namespace runnel::detail {

/// The pixels under some positions of a pooling window along a line, without the padding. Those of each position are
/// combined with `start`.
template <class T>
struct PoolWindows {
  const T* corner;
  Index depth;
  Index height;
  Index width;
  Index plane_stride;
  Index line_stride;
  Index channels;
  Index count;
  Index step;  // from one corner to the next
  T start;
  T* result;

  Index taps() const { return depth * height * width; }
};

template <class T>
using PoolLoop = void (*)(const PoolWindows<T>&);

/// The mean or the maximum.
template <bool averages>
PoolLoop<float> vector_pool(InstructionSet instructions);

/// Some positions of a pooling window along a line. Each channel's gradient is added to `sums` where the first maximum
/// is.
template <class T>
struct MaximumWindow {
  const T* corner;
  T* sums;
  Index height;
  Index width;
  Index line_stride;
  Index channels;
  const T* gradient;
  Index count;
  Index step;   // from one corner to the next
  Index ahead;  // how far on the pixels are that it should fetch, which must be in the images too
};

template <class T>
using MaximumLoop = void (*)(const MaximumWindow<T>&);

template <class T>
MaximumLoop<T> vector_maximum_gradient(InstructionSet instructions);

}  // namespace runnel::detail
