#pragma once

#include <runnel/detail/core/strided_copy.hpp>
#include <runnel/kernels/cpu/slice.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/diagonal.hpp>

#include <algorithm>
#include <concepts>
#include <string>
#include <vector>

namespace runnel {
namespace detail {

/// Pairs the diagonals of a band with their rows in the packed form.
struct BandLayout {
  Shape matrices;
  Band band{};
  std::string align = "LEFT_LEFT";  // how short diagonals are aligned: those above the main one, then those below

  template <class Op>
  static BandLayout of(const Binding& op, const Shape& matrices) {
    BandLayout layout{matrices};
    if (op.input_count() > Op::k_input) layout.band = Band(op.integers(Op::k_input));
    if (Op::aligns) layout.align = choice(op, "align", {"LEFT_RIGHT", "RIGHT_LEFT", "LEFT_LEFT", "RIGHT_RIGHT"});
    return layout;
  }

  std::vector<StridedCopy> copies(DType dtype, bool packs) const {
    const Index rows = matrices[matrices.rank() - 2];
    const Index columns = matrices.back();
    const Index longest = band.longest(rows, columns);
    std::vector<StridedCopy> all;
    for (Index k = std::max(band.lower, 1 - rows); k <= std::min(band.upper, columns - 1); ++k) {
      const Index length = Band(Dims{k}).longest(rows, columns);
      const bool is_left = k >= 0 ? align.starts_with("LEFT") : align.ends_with("LEFT");
      const Layout spread{k >= 0 ? k : -k * columns, {rows * columns, columns + 1}};
      const Layout packed{(band.upper - k) * longest + (is_left ? 0 : longest - length), {band.count() * longest, 1}};
      all.emplace_back(dtype, Dims{matrices.size(0, matrices.rank() - 2), length}, packs ? spread : packed,
                       packs ? packed : spread);
    }
    return all;
  }
};

inline void copy_diagonals(const Call& call, const std::vector<StridedCopy>& copies, int input) {
  for (const StridedCopy& copy : copies) {
    call.stop_check().now();
    copy(call.input(input), call.output(), call.stop_check());
  }
}

/// Copies diagonals from input 0 onto a background of zeros, or of the input `padding_input` if there is one.
inline Launch bind_diagonals(Binding& op, const BandLayout& layout, bool packs, int padding_input) {
  const Shape& matrices = layout.matrices;
  op.count_table(std::min(layout.band.count(), add_dims(matrices[matrices.rank() - 2], matrices.back())),
                 sizeof(StridedCopy));
  return
      [copies = layout.copies(op.dtype(0), packs), fill = StridedCopy::fill(op.dtype(0), op.output_shape().size()),
       zero = Tensor(op.dtype(0), {}), padding_input, is_padded = padding_input < op.input_count()](const Call& call) {
        fill(is_padded ? call.input(padding_input) : zero.data(), call.output(), call.stop_check());
        copy_diagonals(call, copies, 0);
      };
}

}  // namespace detail

template <std::derived_from<ops::MatrixDiag> Op>
struct Kernel<Op, Cpu> {
  static Launch bind(Binding& op) {
    return detail::bind_diagonals(op, detail::BandLayout::of<Op>(op, op.output_shape()), false, 4);
  }
};

template <std::derived_from<ops::MatrixDiagPart> Op>
struct Kernel<Op, Cpu> {
  static Launch bind(Binding& op) {
    return detail::bind_diagonals(op, detail::BandLayout::of<Op>(op, op.shape(0)), true, 2);
  }
};

template <std::derived_from<ops::MatrixSetDiag> Op>
struct Kernel<Op, Cpu> {
  static Launch bind(Binding& op) {
    return [copies = detail::BandLayout::of<Op>(op, op.shape(0)).copies(op.dtype(0), false), dtype = op.dtype(0),
            size = op.shape(0).size()](const Call& call) {
      detail::copy_elements(dtype, call.input(0), call.output(), size);
      detail::copy_diagonals(call, copies, 1);
    };
  }
};

template <>
struct Kernel<ops::Diag, Cpu> {
  static Launch bind(Binding& op) {
    return detail::bind_diagonals(op, {Shape{op.shape(0).size(), op.shape(0).size()}}, false, op.input_count());
  }
};

template <>
struct Kernel<ops::DiagPart, Cpu> {
  static Launch bind(Binding& op) {
    const Index size = op.output_shape().size();
    return detail::bind_copy(op, {op.dtype(0), {size}, {0, {size + 1}}});
  }
};

}  // namespace runnel
