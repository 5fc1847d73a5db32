#pragma once

#include <runnel/detail/kernels/vector_loops.hpp>

namespace runnel::detail {

/// Dense rows of an image, to be copied among the channels of a wider one. `parts` has no residual.
struct PrologueBlock {
  const float* from;
  float* to;
  Index rows;
  Index channels;
  Index to_stride;
  EpilogueArgs parts;
};

using PrologueLoop = void (*)(const PrologueBlock&);

PrologueLoop vector_prologue(InstructionSet instructions);

}  // namespace runnel::detail
