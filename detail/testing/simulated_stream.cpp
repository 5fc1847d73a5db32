#include "simulated_stream.hpp"

#include <runnel/core/status.hpp>

#include <chrono>
#include <cstring>
#include <utility>

namespace runnel::detail {
namespace {

/// Gives a variable a value for one scope.
template <class T>
class Override {
 public:
  Override(T& variable, T value) : variable_(&variable), before_(std::exchange(variable, value)) {}
  Override(const Override&) = delete;
  Override(Override&&) = delete;
  Override& operator=(const Override&) = delete;
  Override& operator=(Override&&) = delete;
  ~Override() { *variable_ = before_; }

 private:
  T* variable_;
  T before_;
};

}  // namespace

class SimulatedStream::Tape final : public Recording {
 public:
  Tape(SimulatedStream& stream, FunctionRef<void()> launch) : stream_(&stream) {
    const Override recording(stream.tape_, &works_);
    launch();
  }

  void replay() override {
    for (const std::function<void()>& work : works_) stream_->give(work);
  }

 private:
  SimulatedStream* stream_;
  std::vector<std::function<void()>> works_;
};

SimulatedStream::SimulatedStream(std::shared_ptr<SimulatedMachine> machine, testing::SimulatedGpuOptions options)
    : machine_(std::move(machine)),
      options_(std::move(options)),
      processor_(machine_->card_count() / std::max(options_.per_processor, 1)),
      card_(&machine_->add_card()) {}

void* SimulatedStream::allocate(Memory kind, std::size_t bytes) {
  const auto lock = machine_->lock();
  return card_->memory.allocate(kind, bytes);
}

void SimulatedStream::deallocate(Memory /*kind*/, void* block, std::size_t /*bytes*/) noexcept {
  const auto lock = machine_->lock();
  card_->memory.deallocate(block);
}

void SimulatedStream::give(std::function<void()> work, TraceCategory category, std::size_t bytes) {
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

void SimulatedStream::copy(const void* from, void* to, std::size_t bytes) {
  const auto lock = machine_->lock();
  const SimulatedMachine::Card* const owner = options_.has_peers ? machine_->owner_of(from) : nullptr;
  card_->memory.lend(from, card_->given() + 1);
  card_->memory.lend(to, card_->given() + 1);
  give([=, own = card_] { own->memory.copy((owner != nullptr ? owner : own)->memory, from, to, bytes); },
       TraceCategory::device_copy, bytes);
}

void SimulatedStream::clear(void* to, std::size_t bytes) {
  give([=, own = card_] { std::memset(own->memory.contents(to, bytes), 0, bytes); }, TraceCategory::device_copy, bytes);
}

void SimulatedStream::refuse_while_recording() const {
  if (tape_ != nullptr) fail(Code::internal, "the simulated GPU cannot be waited for while it records");
}

Stream::Mark SimulatedStream::mark() {
  refuse_while_recording();
  const auto lock = machine_->lock();
  machine_->give(*card_, {});
  return card_->given();
}

void SimulatedStream::finish(Mark mark) {
  refuse_while_recording();
  const auto lock = machine_->lock();
  SimulatedMachine::advance(*card_, mark);
  card_->memory.take_back(mark);
  if (card_->is_broken) fail(Code::unavailable, "the simulated GPU {} has broken down", processor_);
  if (card_->failure) std::rethrow_exception(std::exchange(card_->failure, nullptr));
}

bool SimulatedStream::is_peer_of(const Stream& other) const {
  const auto* const simulated = dynamic_cast<const SimulatedStream*>(&other);
  return options_.has_peers && simulated != nullptr && shares_machine_with(*simulated);
}

void SimulatedStream::wait_for(Stream& peer, Mark mark) {
  refuse_while_recording();
  const auto lock = machine_->lock();
  machine_->give(*card_, {.awaited = dynamic_cast<SimulatedStream&>(peer).card_, .until = mark});
}

void SimulatedStream::enter(const TraceLabel* step, FunctionRef<void()> work) {
  const Override inside(step_, step != nullptr ? step : step_);
  work();
}

std::unique_ptr<Stream::Recording> SimulatedStream::record(FunctionRef<void()> launch) {
  return options_.records ? std::make_unique<Tape>(*this, launch) : nullptr;
}

void SimulatedStream::break_down() {
  const auto lock = machine_->lock();
  card_->is_broken = true;
}

}  // namespace runnel::detail
