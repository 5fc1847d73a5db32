#pragma once

// The loops of norms and of simulated quantisation, compiled once for each instruction set.

#include <runnel/core/shape.hpp>
#include <runnel/devices/instruction_set.hpp>

namespace runnel::detail {

/// The sum of the squares, in double precision.
template <class T>
using SquareSumLoop = double (*)(const T* x, Index count);

template <class T>
SquareSumLoop<T> vector_square_sum(InstructionSet instructions);

/// `round((clamp(x, min, max) - origin) * per_unit - zero) * step`, with a rounding after each operation.
template <class T>
struct GridRounding {
  T min;
  T max;
  T per_unit;
  T step;
  bool halves_go_up;  // or else to the even neighbour
  T origin = 0;
  T zero = 0;
};

template <class T>
using GridLoop = void (*)(const GridRounding<T>&, const T* x, T* y, Index count);

template <class T>
GridLoop<T> vector_grid_rounding(InstructionSet instructions);

}  // namespace runnel::detail
