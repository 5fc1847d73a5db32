#pragma once

#include <runnel/runnel.hpp>

#include <string>
#include <vector>

namespace runnel::test {

/// The few ops that the tests of the planner need. Like `StandardKernels`, they are compiled once.
struct FewKernels {
  template <class DeviceKind>
  static void add_to([[maybe_unused]] detail::KernelTable& table) {
    if constexpr (std::same_as<DeviceKind, Cpu>) add_for_cpu(table);
  }
  static void add_for_cpu(detail::KernelTable& table);
};

using SmallSession = Session<SingleThreadedCpu, InlineExecutor, FewKernels>;
using ThreadedSession = Session<ThreadPoolCpu, ParallelExecutor, FewKernels>;

template <class P>
ThreadedSession threaded_session(const Model& model, P& pool, const Options& options = {}) {
  return ThreadedSession(model, ThreadPoolCpu(pool), ParallelExecutor(pool), options);
}

/// What one run did.
struct Outcome {
  std::vector<Tensor> results;
  std::vector<std::string> steps;  // the node of each
};

Outcome run_graph(const Graph& graph, const std::vector<Feed>& feeds, const std::vector<std::string>& fetches,
                  const std::vector<std::string>& targets = {}, const Options& options = {});

}  // namespace runnel::test
