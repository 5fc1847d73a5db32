#pragma once

#include "program.hpp"

namespace runnel::detail {

/// Fails with Internal unless the program, and each one in it, is well formed: every value is defined once and before
/// its uses, every step has the operands and the dtypes that its kind demands, and no pass has left a use behind.
void verify(const Program& program);

}  // namespace runnel::detail
