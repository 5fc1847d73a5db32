#pragma once

// The side of a `Binding` that the planner and Runnel's own kernels see.

#include <runnel/core/precision.hpp>
#include <runnel/detail/kernels/epilogue.hpp>
#include <runnel/detail/ops/node_view.hpp>
#include <runnel/devices/instruction_set.hpp>
#include <runnel/kernels/launch.hpp>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace runnel {
class Binding;
}  // namespace runnel

namespace runnel::detail {

class DeviceContext;
class DeviceSet;
class Files;
class GemmDriver;
class LineKernel;
class WeightCache;
struct GemmShape;
struct KernelEntry;
struct Operation;
struct PassSet;

/// Another way to compute a node's float32 products. Only `NarrowProducts` leads to one, so only a program with that
/// pass links them.
struct NarrowGemm {
  /// It gives null for a product that is to be computed as usual.
  std::shared_ptr<const GemmDriver> (*make_driver)(Binding&, const GemmShape&);
  /// Whether it multiplies in a narrow type, and so outruns Winograd's method in float32.
  bool computes_narrow = false;
  /// Whether it first quantises the whole left operand.
  bool quantizes_input = false;
};

/// The ports for which a kernel or the planner can make a saving. It ignores those past the 64th, which only forgoes
/// that.
class PortSet {
 public:
  static constexpr int capacity = 64;

  void add(int port) { bits_ |= bit_of(port); }
  bool contains(int port) const { return (bits_ & bit_of(port)) != 0; }
  bool empty() const { return bits_ == 0; }

 private:
  static std::uint64_t bit_of(int port) {
    return port < capacity ? std::uint64_t{1} << static_cast<unsigned>(port) : 0;
  }

  std::uint64_t bits_ = 0;
};

/// How a step's values lie in memory, where that is not as their types say. The schedule asks this only of kernels that
/// have offered it in their `KernelNeeds`, and binds them again.
struct PortLayout {
  /// How many elements apart the rows of output 0 lie, inside a concatenation.
  Index output_pitch = 0;
  /// Of a concatenation: the inputs that lie in its output already.
  PortSet in_place{};
  /// The float32 values that are stored as bfloat16.
  PortSet in_bfloat16{};
};

/// What binding needs beside the node.
struct BindEnvironment {
  InstructionSet instructions = InstructionSet::baseline;
  /// Holds packed weights and kernels' state. It is null where nothing outlives the call, as in constant folding.
  WeightCache* cache = nullptr;
  /// The files that the model may use. It is null if the model may use none.
  const Files* files = nullptr;
  bool optimizes = false;
  /// The session's devices. It is null if everything runs on one CPU.
  const DeviceSet* devices = nullptr;
  /// While a node is bound for an accelerator, these are that accelerator and the CPU's kernel of the same op.
  DeviceContext* accelerator = nullptr;
  const KernelEntry* cpu_kernel = nullptr;
  /// While any kernel is bound.
  const Operation* operation = nullptr;
  const NarrowGemm* narrow_gemm = nullptr;
  /// Those that specialise the bodies of loops; null if nothing is to.
  const PassSet* passes = nullptr;
  /// The threads that the first CPU shares a loop among. No result may depend on it.
  int threads = 1;
  Precision precision = Precision::float32;
  PortLayout layout{};
};

/// The device of a node.
struct Assignment {
  int device = 0;
  /// Whether it is an error to run the node anywhere else.
  bool is_required = false;
  /// Why the node is not on the device that it requested, or not on the first device.
  std::string_view reason{};
};

/// What a kernel told the planner while it was bound. Its ports are its inputs and then its outputs, in one numbering.
struct KernelNeeds {
  std::size_t scratch_bytes = 0;
  bool is_view = false;
  /// The inputs whose memory output 0 may take.
  PortSet overwritable{};
  /// Whether it could write its rows, along the last axis of output 0, with gaps between them.
  bool takes_output_pitch = false;
  /// The ports whose float32 values could be stored as bfloat16.
  PortSet takes_bfloat16{};
  double operations = 0;
  /// The inputs whose addresses a run does not use.
  PortSet unread{};
  /// A form of the kernel that computes a line at a time, if it has one.
  std::shared_ptr<const LineKernel> lines{};
  bool declines = false;
  /// The memory of each port, where null is the host's. It is empty if all the ports are on the host.
  std::vector<DeviceMemory*> memories{};
  DeviceMemory* scratch_memory = nullptr;
  /// Whether a run of the kernel only queues work on its accelerator, which is the same whenever its operands lie at
  /// the same addresses. That is taken for granted of a pure op, and the kernel of any other may set this.
  bool only_queues = false;
  /// Whether all that it gives its accelerator is copies, through the `DeviceContext`.
  bool only_copies = false;
  /// Whether its only effect is to draw random numbers, so that it neither is a check nor must wait for one.
  bool only_draws = false;
  /// Whether its queued work checks the data, so that a later write must wait for the verdict.
  bool checks_data = false;
  /// The device that the node got in the end, which is the CPU if the accelerator's kernel declined it.
  Assignment assignment{};
  /// Counts the tables that the `Launch` keeps against the session's limits.
  std::shared_ptr<Reservation> tables{};
  /// Is set if these are all that the `Launch` has taken from the node's constants and from its epilogue's vectors.
  std::shared_ptr<const LayerParameters> parameters{};

