#pragma once

#include <runnel/kernels/cpu/binary.hpp>
#include <runnel/kernels/cpu/gather.hpp>
#include <runnel/kernels/cpu/inspect.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/kernels/kernel_set.hpp>
#include <runnel/ops/variable.hpp>

#include <mutex>

namespace runnel {
namespace detail {

/// Calls `action` on the variable whose handle is input 0, while it is locked.
template <class Action>
Launch on_locked_variable(Action action) {
  return [action = std::move(action)](const Call& call) {
    Variable& variable = internals(call).context().in_this_run(object_as<Variable>(*call.input<Handle>(0)));
    const std::scoped_lock lock(variable);
    action(call, variable);
  };
}

}  // namespace detail

template <std::derived_from<ops::VariableV2> Op>
struct Kernel<Op, Cpu> : detail::HasReader {
  static constexpr const detail::KernelEntry* reader = &detail::kernel_entry<ops::ReadVariableOp, Cpu>;
};

template <>
struct Kernel<ops::ResourceGather, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    const Index axis = ops::ResourceGather::axis(op, op.shape(1).rank());
    return detail::bind_gather(op, axis, axis);
  }
};

template <>
struct Kernel<ops::ResourceGatherNd, Cpu> : Kernel<ops::GatherNd, Cpu> {};

template <std::derived_from<ops::VarIsInitializedOp> Op>
struct Kernel<Op, Cpu> : detail::ServesEveryDevice {
  static Launch bind(Binding& /*op*/) {
    return detail::on_locked_variable(
        [](const Call& call, const detail::Variable& variable) { *call.output<bool>() = variable.is_initialized(); });
  }
};

template <std::derived_from<ops::AssignVariableOp> Op>
struct Kernel<Op, Cpu> : detail::ServesEveryDevice {
  static Launch bind(Binding& op) {
    detail::DeviceMemory* const memory = detail::internals(op).place_port(1, detail::internals(op).memory_of_input(1));
    // When the op runs once on a whole tensor, as it does in restoring a checkpoint, the variable can share that tensor
    // instead of copying it.
    const Tensor whole = detail::internals(op).runs_now() && memory == nullptr ? op.value(1) : Tensor();
    if (whole) op.leave_unread(1);
    return detail::on_locked_variable(
        [whole, memory, dtype = op.dtype(1), shape = op.shape(1), keeps_shape = op.attribute<bool>("validate_shape")](
            const Call& call, detail::Variable& variable) {
          if (keeps_shape && variable.is_initialized()) {
            require(variable.value().shape() == shape, "the variable's shape is {}, but the value's is {}",
                    variable.value().shape(), shape);
          }
          whole ? variable.assign(whole) : variable.assign(dtype, shape, {call.input(1), memory});
        });
  }
};

template <std::derived_from<ops::AssignAddVariableOp> Op>
struct Kernel<Op, Cpu> {
  static Launch bind(Binding& op) {
    using Arithmetic = std::conditional_t<Op::adds, ops::AddV2, ops::Sub>;
    return dispatch<Op::types, Launch>(op.dtype(1), [&]<class T>() -> Launch {
      const Index size = op.shape(1).size();
      if constexpr (detail::HalfPrecision<T>) {
        return [size](const Call& call) {
          std::transform(call.input<T>(0), call.input<T>(0) + size, call.input<T>(1), call.variable<T>(),
                         [](T x, T y) { return T(Arithmetic::apply(static_cast<float>(x), static_cast<float>(y))); });
        };
      } else {
        return update(detail::binary_loop<Arithmetic, T>(op.instruction_set()), size);
      }
    });
  }

 private:
  static Launch update(detail::BinaryLoop loop, Index size) {
    if (size == 0) return {};
    return [=](const Call& call) {
      loop({.x = call.input(0), .y = call.input(1), .z = call.variable(), .columns = size});
    };
  }
};

template <std::derived_from<ops::ResourceCountUpTo> Op>
struct Kernel<Op, Cpu> {
  static Launch bind(Binding& op) {
    return op.dispatch<Op::types>([&]<class T>() {
      return [limit = op.attribute<Index>("limit")](const Call& call) {
        T& count = *call.variable<T>();
        if (count >= limit) fail(Code::out_of_range, "the count has reached its limit of {}", limit);
        *call.output<T>() = std::exchange(count, detail::plus(count, T{1}));
      };
    });
  }
};

template <>
struct Kernel<ops::DestroyResourceOp, Cpu> : detail::ServesEveryDevice {
  static Launch bind(Binding& op) {
    return detail::on_locked_variable(
        [must_exist = !op.attribute<bool>("ignore_lookup_error")](const Call& /*call*/, detail::Variable& variable) {
          if (must_exist) variable.value(Code::not_found);
          variable.destroy();
        });
  }
};

}  // namespace runnel
