#pragma once

#include <runnel/detail/devices/process_group.hpp>
#include <runnel/devices/accelerator.hpp>
#include <runnel/devices/collectives.hpp>
#include <runnel/devices/cpu.hpp>
#include <runnel/devices/pool.hpp>
#include <runnel/kernels/kernel_set.hpp>
#include <runnel/trace/trace.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace runnel::detail {

template <class Policy>
int thread_count_of([[maybe_unused]] const Policy& policy) {
  if constexpr (requires { policy.thread_count(); }) return static_cast<int>(policy.thread_count());
  return 1;
}

/// `Collectives<Device>` as data. A device is the address of its policy.
struct CollectiveCalls {
  using Communicator = std::function<void(const Collective&)>;
  /// Queues an exchange with the accelerators of other processes, on which they have all agreed.
  using Link = std::function<void(const Contribution&, int sender, Collective::Buffers)>;

  Communicator (*connect)(std::span<const void* const> ranks);
  int (*processor)(const void* device);
  void (*combine)(const void* device, Reduction, DType, Index count, const void* x, const void* y, void* out);
  Link (*join)(const void* device, const Membership&);  // null if it reaches no other process
};

template <class Device>
constexpr decltype(CollectiveCalls::join) join_call() {
  if constexpr (std::constructible_from<Collectives<Device>, Device, Membership>) {
    return [](const void* device, const Membership& membership) -> CollectiveCalls::Link {
      return [own = std::make_shared<Collectives<Device>>(*static_cast<const Device*>(device), membership)](
                 const Contribution& part, int sender, Collective::Buffers buffers) {
        own->launch(part, sender, buffers);
      };
    };
  } else {
    return nullptr;
  }
}

template <HasCollectives Device>
[[gnu::visibility("hidden")]] inline constexpr CollectiveCalls collective_calls{
    [](std::span<const void* const> ranks) -> CollectiveCalls::Communicator {
      std::vector<Device> devices;
      for (const void* rank : ranks) devices.push_back(*static_cast<const Device*>(rank));
      return [own = std::make_shared<Collectives<Device>>(std::move(devices))](const Collective& collective) {
        own->launch(collective);
      };
    },
    [](const void* device) -> int { return Collectives<Device>::processor(*static_cast<const Device*>(device)); },
    [](const void* device, Reduction reduction, DType dtype, Index count, const void* x, const void* y, void* out) {
      Collectives<Device>::combine(*static_cast<const Device*>(device), reduction, dtype, count, x, y, out);
    },
    join_call<Device>()};

/// One device policy, with its type forgotten.
struct DeviceEntry {
  std::shared_ptr<const void> policy{};
  /// Calls `work` while the device's `Tracer` lives.
  void (*trace)(const void* policy, Trace&, FunctionRef<void()> work) = nullptr;
  std::string_view type = "CPU";

  CpuRef cpu = CpuRef::calling_thread();
  InstructionSet instructions = InstructionSet::baseline;
  int thread_count = 1;
  std::optional<PoolRef> pool{};  // for input pipelines

  DeviceContext* accelerator = nullptr;
  void (*add_kernels)(KernelTable&) = nullptr;
  /// For a device that makes its kernels of the CPU's, as the simulated one does. It may return null.
  const KernelEntry* (*derive_kernel)(const void* policy, const KernelEntry& cpu_kernel) = nullptr;
  const CollectiveCalls* collectives = nullptr;

  template <class Kernels, class Device>
  static DeviceEntry of(Device given) {
    static_assert(CpuDevice<Device> || AcceleratorDevice<Device>,
                  "A device needs `void parallel_for(Index count, Cost, RangeBody) const`, or must derive from "
                  "runnel::Accelerator and have a `type`.");
    DeviceEntry entry{std::make_shared<const Device>(std::move(given)),
                      [](const void* erased, Trace& trace, FunctionRef<void()> work) {
                        const Tracer<Device> tracer(*static_cast<const Device*>(erased), trace);
                        work();
                      }};
    const Device& device = *static_cast<const Device*>(entry.policy.get());
    if constexpr (AcceleratorDevice<Device>) {
      entry.describe_accelerator<Kernels>(device);
    } else {
      entry.cpu = CpuRef::to(device);
      entry.instructions = instruction_set_of(device);
      entry.thread_count = thread_count_of(device);
      if constexpr (requires { device.borrowed_pool(); }) entry.pool = device.borrowed_pool();
    }
    return entry;
  }

 private:
  template <class Kernels, class Device>
  void describe_accelerator(const Device& device) {
    type = Device::type;
    accelerator = &context_of(device);
    add_kernels = [](KernelTable& table) {
      if constexpr (requires { typename Device::Kernels; }) Device::Kernels::template add_to<Device>(table);
      Kernels::template add_to<Device>(table);
    };
    if constexpr (requires(const KernelEntry& kernel) { device.derive_kernel(kernel); }) {
      derive_kernel = [](const void* erased, const KernelEntry& kernel) {
        return static_cast<const Device*>(erased)->derive_kernel(kernel);
      };
    }
    if constexpr (HasCollectives<Device>) collectives = &collective_calls<Device>;
  }
};

}  // namespace runnel::detail
