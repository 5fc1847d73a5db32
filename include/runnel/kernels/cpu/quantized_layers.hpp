#pragma once

#include <runnel/detail/kernels/broadcast.hpp>
#include <runnel/detail/kernels/byte_depthwise.hpp>
#include <runnel/detail/kernels/padded_images.hpp>
#include <runnel/detail/kernels/requantizing_gemm.hpp>
#include <runnel/kernels/cpu/matmul.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/quantized_layers.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>

namespace runnel {

template <>
struct Kernel<ops::Requantize, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    op.may_overwrite(0);
    if (op.dtype(0) == DType::float32 && detail::byte_types.contains(op.output_dtype())) return quantize(op);
    return dispatch<ops::Requantize::types, Launch>(op.dtype(0), [&]<class From>() {
      return dispatch<ops::Requantize::types, Launch>(op.output_dtype(), [&]<class To>() {
        return in_ranges<From, To>(
            op,
            [loop = detail::widest<&convert<From, To>>(op.instruction_set()),
             before = static_cast<float>(op.attribute<Index>("input_zero_point")), scale = op.attribute<float>("scale"),
             after = static_cast<float>(op.attribute<Index>("output_zero_point"))](const From* x, To* y, Index count) {
              loop(x, y, count, before, scale, after);
            });
      });
    });
  }

 private:
  template <class From, class To, class Loop>
  static Launch in_ranges(const Binding& op, Loop loop) {
    return [loop, size = op.shape(0).size()](const Call& call) {
      constexpr Index item = 256;
      call.parallel_for(detail::ceil_div(size, item), {item * Cost::of_moving_an_element},
                        [&](Index first, Index last) {
                          loop(call.input<From>(0) + first * item, call.output<To>() + first * item,
                               std::min(last * item, size) - first * item);
                        });
    };
  }

  static Launch quantize(const Binding& op) {
    const auto [low, high] = detail::integer_range(op.output_dtype());
    return in_ranges<float, std::uint8_t>(
        op,
        [loop = detail::quantizing_loop(detail::usable_features(op.instruction_set())),
         scale = op.attribute<float>("scale"),
         rounding = detail::ByteRounding::of(op.output_dtype(), op.attribute<Index>("output_zero_point"), low, high)](
            const float* x, std::uint8_t* y, Index count) { loop(x, y, count, scale, rounding); });
  }

  template <class From, class To>
  static void convert(const From* x, To* y, Index count, float before, float scale, [[maybe_unused]] float after) {
    for (Index i = 0; i < count; ++i) {
      const float steps = (static_cast<float>(x[i]) - before) * scale;
      if constexpr (std::floating_point<To>) {
        y[i] = steps;
      } else {
        // The bounds come after the rounding, or the compiler would branch to their rounded values.
        const float whole = detail::round_if_small(steps) + after;
        constexpr auto least = static_cast<float>(std::numeric_limits<To>::min());
        constexpr auto most = static_cast<float>(std::numeric_limits<To>::max());
        y[i] = static_cast<To>(static_cast<std::int32_t>(std::min(std::max(least, whole), most)));
      }
    }
  }
};

template <>
struct Kernel<ops::QuantizedBinary, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    const Shape shape = op.output_shape();
    op.may_overwrite(0);
    op.may_overwrite(1);
    op.count_operations(static_cast<double>(shape.size()));
    const detail::LoopNest<2> nest(shape.dims(), {detail::broadcast_strides(op.shape(0).dims(), shape.rank()),
                                                  detail::broadcast_strides(op.shape(1).dims(), shape.rank())});
    return [nest, size = shape.size(), arithmetic = arithmetic_of(op),
            loop = detail::byte_binary_loop(detail::usable_features(op.instruction_set()))](const Call& call) {
      detail::for_each_part(call, nest, size, {Cost::of_moving_an_element},
                            [&](const detail::LoopNest<2>::Offsets& at, Index position, Index rows, Index columns) {
                              loop(arithmetic, {.x = call.input<std::byte>(0) + at[0],
                                                .y = call.input<std::byte>(1) + at[1],
                                                .z = call.output<std::byte>() + position,
                                                .rows = rows,
                                                .columns = columns,
                                                .x_row_stride = nest.rows.strides[0],
                                                .y_row_stride = nest.rows.strides[1],
                                                .x_moves = nest.columns.strides[0] != 0,
                                                .y_moves = nest.columns.strides[1] != 0});
                            });
    };
  }

 private:
  /// The operands are scaled so that the function of them counts in steps of the result.
  static detail::ByteArithmetic arithmetic_of(const Binding& op) {
    using enum detail::ByteFunction;
    const auto name = op.attribute<std::string>("function");
    const detail::ByteFunction function =
        name == "add" ? add : (name == "multiply" ? multiply : (name == "prelu" ? prelu : squared_difference));
    const auto step = op.attribute<float>("output_scale");
    const float unit = function == squared_difference ? std::sqrt(step) : step;
    const bool is_product = function == multiply || function == prelu;
    const std::array scales = {op.attribute<float>("x_scale") / unit,
                               op.attribute<float>("y_scale") / (is_product ? 1 : unit)};
    const auto zero_point = [&](const char* attribute) {
      return static_cast<float>(op.attribute<Index>(attribute) - detail::sign_flip(op.dtype(0)));
    };
    return {function, scales, {zero_point("x_zero_point"), zero_point("y_zero_point")}, detail::result_rounding(op)};
  }
};

