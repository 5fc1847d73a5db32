#pragma once

#include <runnel/core/dtype.hpp>
#include <runnel/core/function_ref.hpp>
#include <runnel/core/packing.hpp>
#include <runnel/detail/core/buffer.hpp>
#include <runnel/detail/kernels/epilogue.hpp>
#include <runnel/devices/instruction_set.hpp>
#include <runnel/devices/stream.hpp>
#include <runnel/kernels/launch.hpp>
#include <runnel/ops/inference.hpp>

#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

namespace runnel {
namespace detail {

class DeviceContext;
class DeviceSet;
class Files;
class LineKernel;
class WeightCache;
struct KernelEntry;
struct Operation;
struct PassSet;

/// What binding needs beside the node.
struct BindEnvironment {
  InstructionSet instructions = InstructionSet::baseline;
  WeightCache* cache = nullptr;  // null where nothing outlives the call
  const Files* files = nullptr;
  bool optimizes = false;
  const DeviceSet* devices = nullptr;  // null if all runs on one CPU
  // While an accelerator's kernel is bound.
  DeviceContext* accelerator = nullptr;
  const KernelEntry* cpu_kernel = nullptr;
  /// While any kernel is bound.
  const Operation* operation = nullptr;
  /// Those that specialise the bodies of loops; null if nothing is to.
  const PassSet* passes = nullptr;
};

/// The device of a node.
struct Assignment {
  int device = 0;
  /// Whether it is an error to run it anywhere else.
  bool is_required = false;
  std::string_view reason{};  // why it is not where it asked to be, or not on the first device
};

/// What a kernel told the planner.
struct KernelNeeds {
  std::size_t scratch_bytes = 0;
  bool is_view = false;
  std::vector<int> overwritable{};
  double operations = 0;
  std::vector<int> unread{};
  std::shared_ptr<const LineKernel> lines{};
  bool declines = false;
  /// Of each input and then of each output, where null is the host's. Empty if all are.
  std::vector<DeviceMemory*> memories{};
  DeviceMemory* scratch_memory = nullptr;
  /// Whether a run of it only queues work on its accelerator, the same each time.
  bool only_queues = false;
  Assignment assignment{};  // as it turned out
  std::shared_ptr<Reservation> tables{};

  DeviceMemory* memory(int port) const { return memories.empty() ? nullptr : memories[port]; }
  bool reads(int input) const { return std::ranges::find(unread, input) == unread.end(); }
};

/// Thrown past the kernel when it asks for a value that only a run will give. It is then bound during the run.
struct ValueNotKnownYet {};

}  // namespace detail

/// What a kernel sees when it is bound to shapes. The op's shape rule has accepted them, and at least one output, if it
/// has any, has elements. A kernel does here all that does not depend on the data, and returns the rest as a `Launch`.
class Binding : public detail::NodeView {
 public:
  Binding(const detail::Operands& operands, std::string_view node, const detail::Epilogue& epilogue,
          std::span<const int> consumed, const detail::BindEnvironment& environment, detail::KernelNeeds& needs)
      : NodeView(operands),
        node_(node),
        epilogue_(&epilogue),
        consumed_(consumed),
        environment_(environment),
        needs_(&needs) {}

  DType dtype(int input) const { return computed_as(input_fact(input).dtype); }
  DType output_dtype(int output = 0) const { return computed_as(output_fact(output).dtype); }
  Shape shape(int input) const { return input_fact(input).shape.dims(); }
  Shape output_shape(int output = 0) const { return output_fact(output).shape.dims(); }
  InstructionSet instruction_set() const { return environment_.instructions; }
  /// Whether the plan is optimised, which allows a faster algorithm that rounds differently.
  bool optimizes() const { return environment_.optimizes; }

  /// The value of an input. Unless it follows from constants and shapes, the kernel is bound anew in every run.
  const Tensor& value(int input) const {
    const Tensor& known = evaluated(input).value;
    if (!known) throw detail::ValueNotKnownYet{};  // NOLINT(hicpp-exception-baseclass): kernels must not catch it
    return known;
  }
  Dims integers(int input) const { return detail::to_integers(value(input)); }
  Index integer(int input) const { return integers(input).front(); }

  /// Reserves `count` uninitialised elements, which `call[scratch]` then gives.
  template <class T>
    requires std::is_trivially_copyable_v<T>
  Scratch<T> scratch(Index count) {
    return {reserve(detail::checked_bytes(count, sizeof(T)))};
  }
  Scratch<std::byte> scratch(DType dtype, Index count) {
    return {reserve(detail::checked_bytes(count, size_of(dtype)))};
  }

  /// Call this before making a table that the `Launch` keeps, if it can be large. It then counts against the limits.
  void count_table(Index count, std::size_t element_bytes);

  /// Says that output 0 may take the memory of an input, if that is of its size and nothing else needs it.
  void may_overwrite(int input) { needs_->overwritable.push_back(input); }

  /// Whether an input is the same in every run, as constants and variables that the run does not write are, and is
  /// stored as `dtype`. Half precision is stored as such, even where `dispatch` shows it as `float`.
  bool can_pack(int input, DType dtype) const;
  /// What `pack` makes of such an input; for any other, no tensor. It is made once for each `layout`, and shared by all
  /// the nodes, plans and sessions of the model, so `layout` must name the form and any attribute that it depends on.
  /// Do not write to the result. Follow with `leave_unread` if the kernel needs nothing else of the input.
  Tensor packed(int input, DType dtype, std::string_view layout, FunctionRef<Packing(const Tensor&)> pack) const;

