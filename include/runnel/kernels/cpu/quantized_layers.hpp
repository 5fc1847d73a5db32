#pragma once

#include <runnel/detail/kernels/broadcast.hpp>
#include <runnel/detail/kernels/byte_depthwise.hpp>
#include <runnel/detail/kernels/int16_depthwise.hpp>
#include <runnel/detail/kernels/padded_images.hpp>
#include <runnel/detail/kernels/quantized_attributes.hpp>
#include <runnel/detail/kernels/quantized_gemm.hpp>
#include <runnel/kernels/cpu/matmul.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/quantized_layers.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

namespace runnel {

template <>
struct Kernel<ops::Rescale, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    op.may_overwrite(0);
    if (op.dtype(0) == DType::float32 && detail::byte_types.contains(op.output_dtype())) return quantize(op);
    return dispatch<ops::Rescale::types, Launch>(op.dtype(0), [&]<class From>() {
      return dispatch<ops::Rescale::types, Launch>(op.output_dtype(), [&]<class To>() {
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
        op, [loop = detail::quantizing_loop(detail::usable_features(op.instruction_set())),
             scale = op.attribute<float>("scale"),
             rounding =
                 detail::IntegerRounding::of(op.output_dtype(), op.attribute<Index>("output_zero_point"), low, high)](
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
struct Kernel<ops::QLinearBinary, Cpu> {
  template <DTypeSet types = ops::QLinearBinary::types>
  static Launch bind(Binding& op) {
    const Shape shape = op.output_shape();
    const detail::QuantizedArithmetic arithmetic = arithmetic_of(op);
    const auto loop = dispatch<types, detail::QuantizedBinaryLoop>(op.dtype(0), [&]<class T>() {
      if constexpr (sizeof(T) == 2) {
        return int16_loop<T>(arithmetic.function, op.instruction_set());
      } else {
        op.may_overwrite(0);
        op.may_overwrite(1);
        return detail::byte_binary_loop(detail::usable_features(op.instruction_set()));
      }
    });
    op.count_operations(static_cast<double>(shape.size()));
    const detail::LoopNest<2> nest(shape.dims(), {detail::broadcast_strides(op.shape(0).dims(), shape.rank()),
                                                  detail::broadcast_strides(op.shape(1).dims(), shape.rank())});
    return [=, size = shape.size(), bytes = size_of(op.dtype(0))](const Call& call) {
      detail::for_each_part(call, nest, size, {Cost::of_moving_an_element},
                            [&](const detail::LoopNest<2>::Offsets& at, Index position, Index rows, Index columns) {
                              loop(arithmetic, {.x = call.input<std::byte>(0) + at[0] * bytes,
                                                .y = call.input<std::byte>(1) + at[1] * bytes,
                                                .z = call.output<std::byte>() + position * bytes,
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
  template <class T>
  static detail::QuantizedBinaryLoop int16_loop(detail::QuantizedFunction function, InstructionSet instructions) {
    using enum detail::QuantizedFunction;
    const std::array loops{detail::widest<&combine<T, add>>(instructions),
                           detail::widest<&combine<T, multiply>>(instructions),
                           detail::widest<&combine<T, squared_difference>>(instructions),
                           detail::widest<&combine<T, prelu>>(instructions)};
    return loops[static_cast<std::size_t>(function)];
  }

  template <class T, detail::QuantizedFunction function>
  static void combine(const detail::QuantizedArithmetic& shared, const detail::BinaryBlock& block) {
    const detail::QuantizedArithmetic arithmetic = shared;  // which no store can change
    const auto real = [&](int side, T integer) {
      return (integer - arithmetic.zero_points[side]) * arithmetic.scales[side];
    };
    for (Index row = 0; row < block.rows; ++row) {
      const T* const x = static_cast<const T*>(block.x) + row * block.x_row_stride;
      const T* const y = static_cast<const T*>(block.y) + row * block.y_row_stride;
      T* __restrict const z = static_cast<T*>(block.z) + row * block.columns;
      const auto run = [&](Index x_step, Index y_step) {
        for (Index i = 0; i < block.columns; ++i) {
          z[i] = arithmetic.rounding.to<T>(
              detail::apply_quantized_function(function, real(0, x[i * x_step]), real(1, y[i * y_step])));
        }
      };
      // Constant steps let the compiler vectorise.
      block.x_moves ? (block.y_moves ? run(1, 1) : run(1, 0)) : run(0, block.y_moves ? 1 : 0);
    }
  }

  /// The operands are scaled so that the function of them counts in steps of the result.
  static detail::QuantizedArithmetic arithmetic_of(const Binding& op) {
    using enum detail::QuantizedFunction;
    const auto name = op.attribute<std::string>("function");
    const detail::QuantizedFunction function =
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

namespace detail {

/// `T` is int16, or int8 for either kind of byte. The channels of one matrix start `matrix_step` after those of the one
/// before.
template <class T>
auto requantizing_gemm(Binding& op, const GemmShape& shape, Index matrix_step, CpuFeatures usable) {
  Rescaling rescaling = rescaling_of(op);
  rescaling.matrix_step = matrix_step;
  return QuantizedGemm<std::conditional_t<sizeof(T) == 1, RequantizingTypes, Int16Types>>(op, shape,
                                                                                          std::move(rescaling), usable);
}

template <class T>
Launch bind_product(ops::QLinearMatMul /*op*/, Binding& op, CpuFeatures usable) {
  const GemmShape shape =
      batched_gemm(op.shape(0).dims(), op.shape(1).dims(), op.output_shape().dims(), op.attribute<bool>("adj_y"), 1);
  return [gemm = requantizing_gemm<T>(op, shape, 0, usable)](const Call& call) {
    gemm(call, call.input<T>(0), call.input<std::int8_t>(1));
  };
}

template <class T>
Launch bind_product(ops::QLinearConv2D /*op*/, Binding& op, CpuFeatures usable) {
  const Shape weights = op.shape(1);
  const Window window = ops::Conv2D::window_of(op, op.shape(0), ops::QLinearConv2D::as_filter(weights));
  const PaddedImages<T> padded(op, window, static_cast<T>(op.attribute<Index>("input_zero_point")));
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
  return [padded, gemm = requantizing_gemm<T>(op, shape, columns, usable)](const Call& call) {
    gemm(call, padded(call, call.input<T>(0)), call.input<std::int8_t>(1));
  };
}

template <class T>
Launch bind_product(ops::QLinearDepthwiseConv2D /*op*/, Binding& op, CpuFeatures usable) {
  const Window window = ops::Conv2D::window_of(op, op.shape(0), ops::QLinearDepthwiseConv2D::as_filter(op.shape(1)));
  if constexpr (sizeof(T) == 1) {
    return ByteDepthwiseConvolution(op, window, usable);
  } else {
    return Int16DepthwiseConvolution(op, window, usable);
  }
}

}  // namespace detail

template <detail::OneOf<ops::QLinearMatMul, ops::QLinearConv2D, ops::QLinearDepthwiseConv2D> Op>
struct Kernel<Op, Cpu> {
  using passes = detail::PassList<detail::HoistStrides>;

  template <DTypeSet types = Op::types>
  static Launch bind(Binding& op) {
    return bind_with<types>(op, detail::usable_features(op.instruction_set()));
  }

  template <DTypeSet types = Op::types>
  static Launch bind_with(Binding& op, detail::CpuFeatures usable) {
    return dispatch<types, Launch>(
        op.dtype(0), [&]<class T>() { return detail::bind_product<std::make_signed_t<T>>(Op(), op, usable); });
  }
};

}  // namespace runnel
