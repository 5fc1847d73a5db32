#pragma once

#include "device_context.hpp"
#include "device_name.hpp"

#include <runnel/detail/executors/engine.hpp>

#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

namespace runnel::detail {

using DeviceId = int;

/// The devices of a session, in their order of preference, and its rules for placing nodes on them.
class DeviceSet {
 public:
  struct Device : DeviceEntry {
    DeviceName name{};
    std::string short_name{};  // "GPU:0"
    KernelTable kernels{};
  };

  explicit DeviceSet(const Options& options) : is_soft_(options.soft_placement), device_for_(options.device_for) {}

  void add(DeviceEntry entry);
  void join(std::shared_ptr<ProcessGroup> processes);
  /// After the last `add`.
  void complete(PartitionerFactory* partitioner);

  std::span<const Device> all() const { return devices_; }
  const Device& operator[](DeviceId id) const { return devices_[id]; }
  /// The first CPU, which runs control flow and whatever an accelerator leaves.
  DeviceId host_id() const { return host_; }
  const Device& host() const { return devices_[host_]; }
  /// The device whose memory that is. If there is none, it fails with a message about `what`.
  DeviceId owner_of(const DeviceMemory* memory, std::string_view what = "a tensor") const;

  bool is_soft() const { return is_soft_; }
  std::string asked_by(const Node& node) const;
  /// This set, unless every node simply runs on the one CPU.
  const DeviceSet* if_partitioning() const { return devices_.size() > 1 ? this : nullptr; }
  /// Null if the set is one CPU.
  PartitionerFactory* partitioner_factory() const { return partitioner_; }

  /// The device's counterpart of a CPU's kernel, or null.
  const KernelEntry* kernel(DeviceId id, const KernelEntry& cpu_kernel) const;
  const KernelEntry* cluster_kernel(DeviceId id) const;
  /// The communicator among these devices, which is made at its first use. The caller holds a `DeviceTurn`.
  const CollectiveCalls::Communicator& communicator(const std::vector<DeviceId>& ranks) const;
  /// The same for a device's link with the accelerators of the other processes.
  const CollectiveCalls::Link& link(DeviceId id, const Membership& membership) const;
  /// Null if the session works alone.
  ProcessGroup* processes() const { return processes_.get(); }

  /// In the order in which they are locked.
  std::span<DeviceContext* const> accelerators() const { return accelerators_; }
  /// Waits for all the accelerators, and then throws the first of their errors.
  void finish() const;
  /// Calls `work` while the tracers of the devices from `first` on live.
  void with_tracers(Trace& trace, FunctionRef<void()> work, std::size_t first = 0) const;

 private:
  std::vector<Device> devices_;
  std::vector<DeviceContext*> accelerators_;
  DeviceId host_ = 0;
  PartitionerFactory* partitioner_ = nullptr;

  bool is_soft_;
  std::function<std::string(const Node&)> device_for_;
  mutable std::map<std::vector<DeviceId>, CollectiveCalls::Communicator> communicators_;
  std::shared_ptr<ProcessGroup> processes_;
  mutable std::map<DeviceId, CollectiveCalls::Link> links_;
};

/// The sole use of a session's accelerators. Runs take turns, since a stream cannot be recorded while others write to
/// it, and since all must launch their collectives in one order.
class DeviceTurn {
 public:
  /// `check` is called now and then while it waits, and may throw.
  DeviceTurn(std::span<DeviceContext* const> accelerators, FunctionRef<void()> check) {
    if (!accelerators.empty()) wait(accelerators, check);
  }
  explicit DeviceTurn(const DeviceSet& devices) : DeviceTurn(devices.accelerators(), [] {}) {}

 private:
  void wait(std::span<DeviceContext* const> accelerators, FunctionRef<void()> check);

  std::vector<std::unique_lock<std::recursive_timed_mutex>> locks_;
};

}  // namespace runnel::detail
