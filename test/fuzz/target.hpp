#pragma once

#include "support/mutation.hpp"

#include <runnel/core/error.hpp>
#include <runnel/core/limits.hpp>

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::fuzz {

using Seeds = std::vector<std::string>;
using test::Dice;

/// libFuzzer's own changes to some bytes.
std::string mutate_bytes(std::string_view bytes, Dice& dice);
/// Changes one field of a protobuf message, at any depth, and keeps the lengths around it right.
std::string mutate_message(std::string_view bytes, Dice& dice);

struct Target {
  std::string_view name;
  /// It may throw an `Error`. Any other exception is a fault.
  void (*run)(std::string_view input);
  Seeds (*seeds)();
  std::string (*mutate)(std::string_view input, Dice& dice) = &mutate_bytes;
};

void add_parser_targets(std::vector<Target>& targets);
void add_session_targets(std::vector<Target>& targets);
void add_remote_targets(std::vector<Target>& targets);

/// Far below libFuzzer's limit for one allocation, so that it reports whatever gets around them.
inline constexpr Limits limits{.tensor_bytes = 1U << 20U,
                               .total_bytes = 16U << 20U,
                               .repeated_bytes = 1U << 20U,
                               .nested_calls = 8,
                               .nested_loops = 4,
                               .nodes = 5000};

/// For one of several things that a target tries. Returns whether it succeeded.
template <class Action>
bool attempt(const Action& action) try {
  action();
  return true;
} catch (const Error&) {
  return false;
}

inline std::filesystem::path fixture_path(std::string_view name) {
  return std::filesystem::path(RUNNEL_TEST_DIR) / "fixtures" / name;
}
std::string fixture(std::string_view name);
/// All those under test/fixtures whose names end so, but for the large ones.
Seeds fixtures_ending_in(std::string_view ending);

}  // namespace runnel::fuzz
