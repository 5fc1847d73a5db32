#pragma once

// How what a user writes as an input becomes a slot.

#include "builder_graph.hpp"

namespace runnel::detail {

/// That of the first value among them. It fails if there is none.
BuilderGraph& builder_graph_of(const std::vector<Input>& inputs);

/// A tensor in reach of the present block. Numbers become `dtype`, if that is given.
SlotId tensor_slot(BuilderGraph& graph, const Input& input, DType dtype = DType::invalid);

/// Adds an op, with its numbers as the dtypes that it needs, and its variables read unless it takes their handles.
Value add_op(BuilderGraph& graph, std::string_view type, const std::vector<Input>& inputs,
             const Attributes& attributes = {}, const std::string& name = {});

/// Calls `build` with the builder graph and the inputs as values, on behalf of the line that wrote them.
template <class Build>
auto build_from(const std::vector<Input>& inputs, const Build& build) {
  BuilderGraph& graph = builder_graph_of(inputs);
  return at_line(graph, inputs[0].where(), [&] { return build(graph); });
}

/// A variable stays one.
Value as_value(BuilderGraph& graph, const Input& input, DType dtype = DType::invalid);

}  // namespace runnel::detail
