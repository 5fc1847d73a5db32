#pragma once

// Graphs with functions and loops that several tests share.

#include "graphs.hpp"

#include <runnel/graph/function.hpp>

#include <initializer_list>
#include <string>
#include <vector>

namespace runnel::test {

using Arguments = std::vector<Function::Argument>;

/// A function whose results are like `like`, and come from `sources`.
Function function_of(std::string name, Arguments arguments, const Arguments& like,
                     const std::vector<std::string>& sources, std::initializer_list<Node> body);

Node if_node(std::string name, std::vector<std::string> inputs, std::string then_branch, std::string else_branch);

/// A recurrent layer over the rows of x, float32 [?, 1, 2]: each trip slices, multiplies, adds to a variable, and
/// stores the state in a list, from inside a branch. "y" is the states, and "sum" their sum.
Graph recurrence();

/// "count" counts up from 0 to the int32 "limit", in steps of the int32 "step". With a step of 0 it never ends.
Graph counting();

}  // namespace runnel::test
