// Integers that may be symbolic. JAX builds the shape of every broadcast and slice out of small integer tensors, and
// following their elements here is what shows that most of those ops need not move anything.
#pragma once

#include "terms.hpp"

#include <vector>

namespace runnel::detail::stablehlo {

/// `offset`, plus the value of an int32 or int64 scalar if there is one.
struct Size {
  Index offset = 0;
  Term symbol{};

  Size(Index number = 0) : offset(number) {}
  Size(Index number, Term term) : offset(number), symbol(term) {}
  /// Sees through constants, additions of constants, and widening.
  static Size of(Term scalar);

  bool is_fixed() const { return !symbol; }
  Term as_term(TermGraph& graph, DType dtype = DType::int32) const;

  /// Whether the two are known to be equal.
  friend bool operator==(const Size& a, const Size& b);
};

using Sizes = std::vector<Size>;

// Constants wrap around like int64.
Size operator+(const Size& a, const Size& b);
Size operator-(const Size& a, const Size& b);
Size operator*(const Size& a, const Size& b);
Size least_of(const Size& a, const Size& b);
Size most_of(const Size& a, const Size& b);
/// The divisor is positive.
Size ceiling_quotient(const Size& size, Index divisor);
Size product_of(const Sizes& sizes);

inline Sizes sizes_of(const Dims& dims) { return {dims.begin(), dims.end()}; }
bool are_fixed(const Sizes& sizes);
/// With `unknown_dim` for the symbolic ones.
Dims dims_of(const Sizes& sizes);
Term as_vector(TermGraph& graph, const Sizes& sizes, DType dtype = DType::int32);

}  // namespace runnel::detail::stablehlo
