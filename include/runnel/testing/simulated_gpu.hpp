#pragma once

#include <runnel/detail/devices/policy_access.hpp>
#include <runnel/detail/testing/simulated_collectives.hpp>
#include <runnel/detail/testing/simulated_stream.hpp>
#include <runnel/devices/accelerator.hpp>
#include <runnel/devices/collectives.hpp>
#include <runnel/kernels/kernel_set.hpp>
#include <runnel/testing/simulated_gpu_options.hpp>
#include <runnel/trace/trace.hpp>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace runnel {
namespace detail {

/// The kernels of a simulated GPU, which wrap the CPU's. They are compiled, since they use the planner's own types.
struct SimulatedKernels {
  /// It stands in for the CPU's kernel of any op.
  static const KernelEntry& for_any_op();
  static const KernelEntry& for_clusters();

  template <class DeviceKind>
  static void add_to(KernelTable& table) {
    table.add(for_clusters());
  }
};

}  // namespace detail

namespace testing {

/// An accelerator for tests, on any machine. It computes with the CPU's kernels, late, and starts no thread.
///
/// What would go wrong now and then on a real one goes wrong every time here. The process gets SIGSEGV if the host
/// touches the device's memory, or staging memory that a copy may still be using. A kernel or a copy that is given
/// memory which is not this device's, or has been freed, fails with Internal. Memory starts out as NaN.
class SimulatedGpu : public Accelerator {
 public:
  static constexpr std::string_view type = "GPU";

  using Kernels = detail::SimulatedKernels;

  explicit SimulatedGpu(const SimulatedGpuOptions& options = {})
      : SimulatedGpu(std::make_shared<detail::SimulatedMachine>(options.seed), options) {}

  /// GPUs of one machine, which can run collectives together.
  static std::vector<SimulatedGpu> several(int count, const SimulatedGpuOptions& options = {}) {
    const auto machine = std::make_shared<detail::SimulatedMachine>(options.seed);
    std::vector<SimulatedGpu> gpus;
    while (std::ssize(gpus) < count) gpus.push_back({machine, options});
    return gpus;
  }

  /// From now on it does no work, and whoever waits for it gets Unavailable.
  void break_down() const { detail::simulated_stream_of(*this).break_down(); }

 private:
  friend struct detail::PolicyAccess;

  SimulatedGpu(const std::shared_ptr<detail::SimulatedMachine>& machine, const SimulatedGpuOptions& options)
      : Accelerator(std::make_unique<detail::SimulatedStream>(machine, options), options.memory_limit) {}

  const detail::KernelEntry* derive_kernel(const detail::KernelEntry& cpu_kernel) const {
    const std::vector<std::string>& lacks = detail::simulated_stream_of(*this).options().lacks;
    return std::ranges::count(lacks, cpu_kernel.op.name) > 0 ? nullptr : &Kernels::for_any_op();
  }
};

}  // namespace testing

/// Adds an event for each kernel and each copy, at the time when it is really done.
template <>
struct Tracer<testing::SimulatedGpu> {
  Tracer(const testing::SimulatedGpu& gpu, Trace& trace)
      : stream_(&detail::simulated_stream_of(gpu),
                [](detail::SimulatedStream* stream) { stream->trace_into(nullptr); }) {
    stream_->trace_into(&trace);
  }

 private:
  std::shared_ptr<detail::SimulatedStream> stream_;  // its deleter only ends the tracing
};

/// Like NCCL, it refuses two ranks on one processor.
template <>
class Collectives<testing::SimulatedGpu> {
 public:
  explicit Collectives(std::vector<testing::SimulatedGpu> ranks) : gpus_(std::move(ranks)) {
    for (const testing::SimulatedGpu& gpu : gpus_) {
      require(detail::simulated_stream_of(gpu).shares_machine_with(detail::simulated_stream_of(gpus_.front())),
              "the ranks of a collective must come from one call of SimulatedGpu::several");
      require(std::ranges::count(gpus_, processor(gpu), processor) == 1, "two ranks are on the processor {}",
              processor(gpu));
    }
  }

  /// The first rank waits for all the others, does the whole exchange, and is then awaited by them.
  void launch(const Collective& collective) {
    detail::SimulatedStream& first = detail::simulated_stream_of(gpus_.front());
    std::vector<const detail::SimulatedMachine::Card*> cards;
    for (const testing::SimulatedGpu& gpu : gpus_) {
      detail::SimulatedStream& stream = detail::simulated_stream_of(gpu);
      cards.push_back(&stream.card());
      if (&stream != &first) first.wait_for(stream, stream.mark());
    }
    first.give([collective, cards, ranks = std::vector(collective.ranks.begin(), collective.ranks.end())] {
      Collective kept = collective;
      kept.ranks = ranks;
      detail::simulate_collective(kept, cards);
    });
    const Stream::Mark done = first.mark();
    for (const testing::SimulatedGpu& gpu : std::span(gpus_).subspan(1)) detail::stream_of(gpu).wait_for(first, done);
  }

  static int processor(const testing::SimulatedGpu& gpu) { return detail::simulated_stream_of(gpu).processor(); }

  static void combine(const testing::SimulatedGpu& gpu, Reduction reduction, DType dtype, Index count, const void* x,
                      const void* y, void* out) {
    detail::SimulatedStream& stream = detail::simulated_stream_of(gpu);
    stream.give([=, memory = &stream.card().memory, bytes = count * size_of(dtype)] {
      detail::reduce_pair(reduction, dtype, count, memory->contents(x, bytes), memory->contents(y, bytes),
                          memory->contents(out, bytes));
    });
  }

  static DType carrier(Reduction /*reduction*/, DType dtype) {
    return dtype == DType::float16 ? DType::float32 : dtype;
  }
  static void to_carrier(const testing::SimulatedGpu& gpu, Reduction /*reduction*/, DType /*dtype*/, Index count,
                         const void* from, void* to) {
    convert<Half, float>(gpu, count, from, to);
  }
  static void from_carrier(const testing::SimulatedGpu& gpu, Reduction /*reduction*/, DType /*dtype*/, Index count,
                           const void* from, void* to) {
    convert<float, Half>(gpu, count, from, to);
  }

 private:
  template <class From, class To>
  static void convert(const testing::SimulatedGpu& gpu, Index count, const void* from, void* to) {
    detail::SimulatedStream& stream = detail::simulated_stream_of(gpu);
    stream.give([=, memory = &stream.card().memory] {
      const void* const source = memory->contents(from, count * sizeof(From));
      void* const result = memory->contents(to, count * sizeof(To));
      for (Index i = 0; i < count; ++i)
        static_cast<To*>(result)[i] = static_cast<To>(static_cast<const From*>(source)[i]);
    });
  }

  std::vector<testing::SimulatedGpu> gpus_;
};

}  // namespace runnel
