#pragma once

// The parts of the gradient rules of solvers and decompositions. `op` is a `Backward`, and matrices come in batches.

#include <runnel/detail/ops/gradient_tools.hpp>
#include <runnel/graph/attributes.hpp>

#include <utility>
#include <vector>

namespace runnel::detail {

auto matrix_product(const auto& op, const auto& a, const auto& b, bool adjoint_a, bool adjoint_b) {
  return op.make("BatchMatMulV2", {a, b}, {{"adj_x", adjoint_a}, {"adj_y", adjoint_b}});
}

auto adjoint_matrices(const auto& op, const auto& x) {
  return conj(op.make("Einsum", {x}, {{"equation", "...ij->...ji"}}));
}

auto as_matrices(const auto& scalars) { return expand_dims(expand_dims(scalars, -1), -1); }

/// For an op that reads only the lower triangle of a symmetric matrix: that triangle of `x`, with half its diagonal.
auto halved_lower_triangle(const auto& op, const auto& x) {
  return op.make("MatrixBandPart", {x, -1, 0}) - 0.5 * op.make("MatrixBandPart", {x, 0, 0});
}

/// The first `count` positions along an axis, and the rest.
auto cut_at(const auto& op, const auto& x, const auto& count, int axis) {
  const auto parts = op.make("SplitV", {x, {count, -1}, axis}, {{"num_split", 2}});
  return std::pair(parts.output(0), parts.output(1));
}

/// One over the conjugate of `x`. It is softened, so that 0 gives 0 and not NaN.
auto soft_reciprocal(const auto& x) { return x / (x * conj(x) + 1e-20); }

/// Divides each element of `x` by how far the value of its column lies above that of its row.
auto over_gaps(const auto& x, const auto& values) {
  return soft_reciprocal(expand_dims(values, -2) - expand_dims(values, -1)) * x;
}

void pass_through_solver(auto& op, const auto& to_rhs, Index below, Index above) {
  const bool is_adjoint = op.template attribute<bool>("adjoint");
  const auto to_matrix = is_adjoint ? matrix_product(op, op.output(), to_rhs, false, true)
                                    : matrix_product(op, to_rhs, op.output(), false, true);
  op.pass_summed(0, -op.make("MatrixBandPart", {to_matrix, below, above}));
  op.pass_summed(1, to_rhs);
}

/// Some diagonals of `a` times the adjoint of `b`, without the rest of that product. Element i of the diagonal with the
/// offset k is at row i and column i + k, and is 0 if there is no such column.
auto bands_of_product(const auto& op, const auto& a, const auto& b, const auto& offsets) {
  const auto size = size_of_axis(b, -2);
  const auto columns = expand_dims(offsets, 1) + op.make("Range", {0, size, 1});
  const auto exists = columns >= 0 && columns < size;
  const auto rows_of_b = op.make("GatherV2", {conj(b), where(exists, columns, 0), -2});
  return where(exists, reduce_sum(expand_dims(a, -3) * rows_of_b, -1), 0);
}

/// The element that each outer diagonal does not use is rolled to where it is again not used.
auto adjoint_tridiagonal(const auto& op, const auto& diagonals) {
  const auto parts = split(conj(diagonals), 3, -2);
  return op.make("ConcatV2", {op.make("Roll", {parts[2], -1, -1}), parts[1], op.make("Roll", {parts[0], 1, -1}), -2});
}

/// A function of the block matrix [A E; 0 A] has its derivative at A, in the direction E, as its upper right block.
void pass_through_matrix_function(auto& op) {
  const auto a = adjoint_matrices(op, op.input());
  const auto upper = op.make("ConcatV2", {a, op.dy(), -1});
  const auto lower = op.make("ConcatV2", {zeros_like(a), a, -1});
  const auto blocks = op.make(op.type(), {op.make("ConcatV2", {upper, lower, -2})});
  op.pass(0, split(split(blocks, 2, -2)[0], 2, -1)[1]);
}

/// The gradient of the matrix for the fast method, which solves the normal equations of the matrix's shorter side.
auto regularized_solver_gradient(const auto& op, const auto& to_rhs) {
  const auto a = op.input(0);
  const auto solve = [&](const auto& gram, const auto& rhs) {
    const auto diagonal = op.make("MatrixDiagPart", {gram}) + cast(op.input(2), a.dtype());
    return op.make("MatrixSolve", {op.make("MatrixSetDiag", {gram, diagonal}), rhs});
  };
  const auto if_tall = [&] {
    const auto residual = op.input(1) - matrix_product(op, a, op.output(), false, false);
    const auto weights = solve(matrix_product(op, a, a, true, false), op.dy());
    return std::vector{matrix_product(op, residual, weights, false, true)};
  };
  const auto if_wide = [&] {
    const auto residual = op.dy() - matrix_product(op, a, to_rhs, true, false);
    const auto weights = solve(matrix_product(op, a, a, false, true), op.input(1));
    return std::vector{matrix_product(op, weights, residual, false, true)};
  };
  return op.builder().cond(size_of_axis(a, -2) >= size_of_axis(a, -1), if_tall, if_wide)[0];
}

/// As in TensorFlow, the regulariser counts as a constant.
void pass_through_least_squares(auto& op) {
  const auto a = op.input(0);
  const auto x = op.output();
  const auto adjoint = adjoint_matrices(op, a);
  const auto solve = [&](const auto& matrix, const auto& rhs) {
    return op.make(op.type(), {matrix, rhs, op.input(2)}, op.attributes());
  };
  const auto outer = [&](const auto& left, const auto& right) { return matrix_product(op, left, right, false, true); };
  const auto to_rhs = solve(adjoint, op.dy());
  // The other method has no regulariser, so this is the derivative of a pseudo-inverse whose rank stays the same.
  const auto through_pseudo_inverse = [&] {
    return outer(op.input(1) - matrix_product(op, a, x, false, false), solve(a, to_rhs)) +
           outer(solve(adjoint, x), op.dy() - matrix_product(op, a, to_rhs, true, false));
  };
  const bool is_fast = op.template attribute<bool>("fast");
  op.pass(0, (is_fast ? regularized_solver_gradient(op, to_rhs) : through_pseudo_inverse()) - outer(to_rhs, x));
  op.pass(1, to_rhs);
}

/// The first `count` of the orthonormal columns that are this output, and their gradient. Any further columns turn so
/// as to stay orthogonal to those, and their gradient is counted in that way.
auto leading_columns(const auto& op, int output, const auto& count) {
  if (!op.template attribute<bool>("full_matrices")) return std::pair(op.output(output), op.dy(output));
  const auto [leading, further] = cut_at(op, op.output(output), count, -1);
  const auto [to_leading, to_further] = cut_at(op, op.dy(output), count, -1);
  const auto turn = matrix_product(op, to_further, leading, true, false);
  return std::pair(leading, to_leading - matrix_product(op, further, turn, false, false));
}

/// A wide matrix is a square one and more columns, which Q only rotates. For any other, there are no such columns.
void pass_through_qr(auto& op) {
  const auto count = minimum(size_of_axis(op.input(), -2), size_of_axis(op.input(), -1));
  const auto [q, given_to_q] = leading_columns(op, 0, count);
  const auto triangle = cut_at(op, cut_at(op, op.output(1), count, -2).first, count, -1).first;
  const auto [to_triangle, to_more] = cut_at(op, cut_at(op, op.dy(1), count, -2).first, count, -1);
  const auto to_q = given_to_q + matrix_product(op, cut_at(op, op.input(), count, -1).second, to_more, false, true);
  const auto half = halved_lower_triangle(
      op, matrix_product(op, triangle, to_triangle, false, true) - matrix_product(op, to_q, q, true, false));
  const auto sum = to_q + matrix_product(op, q, half + adjoint_matrices(op, half), false, false);
  const auto solved = op.make("MatrixTriangularSolve", {triangle, adjoint_matrices(op, sum)}, {{"lower", false}});
  op.pass(0, op.make("ConcatV2", {adjoint_matrices(op, solved), matrix_product(op, q, to_more, false, false), -1}));
}

void pass_through_svd(auto& op) {
  const auto s = op.output(0);
  const auto to_s = without_imaginary_part(op.dy(0));
  if (!op.template attribute<bool>("compute_uv")) {
    const auto whole = op.make(op.type(), {op.input()});
    return op.pass(0, matrix_product(op, whole.output(1) * expand_dims(to_s, -2), whole.output(2), false, true));
  }
  const auto [u, to_u] = leading_columns(op, 1, size_of_axis(s, -1));
  const auto [v, to_v] = leading_columns(op, 2, size_of_axis(s, -1));
  if (!op.has_dy(1) && !op.has_dy(2)) return op.pass(0, matrix_product(op, u * expand_dims(to_s, -2), v, false, true));

  const auto within_u = matrix_product(op, u, to_u, true, false);
  const auto within_v = matrix_product(op, v, to_v, true, false);
  const auto turn_u = within_u - adjoint_matrices(op, within_u);
  const auto turn_v = within_v - adjoint_matrices(op, within_v);
  const auto phases = 0.5 * op.make("MatrixDiagPart", {turn_u}) * soft_reciprocal(s);  // 0 for real matrices
  const auto turns = over_gaps(turn_u * expand_dims(s, -2) + expand_dims(s, -1) * turn_v, square(s));
  const auto middle = turns + op.make("MatrixDiag", {to_s + phases});
  // Only the longer side has directions outside its vectors. On the other, 1 / s would magnify mere rounding.
  const auto outside = [&](const auto& vectors, const auto& gradient, const auto& within) {
    const auto rest = gradient - matrix_product(op, vectors, within, false, false);
    return where(size_of_axis(vectors, -2) > size_of_axis(s, -1), rest * expand_dims(soft_reciprocal(s), -2), 0);
  };
  const auto left = matrix_product(op, u, middle, false, false) + outside(u, to_u, within_u);
  op.pass(0, matrix_product(op, left, v, false, true) + matrix_product(op, u, outside(v, to_v, within_v), false, true));
}

/// The rule of Eig, whose vectors have the length 1.
void pass_through_eigenvectors(auto& op) {
  const Attributes complex{{"Tout", op.output().dtype()}};
  const auto v =
      op.template attribute<bool>("compute_v") ? op.output(1) : op.make(op.type(), {op.input()}, complex).output(1);
  auto middle = op.make("MatrixDiag", {op.dy(0)});
  if (op.has_dy(1)) {
    const auto within = matrix_product(op, v, op.dy(1), true, false);
    const auto stretch = without_imaginary_part(op.make("MatrixDiagPart", {within}));
    const auto overlaps = matrix_product(op, v, v, true, false);
    middle = middle + over_gaps(within - overlaps * expand_dims(stretch, -2), op.output(0));
  }
  const auto whole = op.make("MatrixSolve", {v, matrix_product(op, middle, v, false, true)}, {{"adjoint", true}});
  op.pass(0, cast(whole, op.input().dtype()));
}

}  // namespace runnel::detail
