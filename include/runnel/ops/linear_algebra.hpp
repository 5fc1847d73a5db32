#pragma once

// Solvers and decompositions. Each takes batches of matrices, which are the last two axes of its operands.

#include <runnel/detail/ops/matrix_gradients.hpp>
#include <runnel/detail/ops/operand_checks.hpp>
#include <runnel/ops/op.hpp>

#include <algorithm>
#include <optional>
#include <string>

namespace runnel {
namespace detail {

/// The shape of a batch of matrices. All of it is unknown if the rank is.
struct MatrixShape {
  std::optional<Dims> batch;
  Index rows = unknown_dim;
  Index columns = unknown_dim;

  static MatrixShape of(const Inference& op, int input) {
    const PartialShape& shape = op.shape_of_rank_at_least(input, 2);
    if (!shape.has_rank()) return {};
    return {slice_dims(shape.dims(), 0, shape.rank() - 2), shape[shape.rank() - 2], shape.back()};
  }

  static MatrixShape of_square(const Inference& op, int input) {
    MatrixShape shape = of(op, input);
    shape.rows = shape.columns = common_length(shape.rows, shape.columns, "rows", "columns of a square matrix");
    return shape;
  }

  Index shorter() const { return is_known(rows) && is_known(columns) ? std::min(rows, columns) : unknown_dim; }

  /// With something else in place of each matrix.
  PartialShape with(const Dims& item) const { return batch ? join_dims(*batch, item) : PartialShape::unknown(); }

