#pragma once

#include "product_layout.hpp"

#include <runnel/kernels/binding.hpp>

#include <vector>

namespace runnel::detail::nvidia {

/// The product of two of a node's inputs, with its epilogue. The axes are as `lay_out_product` takes them, except that
/// they may be empty if an input is.
Launch bind_product(Binding& op, std::vector<ProductAxis> axes, int left_input = 0, int right_input = 1);

}  // namespace runnel::detail::nvidia
