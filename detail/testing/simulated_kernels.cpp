// How the simulated GPU makes its kernels of the CPU's.

#include <runnel/testing/simulated_gpu.hpp>

#include "../runtime/operation.hpp"

#include <algorithm>
#include <optional>

namespace runnel::detail {
namespace {

/// Like a real GPU's kernels, it takes indices that the host has just computed as arguments, and not through memory.
bool is_argument(const Binding& op, int input) {
  const OpDefinition& definition = internals(op).environment().cpu_kernel->op;
  // That may be a variable, such as a generator's state, and a write to an argument would be lost.
  if (input == 0 && definition.stateful && !definition.only_reads) return false;
  if (internals(op).memory_of_input(input) != nullptr || !could_be_shape(op.dtype(input), op.shape(input)))
    return false;
  const Elements known = op.elements(input);
  return known.empty() || !std::ranges::all_of(known, &std::optional<Index>::has_value);
}

class SimulatedKernel {
 public:
  static Launch bind(Binding& op) {
    for (int port = 0; port < op.input_count() + op.output_count(); ++port) {
      if (!can_leave_host(dtype_of(op, port))) return op.decline();
    }
    Launch on_cpu = internals(op).bind_as_on_cpu();
    if (!on_cpu) return on_cpu;
    return [kernel = std::make_shared<const SimulatedKernel>(op, std::move(on_cpu)),
            stream = &op.stream<SimulatedStream>()](const Call& call) {
      stream->give(
          [kernel, given = kernel->take_operands(call), card = &stream->card()] { kernel->run(given, card->memory); });
    };
  }

  SimulatedKernel(Binding& op, Launch on_cpu)
      : on_cpu_(std::move(on_cpu)),
        description_(describe_node(internals(op).node(), internals(op).environment().cpu_kernel->op.name)),
        input_count_(op.input_count()),
        scratch_bytes_(internals(op).needs().scratch_bytes) {
    for (int port = 0; port < input_count_ + op.output_count(); ++port) {
      const bool is_input = port < input_count_;
      const Index size = (is_input ? op.shape(port) : op.output_shape(port - input_count_)).size();
      const std::size_t bytes = internals(op).needs().reads(port) ? size * size_of(dtype_of(op, port)) : 0;
      ports_.push_back({bytes, is_input && bytes > 0 && is_argument(op, port)});
      if (ports_.back().is_on_host) op.input_on_host(port);
    }
  }

 private:
  struct Port {
    std::size_t bytes;
    bool is_on_host;
  };
  struct Given {
    std::vector<void*> addresses{};
    std::vector<std::vector<std::byte>> arguments{};
    void* scratch = nullptr;
  };

  static DType dtype_of(const Binding& op, int port) {
    return port < op.input_count() ? op.dtype(port) : op.output_dtype(port - op.input_count());
  }

  Given take_operands(const Call& call) const {
    Given given{.scratch = call[Scratch<std::byte>()]};
    for (int port = 0; port < std::ssize(ports_); ++port) {
      const auto* const start = static_cast<std::byte*>(given.addresses.emplace_back(internals(call).operand(port)));
      given.arguments.emplace_back(start, start + (ports_[port].is_on_host ? ports_[port].bytes : 0));
    }
    return given;
  }

  void run(Given given, const SimulatedMemory& memory) const {
    try {
      for (std::size_t port = 0; port < ports_.size(); ++port) {
        void*& address = given.addresses[port];
        const auto [bytes, is_on_host] = ports_[port];
        if (bytes > 0) address = is_on_host ? given.arguments[port].data() : memory.contents(address, bytes);
      }
      const RunContext context{CpuRef::calling_thread()};
      std::byte* const scratch = scratch_bytes_ > 0 ? memory.contents(given.scratch, scratch_bytes_) : nullptr;
      on_cpu_(Call(given.addresses.data(), input_count_, scratch, context));
    } catch (...) {
      rethrow_in(description_);
    }
  }

  Launch on_cpu_;
  std::string description_;
  int input_count_;
  std::size_t scratch_bytes_;
  std::vector<Port> ports_;
};

constexpr KernelEntry cluster_kernel{OpDefinition::of<ClusterOp>(), &SimulatedKernel::bind};
constexpr KernelEntry any_kernel{.op = {}, .bind = &SimulatedKernel::bind, .takes_epilogue = [](Inference& /*op*/) {
                                   return true;
                                 }};  // if the CPU's does

}  // namespace

const KernelEntry& SimulatedKernels::for_any_op() { return any_kernel; }
const KernelEntry& SimulatedKernels::for_clusters() { return cluster_kernel; }

}  // namespace runnel::detail
