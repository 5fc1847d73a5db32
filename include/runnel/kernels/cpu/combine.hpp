#pragma once

#include <runnel/detail/core/loop_nest.hpp>
#include <runnel/detail/core/strided_copy.hpp>
#include <runnel/detail/kernels/variant_arithmetic.hpp>
#include <runnel/kernels/cpu/binary.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/combine.hpp>

#include <cstdint>
#include <cstring>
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

/// Selects with bit masks instead of branches, since a condition that depends on the data defeats the branch predictor.
template <class Bits>
void select_bits(const LoopNest<3>& nest, const Call& call) {
  using Item = RawItem<sizeof(Bits)>;
  Item* chosen = call.output<Item>();
  const auto load = [](const Item* item) {
    Bits bits = 0;
    std::memcpy(&bits, item, sizeof(bits));
    return bits;
  };
  StopCheck stop = call.stop_check();
  const auto select_row = [&, count = nest.columns.size](const LoopNest<3>::Offsets& at, auto step, auto t_step,
                                                         auto e_step) {
    const std::uint8_t* condition = call.input<std::uint8_t>(0) + at[0];
    const Item* t = call.input<Item>(1) + at[1];
    const Item* e = call.input<Item>(2) + at[2];
    Item* row = std::exchange(chosen, chosen + count);
    stop.for_each(count, [=](Index i) {
      const Bits mask = Bits{0} - condition[i * step];
      const Bits bits = (load(t + i * t_step) & mask) | (load(e + i * e_step) & ~mask);
      std::memcpy(row + i, &bits, sizeof(bits));
    });
  };
  const std::integral_constant<Index, 1> one;
  const LoopNest<3>::Offsets steps = nest.columns.strides;
  nest.for_each_row([&](const LoopNest<3>::Offsets& at) {
    steps == LoopNest<3>::Offsets{1, 1, 1} ? select_row(at, one, one, one)
                                           : select_row(at, steps[0], steps[1], steps[2]);
  });
}

template <class Lazy = void>
Launch bind_select(Binding& op, const Dims& condition) {
  const Dims dims = op.output_shape().dims();
  const auto strides = [&](const Dims& operand) { return broadcast_strides(operand, dims.size()); };
  const LoopNest<3> nest(dims, {strides(condition), strides(op.shape(1).dims()), strides(op.shape(2).dims())});
  using Loop = void (*)(const LoopNest<3>&, const Call&);
  const Loop loop = dispatch<dtypes::all, Loop>(op.dtype(1), []<class T>() {
    if constexpr (sizeof(T) == 4 || sizeof(T) == 8) {
      return &select_bits<std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>;
    } else {
      return &select_items<ItemOf<T>>;
    }
  });
  return [nest, loop](const Call& call) { loop(nest, call); };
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

  static detail::Formula formula(Inference& op, InstructionSet instructions) {
    return detail::Formula::of_fold(op, detail::binary_primitive<detail::Intrinsic::add>(instructions));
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

  static detail::Formula formula(Inference& op, InstructionSet instructions) {
    detail::Formula formula;
    const int value = formula.input(op, 0);
    const int bias = formula.input(1, bias_dims(op));
    formula.outputs = {formula.apply(detail::binary_primitive<detail::Intrinsic::add>(instructions), value, bias)};
    return formula;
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
        return clip(op, detail::binary_loop<ops::Minimum, T>(op.instruction_set()),
                    detail::binary_loop<ops::Maximum, T>(op.instruction_set()));
      }
    });
  }

  static detail::Formula formula(Inference& op, InstructionSet instructions) {
    using enum detail::Intrinsic;
    detail::Formula formula;
    const int value = formula.input(op, 0);
    const int capped = formula.apply(detail::binary_primitive<minimum>(instructions), value, formula.input(op, 2));
    formula.outputs = {formula.apply(detail::binary_primitive<maximum>(instructions), capped, formula.input(op, 1))};
    return formula;
  }

 private:
  static Launch clip(const Binding& op, detail::BinaryLoop minimum, detail::BinaryLoop maximum) {
    const Dims dims = op.output_shape().dims();
    return [cap = detail::BroadcastLoop(op, minimum, dims, op.shape(2).dims()),
            raise = detail::BroadcastLoop(op, maximum, dims, op.shape(1).dims())](const Call& call) {
      cap(call, call.input(0), call.input(2), call.output());
      raise(call, call.output(), call.input(1), call.output());
    };
  }
};

template <>
struct Kernel<ops::Select, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    Dims condition = op.shape(0).dims();
    condition.resize(op.output_shape().rank(), 1);  // a vector picks rows
    return detail::bind_select(op, condition);
  }
};

template <>
struct Kernel<ops::SelectV2, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return detail::bind_select(op, op.shape(0).dims());
  }
};

}  // namespace runnel
