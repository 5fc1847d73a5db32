// Gather and scatter, in all their forms, are one lookup of rows. The axes along which a window is only a part of the
// operand are merged into one, and the position along that is computed for each window and each offset in it.

#include "translation.hpp"

#include <algorithm>
#include <array>

namespace runnel::detail::stablehlo {
namespace {

class Rows {
 public:
  /// `extents` has the size of a window along each axis of the operand.
  Rows(const Sizes& operand, const Array& indices, const Indexing& indexing, const Sizes& extents)
      : operand_(operand), indexing_(indexing), extents_(extents), indices_(with_vectors_last(indices, indexing)) {
    const Index rank = std::ssize(operand);
    check_axes(indexing.started_axes, rank);
    require(extents.size() == operand.size() && indexing.operand_batches.size() == indexing.index_batches.size(),
            "its dimension numbers do not fit its operand");
    require(indices_.shape().back() == std::ssize(indexing.started_axes),
            "its index vectors do not fit its dimension numbers");
    row_shape_.assign(indices_.shape().begin(), indices_.shape().end() - 1);
    const Index batch_rank = std::ssize(row_shape_);
    const Dims kept = kept_axes(rank, indexing);
    check_axes(indexing.offset_axes, batch_rank + std::ssize(kept));
    row_axes_ = other_axes(batch_rank + std::ssize(kept), indexing.offset_axes);
    for (Index axis = 0; axis < rank; ++axis) {
      const auto position = std::ranges::find(kept, axis) - kept.begin();
      const bool is_whole = includes(kept, axis) && extents[axis] == operand[axis];
      (is_whole ? whole_ : merged_).push_back(axis);
      if (includes(kept, axis)) (is_whole ? whole_axes_ : row_axes_).push_back(indexing.offset_axes[position]);
      if (includes(kept, axis) && !is_whole) row_shape_.push_back(extents[axis]);
    }
    // Over several axes, a position may not fit in the dtype of the indices.
    if (merged_.size() > 1) indices_ = indices_.with(cast(indices_.term(), DType::int64));
  }

  /// The axes of the operand that the windows have too.
  static Dims kept_axes(Index rank, const Indexing& indexing) {
    const Dims dropped = joined(indexing.collapsed_axes, indexing.operand_batches);
    check_axes(dropped, rank);
    require(rank == std::ssize(dropped) + std::ssize(indexing.offset_axes),
            "its dimension numbers do not fit its operand");
    return other_axes(rank, dropped);
  }

  /// Each window is moved as far as it must be to lie inside the operand.
  Array gather(const Array& x) const {
    // Whole axes that come first can stay there, since GatherV2 takes any axis.
    const Index leading = merged_.empty() ? 0 : merged_[0];
    const Array rows = positions();
    const Term found = make("GatherV2", {as_table(x, leading).dense(), rows.dense(), Size(leading).as_term(x.graph())});
    Sizes shape = picked(operand_, whole_);
    shape.insert(shape.begin() + leading, row_shape_.begin(), row_shape_.end());
    Dims order = whole_axes_;
    order.insert(order.begin() + leading, row_axes_.begin(), row_axes_.end());
    return untranspose({found, shape}, order);
  }

  /// A column of positions, with -1 for each row of a window that is not wholly inside the operand.
  Array scattered_positions() const {
    Array rows = positions();
    for (const Index axis : indexing_.started_axes) {
      rows = elementwise({rows, start_along(axis), clamped_start_along(axis)},
                         [](const Terms& x) { return where(test("Equal", {x[1], x[2]}), x[0], x[0].like(-1)); });
    }
    return reshape(rows, {product_of(row_shape_), 1});
  }

  /// The operand with its rows along axis `leading`.
  Array as_table(const Array& x, Index leading = 0) const {
    Dims order = whole_;
    order.insert(order.begin() + leading, merged_.begin(), merged_.end());
    Sizes shape = picked(operand_, whole_);
    shape.insert(shape.begin() + leading, product_of(picked(operand_, merged_)));
    return reshape(transpose(x, order), shape);
  }
  Array from_table(const Array& table) const {
    const Dims order = joined(merged_, whole_);
    return untranspose(reshape(table, picked(operand_, order)), order);
  }
  Array as_rows(const Array& windows) const {
    Sizes shape = picked(operand_, whole_);
    shape.insert(shape.begin(), product_of(row_shape_));
    return reshape(transpose(windows, joined(row_axes_, whole_axes_)), shape);
  }

