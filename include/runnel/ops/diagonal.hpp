#pragma once

// Ops that read and write the diagonals of matrices.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/detail/ops/operand_checks.hpp>
#include <runnel/ops/op.hpp>

#include <algorithm>
#include <optional>
#include <string>

namespace runnel {
namespace detail {

/// The diagonals from `lower` to `upper`, where 0 is the main one and those above it are positive.
struct Band {
  Index lower = 0;
  Index upper = 0;

  Band() = default;
  explicit Band(const Dims& k) {
    require((k.size() == 1 || k.size() == 2) && k.front() <= k.back(),
            "k must be one diagonal or a rising pair, but is {}", k);
    lower = k.front();
    upper = k.back();
  }

  Index count() const { return upper - lower + 1; }
  Index longest(Index rows, Index columns) const {
    return std::min(rows + std::min<Index>(upper, 0), columns - std::max<Index>(lower, 0));
  }

  /// The shape in which this band of some matrices is packed: a row for each diagonal, from the top.
  Dims packed_dims(const PartialShape& matrices) const {
    const Index rows = matrices[matrices.rank() - 2];
    const Index columns = matrices.back();
    Dims dims = slice_dims(matrices.dims(), 0, matrices.rank() - 2);
    if (count() > 1) dims.push_back(count());
    if (!is_known(rows) || !is_known(columns)) return join_dims(dims, {unknown_dim});
    for (const Index k : {lower, upper}) {
      require(k == 0 || (-rows < k && k < columns), "matrices of shape {} have no diagonal {}", matrices, k);
    }
    return join_dims(dims, {longest(rows, columns)});
  }
};

/// The first versions of these ops have no input `k`, and mean the main diagonal. Only the V3 ops have the attribute
/// `align`.
template <int input_of_k>
struct Diagonals {
  static constexpr DTypeSet types = dtypes::numbers | dtypes::booleans;
  static constexpr int k_input = input_of_k;
  static constexpr bool aligns = false;

 protected:
  /// For gradient rules: the node's diagonals of `matrices`.
  static auto band_in(const auto& op, const auto& matrices) {
    return op.make("MatrixDiagPartV3", {matrices, k_of(op), 0}, alignment_of(op));
  }
  /// For gradient rules: `matrices`, with the node's diagonals replaced.
  static auto with_band(const auto& op, const auto& matrices, const auto& diagonals) {
    return op.make("MatrixSetDiagV3", {matrices, diagonals, k_of(op)}, alignment_of(op));
  }
  static auto k_of(const auto& op) { return op.input_count() > k_input ? op.input(k_input) : op.builder().constant(0); }
  static Attributes alignment_of(const auto& op) {
    return {{"align", op.type().ends_with("V3") ? op.template attribute<std::string>("align") : "LEFT_LEFT"}};
  }

  static std::optional<Band> band_of(Inference& op) {
    if (op.input_count() <= k_input) return Band();
    require(op.shape(k_input).rank() <= 1, "k must be a scalar or a vector, but its shape is {}", op.shape(k_input));
    const std::optional<Dims> k = op.integers(k_input);
    return k ? std::optional(Band(*k)) : std::nullopt;
  }
};

template <class Op>
struct Aligning : Op {
  static constexpr bool aligns = true;
  static Attributes defaults() { return {{"align", "RIGHT_LEFT"}}; }
};

}  // namespace detail

namespace ops {

struct MatrixDiag : detail::Diagonals<1> {
  static constexpr std::string_view name = "MatrixDiag";
  static constexpr std::string_view signature = "diagonal: T -> output: T";
  static void infer(Inference& op) {
    const PartialShape& packed = op.shape_of_rank_at_least(0, 1);
    if (packed.has_rank()) op.set_output(detail::join_dims(packed.dims(), {packed.back()}));
  }
  static void gradient(auto& op) { op.pass(0, band_in(op, op.dy())); }
};

struct MatrixDiagV2 : MatrixDiag {
  static constexpr std::string_view name = "MatrixDiagV2";
  static constexpr std::string_view signature =
      "diagonal: T, k: int32, num_rows: int32, num_cols: int32, padding_value: T -> output: T";
  static void infer(Inference& op) {
    detail::require_scalar_inputs(op, {2, 3, 4});
    const std::optional<detail::Band> band = band_of(op);
    const std::optional<Index> rows = op.integer(2);
    const std::optional<Index> columns = op.integer(3);
    const int packed_axes = band && band->count() > 1 ? 2 : 1;
    const PartialShape& packed = op.shape_of_rank_at_least(0, packed_axes);
    if (!band || !packed.has_rank()) return;
    require(packed_axes == 1 || compatible(packed[packed.rank() - 2], band->count()),
            "{} diagonals cannot have the shape {}", band->count(), packed);
    const Dims matrix = rows && columns && is_known(packed.back()) ? matrix_dims(*band, packed.back(), *rows, *columns)
                                                                   : Dims(2, unknown_dim);
    op.set_output(detail::join_dims(detail::slice_dims(packed.dims(), 0, packed.rank() - packed_axes), matrix));
  }

