#pragma once

// How the gradient of a branch or a loop gets at the values inside the original.

#include "blueprint.hpp"

namespace runnel::detail {

/// The slot itself, if the present block can use it. A block that mirrors the slot's own gets it computed again, or
/// kept for it. For any other it fails.
SlotId reach(Blueprint& blueprint, SlotId slot);

/// How often a loop has run, as one more of its outputs.
SlotId count_trips(Blueprint& blueprint, OpId loop);

}  // namespace runnel::detail
