#pragma once

// Takes a gradient through an op for which the model has one of its own.

#include "backpropagation.hpp"

namespace runnel::detail {

/// What the model holds for the gradient that a node names. The tensors that it captures are not found yet.
CustomGradient custom_gradient_named(const BuilderGraph& graph, const std::string& type);

/// The gradient of a call whose function names a gradient function. It goes on an IdentityN whose inputs are the
/// results of the call and then its arguments.
CustomGradient gradient_of_call(FunctionName gradient, std::size_t result_count, const Slots& arguments);

/// Once the captured tensors are found, makes them further inputs of the op if it is an IdentityN. When the builder
/// writes its model, the function that had them is inlined and gone, so whoever loads that model finds them there.
void pass_captures_as_inputs(BuilderGraph& graph, OpId id);

/// Finds the captured tensors among the op's inputs, if `pass_captures_as_inputs` has put them there.
bool take_captures_from_inputs(BuilderGraph& graph, OpId id);

/// The inputs of the op to which its custom gradient may pass something.
Slots custom_gradient_targets(const BuilderGraph& graph, const BuiltOp& op);

/// Passes the gradients of the op's outputs on to its inputs. It fails if the model does not hold the gradient.
void through_custom_gradient(Backpropagation& pass, OpId id);

}  // namespace runnel::detail
