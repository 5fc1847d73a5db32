#include "sizes.hpp"

#include <runnel/detail/ops/fact.hpp>

#include <algorithm>

namespace runnel::detail::stablehlo {
namespace {

std::uint64_t bits_of(Index number) { return static_cast<std::uint64_t>(number); }

Size combine_symbols(std::string_view op, const Size& a, const Size& b) {
  const auto is_wide = [](const Size& size) { return size.symbol && size.symbol.dtype() == DType::int64; };
  const DType dtype = is_wide(a) || is_wide(b) ? DType::int64 : DType::int32;
  TermGraph& graph = *(a.symbol ? a.symbol : b.symbol)->graph;
  return {0, make(op, {a.as_term(graph, dtype), b.as_term(graph, dtype)})};
}

/// A size in the terms of the first input that has it.
Size canonical(const Size& size) {
  if (size.is_fixed()) return size;
  return Size::of(size.symbol->graph->equal_of(size.symbol)) + size.offset;
}

}  // namespace

Size Size::of(Term scalar) {
  if (scalar.number()) return to_integers(scalar->value)[0];
  const bool is_shifted = scalar.is("AddV2") && scalar.input(1).number();
  const Term symbol = is_shifted ? scalar.input(0) : scalar;
  const bool is_widened = symbol.is("Cast") && symbol.input(0).dtype() == DType::int32;
  return {is_shifted ? to_integers(scalar.input(1)->value)[0] : 0, is_widened ? symbol.input(0) : symbol};
}

Term Size::as_term(TermGraph& graph, DType dtype) const {
  const Term number = graph.number(0, dtype).like_bits(bits_of(offset));
  if (is_fixed()) return number;
  return offset == 0 ? cast(symbol, dtype) : cast(symbol, dtype) + number;
}

bool operator==(const Size& a, const Size& b) {
  const Size x = canonical(a);
  const Size y = canonical(b);
  return x.offset == y.offset && x.symbol == y.symbol;
}

Size operator+(const Size& a, const Size& b) {
  const auto offset = static_cast<Index>(bits_of(a.offset) + bits_of(b.offset));
  if (a.is_fixed() || b.is_fixed()) return {offset, a.symbol ? a.symbol : b.symbol};
  return {offset, combine_symbols("AddV2", {0, a.symbol}, {0, b.symbol}).symbol};
}

Size operator-(const Size& a, const Size& b) {
  const auto offset = static_cast<Index>(bits_of(a.offset) - bits_of(b.offset));
  if (b.is_fixed()) return {offset, a.symbol};
  if (Size(0, a.symbol) == Size(0, b.symbol)) return offset;
  // The size of a slice is given as (start + size) - start, and must not seem to depend on the start.
  if (a.symbol && a.symbol.is("AddV2") && a.symbol.input(0) == b.symbol) return {offset, a.symbol.input(1)};
  return {offset, combine_symbols("Sub", {0, a.symbol}, {0, b.symbol}).symbol};
}

Size operator*(const Size& a, const Size& b) {
  if (a.is_fixed() && b.is_fixed()) return static_cast<Index>(bits_of(a.offset) * bits_of(b.offset));
  if (a == 1 || b == 0) return b;
  if (b == 1 || a == 0) return a;
  return combine_symbols("Mul", a, b);
}

Size least_of(const Size& a, const Size& b) {
  if (a.is_fixed() && b.is_fixed()) return std::min(a.offset, b.offset);
  return a == b ? a : combine_symbols("Minimum", a, b);
}

Size most_of(const Size& a, const Size& b) {
  if (a.is_fixed() && b.is_fixed()) return std::max(a.offset, b.offset);
  return a == b ? a : combine_symbols("Maximum", a, b);
}

Size ceiling_quotient(const Size& size, Index divisor) {
  if (divisor == 1) return size;
  if (size.is_fixed()) return (size.offset / divisor) + (size.offset % divisor > 0 ? 1 : 0);
  return combine_symbols("FloorDiv", size + (divisor - 1), divisor);
}

Size product_of(const Sizes& sizes) {
  Size product = 1;
  for (const Size& size : sizes) product = product * size;
  return product;
}

bool are_fixed(const Sizes& sizes) { return std::ranges::all_of(sizes, &Size::is_fixed); }

Dims dims_of(const Sizes& sizes) {
  Dims dims;
  for (const Size& size : sizes) dims.push_back(size.is_fixed() ? size.offset : unknown_dim);
  return dims;
}

Term as_vector(TermGraph& graph, const Sizes& sizes, DType dtype) {
  if (are_fixed(sizes)) return graph.integers(dims_of(sizes), dtype);
  Terms elements;
  for (const Size& size : sizes) elements.push_back(size.as_term(graph, dtype));
  return make("Pack", elements);
}

}  // namespace runnel::detail::stablehlo
