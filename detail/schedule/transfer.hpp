#pragma once

// The two steps that carry a tensor across a cut between memories. They meet in a rendezvous, which is the output of
// the Send and so lies in the frame: each run and each trip of a loop has its own, and none is looked up by name. Both
// have the guard of the step that needs the tensor, so a dead tensor is neither sent nor waited for.

#include "../devices/device_set.hpp"

#include <runnel/kernels/kernel_set.hpp>

namespace runnel::detail {

struct Transfer {
  static constexpr std::string_view send_name = "_Send";
  static constexpr std::string_view receive_name = "_Recv";

  DeviceContext* from;  // null for the host
  DeviceContext* to;
  std::size_t bytes;

  /// Returns the launch of the Send, which starts the copy and never waits. Its input is the tensor.
  Launch send() const;
  /// Returns the launch of the Recv. Its inputs are the rendezvous and the tensor, which must not be overwritten until
  /// then. The host waits here only for a copy that passes through its own memory.
  Launch receive() const;

  static const KernelEntry& send_op();
  static const KernelEntry& receive_op();
};

}  // namespace runnel::detail
