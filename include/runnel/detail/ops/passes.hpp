#pragma once

namespace runnel::detail {

/// The passes of the planner that an op or a kernel needs, as its member `using passes = PassList<...>`.
template <class... Passes>
struct PassList {};

}  // namespace runnel::detail
