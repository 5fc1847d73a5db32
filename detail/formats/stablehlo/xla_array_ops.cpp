// The ops of <runnel/ops/xla.hpp> that are operations.hpp's. Those need to know ranks, and a graph does not. So where
// an op's attributes leave a rank open, the axes that it treats alike are first merged into one.

#include "../../ops/expressions.hpp"
#include "../protobuf/message.hpp"
#include "graph_computation.hpp"
#include "module.hpp"

#include <runnel/ops/xla.hpp>

#include <array>
#include <memory>

namespace runnel::detail::composing {
namespace {

namespace hlo = stablehlo;

struct RankedExpr {
  Expr tensor;
  Dims dims;  // with `unknown_dim` for the sizes that may be any
};

RankedExpr with_rank(const Expr& x, std::size_t rank) {
  if (rank > hlo::most_axes) fail(Code::unimplemented, "a tensor of {} axes is not implemented", rank);
  return {x, Dims(rank, unknown_dim)};
}

Exprs on_arrays(const std::vector<RankedExpr>& inputs, FunctionRef<hlo::Arrays(const hlo::Arrays&)> operation) {
  Composition& op = *inputs[0].tensor.owner;
  hlo::TermGraph graph(op.limits().nodes);
  hlo::Arrays arrays;
  Exprs passed;
  for (const auto& [tensor, dims] : inputs) {
    const hlo::Term checked = hlo::make("EnsureShape", {graph.argument(tensor.dtype)}, {{"shape", PartialShape(dims)}});
    arrays.push_back(hlo::Array::measured(checked, dims));
    passed.push_back(tensor);
  }
  const hlo::Arrays results = operation(arrays);
  std::vector<DType> dtypes;
  for (const hlo::Array& result : results) dtypes.push_back(result.dtype());
  const auto function = std::make_shared<const Function>(graph.write(hlo::dense_terms(results)));
  return op.add("PartitionedCall", passed, {{"f", FunctionName{function->name, nullptr, function}}, {"Tout", dtypes}},
                dtypes);
}

hlo::Computation computation_named(const Composition& op, std::string_view attribute) {
  return hlo::computation_of(op.library(), op.attribute<FunctionName>(attribute));
}

/// The attribute `dimension_numbers`, which is one of XLA's messages. All their fields are axes.
class DimensionNumbers {
 public:
  explicit DimensionNumbers(const Composition& op) try {
    const auto bytes = op.attribute<std::string>("dimension_numbers");
    for (Message message(bytes); message.next();)
      message.field() < fields_.size() ? message.append_numbers(fields_[message.field()]) : message.skip();
    for (const Dims& field : fields_) {
      const auto is_axis = [](Index axis) { return axis >= 0 && axis <= max_rank; };
      require(std::ssize(field) <= max_rank && std::ranges::all_of(field, is_axis),
              "dimension_numbers has a number that is no axis");
    }
  } catch (const protozero::exception&) {
    fail(Code::invalid_argument, "dimension_numbers is not a valid message");
  }

  const Dims& axes(std::size_t field) const { return fields_[field]; }
  Index axis(std::size_t field) const { return fields_[field].empty() ? 0 : fields_[field].back(); }

 private:
  std::array<Dims, 13> fields_;
};

Expr axes_tensor(Composition& op, const Dims& axes) {
  return cast(op.constant(Tensor::of<Index>({std::ssize(axes)}, axes)), DType::int32);
}
Expr rank_of(const Expr& x) { return make_as(DType::int32, "Rank", {x}); }
Expr sizes_along(const Expr& x, const Expr& axes) { return make("GatherV2", {shape_of(x), axes, 0}); }
Expr product_of(const Expr& sizes) { return make("Prod", {sizes, 0}); }

Expr axes_other_than(const Expr& axes, const Expr& rank) {
  return axes.owner->add("ListDiff", {range_to(rank), axes}, {}, {DType::int32, DType::int32})[0];
}

/// A tensor with the given axes last, and all the others merged into a first axis.
struct Merged {
  Expr others;
  Expr other_sizes;
  Expr order;
  Expr tensor;

  Merged(const Expr& x, const Expr& axes)
      : others(axes_other_than(axes, rank_of(x))),
        other_sizes(sizes_along(x, others)),
        order(joined({others, axes}, 0)),
        tensor(make("Reshape", {make("Transpose", {x, order}),
                                joined({vector_of(*x.owner, {product_of(other_sizes)}), sizes_along(x, axes)}, 0)})) {}
};

/// The inverse of merging. The first axis of `x` gets the sizes `other_sizes`, and its later ones become `axes`.
Expr unmerged(const Expr& x, const Expr& other_sizes, const Expr& axes) {
  const Expr split = make("Reshape", {x, joined({other_sizes, rows_of(shape_of(x), 1, 1, -1)}, 0)});
  const Expr order = joined({axes_other_than(axes, rank_of(split)), axes}, 0);
  return make("Transpose", {split, make("InvertPermutation", {order})});
}

/// The indices of a gather or a scatter as the rows of a matrix, and its dimension numbers for that.
struct IndexRows {
  DimensionNumbers numbers;
  Merged rows;

