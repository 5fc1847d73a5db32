#pragma once

// How what a user writes as an input becomes a slot.

#include "blueprint.hpp"

namespace runnel::detail {

/// That of the first value among them. It fails if there is none.
Blueprint& blueprint_of(const std::vector<Input>& inputs);

/// A tensor in reach of the present block. Numbers become `dtype`, if that is given.
SlotId tensor_slot(Blueprint& blueprint, const Input& input, DType dtype = DType::invalid);

/// Adds an op, with its numbers as the dtypes that it needs, and its variables read unless it takes their handles.
Value add_op(Blueprint& blueprint, std::string_view type, const std::vector<Input>& inputs,
             const Attributes& attributes = {}, const std::string& name = {});

/// Calls `build` with the blueprint and the inputs as values, on behalf of the line that wrote them.
template <class Build>
auto composed(const std::vector<Input>& inputs, const Build& build) {
  Blueprint& blueprint = blueprint_of(inputs);
  return at_line(blueprint, inputs[0].where(), [&] { return build(blueprint); });
}

/// A variable stays one.
Value as_value(Blueprint& blueprint, const Input& input, DType dtype = DType::invalid);

}  // namespace runnel::detail
