#pragma once

#include <runnel/core/function_ref.hpp>
#include <runnel/kernels/launch.hpp>

#include <cstddef>

namespace runnel::detail {

struct Operation;

/// A kernel that only queues work on its accelerator.
struct QueuedKernel {
  Launch launch;
  const Operation* operation;
  int input_count;
  int port_count;
};

/// Holds back the work that some steps give an accelerator, so that all of it can be launched as one recording: with
/// CUDA, as a graph. It needs no lock, since runs take turns on the device.
class WorkBatch {
 public:
  WorkBatch() = default;
  WorkBatch(const WorkBatch&) = delete;
  WorkBatch& operator=(const WorkBatch&) = delete;
  virtual ~WorkBatch() = default;

  /// Calls `steps` with this as the device's batch, unless it has one already, and then flushes.
  virtual void gather(const RunContext& context, FunctionRef<void()> steps) = 0;

  virtual void add_kernel(const QueuedKernel& kernel, const Call& call) = 0;
  /// If `from` is null, it writes zeros.
  virtual void add_copy(const void* from, void* to, std::size_t bytes) = 0;
  /// Gives the device all that has been held back.
  virtual void flush() = 0;
};

}  // namespace runnel::detail