  /// With another operand's batch, which must be the same unless it `broadcasts`.
  MatrixShape beside(const MatrixShape& other, bool broadcasts = false) const {
    if (!batch || !other.batch) return {std::nullopt, rows, columns};
    return {(broadcasts ? broadcast(*batch, *other.batch) : merge_shapes(*batch, *other.batch)).dims(), rows, columns};
  }
};

struct LinearAlgebra {
  static constexpr DTypeSet types = dtypes::inexact;
};

struct MatrixFunction : LinearAlgebra {
  static constexpr std::string_view signature = "input: T -> output: T";
  static void infer(Inference& op) {
    const MatrixShape a = MatrixShape::of_square(op, 0);
    op.set_output(a.with({a.rows, a.rows}));
  }
};

template <bool broadcasts>
struct SquareSolver : LinearAlgebra {
  static constexpr std::string_view signature = "matrix: T, rhs: T -> output: T";
  static void infer(Inference& op) {
    const MatrixShape a = MatrixShape::of_square(op, 0);
    const MatrixShape b = MatrixShape::of(op, 1);
    op.set_output(a.beside(b, broadcasts).with({common_length(a.rows, b.rows, "equations", "right sides"), b.columns}));
  }
};

}  // namespace detail

namespace ops {

/// A matrix that is not positive definite gives NaN.
struct Cholesky : detail::MatrixFunction {
  static constexpr std::string_view name = "Cholesky";
  /// As in TensorFlow, the gradient is symmetric, though only the lower triangle is read.
  static void gradient(auto& op) {
    const auto solve = [&](const auto& rhs) {
      return op.make("MatrixTriangularSolve", {op.output(), detail::adjoint_matrices(op, rhs)}, {{"adjoint", true}});
    };
    const auto middle =
        detail::halved_lower_triangle(op, detail::matrix_product(op, op.output(), op.dy(), true, false));
    const auto whole = solve(solve(middle));
    op.pass(0, 0.5 * (whole + detail::adjoint_matrices(op, whole)));
  }
};

struct MatrixInverse : detail::MatrixFunction {
  static constexpr std::string_view name = "MatrixInverse";
  static Attributes defaults() { return {{"adjoint", false}}; }
  static void gradient(auto& op) {
    const bool is_adjoint = op.template attribute<bool>("adjoint");
    const auto right = detail::matrix_product(op, op.dy(), op.output(), is_adjoint, !is_adjoint);
    op.pass(0, -detail::matrix_product(op, op.output(), right, !is_adjoint, false));
  }
};

struct MatrixSquareRoot : detail::MatrixFunction {
  static constexpr std::string_view name = "MatrixSquareRoot";
  static void gradient(auto& op) { detail::pass_through_matrix_function(op); }
};

struct MatrixLogarithm : detail::MatrixFunction {
  static constexpr std::string_view name = "MatrixLogarithm";
  static constexpr DTypeSet types = dtypes::complexes;
  static void gradient(auto& op) { detail::pass_through_matrix_function(op); }
};

struct MatrixDeterminant : detail::LinearAlgebra {
  static constexpr std::string_view name = "MatrixDeterminant";
  static constexpr std::string_view signature = "input: T -> output: T";
  static void infer(Inference& op) {
    for (int i = 0; i < op.output_count(); ++i) op.set_output(i, detail::MatrixShape::of_square(op, 0).with({}));
  }
  static void gradient(auto& op) {
    op.pass(0, detail::as_matrices(op.dy() * conj(op.output())) *
                   op.make("MatrixInverse", {op.input()}, {{"adjoint", true}}));
  }
};

struct LogMatrixDeterminant : MatrixDeterminant {
  static constexpr std::string_view name = "LogMatrixDeterminant";
  static constexpr std::string_view signature = "input: T -> sign: T, log_abs_determinant: T";
  static void gradient(auto& op) {
    auto to_logarithm = detail::without_imaginary_part(op.dy(1));
    if (detail::is_complex_value(to_logarithm)) {  // the sign turns with the logarithm's imaginary part
      const auto turn = op.dy(0) * conj(op.output(0));
      to_logarithm = to_logarithm + 0.5 * (turn - conj(turn));
    }
    op.pass(0, detail::as_matrices(to_logarithm) * op.make("MatrixInverse", {op.input()}, {{"adjoint", true}}));
  }
};

struct MatrixSolve : detail::SquareSolver<false> {
  static constexpr std::string_view name = "MatrixSolve";
  static Attributes defaults() { return {{"adjoint", false}}; }
  static void gradient(auto& op) {
    const Attributes flipped{{"adjoint", !op.template attribute<bool>("adjoint")}};
    detail::pass_through_solver(op, op.make(name, {op.input(0), op.dy()}, flipped), -1, -1);
  }
};

struct MatrixTriangularSolve : detail::SquareSolver<true> {
  static constexpr std::string_view name = "MatrixTriangularSolve";
  static Attributes defaults() { return {{"lower", true}, {"adjoint", false}}; }
  static void gradient(auto& op) {
    const bool is_lower = op.template attribute<bool>("lower");
    const Attributes flipped{{"lower", is_lower}, {"adjoint", !op.template attribute<bool>("adjoint")}};
    detail::pass_through_solver(op, op.make(name, {op.input(0), op.dy()}, flipped), is_lower ? -1 : 0,
                                is_lower ? 0 : -1);
  }
};

/// The matrix is given by its diagonals: lower ones are padded on the left, and upper ones on the right.
struct BandedTriangularSolve : detail::LinearAlgebra {
  static constexpr std::string_view name = "BandedTriangularSolve";
  static constexpr std::string_view signature = "matrix: T, rhs: T -> output: T";
  static Attributes defaults() { return {{"lower", true}, {"adjoint", false}}; }
  static void infer(Inference& op) {
    const auto bands = detail::MatrixShape::of(op, 0);
    const auto b = detail::MatrixShape::of(op, 1);
    const Index size = detail::common_length(bands.columns, b.rows, "equations", "right sides");
    require(bands.rows != 0 && (!is_known(bands.rows) || !is_known(size) || bands.rows <= size),
            "a matrix of {} rows cannot have {} bands", size, bands.rows);
    require(op.shape(0).size() != 0 && op.shape(1).size() != 0,
            "the operands cannot be empty, but have the shapes {} and {}", op.shape(0), op.shape(1));
    op.set_output(bands.beside(b, true).with({size, b.columns}));
  }
  static void gradient(auto& op) {
    const bool is_lower = op.template attribute<bool>("lower");
    const bool is_adjoint = op.template attribute<bool>("adjoint");
    const auto to_rhs = op.make(name, {op.input(0), op.dy()}, {{"lower", is_lower}, {"adjoint", !is_adjoint}});
    const auto count = detail::size_of_axis(op.input(0), -2);
    const auto below_top = -op.make("Range", {0, count, 1});
    const auto offsets = is_lower ? below_top : below_top + (count - 1);
    op.pass_summed(0, is_adjoint ? -detail::bands_of_product(op, op.output(), to_rhs, offsets)
                                 : -detail::bands_of_product(op, to_rhs, op.output(), offsets));
    op.pass_summed(1, to_rhs);
  }
};

struct MatrixSolveLs : detail::LinearAlgebra {
  static constexpr std::string_view name = "MatrixSolveLs";
  static constexpr std::string_view signature = "matrix: T, rhs: T, l2_regularizer: float64 -> output: T";
  static Attributes defaults() { return {{"fast", true}}; }
  static void infer(Inference& op) {
    const auto a = detail::MatrixShape::of(op, 0);
    const auto b = detail::MatrixShape::of(op, 1);
    op.shape(2, 0);
    detail::common_length(a.rows, b.rows, "equations", "right sides");
    op.set_output(a.beside(b).with({a.columns, b.columns}));
  }
  static void gradient(auto& op) { detail::pass_through_least_squares(op); }
};

/// The three rows of `diagonals` are those above, on and below the main one.
struct TridiagonalSolve : detail::LinearAlgebra {
  static constexpr std::string_view name = "TridiagonalSolve";
  static constexpr std::string_view signature = "diagonals: T, rhs: T -> output: T";
  static Attributes defaults() { return {{"partial_pivoting", true}, {"perturb_singular", false}}; }
  static void infer(Inference& op) {
    const auto diagonals = detail::MatrixShape::of(op, 0);
    const auto b = detail::MatrixShape::of(op, 1);
    require(compatible(diagonals.rows, 3), "there must be 3 diagonals, but there are {}", diagonals.rows);
    require(op.attribute<bool>("partial_pivoting") || !op.attribute<bool>("perturb_singular"),
            "perturb_singular needs partial_pivoting");
    const Index size = detail::common_length(diagonals.columns, b.rows, "equations", "right sides");
    op.set_output(diagonals.beside(b).with({size, b.columns}));
  }
  static void gradient(auto& op) {
    const auto to_rhs = op.make(name, {detail::adjoint_tridiagonal(op, op.input(0)), op.dy()}, op.attributes());
    op.pass(0, -detail::bands_of_product(op, to_rhs, op.output(), op.builder().constant({1, 0, -1})));
    op.pass(1, to_rhs);
  }
};

struct TridiagonalMatMul : detail::LinearAlgebra {
  static constexpr std::string_view name = "TridiagonalMatMul";
  static constexpr std::string_view signature = "superdiag: T, maindiag: T, subdiag: T, rhs: T -> output: T";
  static void infer(Inference& op) {
    auto b = detail::MatrixShape::of(op, 3);
    for (const int input : {0, 1, 2}) {
      const auto diagonal = detail::MatrixShape::of(op, input);
      require(compatible(diagonal.rows, 1), "a diagonal must be one row, but its shape is {}", op.shape(input));
      b = b.beside(diagonal);
      b.rows = detail::common_length(diagonal.columns, b.rows, "elements in a diagonal", "rows");
    }
    op.set_output(b.with({b.rows, b.columns}));
  }
  static void gradient(auto& op) {
    const auto diagonals = op.make("ConcatV2", {op.input(0), op.input(1), op.input(2), -2});
    const auto adjoint = split(detail::adjoint_tridiagonal(op, diagonals), 3, -2);
    const auto bands =
        split(detail::bands_of_product(op, op.dy(), op.input(3), op.builder().constant({1, 0, -1})), 3, -2);
    for (const int i : {0, 1, 2}) op.pass(i, bands[i]);
    op.pass(3, op.make(name, {adjoint[0], adjoint[1], adjoint[2], op.dy()}));
  }
};

struct Lu : detail::LinearAlgebra {
  static constexpr std::string_view name = "Lu";
  static constexpr std::string_view signature = "input: T -> lu: T, p: output_idx_type";
  static Attributes defaults() { return {{"output_idx_type", DType::int32}}; }
  static void infer(Inference& op) {
    detail::require_type_among(op, "output_idx_type", dtypes::indices);
    const auto a = detail::MatrixShape::of_square(op, 0);
    op.set_output(0, a.with({a.rows, a.rows}));
    op.set_output(1, a.with({a.rows}));
  }
};

struct Qr : detail::LinearAlgebra {
  static constexpr std::string_view name = "Qr";
  static constexpr std::string_view signature = "input: T -> q: T, r: T";
  static Attributes defaults() { return {{"full_matrices", false}}; }
  static void infer(Inference& op) {
    const auto a = detail::MatrixShape::of(op, 0);
    const Index inner = op.attribute<bool>("full_matrices") ? a.rows : a.shorter();
    op.set_output(0, a.with({a.rows, inner}));
    op.set_output(1, a.with({inner, a.columns}));
  }
  static void gradient(auto& op) { detail::pass_through_qr(op); }
};

struct Svd : detail::LinearAlgebra {
  static constexpr std::string_view name = "Svd";
  static constexpr std::string_view signature = "input: T -> s: T, u: T, v: T";
  static Attributes defaults() { return {{"compute_uv", true}, {"full_matrices", false}}; }
  static void infer(Inference& op) {
    const auto a = detail::MatrixShape::of(op, 0);
    const auto vectors = [&](Index length) -> PartialShape {
      if (!op.attribute<bool>("compute_uv")) return {0};
      return a.with({length, op.attribute<bool>("full_matrices") ? length : a.shorter()});
    };
    op.set_output(0, a.with({a.shorter()}));
    op.set_output(1, vectors(a.rows));
    op.set_output(2, vectors(a.columns));
  }
  static void gradient(auto& op) { detail::pass_through_svd(op); }
};

struct SelfAdjointEigV2 : detail::LinearAlgebra {
  static constexpr std::string_view name = "SelfAdjointEigV2";
  static constexpr std::string_view signature = "input: T -> e: T, v: T";
  static Attributes defaults() { return {{"compute_v", true}}; }
  static void infer(Inference& op) {
    const auto a = detail::MatrixShape::of_square(op, 0);
    op.set_output(0, a.with({a.rows}));
    op.set_output(1, op.attribute<bool>("compute_v") ? a.with({a.rows, a.rows}) : PartialShape{0});
  }
  static void gradient(auto& op) {
    const auto v = op.template attribute<bool>("compute_v") ? op.output(1) : op.make(name, {op.input()}).output(1);
    auto middle = op.make("MatrixDiag", {detail::without_imaginary_part(op.dy(0))});
    if (op.has_dy(1))
      middle = middle + detail::over_gaps(detail::matrix_product(op, v, op.dy(1), true, false), op.output(0));
    const auto whole = detail::matrix_product(op, v, detail::matrix_product(op, middle, v, false, true), false, false);
    op.pass(0, detail::halved_lower_triangle(op, whole + detail::adjoint_matrices(op, whole)));
  }
};

struct Eig : detail::LinearAlgebra {
  static constexpr std::string_view name = "Eig";
  static constexpr std::string_view signature = "input: T -> e: Tout, v: Tout";
  static Attributes defaults() { return SelfAdjointEigV2::defaults(); }
  static void infer(Inference& op) {
    detail::require_type_among(op, "Tout", dtypes::complexes);
    SelfAdjointEigV2::infer(op);
  }
  static void gradient(auto& op) { detail::pass_through_eigenvectors(op); }
};

struct Cross {
  static constexpr std::string_view name = "Cross";
  static constexpr std::string_view signature = "a: T, b: T -> product: T";
  static constexpr DTypeSet types = dtypes::reals;
  static void infer(Inference& op) {
    const PartialShape shape = detail::merge_shapes(op.shape_of_rank_at_least(0, 1), op.shape_of_rank_at_least(1, 1));
    require(!shape.has_rank() || compatible(shape.back(), 3), "the last axis must be 3 long, but the shape is {}",
            shape);
    op.set_output(shape);
  }
  static void gradient(auto& op) {
    op.pass(0, op.make(name, {op.input(1), op.dy()}));
    op.pass(1, op.make(name, {op.dy(), op.input(0)}));
  }
};

}  // namespace ops

namespace detail {
using LinearAlgebraOps =
    OpList<ops::Cholesky, ops::MatrixInverse, ops::MatrixSquareRoot, ops::MatrixLogarithm, ops::MatrixDeterminant,
           ops::LogMatrixDeterminant, ops::MatrixSolve, ops::MatrixTriangularSolve, ops::BandedTriangularSolve,
           ops::MatrixSolveLs, ops::TridiagonalSolve, ops::TridiagonalMatMul, ops::Lu, ops::Qr, ops::Svd,
           ops::SelfAdjointEigV2, ops::Eig, ops::Cross>;
}  // namespace detail
}  // namespace runnel
