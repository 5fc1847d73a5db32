#pragma once

#include "operations.hpp"

#include <runnel/graph/graph.hpp>

namespace runnel::detail::stablehlo {

/// A function of a graph's library as a computation. It is called on whole arrays, so this fails with Unimplemented
/// unless all that it does to its arguments is elementwise.
Computation computation_of(const Graph& library, const FunctionName& name);

}  // namespace runnel::detail::stablehlo
