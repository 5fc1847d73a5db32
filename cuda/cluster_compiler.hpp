#pragma once

#include <string>
#include <vector>

namespace runnel::detail::nvidia {

/// Compiles CUDA source to machine code for one architecture, such as 90. It needs no GPU. Every operation rounds by
/// itself, and as IEEE 754 says. For an architecture that NVRTC does not know, the result is PTX for the driver.
std::vector<char> compile_for(const std::string& source, int architecture);

}  // namespace runnel::detail::nvidia
