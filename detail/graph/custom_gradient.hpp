#pragma once

// How a graph says that a node's gradient is not that of its op, and where that gradient is.

#include <runnel/graph/function.hpp>
#include <runnel/graph/graph.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail {

/// The attribute by which `tf.custom_gradient` and `gradient_override_map` name a node's gradient.
inline constexpr const char* gradient_type_attribute = "_gradient_op_type";

/// The name of the gradient that a node asks for. Empty if it has that of its op.
std::string gradient_type_of(const Node& node);

/// Null unless the node is a plain call of one of the library's functions.
const Function* called_function(const Graph& library, const Node& node);

/// A gradient that a SavedModel holds. Its function takes the gradients of a node's outputs and then the captures, and
/// gives the gradients of the node's inputs.
struct SavedGradient {
  /// A tensor of the forward pass, or a variable, that the gradient uses.
  struct Capture {
    std::string function;  // which has the tensor; empty for the graph itself
    std::string tensor;    // "node:index"; empty if the file does not say
  };

  std::string function;
  std::vector<Capture> captures{};
  /// For each input, how many of the function's results are its gradient: none, a tensor, or the two or three parts of
  /// an IndexedSlices.
  Dims result_counts{};
};

/// TensorFlow keeps the captures and the counts among a SavedModel's objects, which no GraphDef has. So this records
/// them in the graph's library, in a function that nothing calls. Whatever copies or writes the library then keeps
/// them.
void add_saved_gradient(Graph& graph, std::string_view type, const SavedGradient& gradient);

/// The name of that function.
std::string gradient_record_name(std::string_view type);

/// Nothing if the graph does not hold the gradient of this name.
std::optional<SavedGradient> find_saved_gradient(const Graph& graph, std::string_view type);

}  // namespace runnel::detail
