#pragma once

#include "draft.hpp"

namespace runnel::detail {

struct LayoutOptions {
  bool is_nested = false;
  const OverlapPass* overlap = nullptr;
};

/// Completes the draft's schedule: lays out its arenas, in which `results` last to the end, and makes its steps ready.
void lay_out(Draft& draft, std::span<const ValueId> results, LayoutOptions layout);

}  // namespace runnel::detail
