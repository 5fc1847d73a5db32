// Only the products that compute in bfloat16 offer to have their values stored so. A value therefore stays narrow from
// one such layer to the next, and wide wherever another step touches it.

#include "schedule_builder.hpp"

#include <algorithm>

namespace runnel::detail {

void NarrowProducts::lay_out(ScheduleBuilder& builder, std::span<const ValueId> results,
                             const BindEnvironment& environment) {
  if (std::ranges::all_of(builder.steps, [](const BoundStep& bound) { return bound.needs.takes_bfloat16.empty(); }))
    return;

  std::vector<bool> stays_wide(builder.facts.size());
  for (const ValueId value : results) stays_wide[builder.buffer(value).owner] = true;
  for (const ValueId value : builder.lasting) stays_wide[value] = true;
  for (const BoundStep& bound : builder.steps) {
    for (int port = 0; const ValueId value : bound.operands) {
      const BufferAssignment& buffer = builder.buffer(value);
      const bool is_own = buffer.kind == BufferAssignment::Kind::arena && buffer.dtype == DType::float32;
      if (!bound.needs.takes_bfloat16.contains(port++) || !is_own) stays_wide[value] = true;
    }
  }
  for (BoundStep& bound : builder.steps) {
    for (int port = 0; port < std::ssize(bound.operands); ++port) {
      if (stays_wide[bound.operands[port]]) continue;
      builder.buffer(bound.operands[port]).dtype = DType::bfloat16;
      bound.layout.in_bfloat16.add(port);
    }
    if (!bound.layout.in_bfloat16.empty()) builder.bind_to_layout(bound, environment);
  }
}

}  // namespace runnel::detail
