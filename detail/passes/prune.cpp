#include "../ir/dead_code.hpp"
#include "pipeline.hpp"

namespace runnel::detail {

void Prune::run(Rewriter& rewriter, const PassContext& /*context*/) { eliminate_dead_code(rewriter); }

}  // namespace runnel::detail
