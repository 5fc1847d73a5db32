// Folding makes new weights, by transposing or dequantising the model's. Each plan of a model would otherwise hold its
// own copy of them.

#include "../runtime/weight_cache.hpp"
#include "pipeline.hpp"

namespace runnel::detail {
namespace {

bool is_worth_sharing(const Fact& fact) {
  constexpr std::size_t least_bytes = 4096;
  return fact.is_constant && fact.dtype != DType::string && fact.value.byte_size() >= least_bytes;
}

}  // namespace

WeightSet weights_of(const Program& program) {
  WeightSet weights;
  program.for_each_part([&](const Program& part) {
    for (const Fact& fact : part.values) {
      if (is_worth_sharing(fact)) weights[Weight::identity(fact.value)] = fact.value;
    }
  });
  return weights;
}

void ShareWeights::run(Rewriter& rewriter, const PassContext& context) {
  if (context.model_weights == nullptr) return;
  for (Fact& fact : rewriter.facts()) {
    if (is_worth_sharing(fact) && !context.model_weights->contains(Weight::identity(fact.value))) {
      fact.value = context.environment.cache->shared(fact.value);
    }
  }
}

}  // namespace runnel::detail
