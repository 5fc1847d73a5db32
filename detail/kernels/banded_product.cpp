#include "banded_product.hpp"

#include <runnel/detail/kernels/widest.hpp>
#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/detail/ops/dimensions.hpp>

#include <algorithm>

namespace runnel::detail {
namespace {

/// The product on a tensor that is seen as `[blocks, rows, width]`.
class BoundBandedProduct {
 public:
  BoundBandedProduct(Binding& op, int axis, bool is_transposed)
      : blocks_(op.shape(0).size(0, axis)),
        rows_(op.shape(0)[axis]),
        columns_(op.output_shape()[axis]),
        width_(op.shape(0).size(axis + 1, op.shape(0).rank())),
        row_stride_(is_transposed ? 1 : columns_),
        column_stride_(is_transposed ? rows_ : 1),
        bands_(bands_of(op.value(1), is_transposed)),
        is_finite_(op.scratch<bool>(blocks_)),
        instructions_(op.instruction_set()) {
    for (const ColumnBand& band : bands_) taps_ += static_cast<double>(band.end - band.first);
    op.count_operations(2 * taps_ * static_cast<double>(blocks_ * width_));
  }

  void operator()(const Call& call) const {
    const double row_cost = Cost::of_moving_an_element * static_cast<double>(width_);
    call.parallel_for(blocks_, {row_cost * static_cast<double>(rows_)}, [&](Index first, Index last) {
      run_widest(instructions_, [&] {
        for (Index block = first; block < last; ++block) call[is_finite_][block] = is_all_finite(call, block);
      });
    });
    const Cost cost{row_cost * (1 + taps_ / static_cast<double>(columns_))};
    call.parallel_for(blocks_ * columns_, cost, [&](Index first, Index last) {
      run_widest(instructions_, [&] {
        for (Index i = first; i < last; ++i) sum_rows(call, i / columns_, i % columns_);
      });
    });
  }

 private:
  bool is_all_finite(const Call& call, Index block) const {
    const float* const x = call.input<float>(0) + block * rows_ * width_;
    unsigned others = 0;
    for (Index i = 0, size = rows_ * width_; i < size; ++i) others |= unsigned{!is_finite(x[i])};
    return others == 0;
  }

  /// Zero times an infinity or a NaN is NaN, so a block that has one is multiplied by the zeros too.
  void sum_rows(const Call& call, Index block, Index column) const {
    const ColumnBand band = call[is_finite_][block] ? bands_[column] : ColumnBand{0, rows_};
    const Index width = width_;
    const auto weight = [&](Index row) { return call.input<float>(1)[row * row_stride_ + column * column_stride_]; };
    const float* __restrict x = call.input<float>(0) + (block * rows_ + band.first) * width;
    float* __restrict const y = call.output<float>() + (block * columns_ + column) * width;
    std::transform(x, x + width, y, [factor = weight(band.first)](float value) { return factor * value; });
    for (Index row = band.first + 1; row < band.end; ++row) {
      x += width;
      const float factor = weight(row);
      for (Index i = 0; i < width; ++i) y[i] += factor * x[i];
    }
  }

  Index blocks_;
  Index rows_;
  Index columns_;
  Index width_;
  Index row_stride_;  // these two are the matrix's
  Index column_stride_;
  std::vector<ColumnBand> bands_;
  double taps_ = 0;  // how many weights all the bands hold
  Scratch<bool> is_finite_;
  InstructionSet instructions_;
};

}  // namespace

std::vector<ColumnBand> bands_of(const Tensor& matrix, bool is_transposed) {
  const Index rows = matrix.shape()[is_transposed ? 1 : 0];
  const Index columns = matrix.shape()[is_transposed ? 0 : 1];
  const std::span<const float> weights = matrix.values<float>();
  std::vector<ColumnBand> bands(columns, {0, rows});
  for (Index column = 0; column < columns; ++column) {
    const auto is_zero = [&](Index row) {
      return weights[is_transposed ? column * rows + row : row * columns + column] == 0;
    };
    ColumnBand& band = bands[column];
    while (band.first + 1 < band.end && is_zero(band.first)) ++band.first;
    while (band.first + 1 < band.end && is_zero(band.end - 1)) --band.end;
  }
  return bands;
}

void BandedProduct::infer(Inference& op) {
  const auto axis = static_cast<int>(op.attribute<Index>("axis"));
  const bool is_transposed = op.attribute<bool>("transpose_matrix");
  const PartialShape& x = op.shape_of_rank_at_least(0, axis + 1);
  const PartialShape matrix = op.shape(1, 2);
  if (!x.has_rank()) return;
  require(compatible(x[axis], matrix[is_transposed ? 1 : 0]), "cannot multiply axis {} of {} by {}", axis, x, matrix);
  op.set_output(with_dim(x.dims(), axis, matrix[is_transposed ? 0 : 1]));
}

Launch BandedProduct::bind(Binding& op) {
  return BoundBandedProduct(op, static_cast<int>(op.attribute<Index>("axis")), op.attribute<bool>("transpose_matrix"));
}

}  // namespace runnel::detail
