#pragma once

#include <runnel/core/shape.hpp>

#include <type_traits>

namespace runnel::detail {

/// Calls `visit(channels)`, with a constant for the three of a colour image. A loop over so few is then unrolled, where
/// starting it would take longer than its work.
template <class Visit>
void with_channels(Index channels, const Visit& visit) {
  if (channels == 3) {
    visit(std::integral_constant<Index, 3>());
  } else {
    visit(channels);
  }
}

}  // namespace runnel::detail
