#pragma once

// How what a user writes as an input becomes a slot.

#include "builder_graph.hpp"

namespace runnel::detail {

/// The graph of the first value among the inputs. It fails if there is none.
BuilderGraph& builder_graph_of(const std::vector<Input>& inputs);

/// The input as a tensor that the present block can use. A variable is read, and numbers become `dtype` if that is
/// given.
SlotId tensor_slot(BuilderGraph& graph, const Input& input, DType dtype = DType::invalid);

/// Adds an op, with its numbers as the dtypes that it needs, and its variables read unless it takes their handles.
Value add_op(BuilderGraph& graph, std::string_view type, const std::vector<Input>& inputs,
             const Attributes& attributes = {}, const std::string& name = {});

/// Calls `build` with the graph of the inputs. Its ops and errors are attributed to the user's line that wrote the
/// inputs.
template <class Build>
auto build_from(const std::vector<Input>& inputs, const Build& build) {
  BuilderGraph& graph = builder_graph_of(inputs);
  return at_line(graph, inputs[0].where(), [&] { return build(graph); });
}

/// The input as a value. Unlike `tensor_slot`, it does not read a variable.
Value as_value(BuilderGraph& graph, const Input& input, DType dtype = DType::invalid);

}  // namespace runnel::detail
