#pragma once

#include <runnel/detail/core/loop_nest.hpp>
#include <runnel/detail/core/strided_copy.hpp>
#include <runnel/detail/kernels/variant_arithmetic.hpp>
#include <runnel/detail/kernels/widest.hpp>
#include <runnel/kernels/cpu/binary.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/combine.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>

namespace runnel {
namespace detail {

template <class Item>
void select_items(const LoopNest<3>& nest, const Call& call) {
  Item* chosen = call.output<Item>();
  StopCheck stop = call.stop_check();
  nest.for_each(stop, [&, condition = call.input<bool>(0), t = call.input<Item>(1), e = call.input<Item>(2)](
                          const LoopNest<3>::Offsets& at) { *chosen++ = *(condition[at[0]] ? t + at[1] : e + at[2]); });
}

template <class T>
SelectLoop select_loop(InstructionSet instructions) {
  return vector_select<std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>(instructions);
}

inline void select_vectors(SelectLoop loop, const LoopNest<3>& nest, Index bytes, const Call& call) {
  const Index size = nest.blocks() * nest.rows.size * nest.columns.size;
  const Cost cost{3 * Cost::of_moving_an_element};
  for_each_part(call, nest, size, cost, [&](const LoopNest<3>::Offsets& at, Index position, Index rows, Index columns) {
    const LoopNest<3>::Offsets& down = nest.rows.strides;
    const LoopNest<3>::Offsets& along = nest.columns.strides;
    const BinaryBlock values{call.input<std::byte>(1) + at[1] * bytes,
                             call.input<std::byte>(2) + at[2] * bytes,
                             call.output<std::byte>() + position * bytes,
                             rows,
                             columns,
                             down[1],
                             down[2],
                             along[1] != 0,
                             along[2] != 0};
    loop({values, call.input<bool>(0) + at[0], down[0], along[0] != 0});
  });
}

inline Launch bind_select_vectors(const LoopNest<3>& nest, SelectLoop loop, Index bytes) {
  return [=](const Call& call) { select_vectors(loop, nest, bytes, call); };
}

template <class Lazy = void>
Launch bind_select(Binding& op, const Dims& condition) {
  const Dims dims = op.output_shape().dims();
  const auto strides = [&](const Dims& operand) { return broadcast_strides(operand, dims.size()); };
  const LoopNest<3> nest(dims, {strides(condition), strides(op.shape(1).dims()), strides(op.shape(2).dims())});
  return dispatch<dtypes::all, Launch>(storage_dtype(op.dtype(1)), [&]<class T>() -> Launch {
    if constexpr (sizeof(T) == 4 || sizeof(T) == 8) {
      return bind_select_vectors(nest, select_loop<T>(op.instruction_set()), sizeof(T));
    } else {
      return [nest](const Call& call) { select_items<ItemOf<T>>(nest, call); };
    }
  });
}

inline Formula select_formula(const Inference& op, InstructionSet instructions, const Dims& condition) {
  return Formula::for_dtype<dtypes::floats>(op.dtype(1), [&]<class T>() {
    return Formula::of_select(op, {ops::Select::name, Primitive::erased(select_loop<T>(instructions))}, condition);
  });
}

/// A binary op on real numbers, applied to the real parts and to the imaginary parts.
template <class Op>
struct ComponentWise {
  template <Complex T>
  static T apply(T x, T y) {
    return {Op::apply(x.real(), y.real()), Op::apply(x.imag(), y.imag())};
  }
};

}  // namespace detail

template <>
struct Kernel<ops::AddN, Cpu> : detail::HasFormula {
  template <DTypeSet types = ops::AddN::types>
  static Launch bind(Binding& op) {
    if (op.dtype(0) == DType::variant) return detail::bind_variant_sum(op);
    if (op.input_count() == 1) return op.view();
    return op.dispatch<types>(
        [&]<class T>() { return sum(op, detail::binary_loop<ops::AddV2, T>(op.instruction_set())); });
  }

  template <DTypeSet types = ops::AddN::types>
  static detail::Formula formula(Inference& op, InstructionSet instructions) {
    return detail::binary_formula<ops::AddV2, types>(op, instructions);
  }

 private:
  static Launch sum(const Binding& op, detail::BinaryLoop loop) {
    const Dims dims = op.output_shape().dims();
    return [add = detail::BroadcastLoop(op, loop, dims, dims), count = op.input_count(),
            size = op.output_shape().size()](const Call& call) {
      StopCheck stop = call.stop_check();

      add(call, call.input(0), call.input(1), call.output());
      for (int i = 2; i < count; ++i, stop.after(size)) add(call, call.output(), call.input(i), call.output());
    };
  }
};

template <>
struct Kernel<ops::BiasAdd, Cpu> : detail::HasFormula, detail::ActsAsEpilogue {
  template <DTypeSet types = ops::BiasAdd::types>
  static Launch bind(Binding& op) {
    return op.dispatch<types>([&]<class T>() {
      return detail::bind_binary(op, detail::binary_loop<ops::AddV2, T>(op.instruction_set()), bias_dims(op));
    });
  }

