#pragma once

#include <runnel/core/error.hpp>
#include <runnel/detail/testing/simulated_machine.hpp>
#include <runnel/devices/accelerator.hpp>
#include <runnel/testing/simulated_gpu_options.hpp>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

namespace runnel::detail {

/// The driver of one simulated GPU.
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

/// The stream of a `SimulatedGpu`.
inline SimulatedStream& simulated_stream_of(const Accelerator& gpu) {
  return static_cast<SimulatedStream&>(stream_of(gpu));
}

/// Gives a variable a value for one scope.
template <class T>
class ScopedValue {
 public:
  ScopedValue(T& variable, T value) : variable_(&variable), before_(std::exchange(variable, value)) {}
  ScopedValue(const ScopedValue&) = delete;
  ScopedValue(ScopedValue&&) = delete;
  ScopedValue& operator=(const ScopedValue&) = delete;
  ScopedValue& operator=(ScopedValue&&) = delete;
  ~ScopedValue() { *variable_ = before_; }

 private:
  T* variable_;
  T before_;
};

class SimulatedStream::Tape final : public Recording {
 public:
  Tape(SimulatedStream& stream, FunctionRef<void()> launch) : stream_(&stream) {
    const ScopedValue recording(stream.tape_, &works_);
    launch();
  }

  void replay() override {
    for (const std::function<void()>& work : works_) stream_->give(work);
  }

 private:
  SimulatedStream* stream_;
  std::vector<std::function<void()>> works_;
};

inline SimulatedStream::SimulatedStream(std::shared_ptr<SimulatedMachine> machine, testing::SimulatedGpuOptions options)
    : machine_(std::move(machine)),
      options_(std::move(options)),
      processor_(machine_->card_count() / std::max(options_.per_processor, 1)),
      card_(&machine_->add_card()) {}

inline void* SimulatedStream::allocate(Memory kind, std::size_t bytes) {
  const auto lock = machine_->lock();
  return card_->memory.allocate(kind, bytes);
}

inline void SimulatedStream::deallocate(Memory /*kind*/, void* block, std::size_t /*bytes*/) noexcept {
  const auto lock = machine_->lock();
  card_->memory.deallocate(block);
}

inline void SimulatedStream::give(std::function<void()> work, TraceCategory category, std::size_t bytes) {
  if (tape_ != nullptr) return tape_->push_back(std::move(work));
  if (trace_ != nullptr && step_ != nullptr) {
    TraceLabel label = *step_;
    label.category = category;
    work = [untraced = std::move(work), trace = trace_, label = std::move(label), bytes] {
      const auto start = std::chrono::steady_clock::now();
      untraced();
      trace->add(label, start, std::chrono::steady_clock::now(), bytes);
    };
  }
  const auto lock = machine_->lock();
  machine_->give(*card_, {std::move(work)});
}

inline void SimulatedStream::copy(const void* from, void* to, std::size_t bytes) {
  const auto lock = machine_->lock();
  const SimulatedMachine::Card* const owner = options_.has_peers ? machine_->owner_of(from) : nullptr;
  card_->memory.lend(from, card_->given() + 1);
  card_->memory.lend(to, card_->given() + 1);
  give([=, own = card_] { own->memory.copy((owner != nullptr ? owner : own)->memory, from, to, bytes); },
       TraceCategory::device_copy, bytes);
}

inline void SimulatedStream::clear(void* to, std::size_t bytes) {
  give([=, own = card_] { std::memset(own->memory.contents(to, bytes), 0, bytes); }, TraceCategory::device_copy, bytes);
}

inline void SimulatedStream::refuse_while_recording() const {
  if (tape_ != nullptr) fail(Code::internal, "the simulated GPU cannot be waited for while it records");
}

inline Stream::Mark SimulatedStream::mark() {
  refuse_while_recording();
  const auto lock = machine_->lock();
  machine_->give(*card_, {});
  return card_->given();
}

inline void SimulatedStream::finish(Mark mark) {
  refuse_while_recording();
  const auto lock = machine_->lock();
  SimulatedMachine::advance(*card_, mark);
  card_->memory.take_back(mark);
  if (card_->is_broken) fail(Code::unavailable, "the simulated GPU {} has broken down", processor_);
  if (card_->failure) std::rethrow_exception(std::exchange(card_->failure, nullptr));
}

inline bool SimulatedStream::is_peer_of(const Stream& other) const {
  const auto* const simulated = dynamic_cast<const SimulatedStream*>(&other);
  return options_.has_peers && simulated != nullptr && shares_machine_with(*simulated);
}

inline void SimulatedStream::wait_for(Stream& peer, Mark mark) {
  refuse_while_recording();
  const auto lock = machine_->lock();
  machine_->give(*card_, {.awaited = dynamic_cast<SimulatedStream&>(peer).card_, .until = mark});
}

inline void SimulatedStream::enter(const TraceLabel* step, FunctionRef<void()> work) {
  const ScopedValue inside(step_, step != nullptr ? step : step_);
  work();
}

inline std::unique_ptr<Stream::Recording> SimulatedStream::record(FunctionRef<void()> launch) {
  return options_.records ? std::make_unique<Tape>(*this, launch) : nullptr;
}

inline void SimulatedStream::break_down() {
  const auto lock = machine_->lock();
  card_->is_broken = true;
}

}  // namespace runnel::detail
