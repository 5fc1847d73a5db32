#pragma once

// Short ways to write the nodes of a test graph.

#include <runnel/graph/graph.hpp>

#include <initializer_list>
#include <string>
#include <utility>

namespace runnel::test {

inline Node placeholder(std::string name, PartialShape shape = PartialShape::unknown(), DType dtype = DType::float32) {
  return {std::move(name), "Placeholder", {}, {{"dtype", dtype}, {"shape", std::move(shape)}}};
}

inline Node constant(std::string name, const Tensor& value) {
  return {std::move(name), "Const", {}, {{"dtype", value.dtype()}, {"value", value}}};
}

inline Graph graph_of(std::initializer_list<Node> nodes) {
  Graph graph;
  for (const Node& node : nodes) graph.add(node);
  return graph;
}

}  // namespace runnel::test
