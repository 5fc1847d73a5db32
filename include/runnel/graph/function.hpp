#pragma once

#include <runnel/core/dtype.hpp>
#include <runnel/graph/graph.hpp>

#include <string>
#include <vector>

namespace runnel {

/// A function of a graph's library, as a FunctionDef describes it. In its body, an input is the name of an argument,
/// "node:output:index" with the name that the node's op gives that output, or "^node".
struct Function {
  /// One tensor of `dtype`, unless it names attributes of the call: its dtype, its count, or a list of dtypes.
  struct Argument {
    std::string name;
    DType dtype = DType::invalid;
    std::string dtype_attribute{};
    std::string count_attribute{};
    std::string dtype_list_attribute{};
  };

  struct Result {
    Argument argument;
    std::string source;  // written as an input is
  };

  std::string name;
  std::vector<Argument> arguments{};
  std::vector<Result> results{};
  Graph body{};
  /// The nodes that every call runs, whether or not a result needs them.
  std::vector<std::string> targets{};
  /// For the attributes that a call leaves out.
  Attributes defaults{};
  /// The function that is its gradient, if the library names one. That takes this one's arguments and the gradients of
  /// its results, and gives the gradients of the arguments.
  std::string gradient{};
};

}  // namespace runnel
