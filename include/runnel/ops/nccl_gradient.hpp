#pragma once

#include <runnel/graph/graph.hpp>
#include <runnel/ops/nccl.hpp>

#include <string>
#include <utility>
#include <vector>

namespace runnel::detail {

/// Adds the node that takes an NCCL node's gradient back to its inputs, and returns its name, which stands for each
/// input's gradient. `upstream` has what each reader of the result passes back. Only a broadcast takes several parts,
/// since it sums them across the devices itself.
inline std::string add_nccl_gradient(Graph& graph, const Node& forward, std::vector<std::string> upstream) {
  Node backward{forward.name + "_grad", forward.op, std::move(upstream), forward.attributes, forward.device};
  if (forward.op == ops::NcclBroadcast::name) {
    backward.op = ops::NcclReduce::name;
    backward.attributes = {{"reduction", "sum"}, {"num_devices", std::ssize(backward.inputs)}};
  } else if (const auto reduction = forward.attributes.get<std::string>("reduction"); reduction != "sum") {
    fail(Code::not_found, R"({} has a gradient only for "sum", not for {})", forward.op, quote(reduction));
  } else if (forward.op == ops::NcclReduce::name) {
    backward.op = ops::NcclBroadcast::name;
    backward.attributes = {{"shape", PartialShape::unknown()}};
  } else {
    backward.attributes.set("shared_name", forward.attributes.get<std::string>("shared_name") + "_grad");
  }
  if (const Attribute* dtype = forward.attributes.find("T")) backward.attributes.set("T", *dtype);
  graph.add(std::move(backward));
  return graph.nodes().back().name;
}

}  // namespace runnel::detail
