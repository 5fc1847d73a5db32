#pragma once

#include <runnel/kernels/binding.hpp>

namespace runnel::detail {

/// Shapes do not tell how much text a kernel will write, and one that repeats a string could take all the memory. So if
/// it makes strings of strings, it first checks that there is room for each to be as long as the longest that it reads.
Launch with_room_for_text(Launch launch, const Binding& op);

}  // namespace runnel::detail
