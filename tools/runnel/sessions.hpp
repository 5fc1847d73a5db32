#pragma once

#include "commands.hpp"

#include <runnel/runnel.hpp>

#include <utility>

namespace runnel::cli {

/// A session on a program's accelerators, if it has any, and on the CPU that the flags ask for.
template <class Kernels = StandardKernels, class... Accelerators>
AnySession session_on(const SessionParts& parts, const Accelerators&... accelerators) {
  const auto with = [&]<class Cpu, class Executor>(Cpu cpu, Executor executor) -> AnySession {
    return Session<Devices<Accelerators..., Cpu>, Executor, Kernels>(
        parts.model, Devices(accelerators..., std::move(cpu)), std::move(executor), parts.options);
  };
  const ThreadPoolCpu threads(parts.pool, parts.flags.instructions);
  if (parts.flags.executor == "parallel") return with(threads, ParallelExecutor(parts.pool));
  if (parts.flags.threads > 1) return with(threads, InlineExecutor());
  return with(SingleThreadedCpu(parts.flags.instructions), InlineExecutor());
}

}  // namespace runnel::cli
