#include "gradient_sums.hpp"

#include "inputs.hpp"

#include <runnel/builder/array.hpp>
#include <runnel/builder/gradients.hpp>

#include <algorithm>

namespace runnel {
namespace detail {
namespace {

/// The op that made a value, if it is of this type.
const BuiltOp* producer_of_type(const Value& value, std::string_view type) {
  const BuilderGraph& graph = *ref_of(value).graph;
  return graph.producer(graph.slot_of(value), type);
}

Value input_of(const Value& value, int input) {
  BuilderGraph& graph = *ref_of(value).graph;
  return graph.value(graph.ops[ref_of(value).op].inputs[input]);
}

bool is_sparse(const Value& part) { return producer_of_type(part, "UnsortedSegmentSum") != nullptr; }

bool is_one_item(const Value& part) {
  return producer_of_type(part, "TensorListSetItem") != nullptr &&
         producer_of_type(input_of(part, 0), "TensorListReserve") != nullptr;
}

Value sum_of_rows(const std::vector<Value>& parts) {
  std::vector<Input> indices;
  std::vector<Input> rows;
  for (const Value& part : parts) {
    const SparseRows some = sparse_rows(part).value_or(SparseRows());
    indices.emplace_back(apply_op("Cast", {some.indices}, {{"DstT", DType::int64}}));
    rows.emplace_back(some.rows);
  }
  return apply_op("UnsortedSegmentSum", {concat(rows, 0), concat(indices, 0), input_of(parts[0], 2)});
}

/// This prefers AddV2, which fuses with the ops around it. Only AddN can add lists.
Value sum_of_two(const Value& x, const Value& y) {
  return apply_op(x.dtype() == DType::variant ? "AddN" : "AddV2", {x, y});
}

Value with_item_added(const Value& list, const Value& index, const Value& item) {
  const Value before = apply_op("TensorListGetItem", {list, index, shape_of(item)}, {{"element_dtype", item.dtype()}});
  return apply_op("TensorListSetItem", {list, index, sum_of_two(before, item)});
}

}  // namespace

Value sum_of_gradients(const std::vector<Value>& parts) {
  if (parts.size() == 1) return parts[0];
  if (std::ranges::all_of(parts, is_sparse)) return sum_of_rows(parts);
  std::vector<Value> whole;
  std::vector<Value> items;
  std::ranges::partition_copy(parts, std::back_inserter(items), std::back_inserter(whole), is_one_item);
  if (whole.empty()) {
    whole.push_back(items.back());
    items.pop_back();
  }
  Value sum = whole[0];
  for (const Value& term : std::span(whole).subspan(1)) sum = sum_of_two(sum, term);
  for (const Value& item : items) sum = with_item_added(sum, input_of(item, 1), input_of(item, 2));
  return sum;
}

}  // namespace detail

std::optional<SparseRows> sparse_rows(const Value& gradient) {
  if (!detail::is_sparse(gradient)) return std::nullopt;
  const Value rows = detail::input_of(gradient, 0);
  const Value indices = detail::input_of(gradient, 1);
  if (indices.shape().rank() == 1) return SparseRows{indices, rows};
  const Value row_shape = slice(shape_of(rows), {rank_of(indices)}, {-1});
  return SparseRows{reshape(indices, {-1}), reshape(rows, concat({{element_count(indices)}, row_shape}, 0))};
}

}  // namespace runnel
