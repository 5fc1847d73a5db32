#pragma once

#include <runnel/devices/cpu.hpp>
#include <runnel/executors/execution.hpp>
#include <runnel/trace/trace.hpp>

#include <algorithm>
#include <memory>
#include <utility>

namespace runnel::detail {

/// A device and an executor, with their types forgotten. Making it is the only part of running that is a template.
/// Copies share the two.
class Engine {
 public:
  template <class Device, class Executor>
  static Engine of(Device device, Executor executor) {
    static_assert(CpuDevice<Device>, "A device needs `void parallel_for(Index count, Cost, RangeBody) const`.");
    static_assert(ExecutorPolicy<Executor>, "An executor needs `void execute(Execution&) const`.");
    using Pair = std::pair<Device, Executor>;
    if constexpr (requires { executor.cooperate_with(device); }) executor.cooperate_with(device);
    const auto pair = std::make_shared<const Pair>(std::move(device), std::move(executor));
    Engine engine(pair, CpuRef::to(pair->first), [](const void* erased, Execution& execution, Trace* trace) {
      const Pair& policies = *static_cast<const Pair*>(erased);
      if (trace == nullptr) return void(policies.second.execute(execution));
      const Tracer<Device> tracer(policies.first, *trace);
      policies.second.execute(execution);
    });
    engine.instructions_ = instruction_set_of(pair->first);
    engine.thread_count_ = std::max(thread_count_of(pair->first), thread_count_of(pair->second));
    if constexpr (requires { Executor::overlaps_steps; }) engine.overlaps_steps_ = Executor::overlaps_steps;
    return engine;
  }

  CpuRef device() const { return device_; }
  InstructionSet instructions() const { return instructions_; }
  int thread_count() const { return thread_count_; }
  bool overlaps_steps() const { return overlaps_steps_; }

  /// The device's tracer writes to `device_trace`, unless that is null.
  void execute(Execution& execution, Trace* device_trace) const { execute_(policies_.get(), execution, device_trace); }

 private:
  using Execute = void (*)(const void* policies, Execution&, Trace*);

  Engine(std::shared_ptr<const void> policies, CpuRef device, Execute run)
      : policies_(std::move(policies)), device_(device), execute_(run) {}

  template <class Policy>
  static int thread_count_of([[maybe_unused]] const Policy& policy) {
    if constexpr (requires { policy.thread_count(); }) return static_cast<int>(policy.thread_count());
    return 1;
  }

  std::shared_ptr<const void> policies_;
  CpuRef device_;
  Execute execute_;
  InstructionSet instructions_ = InstructionSet::baseline;
  int thread_count_ = 1;
  bool overlaps_steps_ = false;
};

}  // namespace runnel::detail
