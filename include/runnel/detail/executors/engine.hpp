#pragma once

#include <runnel/detail/executors/device_entry.hpp>
#include <runnel/devices/devices.hpp>
#include <runnel/executors/execution.hpp>
#include <runnel/executors/request.hpp>

#include <memory>
#include <tuple>
#include <utility>
#include <vector>

namespace runnel::detail {

class Partitioner;
struct BindEnvironment;
struct ScheduleBuilder;

using PartitionerFactory = std::unique_ptr<Partitioner>(ScheduleBuilder&, const BindEnvironment&);
PartitionerFactory make_partitioner;

/// Devices and an executor, with their types forgotten. Making it is the only part of running that is a template.
/// Copies share them.
class Engine {
 public:
  template <class Kernels, class Device, class Executor>
  static Engine of(Device device, Executor executor, const Options& options) {
    static_assert(ExecutorPolicy<Executor>, "An executor needs `void execute(Execution&) const`.");
    Engine engine(options);
    engine.add<Kernels>(std::move(device), executor);
    engine.overlaps_steps_ = requires { requires Executor::overlaps_steps; };
    engine.executor_threads_ = thread_count_of(executor);
    engine.executor_ = share_policy(std::move(executor));
    engine.execute_ = [](const void* erased, Execution& execution) {
      static_cast<const Executor*>(erased)->execute(execution);
    };
    // A program whose sessions each have one CPU links none of the code that copies between devices.
    if constexpr (CpuDevice<Device> && !AcceleratorDevice<Device>) {
      engine.complete(nullptr);
    } else {
      engine.complete(&make_partitioner);
    }
    return engine;
  }

  const DeviceSet& devices() const { return *devices_; }
  int executor_threads() const { return executor_threads_; }
  bool overlaps_steps() const { return overlaps_steps_; }
  void execute(Execution& execution) const { execute_(executor_.get(), execution); }

 private:
  explicit Engine(const Options& options);

  template <class Kernels, class Device, class Executor>
  void add(Device device, [[maybe_unused]] Executor& executor) {
    if constexpr (requires { executor.cooperate_with(device); }) executor.cooperate_with(device);
    if constexpr (requires { PolicyAccess::process_group(device); }) {
      join(PolicyAccess::process_group(device));
    } else {
      add(DeviceEntry::of<Kernels>(std::move(device)));
    }
  }
  template <class Kernels, class Device, class Executor>
  void add(std::vector<Device> devices, Executor& executor) {
    for (Device& device : devices) add<Kernels>(std::move(device), executor);
  }
  template <class Kernels, class... Members, class Executor>
  void add(Devices<Members...> devices, Executor& executor) {
    std::apply([&](Members&... members) { (add<Kernels>(std::move(members), executor), ...); }, devices.members);
  }
  void add(DeviceEntry entry);
  void join(std::shared_ptr<ProcessGroup> processes);
  void complete(PartitionerFactory* partitioner);

  std::shared_ptr<DeviceSet> devices_;
  std::shared_ptr<const void> executor_;
  void (*execute_)(const void* executor, Execution&) = nullptr;
  int executor_threads_ = 1;
  bool overlaps_steps_ = false;
};

}  // namespace runnel::detail
