// The optimisers' Apply ops, and the other ops that update the rows of a table. All take their arithmetic from the ops.

#include "elements.cuh"
#include "families.hpp"
#include "for_each.cuh"
#include "sorted_rows.hpp"

#include <runnel/ops/segment.hpp>
#include <runnel/ops/update.hpp>
#include <runnel/ops/variable_scatter.hpp>

#include <array>
#include <utility>

namespace runnel {
namespace detail::nvidia {
namespace {

/// Where the updates of one element lie, in their order.
struct UpdatePositions {
  const std::uint32_t* rows;  // null if there is one update, at `column`
  Index count;
  Index width;
  Index column;

  __device__ Index operator[](Index i) const { return rows != nullptr ? rows[i] * width + column : column; }
};

/// These two call `body(element, positions)` for each element that has updates.
template <class Body>
struct OnAllElements {
  Body body;

  __device__ void operator()(Index i) const { body(i, UpdatePositions{nullptr, 1, 0, i}); }
};

/// If any index is bad, nothing is changed.
template <class Body>
struct OnIndexedRows {
  SortedIndices indices;
  Index width;
  Body body;

  __device__ void operator()(Index i) const {
    const Index first = i / width;
    const Index row = indices.rows[first];
    const bool is_first = first == 0 || indices.rows[first - 1] != row;
    if (!is_first || row == indices.limit || indices.rows[indices.count - 1] > indices.limit) return;
    Index end = first + 1;
    while (end < indices.count && indices.rows[end] == row) ++end;
    const Index column = i - first * width;
    body(row * width + column, UpdatePositions{indices.positions + first, end - first, width, column});
  }
};

template <class Body>
void update_rows(const GpuStream& stream, const SortedIndices& indices, Index width, const Body& body) {
  for_each(stream, indices.count * width, OnIndexedRows<Body>{indices, width, body});
}

struct RuleOperands {
  std::array<Target, 4> variables;
  std::array<Source, 6> scalars;
  Source gradient;
  bool flag;

  __device__ float scalar(std::size_t i) const {
    const bool is_step = scalars[i].dtype == DType::int64;
    return is_step ? static_cast<float>(scalars[i].as<std::int64_t>(0)) : scalars[i].at<float>(0);
  }
};

template <class Rule, class Variables, class Scalars>
struct ApplyRule;

template <class Rule, std::size_t... v, std::size_t... s>
struct ApplyRule<Rule, std::index_sequence<v...>, std::index_sequence<s...>> : RuleOperands {
  __device__ void operator()(Index element, const UpdatePositions& positions) const {
    const auto update = Rule::updater(flag, scalar(s)...);
    for (Index i = 0; i < positions.count; ++i) {
      std::array<float, sizeof...(v)> values{variables[v].get(element)...};
      update(gradient.at<float>(positions[i]), values[v]...);
      (variables[v].set(element, values[v]), ...);
    }
  }
};

/// With a `step` of 0, all updates are one scalar.
template <class Rule>
struct Combine {
  Target table;
  Source updates;
  Index step;

  __device__ void operator()(Index element, const UpdatePositions& positions) const {
    for (Index i = 0; i < positions.count; ++i) {
      const auto update = updates.at<float>(positions[i] * step);
      if constexpr (std::same_as<Rule, Replace>) {
        table.set(element, update);
      } else {
        table.set(element, Rule::apply(table.get(element), update));
      }
    }
  }
};

struct SumSegment {
  Target sums;
  Source terms;

