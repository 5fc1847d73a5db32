// XlaCallModule, and those ops of <runnel/ops/xla.hpp> that TensorFlow has under another name.

#include "../../ops/expressions.hpp"
#include "translation.hpp"

#include <runnel/ops/xla.hpp>

#include <memory>
#include <utility>

namespace runnel::ops {

void XlaCallModule::compose(detail::Composition& op) {
  constexpr Index oldest = 5;
  constexpr Index newest = 10;
  if (const auto version = op.attribute<Index>("version"); version < oldest || version > newest)
    fail(Code::unimplemented, "version {} of XlaCallModule is not implemented; {} to {} are", version, oldest, newest);
  using Texts = std::vector<std::string>;
  require(op.attribute<Texts>("dim_args_spec").empty(), "dim_args_spec must be empty from version {} on", oldest);
  std::vector<DType> inputs;
  for (const detail::composing::Expr& input : op.inputs()) inputs.push_back(input.dtype);
  const auto main = std::make_shared<const Function>(detail::stablehlo::translate_module(
      op.attribute<std::string>("module"), inputs, op.output_dtypes(), op.attribute<Texts>("platforms"), op.limits()));
  const Attributes call{{"f", FunctionName{main->name, nullptr, main}}, {"Tout", op.output_dtypes()}};
  op.set_outputs(op.add("PartitionedCall", op.inputs(), call, op.output_dtypes()));
}

void XlaEinsum::compose(detail::Composition& op) {
  op.set_outputs(op.add("Einsum", op.inputs(), op.attributes({"equation"}), op.output_dtypes()));
}

void XlaSharding::compose(detail::Composition& op) { op.set_outputs(op.inputs()); }

void ApproxTopK::compose(detail::Composition& op) {
  using namespace detail::composing;
  const auto given = op.attribute<Index>("reduction_dimension");
  const auto k = op.attribute<Index>("k");
  require(given >= -max_rank && given < max_rank && std::in_range<std::int32_t>(k),
          "reduction_dimension or k is too large");
  // Swapping the axis with the last is its own inverse.
  const Expr rank = make_as(DType::int32, "Rank", {op.input(0)});
  const Expr axis = rank * (given < 0 ? 1 : 0) + given;
  const Expr all = range_to(rank);
  const Expr order = select(equal(all, rank - 1), axis, select(equal(all, axis), rank - 1, all));
  const auto turned = [&](const Expr& x) { return op.attribute<bool>("is_max_k") ? x : -x; };
  const Exprs found = op.add(
      "TopKV2",
      {turned(make("Transpose", {op.input(0), order})), op.constant(Tensor::scalar(static_cast<std::int32_t>(k)))}, {},
      op.output_dtypes());
  op.set_outputs({make("Transpose", {turned(found[0]), order}), make("Transpose", {found[1], order})});
}

}  // namespace runnel::ops
