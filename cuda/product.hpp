#pragma once

#include "product_layout.hpp"

#include <runnel/kernels/binding.hpp>

#include <vector>

namespace runnel::detail::nvidia {

/// The product of a node's first two inputs, with its epilogue. The axes are as `lay_out_product` takes them, except
/// that they may be empty if an input is.
Launch bind_product(Binding& op, std::vector<ProductAxis> axes);

}  // namespace runnel::detail::nvidia
