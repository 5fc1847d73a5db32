// The ops of <runnel/ops/xla.hpp>.

#include "../../ops/expressions.hpp"
#include "../protobuf/message.hpp"
#include "translation.hpp"

#include <runnel/ops/xla.hpp>

#include <array>
#include <memory>
#include <utility>

namespace runnel::detail::composing {
namespace {

/// The axes of XLA's DotDimensionNumbers: those contracted of each operand, and then the batch axes of each.
std::array<Dims, 4> read_dot_axes(std::string_view bytes) try {
  std::array<Dims, 4> axes;
  for (Message message(bytes); message.next();)
    message.field() <= axes.size() ? message.append_numbers(axes[message.field() - 1]) : message.skip();
  return axes;
} catch (const protozero::exception&) {
  fail(Code::invalid_argument, "dimension_numbers is not a DotDimensionNumbers message");
}

/// An operand of XlaDotV2. Its rank is known only when the planner folds these expressions.
struct DotOperand {
  Expr matrices;  // [batch, free, contracted]
  Expr batch_sizes;
  Expr free_sizes;
  Expr contracted_sizes;

  DotOperand(Composition& op, const Expr& x, const Dims& batch_axes, const Dims& contracted_axes) {
    const auto as_int32 = [&](const Dims& axes) {
      return cast(op.constant(Tensor::of<Index>({std::ssize(axes)}, axes)), DType::int32);
    };
    const Expr batch = as_int32(batch_axes);
    const Expr contracted = as_int32(contracted_axes);
    const Expr all = range_to(make_as(DType::int32, "Rank", {x}));
    const Expr free = op.add("ListDiff", {all, joined({batch, contracted}, 0)}, {}, {DType::int32, DType::int32})[0];
    batch_sizes = make("GatherV2", {shape_of(x), batch, 0});
    free_sizes = make("GatherV2", {shape_of(x), free, 0});
    contracted_sizes = make("GatherV2", {shape_of(x), contracted, 0});
    const auto product = [](const Expr& sizes) { return make("Prod", {sizes, 0}); };
    matrices = reshaped(make("Transpose", {x, joined({batch, free, contracted}, 0)}),
                        {product(batch_sizes), product(free_sizes), product(contracted_sizes)});
  }
};

}  // namespace
}  // namespace runnel::detail::composing

namespace runnel::ops {

void XlaCallModule::compose(detail::Composition& op) {
  constexpr Index oldest = 5;
  constexpr Index newest = 10;
  if (const auto version = op.attribute<Index>("version"); version < oldest || version > newest)
    detail::fail(Code::unimplemented, "version {} of XlaCallModule is not implemented; {} to {} are", version, oldest,
                 newest);
  using Texts = std::vector<std::string>;
  detail::require(op.attribute<Texts>("dim_args_spec").empty(), "dim_args_spec must be empty from version {} on",
                  oldest);
  std::vector<DType> inputs;
  for (const detail::Expr& input : op.inputs()) inputs.push_back(input.dtype);
  const auto main = std::make_shared<const Function>(detail::stablehlo::translate_module(
      op.attribute<std::string>("module"), inputs, op.output_dtypes(), op.attribute<Texts>("platforms"), op.limits()));
  const Attributes call{{"f", FunctionName{main->name, nullptr, main}}, {"Tout", op.output_dtypes()}};
  op.set_outputs(op.add("PartitionedCall", op.inputs(), call, op.output_dtypes()));
}

void XlaDotV2::compose(detail::Composition& op) {
  using namespace detail::composing;
  const std::array<Dims, 4> axes = read_dot_axes(op.attribute<std::string>("dimension_numbers"));
  detail::require(axes[0].size() == axes[1].size() && axes[2].size() == axes[3].size(),
                  "dimension_numbers must name as many axes of each operand");
  const DType result = op.output_dtypes()[0];
  const DType computed =
      dtypes::integers.contains(result) ? (size_of(result) == 8 ? DType::int64 : DType::int32) : result;
  const DotOperand a(op, cast(op.input(0), computed), axes[2], axes[0]);
  const DotOperand b(op, cast(op.input(1), computed), axes[3], axes[1]);
  const Expr shared = joined({a.batch_sizes, a.contracted_sizes}, 0);
  const Expr other = joined({b.batch_sizes, b.contracted_sizes}, 0);
  check(make("All", {equal(shared, other), 0}), "the operands differ in their batch or contracted sizes",
        {shared, other});
  const Expr product = make("BatchMatMulV2", {a.matrices, transposed(b.matrices, {0, 2, 1})});
  op.set_outputs({cast(make("Reshape", {product, joined({a.batch_sizes, a.free_sizes, b.free_sizes}, 0)}), result)});
}

void XlaEinsum::compose(detail::Composition& op) {
  op.set_outputs(op.add("Einsum", op.inputs(), op.attributes({"equation"}), op.output_dtypes()));
}

void XlaSharding::compose(detail::Composition& op) { op.set_outputs(op.inputs()); }

void ApproxTopK::compose(detail::Composition& op) {
  using namespace detail::composing;
  const auto given = op.attribute<Index>("reduction_dimension");
  const auto k = op.attribute<Index>("k");
  detail::require(given >= -max_rank && given < max_rank && std::in_range<std::int32_t>(k),
                  "reduction_dimension or k is too large");
  // Swapping the axis with the last is its own inverse.
  const Expr rank = make_as(DType::int32, "Rank", {op.input(0)});
  const Expr axis = rank * (given < 0 ? 1 : 0) + given;
  const Expr all = range_to(rank);
  const Expr order = select(equal(all, rank - 1), axis, select(equal(all, axis), rank - 1, all));
  const auto turned = [&](const Expr& x) { return op.attribute<bool>("is_max_k") ? x : -x; };
  const detail::Exprs found = op.add(
      "TopKV2",
      {turned(make("Transpose", {op.input(0), order})), op.constant(Tensor::scalar(static_cast<std::int32_t>(k)))}, {},
      op.output_dtypes());
  op.set_outputs({make("Transpose", {turned(found[0]), order}), make("Transpose", {found[1], order})});
}

}  // namespace runnel::ops
