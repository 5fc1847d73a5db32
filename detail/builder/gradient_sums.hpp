#pragma once

#include <runnel/builder/value.hpp>

#include <vector>

namespace runnel::detail {

/// The sum of sparse parts stays sparse, and a part that is one item of a list is added in place.
Value sum_of_gradients(const std::vector<Value>& parts);

}  // namespace runnel::detail
