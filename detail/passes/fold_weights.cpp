// Folding a step in the ordinary way leaves the model with both its input and its result. This avoids that for weights.
// What widens them is only noted, for the kernels to do as they read. What rearranges them is done, and the result then
// stands in for the source.

#include "pipeline.hpp"
#include "rearranged_weights.hpp"
#include "scaled_weights.hpp"
#include "widened_weights.hpp"

#include <algorithm>
#include <set>

namespace runnel::detail {
namespace {

/// Whether it swaps the last two axes of the right operand of matrix products. `FoldTransposes` turns that into their
/// flags, so that they pack the weights where they lie.
bool is_left_to_products(const Rewriter& rewriter, const PassContext& context, const Step& step) {
  if (!step.computes("Transpose") || step.pinned || !context.is_on_cpu(step)) return false;
  Dims order = to_integers(rewriter.fact(step.inputs[1]).value);
  if (order.size() < 2 || dtypes::complexes.contains(rewriter.fact(step.first_output).dtype)) return false;
  std::swap(order.end()[-1], order.end()[-2]);
  const auto absorbs = [&](const Use& use) {
    if (use.step == none || use.operand != 1) return false;
    const Step& user = rewriter.step(use.step);
    return (user.computes("MatMul") || user.computes("BatchMatMulV2")) && !rewriter.fact(user.inputs[0]).is_constant;
  };
  return std::ranges::is_sorted(order) && order[0] == 0 &&
         std::ranges::all_of(rewriter.uses().of(step.first_output), absorbs);
}

const void* stored_identity(const Tensor& constant) {
  const std::shared_ptr<const NarrowWeight> narrow = narrow_form(constant);
  return Weight::identity(narrow ? narrow->source : constant);
}

/// Binds a product for one row, which packs its weights as any other number of rows would.
void pack_weights_of(Rewriter& rewriter, const Step& product, const PassContext& context) {
  std::vector<Fact> inputs;
  std::vector<int> positions;
  for (const ValueId input : product.inputs) {
    Fact& fact = inputs.emplace_back(rewriter.fact(input));
    if (!fact.shape.has_rank()) return;
    Dims dims = fact.shape.dims();
    std::ranges::replace_if(dims, [](Index dim) { return !is_known(dim); }, 1);
    fact.shape = std::move(dims);
    positions.push_back(static_cast<int>(positions.size()));
  }
  std::vector<Fact> outputs{unknown_fact(rewriter.fact(product.first_output).dtype)};
  Operands operands = product.operands(rewriter.facts());
  operands.facts = inputs;
  operands.inputs = positions;
  operands.outputs = outputs;
  try {
    KernelNeeds needs;
    product.operation->infer(operands);
    product.operation->bind(operands, context.environment, needs);
  } catch (const Error&) {
    context.stop.now();  // any other error belongs to a run, or is only due to the sizes that were made up
  }
}

/// A Gather can read the rows of a table that a product has packed, but only if the product was bound first. So a
/// product that shares its weights with a Gather, as a tied embedding does, is bound once here.
void share_tables_with_gathers(Rewriter& rewriter, const PassContext& context) {
  if (context.model_weights == nullptr || context.environment.precision != Precision::float32) return;
  std::set<const void*> tables;
  const auto table_at = [&](const Step& step, int input) {
    const Fact& fact = rewriter.fact(step.inputs[input]);
    return fact.is_constant && Weight::is_large(fact.value) ? stored_identity(fact.value) : nullptr;
  };
  for (const StepId id : rewriter.steps()) {
    const Step& step = rewriter.step(id);
    if (step.computes("Gather") || step.computes("GatherV2") || step.computes("ResourceGather")) {
      tables.insert(table_at(step, 0));
    }
  }
  tables.erase(nullptr);
  for (const StepId id : tables.empty() ? std::vector<StepId>() : rewriter.steps()) {
    const Step& step = rewriter.step(id);
    const bool is_product = step.computes("MatMul") || step.computes("BatchMatMulV2") || step.computes("Einsum");
    if (!is_product || step.inputs.size() != 2 || !step.is_pure() || !context.is_on_cpu(step)) continue;
    if (tables.contains(table_at(step, 0)) || tables.contains(table_at(step, 1)))
      pack_weights_of(rewriter, step, context);
  }
}

}  // namespace

bool FoldWeights::fold(Rewriter& rewriter, const PassContext& context, int id) {
  const Step& step = rewriter.step(id);
  const auto is_constant = [&](ValueId value) { return rewriter.fact(value).is_constant; };
  const auto is_weight = [&](ValueId value) { return Weight::is_large(rewriter.fact(value).value); };
  if (!step.is_pure() || step.output_count() == 0 || !rewriter.fact(step.first_output).shape.is_complete()) return true;
  if (!std::ranges::all_of(step.inputs, is_constant) || std::ranges::none_of(step.inputs, is_weight)) return true;
  if (is_left_to_products(rewriter, context, step) || scales_weights_of_product(rewriter, context, id)) return false;

  Inference op = rewriter.inference(id);
  const Tensor widened = widened_weight(step, op, context);
  const std::vector<Tensor> results = widened ? std::vector{widened} : rearranged_weights(step, op, context);
  for (std::size_t i = 0; i < results.size(); ++i) {
    Fact& output = step.outputs(rewriter.facts())[i];
    output = output.with_value(results[i]);
  }
  return true;
}

void FoldWeights::run(Rewriter& rewriter, const PassContext& context) {
  for (const StepId id : rewriter.steps()) {
    if (scales_weights_of_product(rewriter, context, id)) scale_product_instead(rewriter, id);
  }
  share_tables_with_gathers(rewriter, context);
}

}  // namespace runnel::detail
