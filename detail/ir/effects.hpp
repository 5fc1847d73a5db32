#pragma once

// What steps do beyond giving their outputs.

#include "program.hpp"

#include <cstdint>
#include <set>

namespace runnel::detail {

/// How a step bears on others beyond its operands.
enum class Access : std::uint8_t {
  pure,
  reads,   ///< a variable or a TensorArray
  writes,  ///< or has any other effect, such as failing on purpose
};

Access access_of(const Step& step);

using WrittenVariables = std::set<const Object*>;

/// Those that the program may write, or that it passes where they cannot be followed.
WrittenVariables written_variables(const Program& program);

}  // namespace runnel::detail
