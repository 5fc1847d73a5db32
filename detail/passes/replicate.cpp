#include "../runtime/weight_cache.hpp"
#include "pipeline.hpp"

#include <runnel/detail/devices/process_group.hpp>

namespace runnel::detail {

void Replicate::run(Rewriter& rewriter, const PassContext& context) {
  if (context.processes != nullptr) context.processes->adapt(rewriter, context.environment.cache->states());
}

}  // namespace runnel::detail
