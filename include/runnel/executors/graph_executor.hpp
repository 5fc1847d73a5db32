#pragma once

#include <runnel/detail/executors/engine.hpp>
#include <runnel/devices/cpu.hpp>
#include <runnel/executors/inline_executor.hpp>
#include <runnel/executors/request.hpp>
#include <runnel/executors/run_options.hpp>
#include <runnel/graph/graph.hpp>
#include <runnel/kernels/kernel_set.hpp>

#include <initializer_list>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace runnel {
namespace detail {

class Plan;

/// A plan that shares nothing with any other. It keeps no reference to its arguments.
std::shared_ptr<Plan> make_plan(const Graph& graph, const Request& request, const KernelTable& kernels,
                                const Options& options, Engine engine);
std::vector<Tensor> run_plan(Plan& plan, std::span<const Tensor> feeds, const RunOptions& options);

}  // namespace detail

/// An executor instantiated on one device, one graph and one request, with no `Session`. It plans when it is made, and
/// then takes feeds by position. Several threads may run it at once.
///
///     const GraphExecutor<SingleThreadedCpu, InlineExecutor> executor(graph, {.feeds = {"x"}, .fetches = {"y"}});
///     const Tensor y = executor.run({x})[0];
template <class Device = SingleThreadedCpu, class Executor = InlineExecutor, class Kernels = StandardKernels>
class GraphExecutor {
 public:
  GraphExecutor(const Graph& graph, const Request& request, Device device = Device(), Executor executor = Executor(),
                const Options& options = {})
      : plan_(detail::make_plan(graph, request, detail::table_of<Kernels>(), options,
                                detail::Engine::of<Kernels>(std::move(device), std::move(executor), options))) {}

  std::vector<Tensor> run(std::span<const Tensor> feeds, const RunOptions& options = {}) const {
    return detail::run_plan(*plan_, feeds, options);
  }
  std::vector<Tensor> run(std::initializer_list<Tensor> feeds, const RunOptions& options = {}) const {
    return run(std::span(feeds), options);
  }

 private:
  std::shared_ptr<detail::Plan> plan_;
};

}  // namespace runnel
