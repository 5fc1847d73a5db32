#pragma once

#include <runnel/core/error.hpp>
#include <runnel/core/function_ref.hpp>
#include <runnel/core/shape.hpp>
#include <runnel/devices/instruction_set.hpp>

namespace runnel {
namespace detail {

// These ask the processor. They are compiled, so that a program does not compile their lists and messages again.
InstructionSet fastest_instruction_set();
/// Returns its argument, or fails with Unavailable.
InstructionSet require_supported(InstructionSet instructions);

}  // namespace detail

/// The kind of every CPU device policy. They all share one `Kernel<Op, Cpu>`.
struct Cpu {};

/// Roughly how long one item of a loop takes, so that a device can keep cheap loops whole. The unit is one arithmetic
/// operation of a matrix product, of which a core does about 100,000 in a microsecond.
struct Cost {
  /// Reading or writing one element of a tensor.
  static constexpr double of_moving_an_element = 6;
  /// The least work that repays handing it to another thread.
  static constexpr double worth_a_thread = 3e5;

  double operations = 1;
};

/// A loop body: does the items from `first` up to, and without, `last`.
using RangeBody = FunctionRef<void(Index first, Index last)>;

/// A CPU device decides how a kernel's loop is divided. `parallel_for` calls `body` on ranges that cover the count
/// once, and returns when all are done. It may also have `instruction_set()`; without it, it gets the fastest.
/// With `static constexpr bool only_waits = true` it promises that the caller takes on no other work meanwhile, and is
/// then also given the loops that run while a variable is locked.
template <class Device>
concept CpuDevice = requires(const Device& device, RangeBody body) { device.parallel_for(Index{}, Cost{}, body); };

/// Computes on the calling thread, and starts none.
class SingleThreadedCpu {
 public:
  static constexpr bool only_waits = true;

  SingleThreadedCpu() : instructions_(detail::fastest_instruction_set()) {}

  /// Keeps to one instruction set, for instance to get the same bits on different processors.
  explicit SingleThreadedCpu(InstructionSet instructions) : instructions_(detail::require_supported(instructions)) {}

  InstructionSet instruction_set() const { return instructions_; }

  template <class Body>
  void parallel_for(Index count, Cost /*cost*/, const Body& body) const {
    body(Index{0}, count);
  }

 private:
  InstructionSet instructions_;
};

namespace detail {

template <CpuDevice Device>
InstructionSet instruction_set_of(const Device& device) {
  if constexpr (requires { device.instruction_set(); }) {
    return require_supported(device.instruction_set());
  } else {
    return fastest_instruction_set();
  }
}

template <class Device>
concept OnlyWaits = Device::only_waits;

/// Any CPU device, borrowed. It is why kernels are compiled once, whatever the policy.
class CpuRef {
 public:
  template <CpuDevice Device>
  static CpuRef to(const Device& device) {
    return {&device,
            [](const void* erased, Index count, Cost cost, RangeBody body) {
              static_cast<const Device*>(erased)->parallel_for(count, cost, body);
            },
            OnlyWaits<Device>};
  }

  static CpuRef calling_thread() {
    return {nullptr, [](const void* /*device*/, Index count, Cost /*cost*/, RangeBody body) { body(0, count); }, true};
  }

  void parallel_for(Index count, Cost cost, RangeBody body) const { parallel_for_(device_, count, cost, body); }
  /// Whether a loop is safe while a lock is held.
  bool only_waits() const { return only_waits_; }

 private:
  using ParallelFor = void (*)(const void*, Index, Cost, RangeBody);

  CpuRef(const void* device, ParallelFor loop, bool only_waits)
      : device_(device), parallel_for_(loop), only_waits_(only_waits) {}

  const void* device_;
  ParallelFor parallel_for_;
  bool only_waits_;
};

}  // namespace detail
}  // namespace runnel