template <>
struct Kernel<ops::QuantizedMean, Cpu> {
  template <DTypeSet types = ops::QuantizedMean::types>
  static Launch bind(Binding& op) {
    const Shape shape = op.shape(0);
    const auto first_axis = static_cast<int>(op.attribute<Index>("first_axis"));
    const auto last_axis = static_cast<int>(op.attribute<Index>("last_axis"));
    const Index terms = shape.size(first_axis, last_axis);
    require(terms <= most_terms, "a quantised mean can have at most {} terms, not {}", most_terms, terms);
    const Index inner = shape.size(last_axis, shape.rank());
    const Index parts = detail::ceil_div(inner, part);
    const Cost cost{static_cast<double>(terms * std::min(inner, part)) + 4 * Cost::of_moving_an_element};
    return dispatch<types, Launch>(op.dtype(0), [&]<class T>() {
      return [=, items = shape.size(0, first_axis) * parts, add = detail::widest<&add_terms<T>>(op.instruction_set()),
              start = static_cast<std::int32_t>(-terms * op.attribute<Index>("input_zero_point")),
              scale = op.attribute<float>("scale") / static_cast<float>(std::max<Index>(terms, 1)),
              rounding = detail::result_rounding(op)](const Call& call) {
        call.parallel_for(items, cost, [&](Index first, Index last) {
          std::array<std::int32_t, part> sums;
          for (Index item = first; item < last; ++item) {
            const Index column = item % parts * part;
            const Index count = std::min(part, inner - column);
            std::fill_n(sums.begin(), count, start);
            add(call.input<T>(0) + item / parts * terms * inner + column, terms, inner, count, sums.data());
            std::transform(sums.begin(), sums.begin() + count,
                           call.output<std::uint8_t>() + item / parts * inner + column,
                           [=](std::int32_t sum) { return rounding(static_cast<float>(sum) * scale); });
          }
        });
      };
    });
  }

 private:
  static constexpr Index part = 256;
  static constexpr Index most_terms = std::numeric_limits<std::int32_t>::max() / 256;

  template <class T>
  static void add_terms(const T* __restrict from, Index terms, Index stride, Index count,
                        std::int32_t* __restrict sums) {
    if (stride == 1) {
      *sums = std::accumulate(from, from + terms, *sums);
      return;
    }
    for (Index term = 0; term < terms; ++term, from += stride) {
      for (Index i = 0; i < count; ++i) sums[i] += from[i];
    }
  }
};

namespace detail {

inline Launch bind_product(ops::QuantizedMatMul /*op*/, Binding& op, CpuFeatures usable) {
  const GemmShape shape =
      batched_gemm(op.shape(0).dims(), op.shape(1).dims(), op.output_shape().dims(), op.attribute<bool>("adj_y"), 1);
  return [gemm = RequantizingGemm(op, shape, 0, usable)](const Call& call) { gemm(call, call.input<std::int8_t>(0)); };
}

inline Launch bind_product(ops::QuantizedConv2D /*op*/, Binding& op, CpuFeatures usable) {
  const Shape weights = op.shape(1);
  const Window window = ops::Conv2D::window_of(op, op.shape(0), ops::QuantizedConv2D::as_filter(weights));
  const PaddedImages<std::int8_t> padded(op, window, static_cast<std::int8_t>(op.attribute<Index>("input_zero_point")));
  const Index groups = window.channels / weights[3];
  const Index columns = weights[0] / groups;
  const Index depth = weights.size(1, 4);
  offer_output_pitch(op);
  const GemmShape shape{.rows = padded.pixels(),
                        .segments = padded.taps(weights[3]),
                        .columns = columns,
                        .output_stride = output_pitch(op, weights[0]),
                        .weights = {.input = 1, .depth_stride = 1, .column_stride = depth},
                        .batches = {{groups, weights[3], columns * depth, columns}}};
  return [padded, gemm = RequantizingGemm(op, shape, columns, usable)](const Call& call) {
    gemm(call, padded(call, call.input<std::int8_t>(0)));
  };
}

inline Launch bind_product(ops::QuantizedDepthwiseConv2D /*op*/, Binding& op, CpuFeatures usable) {
  return ByteDepthwiseConvolution(
      op, ops::Conv2D::window_of(op, op.shape(0), ops::QuantizedDepthwiseConv2D::as_filter(op.shape(1))), usable);
}

}  // namespace detail

template <detail::OneOf<ops::QuantizedMatMul, ops::QuantizedConv2D, ops::QuantizedDepthwiseConv2D> Op>
struct Kernel<Op, Cpu> {
  using passes = detail::PassList<detail::HoistStrides>;

  static Launch bind(Binding& op) {
    return detail::bind_product(Op(), op, detail::usable_features(op.instruction_set()));
  }
};

}  // namespace runnel
