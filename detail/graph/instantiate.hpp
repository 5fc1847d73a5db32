#pragma once

// Which attributes a node or a call has in the end. TensorFlow calls filling in a function's attributes instantiation.

#include <runnel/graph/function.hpp>
#include <runnel/graph/graph.hpp>

#include <string_view>

namespace runnel::detail {

/// The attributes that are `given`, and the `defaults` of all others.
Attributes over_defaults(Attributes defaults, const Attributes& given);

/// The attributes that a node's op sees. They are the node's own over the `defaults`, less those that start with "_",
/// which are TensorFlow's notes to itself. In a function, a placeholder takes its value from the attributes of the
/// `call`. One that the call does not give fails whoever reads it.
Attributes instantiate_node(Attributes defaults, const Node& node, const Attributes& call = {});

/// The attributes of one call of `function`: those of the `callee` over the function's defaults. Placeholders among
/// them take their values from the `outer_call`, in whose body this one lies.
Attributes instantiate_call(const Function& function, const FunctionName& callee, const Attributes& outer_call);

/// Fails with NotFound if the library has no such function.
const Function& function_named(const Graph& library, std::string_view name);
/// The same, unless the callee carries its own definition.
const Function& function_of(const Graph& library, const FunctionName& callee);

}  // namespace runnel::detail
