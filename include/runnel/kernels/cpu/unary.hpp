#pragma once

#include <runnel/detail/kernels/half_elementwise.hpp>
#include <runnel/detail/kernels/primitives.hpp>
#include <runnel/detail/kernels/unary_launch.hpp>
#include <runnel/detail/kernels/widest.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/activation.hpp>
#include <runnel/ops/unary.hpp>

#include <algorithm>
#include <concepts>
#include <optional>

namespace runnel {
namespace detail {

template <class Op, class T>
void scalar_unary(const UnaryBlock& block) {
  const auto apply = [&](T x) {
    if constexpr (std::derived_from<Op, HasParameter>) {
      return Op::apply(x, block.parameter);
    } else {
      return Op::apply(x);
    }
  };
  for (Index row = 0; row < block.rows; ++row) {
    const auto* x = static_cast<const Loaded<T>*>(block.x) + row * block.x_row_stride;
    auto* const y = static_cast<decltype(apply(*x))*>(block.y) + row * block.y_row_stride;
    if constexpr (std::derived_from<Op, AppliesToRows>) {
      Op::apply_to_row(x, y, block.columns);
    } else {
      std::transform(x, x + block.columns, y, apply);
    }
  }
}

template <class Op, class T>
concept IsPredicate = requires(T x) {
  { Op::apply(x) } -> std::same_as<bool>;
};

template <class Op, class T>
UnaryLoop unary_loop([[maybe_unused]] InstructionSet instructions) {
  if constexpr (HasVectorLoop<Op, T>) {
    return vector_unary<Op::intrinsic, T>(instructions);
  } else if constexpr (HasIntrinsicAmong<Op, Intrinsic::exp> && std::same_as<T, std::complex<float>>) {
    return vector_complex_exp(instructions);
  } else if constexpr (OneOf<T, std::int32_t, std::int64_t> || (VectorFloat<T> && IsPredicate<Op, T>)) {
    return widest<&scalar_unary<Op, T>>(instructions);
  } else {
    return &scalar_unary<Op, T>;
  }
}

}  // namespace detail

template <std::derived_from<detail::UnaryOp> Op>
struct Kernel<Op, Cpu> : detail::ActsAsEpilogueIf<std::derived_from<Op, detail::Clamps>>,
                         detail::HasFormulaIf<detail::computes_in_formulas<Op>> {
  /// A clamp is done in the epilogue of the layer before it, so a plain network needs no clusters.
  using passes = std::conditional_t<std::derived_from<Op, detail::Clamps>, detail::PassList<>,
                                    detail::PassList<detail::FuseClusters, detail::FuseSizedClusters>>;

  template <DTypeSet types = Op::types>
  static Launch bind(Binding& op) {
    if constexpr (types.contains(DType::float16)) {
      if (dtypes::halves.contains(op.dtype(0))) {
        return detail::bind_unary_on_halves(op, detail::unary_loop<Op, float>(op.instruction_set()),
                                            detail::parameter_of<Op>(op));
      }
    }
    return op.dispatch<types - dtypes::halves>([&]<class T>() {
      return detail::bind_unary(op, detail::unary_loop<Op, T>(op.instruction_set()), detail::parameter_of<Op>(op));
    });
  }

  static std::optional<detail::Epilogue> as_epilogue(Inference& /*op*/, int /*input*/,
                                                     InstructionSet /*instructions*/) {
    return detail::Epilogue{.clamp = {{Op::bounds.first, Op::bounds.second}}};
  }

  template <DTypeSet types = Op::types>
  static detail::Formula formula(Inference& op, InstructionSet instructions) {
    return detail::Formula::for_dtype<types>(op.dtype(0), [&]<class T>() {
      const detail::UnaryLoop loop = detail::unary_loop<Op, T>(instructions);
      return detail::Formula::of_map(op, detail::primitive_of<Op, T>(loop, instructions, detail::parameter_of<Op>(op)));
    });
  }
};

}  // namespace runnel
