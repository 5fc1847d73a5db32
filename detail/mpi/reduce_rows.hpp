#pragma once

#include <runnel/detail/devices/process_group.hpp>

namespace runnel::detail {

/// Merges a row of `length` elements from each rank into one, in the order of the ranks. 16-bit floats are
/// rounded only at the end.
void reduce_rows(const Contribution& how, const void* rows, Index length, void* result);

}  // namespace runnel::detail
