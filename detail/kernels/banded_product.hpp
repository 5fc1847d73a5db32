#pragma once

#include <runnel/kernels/binding.hpp>

#include <string_view>
#include <vector>

namespace runnel::detail {

/// The rows of one column of a matrix outside which that column is zero.
struct ColumnBand {
  Index first;
  Index end;
};

/// The band of each column of a float32 matrix, or of its transpose. It has at least one row.
std::vector<ColumnBand> bands_of(const Tensor& matrix, bool is_transposed);

/// Multiplies the axis `axis` of a float32 tensor by a constant matrix, and skips the zeros outside the matrix's bands.
/// The matrix's columns take the place of that axis.
struct BandedProduct {
  static constexpr std::string_view name = "_BandedProduct";
  static constexpr std::string_view signature = "x: T, matrix: T -> y: T";

  static void infer(Inference& op);
  static Launch bind(Binding& op);
};

}  // namespace runnel::detail
