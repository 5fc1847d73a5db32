#pragma once

// Sessions on simulated GPUs.

#include "checks.hpp"
#include "graphs.hpp"
#include "kernels.hpp"

#include <runnel/testing/host_const.hpp>
#include <runnel/testing/simulated_gpu.hpp>

#include <string>
#include <vector>

namespace runnel::test {

using testing::SimulatedGpu;
using Lines = std::vector<std::string>;

/// The GPUs come first, and then one CPU.
AnySession session_on(const std::vector<SimulatedGpu>& gpus, const Graph& graph, const Options& options = {});

struct Copies {
  std::size_t uploads = 0;
  std::size_t downloads = 0;
  std::size_t between_peers = 0;

  static Copies made_by(const std::vector<SimulatedGpu>& gpus);
  bool operator==(const Copies&) const = default;
};

/// What the second of two runs did, when the constants are in place.
struct Observation {
  std::vector<Tensor> results{};
  std::vector<Placement> placement{};
  Copies copies{};

  /// "GPU:0 node" for each step but the copies, sorted.
  Lines places() const;
  /// It must have one.
  const Placement& step_of(std::string_view node) const;
};

Observation observe(const std::vector<SimulatedGpu>& gpus, const Graph& graph, const std::vector<Feed>& feeds,
                    const Lines& fetches, const Options& options = {.optimize = false});

/// The same, and checks that the CPU alone gives the same results.
Observation observe_as_on_cpu(const std::vector<SimulatedGpu>& gpus, const Graph& graph, const std::vector<Feed>& feeds,
                              const Lines& fetches, const Options& options = {.optimize = false});

}  // namespace runnel::test

template <>
struct Catch::StringMaker<runnel::test::Copies> {
  static std::string convert(const runnel::test::Copies& copies) {
    return runnel::detail::format("{} up, {} down, {} between peers", copies.uploads, copies.downloads,
                                  copies.between_peers);
  }
};
