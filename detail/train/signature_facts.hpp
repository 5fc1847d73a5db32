#pragma once

// Fills in the dtypes and shapes of signatures, since a caller of `save_model` may give only the names of their
// tensors.

#include <runnel/graph/signature_def.hpp>
#include <runnel/kernels/kernel_set.hpp>
#include <runnel/session/model.hpp>

#include <vector>

namespace runnel::detail {

/// Checks the keys, names each tensor as "node:index", and finds the dtypes and shapes of the inputs.
void complete_inputs(std::vector<SignatureDef>& signatures, const Model& model, const KernelTable& kernels);

/// Finds the dtypes and shapes of the outputs, in the graph that has been cut at the inputs.
void complete_outputs(std::vector<SignatureDef>& signatures, const Graph& graph, const KernelTable& kernels);

}  // namespace runnel::detail
