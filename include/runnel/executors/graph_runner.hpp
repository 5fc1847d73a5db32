#pragma once

#include <runnel/devices/cpu.hpp>
#include <runnel/executors/graph_executor.hpp>
#include <runnel/executors/request.hpp>
#include <runnel/graph/graph.hpp>
#include <runnel/kernels/kernel_set.hpp>

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

namespace runnel {
namespace detail {

struct Operation;
class Refinement;

/// Infers, binds and runs one node on real tensors. Fails with ResourceExhausted, before computing, if it would have to
/// allocate more than `max_output_bytes` for an output.
std::vector<Tensor> run_operation(const Operation& operation, std::vector<Fact> inputs, const RunContext& context,
                                  const BindEnvironment& environment, std::size_t max_output_bytes);

}  // namespace detail

/// Evaluates part of a graph once, as it is written, on the calling thread, and keeps nothing. Constant folding and
/// the shape refiner compute with it, so they use the real kernels.
///
///     const Tensor y = GraphRunner().run(graph, {{"x", x}}, {"y"})[0];
template <class Device = SingleThreadedCpu, class Kernels = StandardKernels>
class GraphRunner {
 public:
  explicit GraphRunner(Device device = Device()) : device_(std::move(device)) {}

  std::vector<Tensor> run(const Graph& graph, const std::vector<Feed>& feeds, std::vector<std::string> fetches) const {
    Request request{.fetches = std::move(fetches)};
    std::vector<Tensor> values;
    for (const Feed& feed : feeds) {
      request.feeds.push_back(feed.name);
      values.push_back(feed.value);
    }
    return GraphExecutor<Device, InlineExecutor, Kernels>(graph, request, device_, {}, {.optimize = false}).run(values);
  }

 private:
  friend class detail::Refinement;

  /// One node whose kernel has been looked up already.
  std::vector<Tensor> run(const detail::Operation& operation, std::vector<detail::Fact> inputs,
                          std::size_t max_output_bytes, StopCheck stop) const {
    return detail::run_operation(operation, std::move(inputs), {.device = detail::CpuRef::to(device_), .stop = stop},
                                 {detail::instruction_set_of(device_)}, max_output_bytes);
  }

  Device device_;
};

}  // namespace runnel
