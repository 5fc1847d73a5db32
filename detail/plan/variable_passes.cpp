#include "fused_updates.hpp"
#include "lending.hpp"
#include "optional_passes.hpp"

namespace runnel::detail {

const VariablePasses variable_passes{
    &with_variable_values, &on_variables,
    [](Draft& draft, std::span<const ValueId> results, const BindEnvironment& environment) {
      fuse_updates(draft, results, environment);
      lend_variables(draft, results);
    }};

}  // namespace runnel::detail
