#pragma once

// The arithmetic of the simulated GPUs' collectives.

#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/detail/testing/simulated_machine.hpp>
#include <runnel/devices/collectives.hpp>
#include <runnel/ops/nccl.hpp>

#include <algorithm>
#include <cstring>
#include <span>

namespace runnel::detail {

template <class T>
T reduce_scalars(Reduction reduction, T x, T y) {
  if constexpr (std::is_arithmetic_v<T>) {
    if (reduction == Reduction::sum) return plus(x, y);
    if (reduction == Reduction::product) return times(x, y);
    return reduction == Reduction::minimum ? smaller(x, y) : larger(x, y);
  } else {
    return T(reduce_scalars(reduction, static_cast<float>(x), static_cast<float>(y)));
  }
}

/// `out = x op y`, where `out` may be `x`.
inline void reduce_pair(Reduction reduction, DType dtype, Index count, const void* x, const void* y, void* out) {
  dispatch<NcclOp::types>(dtype, [&]<class T>() {
    const auto* const first = static_cast<const T*>(x);
    std::transform(first, first + count, static_cast<const T*>(y), static_cast<T*>(out),
                   [reduction](T a, T b) { return reduce_scalars(reduction, a, b); });
  });
}

/// Does a whole collective at once. The cards are those of its ranks.
inline void simulate_collective(const Collective& collective, std::span<const SimulatedMachine::Card* const> cards) {
  if (const auto lost = std::ranges::find_if(cards, &SimulatedMachine::Card::is_broken); lost != cards.end()) {
    fail(Code::unavailable, "the rank {} of a collective has broken down", lost - cards.begin());
  }
  const std::size_t bytes = collective.count * size_of(collective.dtype);
  const auto input = [&](int rank) { return cards[rank]->memory.contents(collective.ranks[rank].input, bytes); };
  const Buffer result(bytes);
  std::memcpy(result.data(), input(collective.root), bytes);
  for (int rank = 0; rank < std::ssize(cards) && collective.kind != Collective::Kind::broadcast; ++rank) {
    if (rank == collective.root) continue;
    reduce_pair(collective.reduction, collective.dtype, collective.count, result.data(), input(rank), result.data());
  }
  for (int rank = 0; rank < std::ssize(cards); ++rank) {
    if (collective.kind == Collective::Kind::reduce && rank != collective.root) continue;
    std::memcpy(cards[rank]->memory.contents(collective.ranks[rank].output, bytes), result.data(), bytes);
  }
}

}  // namespace runnel::detail
