#pragma once

// The kernels of the ops that have an `apply`, which they call as the CPU's do.

#include "elements.cuh"
#include "for_each.cuh"
#include "walk.hpp"

#include <runnel/ops/activation_gradient.hpp>
#include <runnel/ops/binary.hpp>
#include <runnel/ops/variable.hpp>

namespace runnel {
namespace detail::nvidia {

template <class Op, class Number>
struct ApplyUnary {
  Source x;
  Target y;
  float parameter;

  __device__ void operator()(Index i) const {
    if constexpr (std::derived_from<Op, HasParameter>) {
      y.set(i, Op::apply(x.at<Number>(i), parameter));
    } else {
      y.set(i, Op::apply(x.at<Number>(i)));
    }
  }
};

template <class Op, class Number>
struct ApplyBinary {
  Source x;
  Source y;
  Target z;
  Walk<2> walk;
  float parameter = 0;

  __device__ void operator()(Index i) const {
    const Walk<2>::Offsets at = walk(i);
    const auto left = x.at<Number>(at[0]);
    const auto right = y.at<Number>(at[1]);
    if constexpr (std::derived_from<Op, TakesHalves>) {
      if (x.dtype == DType::float16) return z.put(i, Op::apply(Half(left), Half(right)));
      if (x.dtype == DType::bfloat16) return z.put(i, Op::apply(BFloat16(left), BFloat16(right)));
    }
    if constexpr (std::derived_from<Op, HasParameter>) {
      z.set(i, Op::apply(left, right, parameter));
    } else {
      z.set(i, Op::apply(left, right));
    }
  }
};

/// Integer ops that refuse some operands, such as a division by zero, are left to the CPU.
template <class Op>
constexpr DTypeSet unchecked_types() {
  return std::derived_from<Op, ChecksIntegers> ? Op::types - dtypes::integers : Op::types;
}

template <class Op>
float parameter_of_function([[maybe_unused]] const Binding& op) {
  if constexpr (std::derived_from<Op, HasParameter>) return op.attribute<float>(Op::parameter);
  return 0;
}

/// Input 1 is read as if it had `y_dims`.
template <class Op>
Launch bind_binary_function(Binding& op, const Dims& y_dims) {
  const Shape result = op.output_shape();
  const auto walk = Walk<2>::broadcasting(result.dims(), {op.shape(0).dims(), y_dims});
  if (!walk) return op.decline();
  const DType from = op.dtype(0);
  const DType to = op.output_dtype();
  return bind_as_number<unchecked_types<Op>()>(op, from, [&]<class Number>() -> Launch {
    for (const int input : {0, 1}) {
      if (from == to && op.shape(input).size() == result.size()) op.may_overwrite(input);
    }
    op.count_operations(static_cast<double>(result.size()));
    return [from, to, walk = *walk, size = result.size(), parameter = parameter_of_function<Op>(op),
            &stream = op.stream<GpuStream>()](const Call& call) {
      for_each(
          stream, size,
          ApplyBinary<Op, Number>{{call.input(0), from}, {call.input(1), from}, {call.output(), to}, walk, parameter});
    };
  });
}

template <class Op>
struct UnaryKernel {
  static Launch bind(Binding& op) {
    const float parameter = parameter_of_function<Op>(op);
    const DType from = op.dtype(0);
    const DType to = op.output_dtype();
    const Index size = op.shape(0).size();
    return bind_as_number<Op::types>(op, from, [&]<class Number>() -> Launch {
      if (from == to) op.may_overwrite(0);
      op.count_operations(static_cast<double>(size));
      return [from, to, size, parameter, &stream = op.stream<GpuStream>()](const Call& call) {
        for_each(stream, size, ApplyUnary<Op, Number>{{call.input(0), from}, {call.output(), to}, parameter});
      };
    });
  }
};

template <class Op>
struct BinaryKernel {
  static Launch bind(Binding& op) {
    if (!try_broadcast(op.shape(0), op.shape(1))) return op.decline();
    return bind_binary_function<Op>(op, op.shape(1).dims());
  }
};

/// Its two inputs have as many elements, but perhaps other shapes.
template <class Op>
struct ActivationGradientKernel {
  static Launch bind(Binding& op) { return bind_binary_function<Op>(op, op.shape(0).dims()); }
};

template <class Op>
struct UpdateKernel {
  static Launch bind(Binding& op) {
    using Arithmetic = std::conditional_t<Op::adds, ops::AddV2, ops::Sub>;
    const DType dtype = op.dtype(1);
    const Dims flat{op.shape(1).size()};
    internals(op).needs().only_queues = true;
    return bind_as_number<Op::types>(op, dtype, [&]<class Number>() -> Launch {
      return [dtype, size = flat[0], walk = *Walk<2>::broadcasting(flat, {flat, flat}),
              &stream = op.stream<GpuStream>()](const Call& call) {
        for_each(stream, size,
                 ApplyBinary<Arithmetic, Number>{
                     {call.input(0), dtype}, {call.input(1), dtype}, {call.variable(), dtype}, walk});
      };
    });
  }
};

}  // namespace detail::nvidia

template <std::derived_from<detail::UnaryOp> Op>
struct Kernel<Op, cuda::Gpu> : detail::nvidia::UnaryKernel<Op> {};

template <std::derived_from<detail::BinaryOp> Op>
struct Kernel<Op, cuda::Gpu> : detail::nvidia::BinaryKernel<Op> {};

template <std::derived_from<detail::ActivationGradient> Op>
struct Kernel<Op, cuda::Gpu> : detail::nvidia::ActivationGradientKernel<Op> {};

template <std::derived_from<ops::AssignAddVariableOp> Op>
struct Kernel<Op, cuda::Gpu> : detail::nvidia::UpdateKernel<Op> {};

}  // namespace runnel
