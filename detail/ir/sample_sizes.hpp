#pragma once

#include "program.hpp"

#include <map>
#include <vector>

namespace runnel::detail {

/// A program's facts, with a prime number in place of each symbol. No two symbols have the same prime, and none divides
/// a known size. So two products of sizes are equal here only if they are equal for all values of the symbols, and
/// factoring a product tells which symbols are in it. That lets code which needs numbers decide something for all
/// sizes.
class SampleSizes {
 public:
  explicit SampleSizes(const Program& program);

  /// A shape here is still incomplete if it has an unknown size with no symbol, or if its primes would multiply to too
  /// large a number.
  std::span<Fact> facts() { return facts_; }

  /// Returns the prime that stands for a symbol, which must occur in one of the complete shapes.
  Index prime_of(Index symbol) const { return primes_.at(symbol); }

  /// Whether a step's shape rule accepts the sample sizes and gives those of its outputs. If so, it has nothing left to
  /// check or to compute once the real sizes are known.
  bool proves(const Step& step);

 private:
  std::map<Index, Index> primes_;
  std::vector<Fact> facts_;
};

}  // namespace runnel::detail
