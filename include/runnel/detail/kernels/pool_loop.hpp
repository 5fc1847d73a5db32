#pragma once

#include <runnel/core/shape.hpp>
#include <runnel/devices/instruction_set.hpp>

namespace runnel::detail {

/// The pixels under one position of a pooling window, without the padding. They are combined with `start`.
template <class T>
struct PoolWindow {
  const T* corner;
  Index height;
  Index width;
  Index line_stride;
  Index channels;
  T start;
  T* result;
};

template <class T>
using PoolLoop = void (*)(const PoolWindow<T>&);

/// The mean or the maximum.
template <bool averages>
PoolLoop<float> vector_pool(InstructionSet instructions);

}  // namespace runnel::detail
