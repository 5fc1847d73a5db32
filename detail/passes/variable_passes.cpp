#include "../schedule/borrowing.hpp"
#include "fuse_updates.hpp"
#include "optional_passes.hpp"

namespace runnel::detail {

const VariablePasses variable_passes{
    &with_variable_values, &on_variables,
    [](ScheduleBuilder& builder, std::span<const ValueId> results, const BindEnvironment& environment) {
      fuse_updates(builder, results, environment);
      borrow_variables(builder, results);
    }};

}  // namespace runnel::detail
