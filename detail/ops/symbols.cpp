#include <runnel/detail/ops/symbols.hpp>

#include <runnel/detail/ops/dimensions.hpp>

#include <algorithm>

namespace runnel::detail {
namespace {

/// A shape's number of elements, as a known factor times its unknown dimensions.
struct SymbolicSize {
  Index factor = 1;
  Dims unknowns;  // sorted

  explicit SymbolicSize(const Dims& dims) {
    for (const Index dim : dims) {
      if (is_known(dim)) {
        factor = multiply_dims(factor, dim);
      } else {
        unknowns.insert(std::ranges::upper_bound(unknowns, dim), dim);
      }
    }
  }
};

}  // namespace

Index wildcard_from_symbols(const Dims& input, const Dims& target) {
  const SymbolicSize whole(input);
  SymbolicSize rest(target);
  std::erase(rest.unknowns, unknown_dim);
  if (whole.factor == 0 || rest.factor == 0 || whole.factor % rest.factor != 0) return unknown_dim;
  if (whole.unknowns == rest.unknowns) return whole.factor / rest.factor;
  // A symbol that is left over is the answer only if none has cancelled. If both were 0, Reshape would choose 1.
  const bool is_one_symbol = whole.unknowns.size() == 1 && rest.unknowns.empty() && whole.factor == rest.factor;
  return is_one_symbol ? whole.unknowns[0] : unknown_dim;
}

}  // namespace runnel::detail
