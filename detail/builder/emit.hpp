#pragma once

#include "blueprint.hpp"

namespace runnel::detail {

/// The loaded model with the new nodes, and with a function for each block.
Model emit_model(Blueprint& blueprint);

}  // namespace runnel::detail
