#pragma once

#include <runnel/detail/core/loop_nest.hpp>
#include <runnel/detail/core/strided_copy.hpp>
#include <runnel/detail/kernels/gemm.hpp>
#include <runnel/detail/kernels/quantized_gemm.hpp>
#include <runnel/kernels/cpu/cast.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/matmul.hpp>

#include <algorithm>
#include <array>
#include <complex>
#include <concepts>
#include <cstdint>
#include <optional>

namespace runnel {
namespace detail {

/// Matrices of `a` times matrices of `b`, with the batches broadcast. Only `b` may lie transposed. `b_input` is the
/// node's input that is `b`, unless the kernel computes `b`.
[[gnu::cold]] inline GemmShape batched_gemm(const Dims& a, const Dims& b, const Dims& result, bool b_is_transposed,
                                            std::optional<int> b_input) {
  const int last = static_cast<int>(result.size()) - 1;
  Dims b_strides = broadcast_strides(b, result.size());
  if (b_is_transposed) std::swap(b_strides[last - 1], b_strides[last]);
  return dense_gemm(result, with_dim(broadcast_strides(a, result.size()), last, 0), with_dim(b_strides, last - 1, 0),
                    a.back(), {.input = b_input, .depth_stride = b_strides[last - 1]});
}

inline Dims transposed_if(bool swaps, const Shape& matrices) {
  Dims dims = matrices.dims();
  if (swaps) std::swap(dims[dims.size() - 2], dims.back());
  return dims;
}

/// An operand with its last two axes swapped, and perhaps conjugated, in scratch memory.
template <class T>
class Adjoint {
 public:
  [[gnu::cold]] Adjoint(Binding& op, const Shape& shape, bool conjugates)
      : matrices_(shape.size(0, shape.rank() - 2)),
        rows_(shape.back()),
        columns_(shape[shape.rank() - 2]),
        strips_(ceil_div(rows_, strip_rows)),
        strip_(dtype_of<T>, {strip_rows, columns_}, {0, {1, rows_}}),
        last_strip_(dtype_of<T>, {rows_ - std::max<Index>(strips_ - 1, 0) * strip_rows, columns_}, {0, {1, rows_}}),
        result_(op.scratch<T>(shape.size())),
        conjugated_(conjugates ? shape.size() : 0) {}

  const T* operator()(const Call& call, const T* operand) const {
    T* result = call[result_];
    const Cost cost{4 * Cost::of_moving_an_element * static_cast<double>(std::min(strip_rows, rows_) * columns_)};
    call.parallel_for(matrices_ * strips_, cost, [&](Index first, Index last) {
      for (Index i = first; i < last; ++i) {
        const Index matrix = i / strips_ * rows_ * columns_;
        const Index row = i % strips_ * strip_rows;
        (row + strip_rows < rows_ ? strip_ : last_strip_)(operand + matrix + row, result + matrix + row * columns_);
      }
    });
    if constexpr (Complex<T>) std::transform(result, result + conjugated_, result, [](T x) { return std::conj(x); });
    return result;
  }

 private:
  static constexpr Index strip_rows = 32;

  Index matrices_;
  Index rows_;  // of the result
  Index columns_;
  Index strips_;
  StridedCopy strip_;
  StridedCopy last_strip_;
  Scratch<T> result_;
  Index conjugated_;
};

/// Without `packs_b`, the result may be called with another right operand than input 1. `narrow_weights` is as for
/// `Gemm`.
template <class Types, bool narrow_weights = false>
[[gnu::cold]] Launch bind_matmul(Binding& op, bool transpose_a, bool transpose_b, bool conjugates,
                                 bool packs_b = true) {
  using A = typename Types::Input;
  using B = typename Types::Weight;
  using C = typename Types::Result;
  const Shape a = op.shape(0);
  const Shape b = op.shape(1);
  const Shape c = op.output_shape();
  std::optional<Adjoint<A>> adjoint_a;
  std::optional<Adjoint<B>> adjoint_b;
  if (transpose_a) adjoint_a.emplace(op, a, conjugates);
  // Packing reads `b` either way round, but does not conjugate.
  if (transpose_b && conjugates && Complex<B>) adjoint_b.emplace(op, b, true);
  GemmShape shape = batched_gemm(transposed_if(transpose_a, a), transposed_if(adjoint_b.has_value(), b), c.dims(),
                                 transpose_b && !adjoint_b, adjoint_b || !packs_b ? std::nullopt : std::optional(1));
  shape.ports = {adjoint_a ? std::nullopt : std::optional(0), true};
  const Gemm<Types, narrow_weights> gemm(op, shape);
  gemm.offer_parameters(op);
  if (!adjoint_a && !adjoint_b) {
    return [gemm](const Call& call) { gemm(call, call.input<A>(0), call.input<B>(1), call.output<C>()); };
  }
  if constexpr (std::same_as<Types, GemmTypes<float>>) {
    if (adjoint_a && packs_b) {  // as in the gradient of weights, which an optimiser can take a few rows at a time
      gemm.offer_lines(op, [adjoint = *adjoint_a](const Call& call) { return adjoint(call, call.input<A>(0)); });
    }
  }
  return [=](const Call& call) {
    gemm(call, adjoint_a ? (*adjoint_a)(call, call.input<A>(0)) : call.input<A>(0),
         adjoint_b ? (*adjoint_b)(call, call.input<B>(1)) : call.input<B>(1), call.output<C>());
  };
}

}  // namespace detail

template <std::derived_from<detail::MatrixProduct> Op>
struct Kernel<Op, Cpu> : detail::TakesEpilogue {
  static bool takes_epilogue(Inference& /*op*/) { return true; }

