#pragma once

// The gradient of a list or of an optional is another of the same form, so they too have zeros and sums.

#include <runnel/kernels/binding.hpp>

namespace runnel::detail {

Launch bind_variant_zeros();
Launch bind_variant_sum(const Binding& op);

}  // namespace runnel::detail
