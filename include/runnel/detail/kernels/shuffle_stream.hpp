#pragma once

#include <runnel/detail/kernels/random_bits.hpp>

#include <atomic>
#include <cstdint>

namespace runnel::detail {

/// The seeds of a dataset op's shuffle, and the count of its passes. They are chosen while a graph runs, so the
/// position of an iterator has to include them.
struct ShuffleStream {
  /// Two zeros stand for seeds that cannot be predicted.
  ShuffleStream(std::uint64_t seed, std::uint64_t seed2) : passes(seed, seed2), awaits_seeds(seed == 0 && seed2 == 0) {}

  /// The seeds are the key and the high half of the counter. Each pass takes one step of the low half.
  RandomSupply passes;
  /// Whether nothing depends on its seeds yet, so that an interleave may choose ones that a resumed run will find
  /// again.
  std::atomic<bool> awaits_seeds;
  bool is_same_on_all_ranks = false;
};

}  // namespace runnel::detail