  /// Says that the kernel has all it needs of an input whose value is known, and will not use its address in a run.
  void leave_unread(int input) { needs_->unread.push_back(input); }

  /// Says how much arithmetic a run of the kernel does, for profiles and for executors that weigh steps.
  void count_operations(double operations) { needs_->operations += operations; }

  /// Return this to say that each output is the input of its number, element for element.
  Launch view() {
    needs_->is_view = true;
    return {};
  }

  /// Returns `bind.operator()<T>()` for the type of an input, which is one of `set`. Half-precision operands are
  /// converted around the kernel, which sees them as `float`.
  template <DTypeSet set, class Bind>
  Launch dispatch(const Bind& bind, int input = 0) {
    if constexpr (set.contains(DType::float16)) {
      if (dtypes::halves.contains(dtype(input))) {
        return widened([&]() -> Launch { return bind.template operator()<float>(); });
      }
    }
    return runnel::dispatch<set - dtypes::halves, Launch>(dtype(input), bind);
  }

  /// An object that lasts as long as the session, one for each node. Concurrent runs share it.
  template <class State, class... Arguments>
  std::shared_ptr<State> state(const Arguments&... arguments) const {
    return std::static_pointer_cast<State>(
        erased_state([&]() -> std::shared_ptr<void> { return std::make_shared<State>(arguments...); }));
  }

  // These are for the kernels of an accelerator. Their operands and their scratch are in its memory, aligned to 256
  // bytes, and their `Launch` only queues work. That may be recorded once and replayed, unless the op is stateful or
  // has a port on the host. They pick types with `runnel::dispatch`, since the member converts on the host.

  /// `S` is the type that the device made.
  template <std::derived_from<Stream> S>
  S& stream() const {
    return static_cast<S&>(erased_stream());
  }

  /// Return this for a dtype, a shape or an attribute that the kernel does not take. The node then goes to the CPU.
  Launch decline() {
    needs_->declines = true;
    return {};
  }

  /// Says that a port is in the host's memory, for the `Launch` itself to read or write. Strings and handles always
  /// are.
  void input_on_host(int input) { place_port(input, nullptr); }
  void output_on_host(int output) { place_port(input_count() + output, nullptr); }

  /// A copy in the device's memory, for the `Launch` to hold.
  Tensor upload(const Tensor& tensor) const;
  /// What `arrange` makes of an input that is the same in every run, in the device's memory; else no tensor. It is made
  /// once for each `layout` and device.
  Tensor uploaded(int input, std::string_view layout, FunctionRef<Tensor(const Tensor&)> arrange) const;

  // For Runnel's own use.

  /// As many of the elements of a short integer vector as are known, for a kernel that reads the rest as it runs.
  detail::Elements elements(int input) const { return known_elements(input); }

  /// Says that the planner may run this instead of the kernel, in turns with the kernels around it.
  void offer_lines(std::shared_ptr<const detail::LineKernel> lines) { needs_->lines = std::move(lines); }

  /// Whether nothing needs this list after the node, so that the kernel may take it and change it in place.
  bool consumes(int input) const { return std::ranges::find(consumed_, input) != consumed_.end(); }

  /// The nodes that were fused into this one. Empty unless the kernel has `takes_epilogue`.
  const detail::Epilogue& epilogue() const { return *epilogue_; }

  /// Where the input lies before the planner moves it; null on the host.
  detail::DeviceMemory* memory_of_input(int input) const { return input_fact(input).memory; }
  /// Of the accelerator that the node is bound for; null for a CPU.
  detail::DeviceMemory* own_memory() const;
  /// The outputs count on from the inputs. Returns where the port will be, which for a string is the host.
  detail::DeviceMemory* place_port(int position, detail::DeviceMemory* memory);
  /// For a kernel that `ServesEveryDevice`, whose other ports are on the host.
  detail::DeviceMemory* input_on_device(int input) { return place_port(input, own_memory()); }
  detail::DeviceMemory* output_on_device(int output = 0) { return place_port(input_count() + output, own_memory()); }
  /// The CPU's kernel, in the place of the accelerator's.
  Launch bind_as_on_cpu();
  const detail::BindEnvironment& environment() const { return environment_; }
  const detail::KernelNeeds& needs() const { return *needs_; }
  std::string_view node() const { return node_; }

 private:
  DType computed_as(DType dtype) const { return widened_ && dtypes::halves.contains(dtype) ? DType::float32 : dtype; }
  Stream& erased_stream() const;
  std::size_t reserve(std::size_t bytes);
  Launch widened(FunctionRef<Launch()> bind);
  std::shared_ptr<void> erased_state(FunctionRef<std::shared_ptr<void>()> make) const;

  std::string_view node_;
  const detail::Epilogue* epilogue_;
  std::span<const int> consumed_;
  detail::BindEnvironment environment_;
  detail::KernelNeeds* needs_;
  bool widened_ = false;
};

}  // namespace runnel
