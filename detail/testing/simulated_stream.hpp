#pragma once

#include "simulated_machine.hpp"

#include <runnel/testing/simulated_gpu.hpp>

#include <functional>
#include <memory>
#include <vector>

namespace runnel::detail {

class SimulatedStream final : public Stream {
 public:
  SimulatedStream(std::shared_ptr<SimulatedMachine> machine, testing::SimulatedGpuOptions options);

  void* allocate(Memory kind, std::size_t bytes) override;
  void deallocate(Memory kind, void* block, std::size_t bytes) noexcept override;
  void copy(const void* from, void* to, std::size_t bytes) override;
  void clear(void* to, std::size_t bytes) override;
  Mark mark() override;
  void finish(Mark mark) override;
  bool is_peer_of(const Stream& other) const override;
  void wait_for(Stream& peer, Mark mark) override;
  void enter(const TraceLabel* step, FunctionRef<void()> work) override;
  std::unique_ptr<Recording> record(FunctionRef<void()> launch) override;

  /// Queues work, which must keep neither the stream nor its tensors alive.
  void give(std::function<void()> work, TraceCategory category = TraceCategory::device_kernel, std::size_t bytes = 0);
  /// Null ends the tracing.
  void trace_into(Trace* trace) { trace_ = trace; }
  void break_down();

  const testing::SimulatedGpuOptions& options() const { return options_; }
  int processor() const { return processor_; }
  bool shares_machine_with(const SimulatedStream& other) const { return machine_ == other.machine_; }
  /// Only queued work may use it.
  const SimulatedMachine::Card& card() const { return *card_; }

 private:
  class Tape;

  void refuse_while_recording() const;

  std::shared_ptr<SimulatedMachine> machine_;
  testing::SimulatedGpuOptions options_;
  int processor_;
  SimulatedMachine::Card* card_;
  std::vector<std::function<void()>>* tape_ = nullptr;
  Trace* trace_ = nullptr;
  const TraceLabel* step_ = nullptr;
};

}  // namespace runnel::detail
