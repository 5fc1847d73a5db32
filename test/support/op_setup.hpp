#pragma once

// Turns a case that test/oracle recorded into a graph to run. Its record.py describes the format.

#include <runnel/runnel.hpp>

#include <array>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::test {

/// How the inputs reach the op, which decides how much the planner knows beforehand.
enum class Inputs : std::uint8_t { unknown_shapes, known_ranks, known_shapes, first_fed, constant };
inline constexpr std::array all_inputs = {Inputs::unknown_shapes, Inputs::known_ranks, Inputs::known_shapes,
                                          Inputs::first_fed, Inputs::constant};
std::string_view to_string(Inputs inputs);

/// The op is the node "tested". Each output is fetched with its shape, which the optimiser takes from the op's shape
/// rule if it can.
struct OpSetup {
  Graph graph;
  std::vector<Feed> feeds;
  std::vector<std::string> fetches;
};

OpSetup set_up_op(const Node& recorded, Inputs inputs);

/// The attributes PREFIX0, PREFIX1 and so on.
std::vector<Tensor> numbered_tensors(const Node& recorded, std::string_view prefix);
std::vector<Node> recorded_in(const std::filesystem::path& folder);

}  // namespace runnel::test
