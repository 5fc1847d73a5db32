#pragma once

#include <runnel/kernels/kernel_set.hpp>

#include <string_view>

namespace runnel {
namespace testing {

/// A constant that is in the host's memory on any device, for tests of where copies go.
struct HostConst {
  static constexpr std::string_view name = "HostConst";
  static constexpr std::string_view signature = "-> output: dtype";
  // Else it would be folded, and lie wherever its readers want it.
  static constexpr bool stateful = true;
  static constexpr bool only_reads = true;

  static void infer(Inference& op) {
    const auto value = op.attribute<Tensor>("value");
    require(value.dtype() == op.output_dtype(), "its dtype is {}, but its value is {}", op.output_dtype(),
            value.dtype());
    op.set_output(value.shape());
  }
};

/// Another set, and the ops that exist only for tests.
template <class Base = StandardKernels>
using Kernels = KernelSet<Base, HostConst>;

}  // namespace testing

template <class DeviceKind>
struct Kernel<testing::HostConst, DeviceKind> {
  static Launch bind(Binding& op) {
    op.output_on_host(0);
    return [value = op.attribute<Tensor>("value")](const Call& call) {
      detail::copy_elements(value.dtype(), value.data(), call.output(), value.size());
    };
  }
};

}  // namespace runnel
