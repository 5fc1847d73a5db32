// Where sizes are unknown, the two reshapes need arithmetic on shapes for every new size. They also keep the bias and
// the activation out of the product's epilogue until then.

#include "pipeline.hpp"

#include <runnel/detail/ops/dimensions.hpp>

namespace runnel::detail {
namespace {

/// Whether the symbols prove that the reshapes only join the leading axes of `x` into rows, and split them again.
bool only_joins_rows(const PartialShape& x, const PartialShape& weights, bool is_transposed,
                     const PartialShape& result) {
  if (x.rank() < 3 || x.is_complete() || weights.rank() != 2 || !weights.is_complete()) return false;
  const Index depth = weights[is_transposed ? 1 : 0];
  const Index width = weights[is_transposed ? 0 : 1];
  return depth > 0 && x.back() == depth && result == with_dim(x.dims(), x.rank() - 1, width);
}

}  // namespace

void FoldReshapes::run(Rewriter& rewriter, const PassContext& context) {
  for (const StepId id : rewriter.steps()) {
    const Step& split = rewriter.step(id);
    const Step* product = split.computes("Reshape") ? rewriter.producer(split.inputs[0], "MatMul") : nullptr;
    const Step* join = product != nullptr ? rewriter.producer(product->inputs[0], "Reshape") : nullptr;
    if (join == nullptr || rewriter.only_user(product->first_output) != id || !context.is_on_cpu(split)) continue;
    const StepId product_id = rewriter.producer(product->first_output);
    if (!rewriter.can_fuse(product_id, id) || !rewriter.fact(product->first_output).shape.has_rank()) continue;

    const std::vector inputs{join->inputs[0], product->inputs[1]};
    const Fact& x = rewriter.fact(inputs[0]);
    const Attributes& attributes = product->operation->attributes;
    const bool is_transposed = attributes.get<bool>("transpose_b");
    const KernelEntry* kernel = context.find_kernel("BatchMatMulV2", x.dtype, split);
    // The flag of a batched product would also conjugate.
    if (kernel == nullptr || attributes.get<bool>("transpose_a") || dtypes::complexes.contains(x.dtype)) continue;
    if (!only_joins_rows(x.shape, rewriter.fact(inputs[1]).shape, is_transposed,
                         rewriter.fact(split.first_output).shape))
      continue;

    Operation batched =
        product->operation->with(*kernel, {{"T", x.dtype}, {"adj_x", false}, {"adj_y", is_transposed}}, {x.dtype});
    batched.absorbed = product->operation->absorbed;
    if (const Attribute* asked = attributes.find(NarrowProducts::int8_attribute)) {
      batched.attributes.set(std::string(NarrowProducts::int8_attribute), *asked);
    }
    rewriter.fuse({{product_id, id}, product_id, std::move(batched), inputs, split.first_output});
  }
}

}  // namespace runnel::detail
