#pragma once

#include <runnel/detail/kernels/vector_loops.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/activation.hpp>
#include <runnel/ops/unary.hpp>

#include <algorithm>
#include <concepts>
#include <optional>

namespace runnel {
namespace detail {

template <class Op, class T>
void scalar_unary(const void* from, void* to, Index count, [[maybe_unused]] float parameter) {
  const auto apply = [&](T x) {
    if constexpr (std::derived_from<Op, HasParameter>) {
      return Op::apply(x, parameter);
    } else {
      return Op::apply(x);
    }
  };
  const auto* x = static_cast<const T*>(from);
  std::transform(x, x + count, static_cast<decltype(apply(*x))*>(to), apply);
}

template <class Op, class T>
UnaryLoop unary_loop([[maybe_unused]] InstructionSet instructions) {
  if constexpr (std::same_as<T, float> && requires { Op::intrinsic; }) {
    return vector_unary<Op::intrinsic>(instructions);
  } else {
    return &scalar_unary<Op, T>;
  }
}

inline Launch bind_unary(Binding& op, UnaryLoop loop, float parameter = 0) {
  op.may_overwrite(0);
  const Index count = op.shape(0).size();
  op.count_operations(static_cast<double>(count));
  constexpr Cost cost{4 * Cost::of_moving_an_element};
  if (static_cast<double>(count) * cost.operations < Cost::worth_a_thread) {
    return [=](const Call& call) { loop(call.input(0), call.output(), count, parameter); };
  }
  return [=, from_bytes = size_of(op.dtype(0)), to_bytes = size_of(op.output_dtype())](const Call& call) {
    call.parallel_for(count, cost, [&](Index first, Index last) {
      loop(call.input<std::byte>(0) + first * from_bytes, call.output<std::byte>() + first * to_bytes, last - first,
           parameter);
    });
  };
}

}  // namespace detail

template <std::derived_from<detail::UnaryOp> Op>
struct Kernel<Op, Cpu> : detail::ActsAsEpilogueIf<std::derived_from<Op, detail::Clamps>>,
                         detail::HasFormulaIf<Op::types.contains(DType::float32)> {
  /// A clamp is done in the epilogue of the layer before it, so a plain network needs no clusters.
  using passes = std::conditional_t<std::derived_from<Op, detail::Clamps>, detail::PassList<>,
                                    detail::PassList<detail::FuseClusters, detail::FuseSizedClusters>>;

  template <DTypeSet types = Op::types>
  static Launch bind(Binding& op) {
    return op.dispatch<types>([&]<class T>() {
      return detail::bind_unary(op, detail::unary_loop<Op, T>(op.instruction_set()), parameter(op));
    });
  }

  static std::optional<detail::Epilogue> as_epilogue(Inference& /*op*/, int /*input*/,
                                                     InstructionSet /*instructions*/) {
    return detail::Epilogue{.clamp = {{Op::bounds.first, Op::bounds.second}}};
  }

  static detail::Formula formula(Inference& op, InstructionSet instructions) {
    const auto function = detail::Primitive::of<Op>(detail::unary_loop<Op, float>(instructions), parameter(op));
    detail::Formula formula;
    formula.outputs = {formula.apply(function, formula.input(op, 0))};
    return formula;
  }

 private:
  static float parameter([[maybe_unused]] const detail::NodeView& op) {
    if constexpr (std::derived_from<Op, detail::HasParameter>) return op.attribute<float>(Op::parameter);
    return 0;
  }
};

}  // namespace runnel
