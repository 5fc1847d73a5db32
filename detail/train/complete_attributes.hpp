#pragma once

#include <runnel/graph/graph.hpp>
#include <runnel/kernels/kernel_set.hpp>

namespace runnel::detail {

/// The graph with the attributes that Runnel finds by itself and TensorFlow wants written, such as T, N and Tout, in
/// its functions too. A node that cannot be checked stays as it is.
Graph with_complete_attributes(const Graph& graph, const KernelTable& kernels);

}  // namespace runnel::detail
