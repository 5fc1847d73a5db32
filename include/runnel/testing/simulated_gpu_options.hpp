#pragma once

#include <runnel/devices/accelerator.hpp>

#include <cstddef>
#include <string>
#include <vector>

namespace runnel::testing {

struct SimulatedGpuOptions {
  /// Decides how long each piece of work is put off. With 0, nothing is done until the host waits for it.
  unsigned seed = 1;
  std::size_t memory_limit = Accelerator::no_limit;
  /// The ops for which it has no kernel.
  std::vector<std::string> lacks{};
  /// Whether GPUs that were made together copy straight to each other.
  bool has_peers = true;
  /// Whether it records and replays runs of steps.
  bool records = true;
  /// How many consecutive GPUs of `several` stand for one physical GPU.
  int per_processor = 1;
};

}  // namespace runnel::testing
