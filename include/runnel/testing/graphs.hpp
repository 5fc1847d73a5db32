#pragma once

// Short ways to write the nodes of a test graph.

#include <runnel/graph/graph.hpp>

#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

namespace runnel::testing {

inline Node placeholder(std::string name, PartialShape shape = PartialShape::unknown(), DType dtype = DType::float32) {
  return {std::move(name), "Placeholder", {}, {{"dtype", dtype}, {"shape", std::move(shape)}}};
}

inline Node constant(std::string name, const Tensor& value) {
  return {std::move(name), "Const", {}, {{"dtype", value.dtype()}, {"value", value}}};
}

/// Only a session with `testing::Kernels` can run it.
inline Node host_constant(std::string name, const Tensor& value) {
  Node node = constant(std::move(name), value);
  node.op = "HostConst";
  return node;
}

/// The node, asking for a device such as "/gpu:0".
inline Node on(std::string device, Node node) {
  node.device = std::move(device);
  return node;
}

/// The node, asking to be wherever another one is.
inline Node colocated_with(const std::string& other, Node node) {
  node.attributes.set("_class", std::vector<std::string>{"loc:@" + other});
  return node;
}

inline Graph graph_of(std::initializer_list<Node> nodes) {
  Graph graph;
  for (const Node& node : nodes) graph.add(node);
  return graph;
}

}  // namespace runnel::testing
