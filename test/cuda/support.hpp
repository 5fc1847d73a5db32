#pragma once

#include "support/checks.hpp"
#include "support/graphs.hpp"

#include <runnel/cuda/gpu.hpp>
#include <runnel/runnel.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace runnel::test {

/// Ends the test, which ctest then reports as skipped. So it must come before the test's first check.
[[noreturn]] void skip(std::string_view reason);

/// Skips the test if there is no such GPU.
cuda::Gpu gpu_or_skip(int ordinal = 0, const cuda::GpuOptions& options = {});

/// The steps that computed on the host, as "node (Op): reason". Copies and arithmetic on shapes do not count.
std::vector<std::string> computed_on_host(const Graph& graph, const std::vector<Placement>& placement);

/// Checks that the GPU computes all of the graph, and gets what the CPU gets: when it first launches the steps, when it
/// records them, and when it replays them. Inputs must be fed, since the CPU folds constants. Returns the placement.
std::vector<Placement> check_on_gpu(const cuda::Gpu& gpu, const Graph& graph, const std::vector<Feed>& feeds,
                                    const std::vector<std::string>& fetches, Tolerance tolerance = {},
                                    const Options& options = {});

}  // namespace runnel::test
