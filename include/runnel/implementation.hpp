#pragma once

// The compiled part of Runnel, for programs built without CMake. Include it in exactly one source file, best one that
// holds nothing else. docs/building.md has the command.

#if __has_include("compiled/sources.hpp")
#include "compiled/sources.hpp"  // in an install
#else
#include "../../detail/sources.hpp"  // in a checkout
#endif
