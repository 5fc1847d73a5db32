#pragma once

#include "../devices/device_context.hpp"

#include <memory>

namespace runnel::detail {

/// Consecutive steps that give work to one accelerator, and never wait for it. The host runs them each time, and their
/// kernels and copies are replayed as one recording if those are what they have been before.
struct GraphSegment {
  /// Less work than this is as quick to launch piece by piece.
  static constexpr std::size_t least_work = 3;

  GraphSegment(std::size_t first_step, std::size_t end_step, DeviceContext& device);

  std::size_t first;
  std::size_t end;
  std::unique_ptr<WorkBatch> batch;
};

}  // namespace runnel::detail
