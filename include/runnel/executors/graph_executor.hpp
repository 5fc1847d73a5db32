#pragma once

#include <runnel/devices/cpu.hpp>
#include <runnel/executors/execution.hpp>
#include <runnel/executors/inline_executor.hpp>
#include <runnel/executors/request.hpp>
#include <runnel/graph/graph.hpp>
#include <runnel/kernels/kernel_set.hpp>

#include <initializer_list>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace runnel {
namespace detail {

/// A plan that shares nothing with any other. It keeps no reference to its arguments.
std::shared_ptr<Plan> make_plan(const Graph& graph, const Request& request, const KernelTable& kernels, Options options,
                                InstructionSet instructions);

/// The ops, sorted, that the request could need in any branch and that the table lacks.
std::vector<std::string> missing_ops(const Graph& graph, const Request& request, const KernelTable& kernels);

/// The device and the executor of a session or a graph executor: the only part of running that is a template.
template <class Device, class Executor>
struct Engine {
  static_assert(CpuDevice<Device>, "A device needs `void parallel_for(Index count, Cost, RangeBody) const`.");
  static_assert(ExecutorPolicy<Executor>, "An executor needs `void execute(Execution&) const`.");

  Device device;
  Executor executor;

  std::vector<Tensor> run(std::shared_ptr<Plan> plan, FeedAt feeds) const {
    Execution execution(std::move(plan), feeds, CpuRef::to(device));
    executor.execute(execution);
    return execution.finish();
  }
};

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
                Options options = {})
      : engine_{std::move(device), std::move(executor)},
        plan_(detail::make_plan(graph, request, detail::table_of<Kernels>(), options,
                                detail::instruction_set_of(engine_.device))),
        feed_count_(request.feeds.size()) {}

  std::vector<Tensor> run(std::span<const Tensor> feeds) const {
    require(feeds.size() == feed_count_, "the request has {} feeds, but {} were given", feed_count_, feeds.size());
    return engine_.run(plan_, [feeds](std::size_t i) -> const Tensor& { return feeds[i]; });
  }
  std::vector<Tensor> run(std::initializer_list<Tensor> feeds) const { return run(std::span(feeds)); }

 private:
  detail::Engine<Device, Executor> engine_;
  std::shared_ptr<detail::Plan> plan_;
  std::size_t feed_count_;
};

}  // namespace runnel
