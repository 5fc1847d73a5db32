// The gradient of a dense layer's weights is a matrix product. This pass hands it to the optimiser's update a few rows
// at a time, so that it is never stored whole, and the variables are prefetched while the product is computed.

#include <runnel/detail/kernels/line_kernel.hpp>
#include "line_kernels.hpp"
#include "pipeline.hpp"

#include <array>
#include <utility>

namespace runnel::detail {
namespace {

/// The launch's operands are those of the update, and from `first_factor` on those of the product.
Launch update_by_product(std::shared_ptr<const UpdateLineKernel> update, std::size_t variables,
                         std::shared_ptr<const ProductLineKernel> product, int first_factor) {
  return [update = std::move(update), variables, product = std::move(product), first_factor](const Call& call) {
    std::array<const float*, UpdateLineKernel::max_variables> arrays{};
    for (std::size_t i = 0; i < variables; ++i) arrays.at(i) = call.input<float>(static_cast<int>(i));
    const std::array factors{internals(call).operand(first_factor), internals(call).operand(first_factor + 1)};
    const auto take = [&](Index position, std::span<const float> gradient) {
      update->update_lines(call, position, gradient);
    };
    product->compute_lines(internals(call).with(factors.data()), {std::span(arrays).first(variables), take});
  };
}

/// A fused op whose parts are the product and the update. Its inputs are the update's, and then the product's.
struct UpdateByProduct {
  static constexpr std::string_view name = "_UpdateByProduct";
  static constexpr std::string_view signature = "inputs: T... ->";
  static constexpr bool stateful = true;

  static void infer(Inference& /*op*/) {}
  static Launch bind(Binding& op) {
    const Operation& fused = *internals(op).environment().operation;
    const KernelNeeds& product = fused.parts[0].needs;
    const KernelNeeds& update = fused.parts[1].needs;
    // This is the kernel's first scratch, and so lies where the product expects its own.
    op.scratch<std::byte>(static_cast<Index>(product.scratch_bytes));
    op.count_operations(product.operations);
    return update_by_product(LineKernel::as<UpdateLineKernel>(update.lines), fused.variables.size(),
                             LineKernel::as<ProductLineKernel>(product.lines), fused.parts[1].input_count);
  }
};

/// The one step that reads a value, directly or through views, or `none`. `value` becomes what that step reads.
StepId only_user_past_views(const Rewriter& rewriter, ValueId& value) {
  StepId user = rewriter.only_user(value);
  while (user != none && rewriter.step(user).op().is_view && rewriter.step(user).is_pure() &&
         rewriter.step(user).output_count() == 1 && !rewriter.step(user).pinned &&
         rewriter.step(user).inputs[0] == value) {
    user = rewriter.only_user(value = rewriter.step(user).first_output);
  }
  return user;
}

void fuse_into_update(Rewriter& rewriter, StepId product_id, const PassContext& context) {
  const Step& product = rewriter.step(product_id);
  ValueId gradient = product.first_output;
  const StepId update_id = only_user_past_views(rewriter, gradient);
  if (!rewriter.can_fuse(product_id, update_id) || rewriter.step(update_id).operation->variables.empty()) return;
  const Step& update = rewriter.step(update_id);
  const std::optional<FusedPart> update_part = as_part<UpdateLineKernel>(rewriter, update_id, context);
  if (!update_part) return;
  const int gradient_input = LineKernel::as<UpdateLineKernel>(update_part->needs.lines)->gradient_input;
  const std::optional<FusedPart> product_part = as_part<ProductLineKernel>(rewriter, product_id, context);
  if (!product_part || update.inputs[gradient_input] != gradient) return;

  Fusion fusion{{product_id, update_id},
                update_id,
                update.operation->fused_as(own_cpu_kernel<UpdateByProduct>),
                update.inputs,
                update.first_output};
  fusion.operation.variables = update.operation->variables;
  fusion.operation.parts = {*product_part, *update_part};
  fusion.inputs.insert(fusion.inputs.end(), product.inputs.begin(), product.inputs.end());
  fusion.inputs[gradient_input] = product.inputs[0];  // a stand-in, which the kernel does not read
  rewriter.fuse(std::move(fusion));
  // The views between the two have lost their user.
  for (StepId view = rewriter.producer(gradient); view != none;
       view = rewriter.producer(rewriter.step(view).inputs[0])) {
    rewriter.erase(view);
  }
}

}  // namespace

void FuseUpdates::run(Rewriter& rewriter, const PassContext& context) {
  // Where steps overlap, the product may run beside others, but an update has to wait for every earlier effect.
  if (context.environment.devices != nullptr || context.overlaps_steps) return;
  for (const StepId id : rewriter.steps()) {
    if (rewriter.contains(id) && rewriter.step(id).computes("MatMul")) fuse_into_update(rewriter, id, context);
  }
}

}  // namespace runnel::detail
