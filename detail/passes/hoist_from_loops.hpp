#pragma once

#include "../ir/program.hpp"

namespace runnel::detail {

/// A recurrent layer cuts its input into a list, and multiplies one item by its weights in each trip. This makes that
/// one tall product before the loop, which runs at the processor's peak and leaves the cache to the recurrent weights.
/// It needs the shapes that `simplify` found, and goes into loops.
void hoist_from_loops(Program& program);

}  // namespace runnel::detail