 private:
  /// The rows and columns of the result. A size of -1 stands for the smallest that holds the band, and if both are -1,
  /// the matrix is square.
  static Dims matrix_dims(const detail::Band& band, Index length, Index rows, Index columns) {
    const Index least_rows = detail::add_dims(length, std::max<Index>(-band.upper, 0));
    const Index least_columns = detail::add_dims(length, std::max<Index>(band.lower, 0));
    if (rows == -1 && columns == -1) rows = columns = std::max(least_rows, least_columns);
    if (rows == -1) rows = least_rows;
    if (columns == -1) columns = least_columns;
    require(rows >= least_rows && columns >= least_columns && (rows == least_rows || columns == least_columns),
            "the longest of the diagonals {} to {} of a {} by {} matrix does not have {} elements", band.lower,
            band.upper, rows, columns, length);
    return {rows, columns};
  }
};

struct MatrixDiagV3 : detail::Aligning<MatrixDiagV2> {
  static constexpr std::string_view name = "MatrixDiagV3";
};

struct MatrixDiagPart : detail::Diagonals<1> {
  static constexpr std::string_view name = "MatrixDiagPart";
  static constexpr std::string_view signature = "input: T -> diagonal: T";
  static void infer(Inference& op) {
    if (op.input_count() > 2) op.shape(2, 0);
    const PartialShape& matrices = op.shape_of_rank_at_least(0, 2);
    const std::optional<detail::Band> band = band_of(op);
    if (band && matrices.has_rank()) op.set_output(band->packed_dims(matrices));
  }
  static void gradient(auto& op) { op.pass(0, with_band(op, zeros_like(op.input()), op.dy())); }
};

struct MatrixDiagPartV2 : MatrixDiagPart {
  static constexpr std::string_view name = "MatrixDiagPartV2";
  static constexpr std::string_view signature = "input: T, k: int32, padding_value: T -> diagonal: T";
};

struct MatrixDiagPartV3 : detail::Aligning<MatrixDiagPartV2> {
  static constexpr std::string_view name = "MatrixDiagPartV3";
};

struct MatrixSetDiag : detail::Diagonals<2> {
  static constexpr std::string_view name = "MatrixSetDiag";
  static constexpr std::string_view signature = "input: T, diagonal: T -> output: T";
  static void infer(Inference& op) {
    const PartialShape& matrices = op.shape_of_rank_at_least(0, 2);
    const std::optional<detail::Band> band = band_of(op);
    op.set_output(matrices);
    if (!band || !matrices.has_rank()) return;
    const PartialShape expected = band->packed_dims(matrices);
    require(compatible(op.shape(1), expected), "the diagonals must have the shape {}, but have {}", expected,
            op.shape(1));
  }
  static void gradient(auto& op) {
    op.pass(0, with_band(op, op.dy(), zeros_like(op.input(1))));
    op.pass(1, band_in(op, op.dy()));
  }
};

struct MatrixSetDiagV2 : MatrixSetDiag {
  static constexpr std::string_view name = "MatrixSetDiagV2";
  static constexpr std::string_view signature = "input: T, diagonal: T, k: int32 -> output: T";
};

struct MatrixSetDiagV3 : detail::Aligning<MatrixSetDiagV2> {
  static constexpr std::string_view name = "MatrixSetDiagV3";
};

struct Diag {
  static constexpr std::string_view name = "Diag";
  static constexpr std::string_view signature = "diagonal: T -> output: T";
  static constexpr DTypeSet types = dtypes::numbers;
  static void infer(Inference& op) {
    const PartialShape& diagonal = op.shape_of_rank_at_least(0, 1);
    if (diagonal.has_rank()) op.set_output(detail::join_dims(diagonal.dims(), diagonal.dims()));
  }
  static void gradient(auto& op) { op.pass(0, op.make("DiagPart", {op.dy()})); }
};

struct DiagPart {
  static constexpr std::string_view name = "DiagPart";
  static constexpr std::string_view signature = "input: T -> diagonal: T";
  static constexpr DTypeSet types = dtypes::numbers;
  static void infer(Inference& op) {
    const PartialShape& input = op.shape_of_rank_at_least(0, 2);
    if (!input.has_rank()) return;
    const PartialShape front = detail::slice_dims(input.dims(), 0, input.rank() / 2);
    const PartialShape back = detail::slice_dims(input.dims(), input.rank() / 2, input.rank());
    require(compatible(front, back), "the two halves of the shape {} must be equal", input);
    op.set_output(detail::merge_shapes(front, back));
  }
  static void gradient(auto& op) { op.pass(0, op.make(Diag::name, {op.dy()})); }
};

}  // namespace ops

namespace detail {
using DiagonalOps = OpList<ops::MatrixDiag, ops::MatrixDiagV2, ops::MatrixDiagV3, ops::MatrixDiagPart,
                           ops::MatrixDiagPartV2, ops::MatrixDiagPartV3, ops::MatrixSetDiag, ops::MatrixSetDiagV2,
                           ops::MatrixSetDiagV3, ops::Diag, ops::DiagPart>;
}  // namespace detail
}  // namespace runnel
