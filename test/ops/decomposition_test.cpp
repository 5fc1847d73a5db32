// The factors whose signs are open, which a recording cannot settle, and the state of a generator.

#include "support/checks.hpp"

#include <runnel/builder.hpp>
#include <runnel/runnel.hpp>

#include <cstdint>
#include <vector>

namespace runnel::test {
namespace {

Value random_matrices(GraphBuilder& g, DType dtype, const Shape& shape) {
  const auto part = [&](unsigned seed) { return cast(g.constant(random_floats(shape, seed)), DType::float64); };
  const Value both = apply_op("Complex", {part(1), part(2)}, {{"Tout", DType::complex128}});
  return cast(dtypes::complexes.contains(dtype) ? both : part(1), dtype);
}

Value times_adjoint(const Value& a, const Value& b) { return apply_op("BatchMatMulV2", {a, b}, {{"adj_y", true}}); }

/// Scales the columns.
Value times_diagonal(const Value& a, const Value& diagonal) { return a * expand_dims(diagonal, -2); }

void check_same(const GraphBuilder& g, const Value& got, const Value& expected) {
  const std::vector<Tensor> both = Session(g.model()).run({}, {got, expected});
  const bool is_double = got.dtype() == DType::float64 || got.dtype() == DType::complex128;
  CHECK(difference(both[0], both[1], {0, is_double ? 1e-12 : 2e-5}) == "");
}

void check_orthonormal_rows(const GraphBuilder& g, const Value& square, const Value& diagonal) {
  check_same(g, times_adjoint(square, square), apply_op("MatrixDiag", {ones_like(diagonal)}));
}

}  // namespace

TEST_CASE("singular vectors give the matrix back") {
  for (const DType dtype : {DType::float32, DType::float64, DType::complex64}) {
    // Above 16 columns, Eigen divides and conquers.
    for (const Shape& shape : {Shape{2, 5, 3}, Shape{3, 4}, Shape{33, 20}}) {
      CAPTURE(to_string(dtype), shape);
      GraphBuilder g;
      const Value a = random_matrices(g, dtype, shape);
      const Value thin = apply_op("Svd", {a});
      check_same(g, times_adjoint(times_diagonal(thin.output(1), thin), thin.output(2)), a);
      const Value full = apply_op("Svd", {a}, {{"full_matrices", true}});
      check_orthonormal_rows(g, full.output(1), reduce_sum(a, -1));
      check_orthonormal_rows(g, full.output(2), reduce_sum(a, -2));
    }
  }
}

TEST_CASE("eigenvectors are scaled by their eigenvalues") {
  for (const DType dtype : {DType::float32, DType::float64, DType::complex128}) {
    CAPTURE(to_string(dtype));
    GraphBuilder g;
    const Value a = random_matrices(g, dtype, {2, 6, 6});
    const Value hermitian = times_adjoint(a, a);
    const Value values = apply_op("SelfAdjointEigV2", {hermitian});
    check_same(g, times_adjoint(times_diagonal(values.output(1), values), values.output(1)), hermitian);

    const DType wide = dtype == DType::float32 ? DType::complex64 : DType::complex128;
    const Value general = apply_op("Eig", {a}, {{"Tout", wide}});
    check_same(g, apply_op("BatchMatMulV2", {cast(a, wide), general.output(1)}),
               times_diagonal(general.output(1), general));
  }
}

TEST_CASE("RngReadAndSkip gives a generator's state, and carries into the upper word of its counter") {
  GraphBuilder g;
  const Value state = g.variable("state", Tensor::of<Index>({3}, {-256, 5, 77}));
  const Value read = apply_op("RngReadAndSkip", {state, 1, Tensor::scalar<std::uint64_t>(3)});
  const Session session(g.model());
  CHECK(elements<Index>(session.run({}, {read})[0]) == Dims{-256, 5, 77});
  CHECK(elements<Index>(session.run({}, {read})[0]) == Dims{512, 6, 77});
}

}  // namespace runnel::test
