// An executor of your own. This one runs independent steps side by side, in waves, on threads that it starts itself.

#include <runnel/runnel.hpp>
#include <runnel/testing/contracts.hpp>

#include <cstddef>
#include <iostream>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace {

struct WaveExecutor {
  /// Has the planner keep apart the memory of steps that may overlap.
  static constexpr bool overlaps_steps = true;

  static void execute(runnel::Execution& execution) {
    std::mutex mutex;
    std::vector<std::size_t> ready(execution.first_steps().begin(), execution.first_steps().end());
    // It does not throw: a step's error is kept, and thrown by the run once this function has returned.
    const auto run = [&](std::size_t step) {
      execution.run_and_release(step, [&](std::size_t next) {
        const std::scoped_lock lock(mutex);
        ready.push_back(next);
      });
    };
    while (!ready.empty()) {
      std::vector<std::jthread> wave;
      for (const std::size_t step : std::exchange(ready, {})) {
        execution.is_cheap(step) ? run(step) : void(wave.emplace_back(run, step));
      }
    }
  }
};

}  // namespace

int main() {
  runnel::testing::check_executor(WaveExecutor());
  std::cout << "the executor keeps its contract\n";

  const runnel::Session session(runnel::load_model("model"), runnel::SingleThreadedCpu(), WaveExecutor());
  runnel::write_npy("y.npy", session.run(runnel::read_npy("x.npy")));
}
