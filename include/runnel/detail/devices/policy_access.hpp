#pragma once

namespace runnel::detail {

/// The way to the private members through which Runnel's own policies serve a session. A policy that has one of them
/// makes this its friend. For any other policy, such as a user's, the function does not exist.
struct PolicyAccess {
  /// The fork-join group of a CPU device that borrows a pool.
  template <class Device>
  static auto fork_join_group(const Device& device) -> decltype(device.fork_join_group()) {
    return device.fork_join_group();
  }

  /// The `ProcessGroup` of a communicator.
  template <class Communicator>
  static auto process_group(const Communicator& communicator) -> decltype(communicator.process_group()) {
    return communicator.process_group();
  }

  /// The kernel of an accelerator that makes its kernels of the CPU's.
  template <class Device, class KernelEntry>
  static auto derive_kernel(const Device& device, const KernelEntry& cpu_kernel)
      -> decltype(device.derive_kernel(cpu_kernel)) {
    return device.derive_kernel(cpu_kernel);
  }
};

}  // namespace runnel::detail
