#pragma once

#include <cstddef>
#include <string>

namespace runnel::detail {

/// All that a product by constant weights has taken from its own node. The rest of its `Launch` follows from shapes,
/// and so can serve the same product in another layer of the model, if that brings its parameters in the `RunContext`.
struct LayerParameters {
  /// Names the way in which they are laid out. A launch can run on any parameters of the same form as its own.
  std::string form;
  const std::byte* weights = nullptr;  // packed
  // The vectors of the epilogue, where it has them.
  const float* bias = nullptr;
  const float* scale = nullptr;
  const float* shift = nullptr;
};

}  // namespace runnel::detail