  __device__ void operator()(Index element, const UpdatePositions& positions) const {
    float sum = 0;
    for (Index i = 0; i < positions.count; ++i) sum += terms.at<float>(positions[i]);
    sums.set(element, sum);
  }
};

/// Queues a rule on all elements or, if there are indices, on their rows.
using RuleLaunch = void (*)(const GpuStream&, const RuleOperands&, const std::optional<SortedIndices>&, const Shape&);

template <class Rule, bool on_rows>
void queue_rule(const GpuStream& stream, const RuleOperands& operands, const std::optional<SortedIndices>& indices,
                const Shape& shape) {
  constexpr UpdateInputs inputs = UpdateInputs::of<Rule>(on_rows);
  using Body = ApplyRule<Rule, std::make_index_sequence<inputs.variables>, std::make_index_sequence<inputs.scalars>>;
  if constexpr (on_rows) {
    update_rows(stream, *indices, shape.size(1, shape.rank()), Body{operands});
  } else {
    for_each(stream, shape.size(), OnAllElements<Body>{{operands}});
  }
}

Launch bind_rule(Binding& op, const UpdateInputs& inputs, std::string_view flag, RuleLaunch queue) {
  const Shape shape = op.shape(0);
  if (!float_types.contains(op.dtype(0))) return op.decline();
  std::optional<IndexSorter> sort;
  if (inputs.has_indices) {
    sort = IndexSorter::of(op, inputs.gradient + 1, shape[0], "index", IndexSorter::Negative::is_bad);
    if (!sort) return op.decline();
  }
  RuleOperands types{{}, {}, {nullptr, op.dtype(0)}, !flag.empty() && op.attribute<bool>(flag)};
  for (int i = 0; i < inputs.scalars; ++i) types.scalars[i].dtype = op.dtype(inputs.scalar(i));
  internals(op).needs().only_queues = true;
  return [=, &stream = op.stream<GpuStream>()](const Call& call) {
    RuleOperands operands = types;
    operands.gradient.data = call.input(inputs.gradient);
    for (int i = 0; i < inputs.variables; ++i) operands.variables[i] = {call.variable(i), types.gradient.dtype};
    for (int i = 0; i < inputs.scalars; ++i) operands.scalars[i].data = call.input(inputs.scalar(i));
    queue(stream, operands, sort ? std::optional((*sort)(call)) : std::nullopt, shape);
  };
}

template <class Rule>
Launch bind_row_scatter(Binding& op) {
  const DType dtype = op.dtype(0);
  const Shape shape = op.shape(0);
  if (!float_types.contains(dtype)) return op.decline();
  const std::optional<IndexSorter> sort = IndexSorter::of(op, 1, shape[0], "index", IndexSorter::Negative::is_bad);
  if (!sort) return op.decline();
  internals(op).needs().only_queues = true;
  return [dtype, sort = *sort, width = shape.size(1, shape.rank()), step = Index{op.shape(2).rank() == 0 ? 0 : 1},
          &stream = op.stream<GpuStream>()](const Call& call) {
    update_rows(stream, sort(call), width, Combine<Rule>{{call.variable(), dtype}, {call.input(2), dtype}, step});
  };
}

Launch bind_segment_sum(Binding& op) {
  const DType dtype = op.dtype(0);
  const Shape result = op.output_shape();
  if (!float_types.contains(dtype)) return op.decline();
  const auto sort = IndexSorter::of(op, 1, result[0], "segment id", IndexSorter::Negative::is_skipped);
  if (!sort) return op.decline();
  op.leave_unread(2);
  return [dtype, result, sort = *sort, &stream = op.stream<GpuStream>()](const Call& call) {
    stream.clear(call.output(), result.size() * size_of(dtype));
    update_rows(stream, sort(call), result.size() / result[0],
                SumSegment{{call.output(), dtype}, {call.input(0), dtype}});
  };
}

}  // namespace
}  // namespace detail::nvidia

template <std::derived_from<detail::UpdateOp> Op>
struct Kernel<Op, cuda::Gpu> {
  static Launch bind(Binding& op) {
    using Rule = typename Op::Rule;
    return detail::nvidia::bind_rule(op, Op::inputs, Rule::flag,
                                     &detail::nvidia::queue_rule<Rule, Op::inputs.has_indices>);
  }
};

template <std::derived_from<detail::RowScatter> Op>
struct Kernel<Op, cuda::Gpu> {
  static Launch bind(Binding& op) { return detail::nvidia::bind_row_scatter<typename Op::Rule>(op); }
};

template <std::derived_from<ops::UnsortedSegmentSum> Op>
struct Kernel<Op, cuda::Gpu> {
  static Launch bind(Binding& op) { return detail::nvidia::bind_segment_sum(op); }
};

void detail::nvidia::add_update_kernels(KernelTable& table) {
  using namespace ops;
  table.add<cuda::Gpu>(UpdateOps{});
  table.add<cuda::Gpu>(OpList<ScatterUpdate, ScatterAdd, ScatterSub, ScatterMul, ScatterDiv, ScatterMin, ScatterMax>{});
  table.add<cuda::Gpu>(OpList<ResourceScatterUpdate, ResourceScatterAdd, ResourceScatterSub, ResourceScatterMul,
                              ResourceScatterDiv, ResourceScatterMin, ResourceScatterMax>{});
  table.add<cuda::Gpu>(OpList<UnsortedSegmentSum, SegmentSumV2>{});
}

}  // namespace runnel