  static std::optional<detail::Epilogue> as_epilogue(Inference& op, int input, InstructionSet /*instructions*/) {
    const int rank = op.shape(0).rank();
    if (input != 0 || ops::BiasAdd::channel_axis(op, rank) != rank - 1) return std::nullopt;
    return detail::arithmetic_epilogue(op, 0, detail::Intrinsic::add);
  }

  template <DTypeSet types = ops::BiasAdd::types>
  static detail::Formula formula(Inference& op, InstructionSet instructions) {
    return detail::Formula::for_dtype<types>(op.dtype(0), [&]<class T>() {
      detail::Formula formula;
      const int value = formula.input(op, 0);
      const int bias = formula.input(op, 1, bias_dims(op));
      formula.outputs = {formula.apply(detail::binary_primitive<detail::Intrinsic::add, T>(instructions), value, bias)};
      return formula;
    });
  }

 private:
  template <class Node>
  static Dims bias_dims(const Node& op) {
    const int rank = op.shape(0).rank();
    return detail::with_dim(Dims(rank, 1), ops::BiasAdd::channel_axis(op, rank), op.shape(1)[0]);
  }
};

template <>
struct Kernel<ops::BiasAddV1, Cpu> : Kernel<ops::BiasAdd, Cpu> {};

template <>
struct Kernel<ops::ClipByValue, Cpu> : detail::HasFormula {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return op.dispatch<ops::ClipByValue::types>([&]<class T>() {
      if constexpr (detail::Complex<T>) {
        return clip(op, &detail::scalar_binary<detail::ComponentWise<ops::Minimum>, T>,
                    &detail::scalar_binary<detail::ComponentWise<ops::Maximum>, T>);
      } else {
        if constexpr (std::integral<T>) {
          if (op.shape(1).size() == 1 && op.shape(2).size() == 1) return clip_integers<T>(op);
        }
        return clip(op, detail::binary_loop<ops::Minimum, T>(op.instruction_set()),
                    detail::binary_loop<ops::Maximum, T>(op.instruction_set()));
      }
    });
  }

  static detail::Formula formula(Inference& op, InstructionSet instructions) {
    return detail::Formula::for_dtype<dtypes::floats>(op.dtype(0), [&]<class T>() {
      const detail::Primitive cap = detail::binary_primitive<detail::Intrinsic::minimum, T>(instructions);
      const detail::Primitive raise = detail::binary_primitive<detail::Intrinsic::maximum, T>(instructions);
      detail::Formula formula;
      const int value = formula.input(op, 0);
      const int capped = formula.apply(cap, value, formula.input(op, 2));
      formula.outputs = {formula.apply(raise, capped, formula.input(op, 1))};
      return formula;
    });
  }

 private:
  /// In one pass. Floats get that from a cluster.
  template <class T>
  static Launch clip_integers(const Binding& op) {
    return [size = op.output_shape().size(), instructions = op.instruction_set()](const Call& call) {
      const auto clip = [low = *call.input<T>(1), high = *call.input<T>(2)](T x) {
        return std::max(std::min(x, high), low);
      };
      call.parallel_for(size, {2 * Cost::of_moving_an_element}, [&](Index first, Index last) {
        detail::run_widest(instructions, [&] {
          std::transform(call.input<T>(0) + first, call.input<T>(0) + last, call.output<T>() + first, clip);
        });
      });
    };
  }

  static Launch clip(const Binding& op, detail::BinaryLoop minimum, detail::BinaryLoop maximum) {
    const Dims dims = op.output_shape().dims();
    return [cap = detail::BroadcastLoop(op, minimum, dims, op.shape(2).dims()),
            raise = detail::BroadcastLoop(op, maximum, dims, op.shape(1).dims())](const Call& call) {
      cap(call, call.input(0), call.input(2), call.output());
      raise(call, call.output(), call.input(1), call.output());
    };
  }
};

template <std::derived_from<ops::Select> Op>
struct Kernel<Op, Cpu> : detail::HasFormula {
  static Launch bind(Binding& op) { return detail::bind_select(op, condition_dims(op)); }

  static detail::Formula formula(Inference& op, InstructionSet instructions) {
    return detail::select_formula(op, instructions, condition_dims(op));
  }

 private:
  template <class Node>
  static Dims condition_dims(const Node& op) {
    Dims dims = op.shape(0).dims();
    if constexpr (!std::derived_from<Op, ops::SelectV2>)
      dims.resize(op.output_shape().rank(), 1);  // a vector picks rows
    return dims;
  }
};

}  // namespace runnel