  template <DTypeSet types = Op::types>
  static Launch bind(Binding& op) {
    const bool transpose_a = op.attribute<bool>(Op::flags[0]);
    const bool transpose_b = op.attribute<bool>(Op::flags[1]);
    return op.dispatch<types>([&]<class T>() {
      return detail::bind_matmul<detail::GemmTypes<T>, detail::may_be_widened<T, types>>(op, transpose_a, transpose_b,
                                                                                         Op::conjugates);
    });
  }
};

template <>
struct Kernel<ops::BatchMatMulV3, Cpu> : detail::TakesEpilogue {
  static bool takes_epilogue(Inference& op) {
    return op.dtype(0) == op.output_dtype() && op.dtype(1) == op.output_dtype();
  }

  template <class Lazy = void>
  static Launch bind(Binding& op) {
    const DType result = op.output_dtype();
    if (op.dtype(0) == result && op.dtype(1) == result) return Kernel<ops::BatchMatMulV2, Cpu>::bind(op);
    if (result != DType::int32) return converting<float, float_operands>(op);
    if (!bytes.contains(op.dtype(0)) || !bytes.contains(op.dtype(1)))
      return converting<std::int32_t, integer_operands>(op);
    return multiply_bytes(op);
  }

 private:
  static constexpr DTypeSet bytes = {DType::int8, DType::uint8};
  static constexpr DTypeSet integer_operands = bytes | DTypeSet{DType::int32};
  static constexpr DTypeSet float_operands = bytes | dtypes::halves | DTypeSet{DType::float32};

  /// It runs on the kernels of quantised layers, for which a uint8 is an int8 with a zero point of -128.
  template <class Lazy = void>
  static Launch multiply_bytes(Binding& op) {
    const bool is_adjoint = op.attribute<bool>("adj_x");
    const detail::GemmShape shape =
        detail::batched_gemm(detail::transposed_if(is_adjoint, op.shape(0)), op.shape(1).dims(),
                             op.output_shape().dims(), op.attribute<bool>("adj_y"), 1);
    const std::uint8_t flip = detail::sign_flip(op.dtype(0));
    const detail::QuantizedGemm<detail::ByteProductTypes> gemm(
        op, shape,
        {.input_flip = flip, .input_zero_point = -flip, .weight_zero_point = -detail::sign_flip(op.dtype(1))},
        detail::usable_features(op.instruction_set()));
    std::optional<detail::Adjoint<std::int8_t>> adjoint;
    if (is_adjoint) adjoint.emplace(op, op.shape(0), false);
    return [=](const Call& call) {
      const auto* const left = call.input<std::int8_t>(0);
      gemm(call, adjoint ? (*adjoint)(call, left) : left, call.input<std::int8_t>(1));
    };
  }

  /// Converts the operands to `T` in each run, and the result from it. Each of the three is one of `types`.
  template <class T, DTypeSet types>
  static Launch converting(Binding& op) {
    using Loop = void (*)(const void*, void*, Index);
    const auto reader = [&](int input) {
      return dispatch<types, Loop>(op.dtype(input), []<class From>() { return &detail::convert_all<T, From>; });
    };
    const std::array sizes = {op.shape(0).size(), op.shape(1).size(), op.output_shape().size()};
    return [sizes, read_a = reader(0), read_b = reader(1),
            write = dispatch<types, Loop>(op.output_dtype(), []<class To>() { return &detail::convert_all<To, T>; }),
            a = op.scratch<T>(sizes[0]), b = op.scratch<T>(sizes[1]), c = op.scratch<T>(sizes[2]),
            product = detail::bind_matmul<detail::GemmTypes<T>>(
                op, op.attribute<bool>("adj_x"), op.attribute<bool>("adj_y"), false, false)](const Call& call) {
      read_a(call.input(0), call[a], sizes[0]);
      read_b(call.input(1), call[b], sizes[1]);
      const std::array<void*, 3> operands = {call[a], call[b], call[c]};
      product(detail::internals(call).with(operands.data()));
      write(call[c], call.output(), sizes[2]);
    };
  }
};

}  // namespace runnel
