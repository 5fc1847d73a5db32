#include "step_gate.hpp"

#include <runnel/core/error.hpp>

#include <chrono>

namespace runnel::detail {

StepGate::Pass::Pass(StepGate& gate, Mode mode, StopCheck stop) : gate_(&gate), mode_(mode) {
  std::unique_lock lock(gate.mutex_);
  Pass** end = &gate.queue_;
  for (; *end != nullptr; end = &(*end)->next_) {
    if ((*end)->thread_ != thread_) continue;
    // A kernel, or a task that a device took on while it waited, has called the session again.
    if (mode == Mode::alone && (*end)->mode_ == Mode::step) {
      fail(Code::failed_precondition, "a session cannot be saved or restored from inside a run that writes to it");
    }
    gate_ = nullptr;
    return;
  }
  *end = this;
  try {
    // No thread watches the timeouts, so one that waits must look by itself.
    for (; !may_enter(); stop.now()) gate.left_.wait_for(lock, std::chrono::milliseconds(10));
  } catch (...) {
    leave_queue();
    throw;
  }
}

StepGate::Pass::~Pass() {
  if (gate_ == nullptr) return;
  const std::scoped_lock lock(gate_->mutex_);
  leave_queue();
}

bool StepGate::Pass::may_enter() const {
  for (const Pass* earlier = gate_->queue_; earlier != this; earlier = earlier->next_) {
    if (mode_ == Mode::alone || earlier->mode_ == Mode::alone) return false;
  }
  return true;
}

void StepGate::Pass::leave_queue() {
  Pass** link = &gate_->queue_;
  while (*link != this) link = &(*link)->next_;
  *link = next_;
  gate_->left_.notify_all();
}

}  // namespace runnel::detail
