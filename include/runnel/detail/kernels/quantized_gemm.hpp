// Products of bytes or of int16 by int8 weights, on the GEMM driver.
#pragma once

#include <runnel/detail/kernels/gemm.hpp>
#include <runnel/detail/kernels/quantized_loops.hpp>
#include <runnel/detail/kernels/widest.hpp>
#include <runnel/detail/ops/arithmetic.hpp>

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <memory>
#include <numeric>
#include <span>

namespace runnel::detail {

/// The microkernels multiply by int8. Weights of uint8 become the int8 that are 128 less as they are packed.
inline Microkernel with_unsigned_weights(Microkernel kernel) {
  constexpr std::uint8_t flip = sign_flip(DType::uint8);
  kernel.types.weight = DType::uint8;
  kernel.pack = [](const PanelStrip& strip, const void* matrix, void* packed) {
    pack_grouped_strip<std::uint8_t>(strip, matrix, packed);
    for (std::uint8_t& bits :
         std::span(static_cast<std::uint8_t*>(packed), round_up(strip.depth, strip.group) * strip.width))
      bits ^= flip;
  };
  kernel.unpack = [](const PanelStrip& strip, const void* packed, void* matrix) {
    for (Index k = 0; k < strip.depth; ++k) {
      for (Index i = 0; i < strip.columns; ++i) {
        static_cast<std::uint8_t*>(matrix)[k * strip.depth_stride + i * strip.column_stride] =
            static_cast<const std::uint8_t*>(packed)[strip.packed_position(k, i)] ^ flip;
      }
    }
  };
  return kernel;
}

/// Sums each column of each matrix of a GEMM's weights, taken as int8, less their zero point.
class ColumnSums {
 public:
  ColumnSums(const GemmShape& shape, std::int32_t zero_point, InstructionSet instructions, DType dtype = DType::int8)
      : batches_(shape.batches),
        strides_(shape.weights),
        columns_(shape.columns),
        instructions_(instructions),
        dtype_(dtype) {
    for (const Segment& segment : shape.segments) depth_ += segment.length;
    start_ = times(-zero_point, static_cast<std::int32_t>(depth_));
  }

  /// With room for a microkernel to read a panel past the end.
  Index size() const { return add_dims(multiply_dims(batches_.matrices(), columns_), max_panel_columns); }

  void operator()(const std::int8_t* weights, std::int32_t* sums) const {
    std::fill_n(sums, size(), start_);
    for (Index matrix = 0; matrix < batches_.matrices(); ++matrix) {
      run_widest(instructions_, [&] { add_matrix(weights + batches_.matrix_start(matrix), sums + matrix * columns_); });
    }
  }

  /// The sums of the node's constant input, which are made once.
  Tensor of_constant(const Binding& op) const {
    const Dims key{start_, depth_, columns_, strides_.depth_stride, strides_.column_stride};
    return op.packed(*strides_.input, dtype_, detail::format("column sums {} {}", key, batches_.matrix_axes()),
                     [&](const Tensor& weights) {
                       Tensor sums = Tensor::uninitialized(DType::int32, {size()});
                       (*this)(static_cast<const std::int8_t*>(weights.data()),
                               sums.mutable_values<std::int32_t>().data());
                       return Packing(sums);
                     });
  }

 private:
  void add_matrix(const std::int8_t* __restrict weights, std::int32_t* __restrict sums) const {
    const auto [input, depth_stride, column_stride] = strides_;
    const Index columns = columns_;
    const auto add = [flip = sign_flip(dtype_)](std::int32_t sum, std::int8_t bits) {
      return plus<std::int32_t>(sum, static_cast<std::int8_t>(bits ^ flip));
    };
    if (depth_stride == 1) {
      for (Index i = 0; i < columns; ++i) {
        sums[i] = std::accumulate(weights + i * column_stride, weights + i * column_stride + depth_, sums[i], add);
      }
      return;
    }
    for (Index k = 0; k < depth_; ++k) {
      for (Index i = 0; i < columns; ++i) sums[i] = add(sums[i], weights[k * depth_stride + i * column_stride]);
    }
  }

  BatchWalk batches_;
  GemmWeights strides_;
  Index columns_;
  InstructionSet instructions_;
  DType dtype_;
  Index depth_ = 0;
  std::int32_t start_;
};

/// A GEMM on `int8_microkernel<Types>`, whose weights are the node's input 1, and which writes its output.
template <class Types>
class QuantizedGemm {
 public:
  /// It adds to the rescaling what follows from the weights.
  QuantizedGemm(Binding& op, GemmShape shape, Rescaling rescaling, CpuFeatures usable)
      : sums_(shape, rescaling.weight_zero_point, op.instruction_set(), op.dtype(1)),
        rescaling_(with_column_sums(op, shape, std::move(rescaling))),
        gemm_(op, rescaled(std::move(shape)), microkernel(op, usable)) {}

  void operator()(const Call& call, const typename Types::Input* left, const std::int8_t* weights) const {
    if (has_zero_points && !rescaling_->column_sums) sums_(weights, call[rescaling_->changing_sums]);
    gemm_(call, left, weights, call.output<typename Types::Result>());
  }

 private:
  static constexpr bool has_zero_points = !std::same_as<Types, Int16Types>;

  static Microkernel microkernel(const Binding& op, CpuFeatures usable) {
    const Microkernel kernel = int8_microkernel<Types>(usable);
    return std::same_as<Types, ByteProductTypes> && op.dtype(1) == DType::uint8 ? with_unsigned_weights(kernel)
                                                                                : kernel;
  }

  std::shared_ptr<const Rescaling> with_column_sums(Binding& op, const GemmShape& shape, Rescaling rescaling) const {
    rescaling.columns = shape.columns;
    if (has_zero_points) rescaling.column_sums = sums_.of_constant(op);
    if (has_zero_points && !rescaling.column_sums) rescaling.changing_sums = op.scratch<std::int32_t>(sums_.size());
    return std::make_shared<const Rescaling>(std::move(rescaling));
  }

  GemmShape rescaled(GemmShape shape) const {
    shape.rescaling = rescaling_;
    return shape;
  }

  ColumnSums sums_;
  std::shared_ptr<const Rescaling> rescaling_;
  Gemm<Types> gemm_;
};

}  // namespace runnel::detail