  explicit IndexRows(Composition& op) : numbers(op), rows(merge_indices(op, numbers.axis(4))) {
    if (!numbers.axes(5).empty()) fail(Code::unimplemented, "batching dimensions are not implemented");
    require(std::ranges::is_sorted(window_axes()), "the axes of its windows must be in order");
  }

  const Dims& window_axes() const { return numbers.axes(1); }
  std::size_t operand_rank() const { return window_axes().size() + numbers.axes(2).size(); }
  RankedExpr matrix() const { return {rows.tensor, {unknown_dim, std::ssize(numbers.axes(3))}}; }
  hlo::Indexing indexing() const {
    return {hlo::other_axes(std::ssize(window_axes()) + 1, {0}), numbers.axes(2), numbers.axes(3), {}, {}, 1};
  }

 private:
  /// If the axis is past the last, each index is a vector of one.
  static Merged merge_indices(Composition& op, Index axis) {
    const Expr& indices = op.input(1);
    const Expr longer = joined({shape_of(indices), vector_of(op, {1})}, 0);
    return {make("Reshape", {indices, rows_of(longer, 1, 0, maximum(rank_of(indices), axis + 1))}),
            axes_tensor(op, {axis})};
  }
};

/// An operand of XlaDotV2.
struct DotOperand {
  Expr matrices;  // [batch, free, contracted]
  Expr batch_sizes;
  Expr free_sizes;
  Expr contracted_sizes;

  DotOperand(const Expr& x, const Dims& batch_axes, const Dims& contracted_axes) {
    const Expr batch = axes_tensor(*x.owner, batch_axes);
    const Expr contracted = axes_tensor(*x.owner, contracted_axes);
    const Expr free = axes_other_than(joined({batch, contracted}, 0), rank_of(x));
    batch_sizes = sizes_along(x, batch);
    free_sizes = sizes_along(x, free);
    contracted_sizes = sizes_along(x, contracted);
    matrices = reshaped(make("Transpose", {x, joined({batch, free, contracted}, 0)}),
                        {product_of(batch_sizes), product_of(free_sizes), product_of(contracted_sizes)});
  }
};

}  // namespace
}  // namespace runnel::detail::composing

