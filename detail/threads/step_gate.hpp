#pragma once

#include <runnel/core/stop_check.hpp>

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>

namespace runnel::detail {

/// Keeps a session's saves and restores apart from its steps, which are the runs that write variables or tables. Any
/// number of steps may be inside at once, or else one thread alone. They enter in the order in which they came, so
/// neither a stream of steps nor one of saves can starve the other.
class StepGate {
 public:
  enum class Mode : std::uint8_t { step, alone };

  /// A place inside the gate. It allocates nothing, and ends on the thread that made it.
  class Pass {
   public:
    /// Waits for its turn, unless `stop` throws meanwhile.
    Pass(StepGate& gate, Mode mode, StopCheck stop = {});
    Pass(const Pass&) = delete;
    Pass(Pass&&) = delete;
    Pass& operator=(const Pass&) = delete;
    Pass& operator=(Pass&&) = delete;
    ~Pass();

   private:
    bool may_enter() const;
    void leave_queue();

    StepGate* gate_;  // null if this thread was inside already
    Mode mode_;
    std::thread::id thread_ = std::this_thread::get_id();
    Pass* next_ = nullptr;
  };

 private:
  std::mutex mutex_;
  std::condition_variable left_;
  Pass* queue_ = nullptr;  // those inside, and after them those that wait
};

}  // namespace runnel::detail
