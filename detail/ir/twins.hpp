#pragma once

#include "program.hpp"

namespace runnel::detail {

/// Sorts the steps of a finished program, and of its loops, into groups of twins, and gives each a `KernelCache`. A
/// program whose shapes are all known is bound only once, and gets none. The program must run on one CPU device.
void find_twins(Program& program);

}  // namespace runnel::detail
