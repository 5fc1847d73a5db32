#include "device_set.hpp"

#include <runnel/graph/graph.hpp>

#include <algorithm>
#include <chrono>
#include <exception>

namespace runnel::detail {

std::shared_ptr<const void> share_erased(const void* object, void (*destroy)(const void*)) { return {object, destroy}; }

Engine::Engine(const Options& options) : devices_(std::make_shared<DeviceSet>(options)) {}
void Engine::add(DeviceEntry entry) { devices_->add(std::move(entry)); }
void Engine::join(std::shared_ptr<ProcessGroup> processes) { devices_->join(std::move(processes)); }
void Engine::complete(PartitionerFactory* partitioner) { devices_->complete(partitioner); }

void DeviceSet::add(DeviceEntry entry) {
  const auto index = static_cast<int>(std::ranges::count(devices_, entry.type, &Device::type));
  Device device{std::move(entry)};
  device.name = {"localhost", 0, 0, std::string(device.type), index};
  device.short_name = detail::format("{}:{}", device.type, index);
  if (device.accelerator != nullptr) {
    require(device.type != "CPU", R"(an accelerator's type cannot be "CPU")");
    require(std::ranges::count(accelerators_, device.accelerator) == 0,
            "{} is a copy of an earlier device; make each one by itself", device.short_name);
    accelerators_.push_back(device.accelerator);
    device.add_kernels(device.kernels);
  }
  devices_.push_back(std::move(device));
}

void DeviceSet::join(std::shared_ptr<ProcessGroup> processes) {
  require(!processes_, "a session can have only one communicator");
  processes_ = std::move(processes);
}

void DeviceSet::complete(PartitionerFactory* partitioner) {
  partitioner_ = partitioner;
  if (devices_.size() == accelerators_.size()) add(DeviceEntry::of<KernelSet<>>(SingleThreadedCpu()));
  host_ = static_cast<DeviceId>(std::ranges::find(devices_, nullptr, &Device::accelerator) - devices_.begin());
  std::sort(accelerators_.begin(), accelerators_.end(), std::less());
}

DeviceId DeviceSet::owner_of(const DeviceMemory* memory, std::string_view what) const {
  const auto owner = std::ranges::find(devices_, memory, &Device::accelerator);
  require(owner != devices_.end(), "{} lies on an accelerator that is not one of the session's devices", what);
  return static_cast<DeviceId>(owner - devices_.begin());
}

std::string DeviceSet::asked_by(const Node& node) const { return device_for_ ? device_for_(node) : node.device; }

const KernelEntry* DeviceSet::kernel(DeviceId id, const KernelEntry& cpu_kernel) const {
  const Device& device = devices_[id];
  if (cpu_kernel.op.role == Role::collective) return device.collectives != nullptr ? &cpu_kernel : nullptr;
  if (device.accelerator == nullptr || cpu_kernel.serves_every_device) return &cpu_kernel;
  if (cpu_kernel.bind == nullptr) return nullptr;  // an op with `compute` in place of `bind` runs only on the CPU
  if (const KernelEntry* own = device.kernels.find(cpu_kernel.op.name)) return own->bind != nullptr ? own : nullptr;
  return device.derive_kernel != nullptr ? device.derive_kernel(device.policy.get(), cpu_kernel) : nullptr;
}

const KernelEntry* DeviceSet::cluster_kernel(DeviceId id) const { return devices_[id].kernels.find(ClusterOp::name); }

const CollectiveCalls::Communicator& DeviceSet::communicator(const std::vector<DeviceId>& ranks) const {
  CollectiveCalls::Communicator& known = communicators_[ranks];
  if (known) return known;
  std::vector<const void*> policies;
  policies.reserve(ranks.size());
  for (const DeviceId rank : ranks) policies.push_back(devices_[rank].policy.get());
  return known = devices_[ranks.front()].collectives->connect(policies);
}

const CollectiveCalls::Link& DeviceSet::link(DeviceId id, const Membership& membership) const {
  CollectiveCalls::Link& known = links_[id];
  if (!known.start) known = devices_[id].collectives->join(devices_[id].policy.get(), membership);
  return known;
}

void DeviceSet::finish() const {
  std::exception_ptr failure;
  for (const Device& device : devices_) {
    try {
      if (device.accelerator != nullptr) device.accelerator->finish();
    } catch (...) {
      if (!failure) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

void DeviceSet::with_tracers(Trace& trace, FunctionRef<void()> work, std::size_t first) const {
  if (first == devices_.size()) return work();
  devices_[first].trace(devices_[first].policy.get(), trace, [&] { with_tracers(trace, work, first + 1); });
}

void DeviceTurn::wait(std::span<DeviceContext* const> accelerators, FunctionRef<void()> check) {
  for (DeviceContext* accelerator : accelerators) {
    std::unique_lock<std::recursive_timed_mutex>& lock = locks_.emplace_back(accelerator->mutex(), std::try_to_lock);
    // ThreadSanitizer does not see a lock that is taken by the steady clock.
    while (!lock && !lock.try_lock_until(std::chrono::system_clock::now() + std::chrono::milliseconds(1))) check();
  }
}

}  // namespace runnel::detail
