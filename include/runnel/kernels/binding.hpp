#pragma once

#include <runnel/core/dtype.hpp>
#include <runnel/core/function_ref.hpp>
#include <runnel/core/packing.hpp>
#include <runnel/detail/core/buffer.hpp>
#include <runnel/devices/instruction_set.hpp>
#include <runnel/kernels/accelerator_binding.hpp>
#include <runnel/kernels/launch.hpp>
#include <runnel/ops/inference.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace runnel {

/// What a kernel sees when it is bound to shapes. The op's shape rule has accepted them, and at least one output, if it
/// has any, has elements. A kernel does here all that does not depend on the data, and returns the rest as a `Launch`.
///
/// It also has `attribute<T>(name)`, `has_attribute(name)`, `input_count()`, `output_count()`, `quantization(input)`
/// and `output_quantization(output)`, and for the kernels of an accelerator all of `AcceleratorBinding`.
class Binding : public AcceleratorBinding {
 public:
  Binding(const detail::Operands& operands, std::string_view node, const detail::Epilogue& epilogue,
          std::span<const int> consumed, const detail::BindEnvironment& environment, detail::KernelNeeds& needs)
      : AcceleratorBinding({operands, node, epilogue, consumed, environment, needs}) {}

  DType dtype(int input) const { return computed_as(input_fact(input).dtype); }
  DType output_dtype(int output = 0) const { return computed_as(output_fact(output).dtype); }
  Shape shape(int input) const { return input_fact(input).shape.dims(); }
  Shape output_shape(int output = 0) const { return output_fact(output).shape.dims(); }
  InstructionSet instruction_set() const { return internals_.environment().instructions; }
  /// Whether the plan is optimised, which allows a faster algorithm that rounds differently.
  bool optimizes() const { return internals_.environment().optimizes; }

  /// The value of an input. Unless it follows from constants and shapes, the kernel is bound anew in every run.
  const Tensor& value(int input) const {
    const Tensor& known = internals_.evaluated(input).value;
    if (!known) throw detail::ValueNotKnownYet{};  // NOLINT(hicpp-exception-baseclass): kernels must not catch it
    return known;
  }
  Dims integers(int input) const { return detail::to_integers(value(input)); }
  Index integer(int input) const { return integers(input).front(); }
  /// As many of the elements of a short integer input as are known, for a kernel that reads the rest as it runs.
  std::vector<std::optional<Index>> elements(int input) const { return internals_.elements(input); }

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
  void may_overwrite(int input) { internals_.needs().overwritable.add(input); }

  /// Whether an input is the same in every run, as constants and variables that the run does not write are, and is
  /// stored as `dtype`. Half precision is stored as such, even where `dispatch` shows it as `float`.
  bool can_pack(int input, DType dtype) const;
  /// What `pack` makes of such an input; for any other, no tensor. It is made once for each `layout`, and shared by all
  /// the nodes, plans and sessions of the model, so `layout` must name the form and any attribute that it depends on.
  /// Do not write to the result. Follow with `leave_unread` if the kernel needs nothing else of the input.
  Tensor packed(int input, DType dtype, std::string_view layout, FunctionRef<Packing(const Tensor&)> pack) const;
  /// The same for a form that depends only on the order of the elements. Reshapes of one weight then share it too.
  Tensor packed_elements(int input, DType dtype, std::string_view layout,
                         FunctionRef<Packing(const Tensor&)> pack) const;

  /// Says that the kernel has all it needs of an input whose value is known, and will not use its address in a run.
  void leave_unread(int input) { internals_.needs().unread.add(input); }

  /// Says how much arithmetic a run of the kernel does, for profiles and for executors that weigh steps.
  void count_operations(double operations) { internals_.needs().operations += operations; }

  /// Return this to say that each output is the input of its number, element for element.
  Launch view() {
    internals_.needs().is_view = true;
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

 private:
  friend class detail::ClusterLoop;  // a cluster that an accelerator has declined may have half-precision operands

  DType computed_as(DType dtype) const { return widened_ && dtypes::halves.contains(dtype) ? DType::float32 : dtype; }
  std::size_t reserve(std::size_t bytes);
  Launch widened(FunctionRef<Launch()> bind);
  std::shared_ptr<void> erased_state(FunctionRef<std::shared_ptr<void>()> make) const;

  /// Set while `dispatch` binds a kernel to half-precision operands as if they were float32.
  bool widened_ = false;
};

}  // namespace runnel
