#pragma once

#include "program.hpp"

#include <string>

namespace runnel::detail {

/// The program as text, with a line for each step:
///
///     %2: float32[?0, 3] = MatMul+Relu(%0, float32[4, 3]) {transpose_b = true} "dense/MatMul" if %1
///
/// Values and symbols are numbered as they appear, so the text does not depend on how the program came about. A
/// constant stands where it is used: as its elements if it has few, and else as its type. Attributes are left out if
/// they are dtypes or the op's defaults.
std::string print_program(const Program& program);

}  // namespace runnel::detail
