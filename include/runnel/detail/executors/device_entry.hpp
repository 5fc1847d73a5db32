#pragma once

#include <runnel/detail/devices/policy_access.hpp>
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

std::shared_ptr<const void> share_erased(const void* object, void (*destroy)(const void*));

/// As `std::make_shared`, which would take far longer to compile, in every program and for every policy.
template <class Policy>
std::shared_ptr<const void> share_policy(Policy policy) {
  return share_erased(new Policy(std::move(policy)),
                      [](const void* erased) { delete static_cast<const Policy*>(erased); });
}

template <class Policy>
int thread_count_of([[maybe_unused]] const Policy& policy) {
  if constexpr (requires { policy.thread_count(); }) return static_cast<int>(policy.thread_count());
  return 1;
}

/// `Collectives<Device>` with its type erased. Each `device` or rank is the address of a device policy.
struct CollectiveCalls {
  using Communicator = std::function<void(const Collective&)>;
  /// Reaches the accelerators of other processes. These are the two calls of a `ProcessCollectives`.
  struct Link {
    std::function<void(const Contribution&, int sender, const Tensor& input, const Tensor& output)> start;
    std::function<void()> finish;
  };

  Communicator (*connect)(std::span<const void* const> ranks);
  int (*processor)(const void* device);
  void (*combine)(const void* device, Reduction, DType, Index count, const void* x, const void* y, void* out);
  Link (*join)(const void* device, const Membership&);  // null if it reaches no other process

  struct Carriers {
    using Conversion = void (*)(const void* device, Reduction, DType, Index count, const void* from, void* to);

    DType (*dtype)(Reduction, DType) = [](Reduction /*reduction*/, DType own) { return own; };
    Conversion to = nullptr;
    Conversion from = nullptr;
  } carriers;
};

template <class Device>
constexpr CollectiveCalls::Carriers carrier_calls() {
  if constexpr (HasCarriers<Device>) {
    using Its = Collectives<Device>;
    return {&Its::carrier,
            [](const void* device, auto... rest) { Its::to_carrier(*static_cast<const Device*>(device), rest...); },
            [](const void* device, auto... rest) { Its::from_carrier(*static_cast<const Device*>(device), rest...); }};
  } else {
    return {};
  }
}

template <class Device>
constexpr decltype(CollectiveCalls::join) join_call() {
  if constexpr (std::constructible_from<ProcessCollectives<Device>, Device, Membership>) {
    return [](const void* device, const Membership& membership) -> CollectiveCalls::Link {
      const auto own = std::make_shared<ProcessCollectives<Device>>(*static_cast<const Device*>(device), membership);
      return {[own](const auto&... arguments) { own->start(arguments...); }, [own] { own->finish(); }};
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
    join_call<Device>(), carrier_calls<Device>()};

/// One device policy, with its type erased.
struct DeviceEntry {
  std::shared_ptr<const void> policy{};
  /// Calls `work` while the device's `Tracer` lives.
  void (*trace)(const void* policy, Trace&, FunctionRef<void()> work) = nullptr;
  std::string_view type = "CPU";

  CpuRef cpu = CpuRef::calling_thread();
  InstructionSet instructions = InstructionSet::baseline;
  int thread_count = 1;
  std::optional<PoolRef> pool{};  // the device's own, which input pipelines use too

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
    DeviceEntry entry{share_policy(std::move(given)), [](const void* erased, Trace& trace, FunctionRef<void()> work) {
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
      if constexpr (requires { PolicyAccess::fork_join_group(device); }) {
        entry.pool = PolicyAccess::fork_join_group(device)->pool();
      }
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
    if constexpr (requires(const KernelEntry& kernel) { PolicyAccess::derive_kernel(device, kernel); }) {
      derive_kernel = [](const void* erased, const KernelEntry& kernel) {
        return PolicyAccess::derive_kernel(*static_cast<const Device*>(erased), kernel);
      };
    }
    if constexpr (HasCollectives<Device>) collectives = &collective_calls<Device>;
  }
};

}  // namespace runnel::detail
