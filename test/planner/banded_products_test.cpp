#include "passes.hpp"

#include <cmath>
#include <limits>

namespace runnel::test {
namespace {

using detail::BandProducts;

/// The matrix of a linear interpolation from `rows` pixels to twice as many.
Tensor doubling(Index rows, bool is_transposed = false) {
  const Index columns = 2 * rows;
  Tensor matrix(DType::float32, is_transposed ? Shape{columns, rows} : Shape{rows, columns});
  for (Index i = 0; i < matrix.size(); ++i) {
    const auto row = static_cast<float>(is_transposed ? i % rows : i / columns);
    const auto column = static_cast<float>(is_transposed ? i / rows : i % columns);
    matrix.mutable_values<float>()[i] = std::max(1 - std::abs(column / 2 - 0.25F - row), 0.0F);
  }
  return matrix;
}

/// As JAX's `image.resize` comes out of its StableHLO.
Graph resize(const Tensor& down, const Tensor& across, Index channels = 8) {
  return graph_of({placeholder("x", {-1, 16, 20, channels}),
                   constant("down", down),
                   constant("across", across),
                   integers("order", {4}, {1, 0, 3, 2}),
                   {"tall", "Einsum", {"down", "x"}, {{"equation", "ea,becd->abcd"}}},
                   {"wide", "Einsum", {"tall", "across"}, {{"equation", "abec,de->abcd"}}},
                   {"y", "Transpose", {"wide", "order"}}});
}

TEST_CASE("a resize that is written as two products skips their zeros, and needs no transpose") {
  const Graph graph = resize(doubling(16), doubling(20, true));
  const std::string program = after<BandProducts>(graph);
  CHECK_THAT(program, has_text("_BandedProduct(%0") && !has_text("Einsum") && !has_text("Transpose"));
  for (const Index batch : {0, 1, 3}) check_optimized(graph, {{"x", random_floats({batch, 16, 20, 8})}});
}

TEST_CASE("a banded product spreads an infinity or a NaN as the whole product does") {
  for (const float special : {std::numeric_limits<float>::infinity(), std::numeric_limits<float>::quiet_NaN()}) {
    Tensor x = random_floats({2, 16, 20, 8});
    x.mutable_values<float>()[777] = special;
    check_optimized(resize(doubling(16), doubling(20, true)), {{"x", x}});
  }
}

TEST_CASE("a dense matrix stays a product, beside a banded one too") {
  CHECK_FALSE(changes<BandProducts>(resize(random_floats({16, 32}), random_floats({40, 20}))));
  for (const Graph& graph :
       {resize(doubling(16), random_floats({40, 20})), resize(random_floats({16, 32}), doubling(20, true), 8)})
    check_optimized(graph, {{"x", random_floats({2, 16, 20, 8})}});
  check_optimized(resize(doubling(16), doubling(20, true), 3), {{"x", random_floats({2, 16, 20, 3})}});
}

}  // namespace
}  // namespace runnel::test
