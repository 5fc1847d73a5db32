#pragma once

// Checks that a policy of your own keeps the promises that Runnel relies on. Each returns if it finds no fault, and
// else fails with FailedPrecondition, naming the promise. They need no test framework, and some start a few threads.

#include <runnel/devices/accelerator.hpp>
#include <runnel/devices/cpu.hpp>
#include <runnel/devices/pool.hpp>
#include <runnel/session/session.hpp>

#include <chrono>

namespace runnel {
namespace detail {

void check_pool(PoolRef pool, std::chrono::nanoseconds patience);
void check_loops(CpuRef device);
void check_memory(const Accelerator& device);
/// Runs a small network, with and without optimising, and a node that fails.
void check_sessions(FunctionRef<AnySession(const Model&, const Options&)> make_session);

}  // namespace detail

namespace testing {

/// Every task is called once, within `patience`: also those that come from several threads at once, or from a task.
template <Pool P>
void check_pool(P& pool, std::chrono::nanoseconds patience = std::chrono::seconds(30)) {
  detail::check_pool(detail::PoolRef::to(pool), patience);
}

/// A CPU's loops cover each item once, and are done when they return, also if several threads call it. An accelerator's
/// stream aligns its memory, works in order and copies faithfully. With either, a network of MatMul, BiasAdd, Relu,
/// Tanh, AddV2, Mul and CheckNumerics gives the right numbers, so `Kernels` must have those.
template <class Kernels = StandardKernels, class Device>
void check_device(const Device& device) {
  if constexpr (AcceleratorDevice<Device>) {
    detail::check_memory(device);
  } else {
    detail::check_loops(detail::CpuRef::to(device));
  }
  detail::check_sessions([&](const Model& model, const Options& options) -> AnySession {
    return Session<Device, InlineExecutor, Kernels>(model, device, {}, options);
  });
}

/// The same network, whose branches can overlap, gives the right numbers, and a step's error reaches the caller.
template <class Kernels = StandardKernels, ExecutorPolicy Executor>
void check_executor(const Executor& executor) {
  detail::check_sessions([&](const Model& model, const Options& options) -> AnySession {
    return Session<SingleThreadedCpu, Executor, Kernels>(model, SingleThreadedCpu(), executor, options);
  });
}

}  // namespace testing
}  // namespace runnel
