// Products of quantised bytes by int8 weights, on the GEMM driver.
#pragma once

#include <runnel/detail/kernels/gemm.hpp>
#include <runnel/detail/kernels/quantized_loops.hpp>
#include <runnel/detail/kernels/widest.hpp>
#include <runnel/detail/ops/arithmetic.hpp>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <numeric>
#include <vector>

namespace runnel::detail {

/// Sums each column of each matrix of a GEMM's int8 weights, less their zero point.
class ColumnSums {
 public:
  ColumnSums(const GemmShape& shape, std::int32_t zero_point, InstructionSet instructions)
      : batches_(shape.batches), strides_(shape.weights), columns_(shape.columns), instructions_(instructions) {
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
    return op.packed(*strides_.input, DType::int8, detail::format("column sums {} {}", key, batches_.matrix_axes()),
                     [&](const Tensor& weights) {
                       Tensor sums = Tensor::uninitialized(DType::int32, {size()});
                       (*this)(weights.values<std::int8_t>().data(), sums.mutable_values<std::int32_t>().data());
                       return Packing(sums);
                     });
  }

 private:
  void add_matrix(const std::int8_t* __restrict weights, std::int32_t* __restrict sums) const {
    const auto [input, depth_stride, column_stride] = strides_;
    const Index columns = columns_;
    const auto add = [](std::int32_t sum, std::int8_t weight) { return plus<std::int32_t>(sum, weight); };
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
  Index depth_ = 0;
  std::int32_t start_;
};

/// One value for each channel of the node's result, from one for all or one for each, and then a panel of zeros.
template <class T>
std::vector<T> for_each_channel(Binding& op, std::span<const T> given) {
  const Index channels = op.output_shape().back();
  op.count_table(channels, sizeof(T));
  std::vector<T> values(channels + max_panel_columns);
  for (Index c = 0; c < channels; ++c) values[c] = given[given.size() == 1 ? 0 : c];
  return values;
}

inline ByteRounding result_rounding(const Binding& op) {
  return ByteRounding::of(op.output_dtype(), op.attribute<Index>("output_zero_point"), op.attribute<Index>("low"),
                          op.attribute<Index>("high"));
}

/// All of it that the attributes and the bias of a `QuantizedProduct` give.
inline Rescaling rescaling_of(Binding& op) {
  const std::uint8_t flip = sign_flip(op.dtype(0));
  return {.scales = for_each_channel<float>(op, op.attribute<std::vector<float>>("scales")),
          .bias = for_each_channel(op, op.value(2).values<std::int32_t>()),
          .input_flip = flip,
          .input_zero_point = static_cast<std::int32_t>(op.attribute<Index>("input_zero_point") - flip),
          .weight_zero_point = static_cast<std::int32_t>(op.attribute<Index>("weights_zero_point")),
          .rounding = result_rounding(op)};
}

/// The GEMM of a `QuantizedProduct`. The channels of one matrix start `matrix_step` after those of the one before.
class RequantizingGemm {
 public:
  RequantizingGemm(Binding& op, GemmShape shape, Index matrix_step, CpuFeatures usable)
      : sums_(shape, static_cast<std::int32_t>(op.attribute<Index>("weights_zero_point")), op.instruction_set()),
        rescaling_(make_rescaling(op, shape, matrix_step)),
        gemm_(op, rescaled(std::move(shape)), int8_microkernel<RequantizingTypes>(usable)) {}

  void operator()(const Call& call, const std::int8_t* left) const {
    const auto* const weights = call.input<std::int8_t>(1);
    if (!rescaling_->column_sums) sums_(weights, call[rescaling_->changing_sums]);
    gemm_(call, left, weights, call.output<std::int8_t>());
  }

 private:
  std::shared_ptr<const Rescaling> make_rescaling(Binding& op, const GemmShape& shape, Index matrix_step) const {
    const auto rescaling = std::make_shared<Rescaling>(rescaling_of(op));
    rescaling->columns = shape.columns;
    rescaling->matrix_step = matrix_step;
    rescaling->column_sums = sums_.of_constant(op);
    if (!rescaling->column_sums) rescaling->changing_sums = op.scratch<std::int32_t>(sums_.size());
    return rescaling;
  }

  GemmShape rescaled(GemmShape shape) const {
    shape.rescaling = rescaling_;
    return shape;
  }

  ColumnSums sums_;
  std::shared_ptr<const Rescaling> rescaling_;
  Gemm<RequantizingTypes> gemm_;
};

}  // namespace runnel::detail
