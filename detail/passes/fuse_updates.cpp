#include "fuse_updates.hpp"

#include <runnel/detail/kernels/line_kernel.hpp>

#include <array>
#include <utility>

namespace runnel::detail {
namespace {

/// The operands are those of the update, and from `first_factor` on those of the product.
Launch update_by_product(std::shared_ptr<const UpdateLineKernel> update, std::size_t variables,
                         std::shared_ptr<const ProductLineKernel> product, int first_factor) {
  return [update = std::move(update), variables, product = std::move(product), first_factor](const Call& call) {
    std::array<const float*, UpdateLineKernel::max_variables> arrays{};
    for (std::size_t i = 0; i < variables; ++i) arrays.at(i) = call.input<float>(static_cast<int>(i));
    const std::array factors{call.operand(first_factor), call.operand(first_factor + 1)};
    const auto take = [&](Index position, std::span<const float> gradient) {
      update->update_lines(call, position, gradient);
    };
    product->compute_lines(call.with(factors.data()), {std::span(arrays).first(variables), take});
  };
}

/// The joined step stands where the update did, so the order of effects stays.
void join_product(ScheduleBuilder& builder, BoundStep& product, BoundStep& update, const BindEnvironment& environment) {
  auto lines = LineKernel::as<UpdateLineKernel>(update.needs.lines);
  Step& step = builder.add_step(*update.step);
  const auto first_factor = static_cast<int>(step.inputs.size());
  step.absorbed.push_back(product.step->node());
  step.inputs.insert(step.inputs.end(), product.step->inputs.begin(), product.step->inputs.end());
  update.operands.insert(update.operands.begin() + first_factor, product.operands.begin(), product.operands.end() - 1);
  // A factor stands in for the value that is gone.
  builder.place(product.step->first_output).kind = BufferAssignment::Kind::unused;
  update.operands[lines->gradient_input] = update.operands[first_factor];
  step.inputs[lines->gradient_input] = step.inputs[first_factor];
  update.step = &step;
  update.needs = {.scratch_bytes = product.needs.scratch_bytes,
                  .operations = product.needs.operations,
                  .assignment = update.needs.assignment};

  const Operation& operation = step.operation;
  const Operands handles = step.operands(builder.facts);
  with_variable_values(operation.variables, handles, [&](const Operands& values) {
    Binding binding(values, operation.name, operation.epilogue, {}, environment, update.needs);
    update.launch =
        on_variables(update_by_product(std::move(lines), operation.variables.size(),
                                       LineKernel::as<ProductLineKernel>(product.needs.lines), first_factor),
                     operation.variables, true, handles, binding, update.needs);
  });
  product.launch = {};
}

}  // namespace

void fuse_updates(ScheduleBuilder& builder, std::span<const ValueId> results, const BindEnvironment& environment) {
  std::vector<int> mentions(builder.facts.size());
  std::vector<BoundStep*> product_of(builder.facts.size());
  for (const ValueId result : results) ++mentions[builder.place(result).owner];
  for (BoundStep& bound : builder.steps) {
    for (const ValueId value : bound.operands) ++mentions[value];
    const bool is_product = LineKernel::as<ProductLineKernel>(bound.needs.lines) != nullptr;
    if (is_product && bound.step->guard == none && bound.step->operation.output_dtypes[0] == DType::float32) {
      product_of[bound.step->first_output] = &bound;
    }
  }
  for (BoundStep& bound : builder.steps) {
    const auto update = LineKernel::as<UpdateLineKernel>(bound.needs.lines);
    if (update == nullptr || bound.step->guard != none) continue;
    const ValueId gradient = bound.operands[update->gradient_input];
    if (product_of[gradient] != nullptr && mentions[gradient] == 2)
      join_product(builder, *product_of[gradient], bound, environment);
  }
  std::erase_if(builder.steps, [](const BoundStep& bound) { return !bound.launch; });
}

}  // namespace runnel::detail
