#pragma once

#include "../devices/device_context.hpp"

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

namespace runnel::detail {

/// Consecutive steps that only queue work on one accelerator, and so can be recorded and replayed as one: with CUDA, as
/// a graph. It needs no lock, since runs take turns on the device.
class GraphSegment {
 public:
  /// Fewer steps than this are as quick to launch one by one.
  static constexpr std::size_t least_steps = 3;

  GraphSegment(std::size_t first_step, std::size_t end_step, DeviceContext& device)
      : first(first_step), end(end_step), device_(device.shared_from_this()) {}

  /// Does what `launch` would, by replaying a recording if it can. A recording holds addresses, so one is made only
  /// when the same operands come a second time. By then the kernels have also done their one-time setup.
  void run(std::span<void* const> operands, FunctionRef<void()> launch) const {
    DeviceContext& device = *DeviceContext::of(device_.get());
    const auto seen =
        std::ranges::find_if(recent_, [&](const Seen& some) { return std::ranges::equal(some.operands, operands); });
    if (seen == recent_.end()) {
      if (recent_.size() == most_remembered) recent_.erase(recent_.begin());
      recent_.push_back({{operands.begin(), operands.end()}});
      return launch();
    }
    if (!std::exchange(seen->was_tried, true))
      device.enter(nullptr, [&] { seen->recording = device.stream().record(launch); });
    seen->recording ? device.replay(*seen->recording) : launch();
  }

  std::size_t first;
  std::size_t end;

 private:
  static constexpr std::size_t most_remembered = 4;

  struct Seen {
    std::vector<void*> operands;
    bool was_tried = false;
    std::unique_ptr<Stream::Recording> recording{};
  };

  std::shared_ptr<DeviceMemory> device_;  // the device's stream must outlive the recordings
  mutable std::vector<Seen> recent_;
};

}  // namespace runnel::detail
