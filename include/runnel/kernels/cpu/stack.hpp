#pragma once

#include <runnel/detail/kernels/list_target.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/stack.hpp>

#include <cstdint>

namespace runnel {

template <>
struct Kernel<ops::StackV2, Cpu> : detail::ServesEveryDevice {
  static Launch bind(Binding& op) {
    return [dtype = op.attribute<DType>("elem_type")](const Call& call) {
      detail::Handle& stack = *call.output<detail::Handle>() = detail::unused_array(call, dtype);
      detail::object_as<detail::TensorList>(stack).reset({.dtype = dtype, .most_items = *call.input<std::int32_t>(0)},
                                                         0);
    };
  }
};

template <>
struct Kernel<ops::StackPushV2, Cpu> : detail::ServesEveryDevice {
  static Launch bind(Binding& op) {
    detail::internals(op).output_on_device();
    return [dtype = op.dtype(1), shape = op.shape(1),
            memory = detail::internals(op).input_on_device(1)](const Call& call) {
      auto& stack = detail::object_as<detail::TensorList>(*call.input<detail::Handle>(0));
      stack.set(stack.length(), dtype, shape, {call.input(1), memory}, true);
      detail::copy_between(dtype, {call.input(1), memory}, {call.output(), memory}, shape.size());
    };
  }
};

template <>
struct Kernel<ops::StackPopV2, Cpu> : detail::ServesEveryDevice {
  static Launch bind(Binding& op) {
    return [dtype = op.output_dtype(), shape = op.output_shape(),
            memory = detail::internals(op).output_on_device()](const Call& call) {
      auto& stack = detail::object_as<detail::TensorList>(*call.input<detail::Handle>(0));
      require(stack.length() > 0, "the stack is empty");
      stack.get(stack.length() - 1, dtype, shape, {call.output(), memory});
      stack.resize(stack.length() - 1);
    };
  }
};

}  // namespace runnel
