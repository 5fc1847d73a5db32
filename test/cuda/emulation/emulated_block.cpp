#include "emulated_block.hpp"

#include "emulated_runtime.hpp"

#include <ucontext.h>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <utility>
#include <vector>

namespace runnel::emulation {
namespace {

void expect(bool holds, const char* complaint) {
  if (holds) return;
  std::fputs(complaint, stderr);
  std::abort();
}

/// Runs the threads of a block as fibers, each up to its next barrier.
class Fibers {
 public:
  Position position{};

  void run_block(unsigned threads, const std::function<void()>& body) {
    body_ = &body;
    while (fibers_.size() < threads) fibers_.push_back(std::make_unique_for_overwrite<Fiber>());
    start(0);
    if (!is_waiting_) {  // so there are no barriers, and plain calls will do
      for (position.thread.x = 1; position.thread.x < threads; ++position.thread.x) body();
      return;
    }
    for (unsigned thread = 1; thread < threads; ++thread) {
      start(thread);
      expect(is_waiting_, diverged);
    }
    while (is_waiting_) {
      resume(0);
      const bool first_waits = is_waiting_;
      for (unsigned thread = 1; thread < threads; ++thread) {
        resume(thread);
        expect(is_waiting_ == first_waits, diverged);
      }
    }
  }

  void wait() {
    expect(is_in_fiber_, diverged);
    is_waiting_ = true;
    expect(swapcontext(&fibers_[position.thread.x]->context, &scheduler_) == 0, cannot_switch);
  }

  static Fibers& of_this_thread() {
    thread_local Fibers fibers;
    return fibers;
  }

 private:
  static constexpr const char* diverged = "The threads of a block do not all reach a barrier.\n";
  static constexpr const char* cannot_switch = "Cannot switch between fibers.\n";

  struct Fiber {
    ucontext_t context;
    std::byte stack[1 << 16];
  };

  void start(unsigned thread) {
    Fiber& fiber = *fibers_[thread];
    expect(getcontext(&fiber.context) == 0, cannot_switch);
    fiber.context.uc_stack = {.ss_sp = fiber.stack, .ss_flags = 0, .ss_size = sizeof(fiber.stack)};
    fiber.context.uc_link = &scheduler_;
    makecontext(&fiber.context, [] { (*of_this_thread().body_)(); }, 0);
    resume(thread);
  }

  void resume(unsigned thread) {
    position.thread.x = thread;
    is_waiting_ = false;
    is_in_fiber_ = true;
    expect(swapcontext(&scheduler_, &fibers_[thread]->context) == 0, cannot_switch);
    is_in_fiber_ = false;
  }

  const std::function<void()>* body_ = nullptr;
  std::vector<std::unique_ptr<Fiber>> fibers_;
  ucontext_t scheduler_{};
  bool is_waiting_ = false;  // the fiber that ran last
  bool is_in_fiber_ = false;
};

}  // namespace

Position& position() { return Fibers::of_this_thread().position; }

void barrier() { Fibers::of_this_thread().wait(); }

void launch(cudaStream_t stream, unsigned blocks, unsigned threads, std::function<void()> body) {
  expect(blocks > 0 && threads > 0 && threads <= 1024, "CUDA would refuse the size of this launch.\n");
  enqueue(stream, [blocks, threads, body = std::move(body)] {
    Fibers& fibers = Fibers::of_this_thread();
    for (unsigned block = 0; block < blocks; ++block) {
      fibers.position = {{0}, {block}, {blocks}, {threads}};
      fibers.run_block(threads, body);
    }
  });
}

}  // namespace runnel::emulation
