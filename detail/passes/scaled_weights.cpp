#include "scaled_weights.hpp"

#include "../core/weight.hpp"
#include "widened_weights.hpp"

#include <algorithm>

namespace runnel::detail {
namespace {

int side_of_weights(const Rewriter& rewriter, const Step& scaling) {
  return scaling.computes("Mul") && !Weight::is_large(rewriter.fact(scaling.inputs[0]).value) ? 1 : 0;
}

bool multiplies_by_columns(const Rewriter& rewriter, StepId id) {
  const Step& step = rewriter.step(id);
  const Attributes& attributes = step.operation->attributes;
  if (step.computes("Conv2D")) return attributes.get<std::string>("data_format") == "NHWC";
  if (step.computes("MatMul")) return !attributes.get<bool>("transpose_b");
  return step.computes("BatchMatMulV2") && !attributes.get<bool>("adj_y");
}

}  // namespace

bool scales_weights_of_product(const Rewriter& rewriter, const PassContext& context, StepId id) {
  const Step& step = rewriter.step(id);
  if ((!step.computes("Mul") && !step.computes("RealDiv")) || step.pinned || !context.is_on_cpu(step)) return false;
  if (!rewriter.fact(step.inputs[0]).is_constant || !rewriter.fact(step.inputs[1]).is_constant) return false;
  const int side = side_of_weights(rewriter, step);
  const Fact& weights = rewriter.fact(step.inputs[side]);
  const Fact& scales = rewriter.fact(step.inputs[1 - side]);
  if (weights.dtype != DType::float32 || weights.shape.rank() < 2) return false;
  if (!Weight::is_large(weights.value) || narrow_form(weights.value) || scales.shape.rank() > weights.shape.rank())
    return false;
  const Index count = scales.value.size();
  if (count != 1 && (count != weights.shape.back() || count != scales.shape.back())) return false;
  const StepId user = rewriter.only_user(step.first_output);
  return rewriter.can_fuse(id, user) && multiplies_by_columns(rewriter, user) &&
         rewriter.step(user).inputs[1] == step.first_output &&
         !rewriter.fact(rewriter.step(user).inputs[0]).is_constant &&
         std::ranges::all_of(scales.value.values<float>(), is_moderate);
}

void scale_product_instead(Rewriter& rewriter, StepId id) {
  Step scaling = rewriter.step(id);
  const int side = side_of_weights(rewriter, scaling);
  const StepId user = rewriter.only_user(scaling.first_output);
  Step product = rewriter.step(user);
  const Tensor scales = rewriter.fact(scaling.inputs[1 - side]).value;
  product.inputs[1] = scaling.inputs[side];
  scaling.first_output = std::exchange(product.first_output, none);
  scaling.pinned = std::exchange(product.pinned, false);
  const StepId unscaled = rewriter.insert(user, std::move(product));
  scaling.inputs = {rewriter.step(unscaled).first_output, rewriter.add_constant(scales.reshaped({scales.size()}))};
  rewriter.facts()[scaling.inputs[0]] = rewriter.fact(scaling.first_output);
  rewriter.replace(user, std::move(scaling));
  rewriter.erase(id);
}

}  // namespace runnel::detail
