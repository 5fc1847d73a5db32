#pragma once

// What steps do beyond giving their outputs.

#include "program.hpp"

#include <cstdint>
#include <set>

namespace runnel::detail {

/// How a step can affect other steps, or be affected by them, other than through its inputs and outputs.
enum class Access : std::uint8_t {
  pure,
  reads,   ///< it reads a variable or a TensorArray
  writes,  ///< it writes one, or has any other effect, such as failing on purpose
};

Access access_of(const Step& step);

using WrittenVariables = std::set<const Object*>;

/// Returns the resources that the program may write. One whose handle goes where it cannot be followed counts as
/// written.
WrittenVariables written_variables(const Program& program);

}  // namespace runnel::detail
