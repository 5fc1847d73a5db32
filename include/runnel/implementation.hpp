#pragma once

// The compiled part of Runnel, for programs built without CMake. Include it in exactly one source file, best one that
// holds nothing else. docs/building.md has the command.

#include <runnel/detail/core/strict_math.hpp>

static_assert(!runnel::detail::has_fast_math,
              "With -ffast-math, -Ofast or a part of them, Runnel would give wrong results. Compile the file that "
              "includes <runnel/implementation.hpp> with -fno-fast-math and -O3 in place of -Ofast; your other files "
              "can keep their flags.");

namespace runnel::detail {
[[gnu::used]] static void check_flags_of_implementation() { refuse_parts_of_fast_math(); }
}  // namespace runnel::detail

RUNNEL_BEGIN_STRICT_MATH
#if __has_include("compiled/sources.hpp")
#include "compiled/sources.hpp"  // in an install
#else
#include "../../detail/sources.hpp"  // in a checkout
#endif
RUNNEL_END_STRICT_MATH