 private:
  static Array with_vectors_last(const Array& indices, const Indexing& indexing) {
    require(dtypes::integers.contains(indices.dtype()), "its indices are {}", indices.dtype());
    Term term = indices.term();
    if (term.dtype() == DType::uint64) term = make("Minimum", {term, term.like_bits(~std::uint64_t{0} >> 1)});
    const Array wide = indices.with(term.dtype() == DType::int32 ? term : cast(term, DType::int64));
    const Index axis = indexing.vector_axis;
    if (axis != indices.rank()) return transpose(wide, joined(other_axes(indices.rank(), {axis}), {axis}));
    Sizes shape = indices.shape();
    shape.emplace_back(1);
    return reshape(wide, shape);
  }

  Array scalar(const Size& size) const { return {size.as_term(indices_.graph(), indices_.dtype()), Sizes()}; }

  Array start_along(Index axis) const {
    const auto position = std::ranges::find(indexing_.started_axes, axis) - indexing_.started_axes.begin();
    const Index last = indices_.rank() - 1;
    const Sizes batches(indices_.shape().begin(), indices_.shape().end() - 1);
    return broadcast(reshape(slice_along(indices_, last, position, position + 1), batches), row_shape_,
                     first_axes(last));
  }

  Array clamped_start_along(Index axis) const {
    return elementwise({start_along(axis), scalar(operand_[axis] - extents_[axis])},
                       [](const Terms& x) { return make("Maximum", {make("Minimum", x), x[0].like(0)}); });
  }

  Array positions() const {
    std::optional<Array> sum;
    const auto add = [&](const Array& part) {
      sum = sum ? elementwise({*sum, part}, [](const Terms& x) { return x[0] + x[1]; }) : part;
    };
    const auto count_along = [&](Index axis) { return iota(indices_.graph(), indices_.dtype(), row_shape_, axis); };
    Index next_offset = indices_.rank() - 1;
    for (const Index axis : merged_) {
      if (sum) sum = elementwise({*sum, scalar(operand_[axis])}, [](const Terms& x) { return x[0] * x[1]; });
      if (includes(indexing_.started_axes, axis)) add(clamped_start_along(axis));
      const auto batch = std::ranges::find(indexing_.operand_batches, axis);
      if (batch != indexing_.operand_batches.end()) {
        const Index of_indices = indexing_.index_batches[batch - indexing_.operand_batches.begin()];
        add(count_along(of_indices > indexing_.vector_axis ? of_indices - 1 : of_indices));
      } else if (!includes(indexing_.collapsed_axes, axis)) {
        add(count_along(next_offset++));
      }
    }
    const Array all = sum.value_or(scalar(0));
    return broadcast(all, row_shape_, first_axes(all.rank()));
  }

