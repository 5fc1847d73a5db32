#include "products.hpp"

#include <algorithm>
#include <array>
#include <string>

namespace runnel::detail {

std::optional<EinsumSpec> product_as_einsum(const Rewriter& rewriter, StepId id) {
  if (id == none) return std::nullopt;
  const Step& step = rewriter.step(id);
  if (!step.is<Step::Compute>() || step.inputs.size() != 2 || step.output_count() != 1) return std::nullopt;
  const Attributes& attributes = step.operation->attributes;
  const std::array shapes{only_rank(rewriter.fact(step.inputs[0]).shape),
                          only_rank(rewriter.fact(step.inputs[1]).shape)};
  const auto is_typed = [&](ValueId value) {
    return rewriter.fact(value).dtype == DType::float32 && rewriter.fact(value).shape.has_rank();
  };
  if (!std::ranges::all_of(step.inputs, is_typed) || !is_typed(step.first_output)) return std::nullopt;
  if (step.computes("Einsum")) return EinsumSpec(attributes.get<std::string>("equation"), shapes);

  const bool is_plain = step.computes("MatMul");
  const bool broadcasts = step.computes("BatchMatMulV2") || step.computes("BatchMatMulV3");
  if (!is_plain && !broadcasts && !step.computes("BatchMatMul")) return std::nullopt;
  const std::string batch = broadcasts ? "..." : std::string("ABCDEFGH").substr(0, shapes[0].rank() - 2);
  if (!broadcasts && std::ssize(batch) != shapes[0].rank() - 2) return std::nullopt;
  const char* left = attributes.get<bool>(is_plain ? "transpose_a" : "adj_x") ? "km," : "mk,";
  const char* right = attributes.get<bool>(is_plain ? "transpose_b" : "adj_y") ? "nk->" : "kn->";
  return EinsumSpec(batch + left + batch + right + batch + "mn", shapes);
}

}  // namespace runnel::detail
