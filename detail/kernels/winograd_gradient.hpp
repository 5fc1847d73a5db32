#pragma once

#include <runnel/detail/ops/window.hpp>
#include <runnel/kernels/binding.hpp>

namespace runnel::detail {

/// The float32 gradient of a 3x3 filter. Empty unless the plan is optimised, and it would be faster than the direct
/// form.
Launch bind_winograd_filter_gradient(Binding& op, const Window& window);

}  // namespace runnel::detail
