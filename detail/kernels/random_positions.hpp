#pragma once

// Where a session's stateful random ops are in their streams.

#include <runnel/detail/kernels/random_bits.hpp>
#include "../runtime/weight_cache.hpp"

#include <map>
#include <memory>
#include <string>

namespace runnel::detail {

/// By the name of the node.
using RandomPositions = std::map<std::string, RandomOrigin>;

/// The supply of a node. If the node has none yet, it gets one that starts from these seeds.
inline RandomSupply& random_supply_in(KernelStates& states, const std::string& node, std::uint64_t seed = 1,
                                      std::uint64_t seed2 = 1) {
  const auto make = [&]() -> std::shared_ptr<void> { return std::make_shared<RandomSupply>(seed, seed2); };
  return *static_cast<RandomSupply*>(states.random_supplies.get(node, make).get());
}

inline RandomPositions random_positions_of(KernelStates& states) {
  RandomPositions positions;
  for (const auto& [node, supply] : states.random_supplies.all()) {
    positions[node] = static_cast<const RandomSupply*>(supply.get())->position();
  }
  return positions;
}

/// A node that has no position had not run yet, and goes back to the start of its stream.
inline void move_random_supplies(KernelStates& states, RandomPositions positions) {
  for (const auto& [node, now] : random_positions_of(states)) {
    positions.try_emplace(node, RandomOrigin{now.key, 0, now.high});
  }
  for (const auto& [node, position] : positions) random_supply_in(states, node).move_to(position);
}

}  // namespace runnel::detail
