#pragma once

// A program in forms that other tools read.

#include "lowering.hpp"
#include "program.hpp"

#include <runnel/executors/request.hpp>
#include <runnel/graph/graph.hpp>

#include <string>

namespace runnel::detail {

/// An observer for `lower`. If the node has a custom gradient, its outputs pass through steps that `export_graph`
/// writes as an IdentityN with that gradient's name. Without them, the written graph would silently have another
/// gradient.
void mark_custom_gradient(const LoweredSite& site);

/// A graph that computes what the program does, which must not have been fused. Its inputs and outputs have the
/// `names`. Branches and loops are in TensorFlow 1's form, which needs no function library.
Graph export_graph(const Program& program, const Request& names);

/// A picture in Graphviz's DOT language, with a box around each name scope.
std::string draw_program(const Program& program, const Request& names);

}  // namespace runnel::detail