  Sizes operand_;
  Indexing indexing_;
  Sizes extents_;
  Array indices_;
  Dims merged_;  // the axes of the operand that make up the rows, and the others
  Dims whole_;
  Dims row_axes_;  // the axes of the windows that go with those
  Dims whole_axes_;
  Sizes row_shape_;
};

Arrays gather_windows(const Site& site, const Sizes& extents) {
  const Indexing indexing{site.integers("offset_dims"),
                          site.integers("collapsed_slice_dims"),
                          site.integers("start_index_map"),
                          site.integers_if_any("operand_batching_dims"),
                          site.integers_if_any("start_indices_batching_dims"),
                          site.integer("index_vector_dim")};
  return {gather(site[0], site[1], indexing, extents)};
}

/// The op of TensorFlow that updates rows as the computation does, or nothing.
std::string_view scatter_op_for(const Computation& computation, DType dtype) {
  if (computation.only_op == "second") return "TensorScatterUpdate";
  const std::map<std::string_view, std::string_view> ops{{"add", "TensorScatterAdd"},
                                                         {"subtract", "TensorScatterSub"},
                                                         {"maximum", "TensorScatterMax"},
                                                         {"minimum", "TensorScatterMin"}};
  const auto found = ops.find(computation.only_op);
  return found != ops.end() && dtype != DType::boolean ? found->second : std::string_view();
}

/// Any other computation is applied to one row after another, since several may have the same position.
Arrays update_in_turn(const Computation& computation, const Arrays& tables, const Array& positions,
                      const Arrays& updates) {
  TermGraph& graph = positions.graph();
  const auto corner_of = [](const Array& x, const Size& row) {
    Sizes starts(x.rank(), 0);
    starts[0] = row;
    return starts;
  };
  const auto row_of = [&](const Array& x, const Size& row) {
    Sizes extents = x.shape();
    extents[0] = 1;
    return dynamic_slice(x, corner_of(x, row), extents);
  };
  const auto tables_in = [&](const Terms& values) {
    Arrays now;
    for (std::size_t i = 0; i < tables.size(); ++i) now.emplace_back(values[i], tables[i].shape());
    return now;
  };
  const auto goes_on = [&](const Terms& values) {
    return test("Less", {values.back(), positions.shape()[0].as_term(graph)});
  };
  const auto trip = [&](const Terms& values) {
    const Size number(0, values.back());
    const Term position = reshape(row_of(positions, number), {}).dense();
    const Arrays now = tables_in(values);
    Arrays old;
    Arrays given;
    for (std::size_t i = 0; i < now.size(); ++i) {
      old.push_back(row_of(now[i], {0, position}));
      given.push_back(row_of(updates[i], number));
    }
    const Arrays combined = computation.combine(old, given);
    Terms next;
    for (std::size_t i = 0; i < now.size(); ++i) {
      const Term row = where(test("Less", {position, position.like(0)}), old[i].dense(), combined[i].dense());
      next.push_back(dynamic_update(now[i], {row, old[i].shape()}, corner_of(now[i], {0, position})).term());
    }
    next.push_back((number + 1).as_term(graph));
    return next;
  };
  Terms initial = dense_terms(tables);
  initial.push_back(Size(0).as_term(graph));
  return tables_in(graph.loop(initial, goes_on, trip));
}

Arrays scatter_windows(const Site& site) {
  const std::size_t count = site.operands.size() / 2;
  require(count > 0, "it has no operand");
  const Indexing indexing{site.integers("update_window_dims"),
                          site.integers("inserted_window_dims"),
                          site.integers("scatter_dims_to_operand_dims"),
                          site.integers_if_any("input_batching_dims"),
                          site.integers_if_any("scatter_indices_batching_dims"),
                          site.integer("index_vector_dim")};
  return scatter(site.some(0, count), site[count], site.some(count + 1, count), indexing,
                 site.computation(site.region(0)));
}

constexpr auto indexing_table = std::to_array<Translator>({
    {"dynamic_gather", [](const Site& site) { return gather_windows(site, elements_of(site[2])); }},
    {"gather", [](const Site& site) { return gather_windows(site, sizes_of(site.integers("slice_sizes"))); }},
    {"scatter", scatter_windows},
});

}  // namespace

Array gather(const Array& x, const Array& indices, const Indexing& indexing, const Sizes& extents) {
  return Rows(x.shape(), indices, indexing, extents).gather(x);
}

Arrays scatter(const Arrays& operands, const Array& indices, const Arrays& updates, const Indexing& indexing,
               const Computation& computation) {
  const Array& first = operands[0];
  Sizes extents(first.rank(), 1);
  const Sizes offsets = picked(updates[0].shape(), indexing.offset_axes);
  for (std::size_t i = 0; const Index axis : Rows::kept_axes(first.rank(), indexing)) extents[axis] = offsets[i++];
  const Rows rows(first.shape(), indices, indexing, extents);
  Arrays tables;
  Arrays new_rows;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    tables.push_back(rows.as_table(operands[i]));
    new_rows.push_back(rows.as_rows(updates[i]));
  }
  const Array positions = rows.scattered_positions();
  if (const std::string_view op = scatter_op_for(computation, first.dtype()); !op.empty()) {
    const Terms inputs = dense_terms({tables[0], positions, new_rows[0]});
    tables = {Array(make(op, inputs, {{"bad_indices_policy", "IGNORE"}}), tables[0].shape())};
  } else {
    tables = update_in_turn(computation, tables, positions, new_rows);
  }
  for (Array& table : tables) table = rows.from_table(table);
  return tables;
}

Translators indexing_translators() { return indexing_table; }

}  // namespace runnel::detail::stablehlo
