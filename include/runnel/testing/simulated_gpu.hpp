#pragma once

#include <runnel/devices/accelerator.hpp>
#include <runnel/devices/collectives.hpp>
#include <runnel/kernels/kernel_set.hpp>
#include <runnel/trace/trace.hpp>

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace runnel {
namespace detail {
class SimulatedMachine;
class SimulatedStream;
}  // namespace detail

namespace testing {

struct SimulatedGpuOptions {
  /// Decides how long each piece of work is put off. With 0, nothing is done until the host waits for it.
  unsigned seed = 1;
  std::size_t memory_limit = Accelerator::no_limit;
  /// The ops for which it has no kernel.
  std::vector<std::string> lacks{};
  /// Whether GPUs that were made together copy straight to each other.
  bool has_peers = true;
  /// Whether it records and replays runs of steps.
  bool records = true;
  /// So many of those that are made together, in a row, stand for one physical GPU.
  int per_processor = 1;
};

/// An accelerator for tests, on any machine. It computes with the CPU's kernels, late, and starts no thread.
///
/// What would go wrong now and then on a real one goes wrong every time here. The process gets SIGSEGV if the host
/// touches the device's memory, or staging memory that a copy may still be using. A kernel or a copy that is given
/// memory which is not this device's, or has been freed, fails with Internal. Memory starts out as NaN.
class SimulatedGpu : public Accelerator {
 public:
  static constexpr std::string_view type = "GPU";

  struct Kernels {
    template <class DeviceKind>
    static void add_to(detail::KernelTable& table) {
      add_kernels(table);
    }
  };

  explicit SimulatedGpu(const SimulatedGpuOptions& options = {});
  /// GPUs of one machine, which can run collectives together.
  static std::vector<SimulatedGpu> several(int count, const SimulatedGpuOptions& options = {});

  /// From now on it does no work, and whoever waits for it gets Unavailable.
  void break_down() const;

  // For Runnel's own use.

  const detail::KernelEntry* derive_kernel(const detail::KernelEntry& cpu_kernel) const;
  detail::SimulatedStream& driver() const;

 private:
  SimulatedGpu(const std::shared_ptr<detail::SimulatedMachine>& machine, const SimulatedGpuOptions& options);
  static void add_kernels(detail::KernelTable& table);
};

}  // namespace testing

/// Adds an event for each kernel and each copy, at the time when it is really done.
template <>
struct Tracer<testing::SimulatedGpu> {
  Tracer(const testing::SimulatedGpu& gpu, Trace& trace);

 private:
  std::shared_ptr<void> detach_;
};

/// Like NCCL, it refuses two ranks on one processor.
template <>
class Collectives<testing::SimulatedGpu> {
 public:
  explicit Collectives(std::vector<testing::SimulatedGpu> ranks);

  void launch(const Collective& collective);

  static int processor(const testing::SimulatedGpu& gpu);
  static void combine(const testing::SimulatedGpu& gpu, Reduction reduction, DType dtype, Index count, const void* x,
                      const void* y, void* out);

 private:
  std::vector<testing::SimulatedGpu> gpus_;
};

}  // namespace runnel
