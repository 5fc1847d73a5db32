#pragma once

#include "schedule.hpp"

#include <runnel/core/buffer.hpp>

#include <memory>
#include <mutex>
#include <span>
#include <vector>

namespace runnel::detail {

/// The memory of one run. A frame outlives the run and serves later ones, of any plan; its arena only grows.
class Frame {
 public:
  void start(std::shared_ptr<const Schedule> schedule, FeedAt feeds);
  /// Runs a step whose shapes only the data could tell, then drops the late values that it was the last to need.
  void bind_and_run(const Program& program, const Step& step, const BindEnvironment& environment,
                    const RunContext& context, std::span<const ValueId> dropped);
  std::vector<Tensor> fetches() const;
  /// Lets go of the caller's feeds and fetches.
  void end() noexcept;

  const Schedule& schedule() const { return *schedule_; }
  void* const* operands() const { return operands_.data(); }
  std::byte* arena() const { return arena_.data(); }

 private:
  void adopt(std::shared_ptr<const Schedule> schedule);
  void* address(ValueId owner) const;
  /// Borrows the arena if the value is there.
  Tensor tensor(ValueId value) const;

  std::shared_ptr<const Schedule> schedule_;
  Buffer arena_;
  std::vector<void*> operands_;
  std::vector<Tensor> tensors_;  // by value, for those that the schedule lists as held
};

/// The frames that no run is using: as many as there have been runs at once.
class FramePool {
 public:
  std::unique_ptr<Frame> take();
  void give_back(std::unique_ptr<Frame> frame) noexcept;

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<Frame>> idle_;
  std::size_t made_ = 0;
};

}  // namespace runnel::detail
