#pragma once

// An op that shows where and when it runs.

#include "support/graphs.hpp"
#include "support/kernels.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <functional>
#include <stdexcept>
#include <string>
#include <thread>

namespace runnel::test {

/// Passes its input on, after it has called a function of the test.
struct Probe : detail::KeepsShape {
  using Action = std::function<void(const Call&)>;

  static constexpr std::string_view name = "Probe";
  static constexpr std::string_view signature = "x: T -> y: T";

  /// The action must outlive the runs. `operations` is the cost that the step claims.
  static Node node(std::string name, std::string input, const Action& action, float operations = 1e9F) {
    return {name,
            "Probe",
            {std::move(input)},
            {{"action", std::bit_cast<Index>(&action)}, {"cost", operations}, {"name", name}}};
  }
};

using ProbedKernels = KernelSet<FewKernels, Probe>;
using ProbedSession = Session<ThreadPoolCpu, ParallelExecutor, ProbedKernels>;

/// Returns false if it has not become true after a time that even a busy machine does not need.
template <class Condition>
bool eventually(const Condition& holds) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  while (!holds() && std::chrono::steady_clock::now() < end)
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  return holds();
}

/// Each thread that joins waits until `wanted` have.
class Meeting {
 public:
  explicit Meeting(int wanted) : wanted_(wanted) {}

  void join() {
    const int present = ++present_;
    for (int most = most_; most < present && !most_.compare_exchange_weak(most, present);) {
    }
    if (!has_given_up_ && !eventually([this] { return most_ >= wanted_; })) has_given_up_ = true;
    std::this_thread::sleep_for(std::chrono::microseconds(200));  // for any that should not come
    --present_;
  }
  int most_at_once() const { return most_; }

 private:
  int wanted_;
  std::atomic<int> present_ = 0;
  std::atomic<int> most_ = 0;
  std::atomic<bool> has_given_up_ = false;
};

// Pools that are of no help.

struct NeverRuns {
  static int thread_count() { return 4; }
  static void submit(const Task& /*task*/) {}
};

struct RunsAtOnce {
  static int thread_count() { return 4; }
  static void submit(const Task& task) { task(); }
};

struct Refuses {
  static int thread_count() { return 4; }
  static void submit(const Task& /*task*/) { throw std::runtime_error("stopped"); }
};

inline constexpr Cost costly{1e9};

}  // namespace runnel::test

template <>
struct runnel::Kernel<runnel::test::Probe, runnel::Cpu> {
  static Launch bind(Binding& op) {
    op.count_operations(op.attribute<float>("cost"));
    return [action = std::bit_cast<const test::Probe::Action*>(op.attribute<Index>("action")),
            size = op.shape(0).size()](const Call& call) {
      (*action)(call);
      std::copy_n(call.input<float>(0), size, call.output<float>());
    };
  }
};
