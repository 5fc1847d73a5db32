#pragma once

#include <runnel/graph/function.hpp>
#include <runnel/graph/signature_def.hpp>
#include <runnel/kernels/kernel_set.hpp>

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace runnel::detail {

/// A value that a function of TensorFlow 2's takes from an object, such as a variable's handle or an asset's path.
struct Capture {
  Index object;
  DType dtype;
  /// What a call of the function passes for it, in the model's graph.
  std::string tensor;
};

struct SignatureFunction {
  Function function;
  /// The function's arguments are the inputs, followed by the captures.
  std::vector<TensorInfo> inputs;
  std::vector<Capture> captures{};
  /// The function's results.
  std::vector<TensorInfo> outputs{};
};

/// The nodes between a signature's inputs and its outputs, as a function that has no name yet. `captures` has the nodes
/// that stand for objects. Nothing if it needs any other state, or an op whose outputs have no known names.
std::optional<SignatureFunction> function_of_signature(const Graph& graph, const SignatureDef& signature,
                                                       const std::map<std::string, Capture>& captures,
                                                       const KernelTable& kernels);

}  // namespace runnel::detail
