#pragma once

#include <runnel/core/shape.hpp>

#include <cstdint>

namespace runnel::data {

/// What becomes of a last batch that is short.
enum class Remainder : std::uint8_t { keep, drop };

/// As a number of calls or of elements: as many as suit the pool.
inline constexpr Index automatic = -1;

}  // namespace runnel::data
