#pragma once

// Writes a program in forms that other tools read: as a graph, and as a picture.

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

/// Returns a graph that computes what the program does. The program must have no fused steps. The graph's inputs and
/// outputs have the `names`. Branches and loops are in TensorFlow 1's form, which needs no function library.
Graph export_graph(const Program& program, const Request& names);

/// Returns a picture in Graphviz's DOT language, with a box around each name scope.
std::string draw_program(const Program& program, const Request& names);

}  // namespace runnel::detail
