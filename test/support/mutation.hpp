#pragma once

// Random changes to nodes and graphs, which leave them well-formed but often senseless.

#include <runnel/graph/graph.hpp>

#include <cstddef>
#include <cstdint>
#include <random>
#include <span>
#include <string_view>

namespace runnel::test {

/// The same seed gives the same numbers with every standard library.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : bits_(seed) {}

  Index below(std::size_t count) { return static_cast<Index>(bits_() % count); }
  bool one_in(std::size_t count) { return below(count) == 0; }
  template <class Range>
  decltype(auto) among(Range& items) {
    return *std::next(std::begin(items), below(std::size(items)));
  }
  template <class T>
  T among(std::initializer_list<T> items) {
    return items.begin()[below(items.size())];
  }

 private:
  std::mt19937_64 bits_;
};

/// Changes one attribute, or one dtype or size in all of them. The tensors among them are the inputs of a recorded
/// case.
void mutate_attributes(Node& node, Dice& dice);

/// Changes the attributes, the inputs or the op of one node, which may be in a function. It may take one of `ops`.
Graph mutated(const Graph& graph, std::span<const std::string_view> ops, Dice& dice);

}  // namespace runnel::test