  DeviceMemory* memory(int port) const { return memories.empty() ? nullptr : memories[port]; }
  bool reads(int input) const { return !unread.contains(input); }
};

/// Thrown past the kernel when it asks for a value that only a run will give. It is then bound during the run.
struct ValueNotKnownYet {};

/// What `internals(op)` gives for a `Binding`.
class BindingInternals : public NodeInternals {
 public:
  BindingInternals(const Operands& operands, std::string_view node, const Epilogue& epilogue,
                   std::span<const int> consumed, const BindEnvironment& environment, KernelNeeds& needs)
      : NodeInternals(operands),
        node_(node),
        epilogue_(&epilogue),
        consumed_(consumed),
        environment_(environment),
        needs_(&needs) {}

  /// The node's name.
  std::string_view node() const { return node_; }
  const BindEnvironment& environment() const { return environment_; }
  KernelNeeds& needs() const { return *needs_; }

  /// The nodes that were fused into this one. It is empty unless the kernel derives from `TakesEpilogue`.
  const Epilogue& epilogue() const { return *epilogue_; }
  /// Says that the planner may run `lines` instead of the kernel, in turns with the kernels around it.
  void offer_lines(std::shared_ptr<const LineKernel> lines) const { needs_->lines = std::move(lines); }
  /// Whether nothing needs this list after the node, so that the kernel may take it and change it in place.
  bool consumes(int input) const { return std::ranges::find(consumed_, input) != consumed_.end(); }

  /// The memory in which an input lies before the planner moves it. It is null for the host's.
  DeviceMemory* memory_of_input(int input) const { return input_fact(input).memory; }
  /// The memory of the accelerator that the node is bound for. It is null for a CPU.
  DeviceMemory* own_memory() const;
  /// Asks for a port to be in `memory`, and returns where it will be. Strings and handles stay on the host.
  DeviceMemory* place_port(int port, DeviceMemory* memory) const;
  /// These move one port of a kernel that `ServesEveryDevice`, whose ports start on the host, to the node's device.
  DeviceMemory* input_on_device(int input) const { return place_port(input, own_memory()); }
  DeviceMemory* output_on_device(int output = 0) const {
    return place_port(static_cast<int>(operands().inputs.size()) + output, own_memory());
  }
  /// Binds the CPU's kernel of the op, for an accelerator that is only simulated.
  Launch bind_as_on_cpu() const;

 private:
  std::string_view node_;
  const Epilogue* epilogue_;
  std::span<const int> consumed_;
  BindEnvironment environment_;
  KernelNeeds* needs_;
};

}  // namespace runnel::detail