namespace runnel::ops {

void XlaDotV2::compose(detail::Composition& op) {
  using namespace detail::composing;
  // The contracted axes of each operand, and then the batch axes of each.
  const DimensionNumbers numbers(op);
  require(numbers.axes(1).size() == numbers.axes(2).size() && numbers.axes(3).size() == numbers.axes(4).size(),
          "dimension_numbers must name as many axes of each operand");
  const DType result = op.output_dtypes()[0];
  const DotOperand a(cast(op.input(0), hlo::product_dtype(result)), numbers.axes(3), numbers.axes(1));
  const DotOperand b(cast(op.input(1), hlo::product_dtype(result)), numbers.axes(4), numbers.axes(2));
  const Expr shared = joined({a.batch_sizes, a.contracted_sizes}, 0);
  const Expr other = joined({b.batch_sizes, b.contracted_sizes}, 0);
  check(make("All", {equal(shared, other), 0}), "the operands differ in their batch or contracted sizes",
        {shared, other});
  const Expr product = make("BatchMatMulV2", {a.matrices, transposed(b.matrices, {0, 2, 1})});
  op.set_outputs({cast(make("Reshape", {product, joined({a.batch_sizes, a.free_sizes, b.free_sizes}, 0)}), result)});
}

void XlaConvV2::compose(detail::Composition& op) {
  using namespace detail::composing;
  const DimensionNumbers numbers(op);
  const auto layout = [&](std::size_t batch, std::size_t space, std::size_t channels) {
    return hlo::joined(hlo::joined({numbers.axis(batch)}, numbers.axes(space)), {numbers.axis(channels)});
  };
  const Dims filter_layout = hlo::joined(numbers.axes(6), {numbers.axis(3), numbers.axis(4)});
  const Dims groups = op.constant_integers(6, "feature_group_count");
  require(groups.size() == 1, "feature_group_count must be one number");
  const DType dtype = op.output_dtypes()[0];
  const std::vector<RankedExpr> inputs{with_rank(op.input(0), filter_layout.size()),
                                       with_rank(op.input(1), filter_layout.size()),
                                       {op.input(3), {std::ssize(numbers.axes(6)), 2}}};
  op.set_outputs(on_arrays(inputs, [&](const hlo::Arrays& x) {
    const hlo::Array result = hlo::convolve({
        .input = hlo::transpose(hlo::as_factor(x[0], dtype), layout(7, 11, 8)),
        .filter = hlo::transpose(hlo::as_factor(x[1], dtype), filter_layout),
        .strides = op.constant_integers(2, "window_strides"),
        .spacings = op.constant_integers(4, "lhs_dilation"),
        .dilations = op.constant_integers(5, "rhs_dilation"),
        .padding = hlo::elements_of(x[2]),
        .feature_groups = groups[0],
        .batch_groups = op.attribute<Index>("batch_group_count"),
    });
    return hlo::Arrays{hlo::untranspose(result.with(hlo::cast(result.term(), dtype)), layout(9, 12, 10))};
  }));
}

void XlaGather::compose(detail::Composition& op) {
  using namespace detail::composing;
  const IndexRows indices(op);
  const RankedExpr operand = with_rank(op.input(0), indices.operand_rank());
  const Exprs rows =
      on_arrays({operand, indices.matrix(), {op.input(2), {std::ssize(operand.dims)}}}, [&](const hlo::Arrays& x) {
        return hlo::Arrays{hlo::gather(x[0], x[1], indices.indexing(), hlo::elements_of(x[2]))};
      });
  op.set_outputs({unmerged(rows[0], indices.rows.other_sizes, axes_tensor(op, indices.window_axes()))});
}

void XlaScatter::compose(detail::Composition& op) {
  using namespace detail::composing;
  const IndexRows indices(op);
  const Merged updates(op.input(2), axes_tensor(op, indices.window_axes()));
  const std::vector inputs{with_rank(op.input(0), indices.operand_rank()), indices.matrix(),
                           with_rank(updates.tensor, indices.window_axes().size() + 1)};
  op.set_outputs(on_arrays(inputs, [&](const hlo::Arrays& x) {
    return hlo::scatter({x[0]}, x[1], {x[2]}, indices.indexing(), computation_named(op, "update_computation"));
  }));
}

void XlaPad::compose(detail::Composition& op) {
  using namespace detail::composing;
  const Dims interior = op.constant_integers(4, "padding_interior");
  require(std::ranges::all_of(interior, [](Index gap) { return gap >= 0; }), "padding_interior must not be negative");
  const Dims each_axis{std::ssize(interior)};
  const std::vector<RankedExpr> inputs{with_rank(op.input(0), interior.size()),
                                       with_rank(op.input(1), 0),
                                       {op.input(2), each_axis},
                                       {op.input(3), each_axis}};
  op.set_outputs(on_arrays(inputs, [&](const hlo::Arrays& x) {
    return hlo::Arrays{hlo::pad(x[0], x[1], hlo::elements_of(x[2]), hlo::elements_of(x[3]), hlo::sizes_of(interior))};
  }));
}

void XlaReduceWindow::compose(detail::Composition& op) {
  using namespace detail::composing;
  hlo::Sliding window{hlo::sizes_of(op.constant_integers(2, "window_dimensions")),
                      op.constant_integers(3, "window_strides"), op.constant_integers(4, "base_dilations"),
                      op.constant_integers(5, "window_dilations")};
  const std::vector<RankedExpr> inputs{with_rank(op.input(0), window.extents.size()),
                                       with_rank(op.input(1), 0),
                                       {op.input(6), {std::ssize(window.extents), 2}}};
  op.set_outputs(on_arrays(inputs, [&](const hlo::Arrays& x) {
    window.padded_by(hlo::elements_of(x[2]), x[0].rank());
    return hlo::reduce_windows({x[0]}, {x[1]}, window, computation_named(op, "computation"));
  }));
}

void XlaVariadicReduceV2::compose(detail::Composition& op) {
  using namespace detail::composing;
  const auto axes = op.attribute<Dims>("dimensions_to_reduce");
  const auto count = std::ssize(op.output_dtypes());
  require(count > 0, "it has no input");
  const Merged first(op.input(0), axes_tensor(op, axes));
  std::vector<RankedExpr> inputs;
  for (const Expr& x : op.inputs()) {
    inputs.push_back(std::ssize(inputs) < count ? with_rank(Merged(x, axes_tensor(op, axes)).tensor, axes.size() + 1)
                                                : with_rank(x, 0));
  }
  Exprs results = on_arrays(inputs, [&](const hlo::Arrays& x) {
    return hlo::reduce({x.begin(), x.begin() + count}, {x.begin() + count, x.end()}, hlo::other_axes(x[0].rank(), {0}),
                       computation_named(op, "reducer"));
  });
  for (Expr& result : results) result = make("Reshape", {result, first.other_sizes});
  op.set_outputs(results);
}

void XlaVariadicSort::compose(detail::Composition& op) {
  using namespace detail::composing;
  const Exprs operands(op.inputs().begin(), op.inputs().end() - 1);
  require(!operands.empty(), "it has no input");
  const Expr& given = op.inputs().back();
  const Expr axis = reshaped(select(less(given, 0), given + rank_of(operands[0]), given), {1});
  std::vector<RankedExpr> inputs;
  for (const Expr& x : operands) inputs.push_back(with_rank(Merged(x, axis).tensor, 2));
  Exprs results = on_arrays(
      inputs, [&](const hlo::Arrays& x) { return hlo::sort_by_comparing(x, computation_named(op, "comparator")); });
  for (Expr& result : results) result = unmerged(result, Merged(operands[0], axis).other_sizes, axis);
  op.set_outputs(results);
}

}  // namespace runnel::ops
