#include "array.hpp"

#include "module.hpp"

#include <runnel/detail/ops/fact.hpp>

#include <algorithm>
#include <numeric>

namespace runnel::detail::stablehlo {
namespace {

AxisMap without_units(AxisMap axes) {
  std::erase(axes, unit_axis);
  return axes;
}

AxisMap without_leading_units(const AxisMap& axes) {
  return {std::ranges::find_if(axes, [](Index axis) { return axis != unit_axis; }), axes.end()};
}

Dims unit_positions(const AxisMap& axes) {
  Dims positions;
  for (Index i = 0; i < std::ssize(axes); ++i) {
    if (axes[i] == unit_axis) positions.push_back(i);
  }
  return positions;
}

Sizes sizes_in(const AxisMap& order, const Sizes& shape) {
  Sizes sizes;
  for (const Index axis : order) sizes.push_back(axis == unit_axis ? 1 : shape[axis]);
  return sizes;
}

Dims axes_that_are_not_one(const Sizes& shape) {
  Dims axes = first_axes(std::ssize(shape));
  std::erase_if(axes, [&](Index axis) { return shape[axis].is_fixed() && shape[axis].offset == 1; });
  return axes;
}

Term element_at(Term vector, Index position) {
  TermGraph& graph = *vector->graph;
  return make("StridedSlice", {vector, graph.integers({position}), graph.integers({position + 1}), graph.integers({1})},
              {{"shrink_axis_mask", Index{1}}});
}

constexpr Index most_elements = 2 * most_axes;

/// Appends the elements of an integer term, if it is only put together from scalars and constants. The paddings of a
/// window are: each row is made as a vector and reshaped, and then the rows are joined.
bool append_elements(Term term, Sizes& elements, Index& steps_left) {
  if (--steps_left < 0) return false;
  if (term.is("Reshape")) return append_elements(term.input(0), elements, steps_left);
  if (term.is("ConcatV2") && term->inputs.back().number() == 0) {
    return std::all_of(term->inputs.begin(), term->inputs.end() - 1,
                       [&](Term part) { return append_elements(part, elements, steps_left); });
  }
  if (term.is("Pack")) {
    for (const Term element : term->inputs) elements.push_back(Size::of(element));
  } else if (term.is("Const") && term->value.size() <= most_elements) {
    for (const Index element : to_integers(term->value)) elements.emplace_back(element);
  } else if (term.is("Fill") && term.input(0).is("Const")) {
    const Index count = Shape(to_integers(term.input(0)->value)).size();
    elements.insert(elements.end(), std::min(count, most_elements + 1), Size::of(term.input(1)));
  } else {
    return false;
  }
  return true;
}

}  // namespace

Array::Array(Term term, Sizes shape, AxisMap axes) : term_(term), shape_(std::move(shape)), axes_(std::move(axes)) {
  for (const Size& size : shape_) require(!size.is_fixed() || size.offset >= 0, "the size {} is negative", size.offset);
  for (Index& axis : axes_) {
    if (axis != unit_axis && shape_.at(axis).is_fixed() && shape_[axis].offset == 1) axis = unit_axis;
  }
}

Array::Array(Term term, const Sizes& shape) : Array(term, shape, first_axes(std::ssize(shape))) {}

Array Array::measured(Term term, const Dims& dims) {
  Sizes shape = sizes_of(dims);
  for (Index axis = 0; axis < std::ssize(dims); ++axis) {
    if (!is_known(dims[axis])) shape[axis] = {0, element_at(make("Shape", {term}, {}, DType::int32), axis)};
  }
  return {term, shape};
}

bool Array::holds(Index axis) const { return includes(axes_, axis); }

Index Array::position_of(Index axis) const { return std::ranges::find(axes_, axis) - axes_.begin(); }

Term Array::arranged(AxisMap order) const {
  for (Index& axis : order) axis = holds(axis) ? axis : unit_axis;
  Term result = term_;
  AxisMap present = axes_;
  if (without_units(present) != without_units(order)) {
    // If the ranks differ, the axes of one element stay where they are, and are dealt with below.
    AxisMap wanted = order;
    if (wanted.size() != present.size()) {
      wanted = without_units(order);
      for (const Index position : unit_positions(present)) wanted.insert(wanted.begin() + position, unit_axis);
    }
    const Dims units = unit_positions(present);
    Dims permutation;
    for (std::size_t next_unit = 0; const Index axis : wanted)
      permutation.push_back(axis == unit_axis ? units.at(next_unit++) : position_of(axis));
    result = make("Transpose", {result, graph().integers(permutation)});
    present = wanted;
  }
  if (present == order) return result;
  const Sizes sizes = sizes_in(order, shape_);
  if (are_fixed(sizes)) return make("Reshape", {result, as_vector(graph(), sizes)});
  // Unlike a Reshape, these keep what the planner knows of the symbolic sizes.
  if (const Dims units = unit_positions(present); !units.empty())
    result = make("Squeeze", {result}, {{"squeeze_dims", units}});
  for (const Index position : unit_positions(order))
    result = make("ExpandDims", {result, Size(position).as_term(graph())});
  return result;
}

Term Array::dense(const AxisMap& order) const {
  const auto is_held = [&](Index axis) { return holds(axis); };
  if (std::ranges::all_of(axes_that_are_not_one(shape_), is_held)) return arranged(order);
  const Term sizes = as_vector(graph(), sizes_in(order, shape_));
  if (without_units(axes_).empty()) return make("Fill", {sizes, arranged({})}, {}, dtype());
  return make("BroadcastTo", {arranged(order), sizes});
}

Term Array::dense() const { return dense(first_axes(rank())); }

Array Array::filled() const {
  return without_units(axes_).size() == axes_that_are_not_one(shape_).size() ? *this : Array(dense(), shape_);
}

Dims first_axes(Index count) {
  Dims axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Dims other_axes(Index rank, const Dims& axes) {
  Dims others = first_axes(rank);
  std::erase_if(others, [&](Index axis) { return includes(axes, axis); });
  return others;
}

Dims joined(Dims first, const Dims& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

bool includes(const Dims& axes, Index axis) { return std::ranges::find(axes, axis) != axes.end(); }

void check_axes(const Dims& axes, Index rank) {
  for (const Index axis : axes) {
    require(axis >= 0 && axis < rank && std::ranges::count(axes, axis) == 1,
            "[{}] are not distinct axes of a tensor of rank {}", join(axes), rank);
  }
}

Sizes picked(const Sizes& sizes, const Dims& axes) {
  check_axes(axes, std::ssize(sizes));
  return sizes_in(axes, sizes);
}

Terms dense_terms(const Arrays& arrays) {
  Terms terms;
  for (const Array& array : arrays) terms.push_back(array.dense());
  return terms;
}

Array broadcast(const Array& x, const Sizes& shape, const Dims& targets) {
  require(std::ssize(targets) == x.rank(), "it names {} axes for a tensor of rank {}", targets.size(), x.rank());
  check_axes(targets, std::ssize(shape));
  AxisMap axes = x.axes();
  bool is_sure = true;
  for (Index& axis : axes) {
    if (axis == unit_axis) continue;
    is_sure = is_sure && x.shape()[axis] == shape[targets[axis]];
    axis = targets[axis];
  }
  if (is_sure) return {x.term(), shape, axes};
  // A symbolic size may turn out to be 1, and then has to grow.
  Sizes sizes;
  for (const Index axis : axes) sizes.push_back(axis == unit_axis ? 1 : shape[axis]);
  return {make("BroadcastTo", {x.term(), as_vector(x.graph(), sizes)}), shape, axes};
}

Array transpose(const Array& x, const Dims& order) {
  require(std::ssize(order) == x.rank(), "it names {} axes for a tensor of rank {}", order.size(), x.rank());
  const Sizes shape = picked(x.shape(), order);
  AxisMap axes = x.axes();
  for (Index& axis : axes) axis = axis == unit_axis ? axis : std::ranges::find(order, axis) - order.begin();
  return {x.term(), shape, axes};
}

Array untranspose(const Array& x, const Dims& order) {
  check_axes(order, std::ssize(order));
  Dims inverse(order.size());
  for (Index i = 0; i < std::ssize(order); ++i) inverse[order[i]] = i;
  return transpose(x, inverse);
}

Array reshape(const Array& x, const Sizes& shape) {
  if (are_fixed(x.shape()) && are_fixed(shape)) {
    const Shape from(dims_of(x.shape()));
    require(from.size() == Shape(dims_of(shape)).size(), "cannot reshape {} to {}", from, Shape(dims_of(shape)));
  }
  if (without_units(x.axes()).empty()) return {x.term(), shape, x.axes()};
  const Dims from = axes_that_are_not_one(x.shape());
  const Dims to = axes_that_are_not_one(shape);
  const Dims from_dims = dims_of(picked(x.shape(), from));
  const bool has_one_symbol = std::ranges::count(from_dims, unknown_dim) == 1;
  const bool only_units_change =
      picked(x.shape(), from) == picked(shape, to) || (has_one_symbol && from_dims == dims_of(picked(shape, to)));
  if (!only_units_change) {
    const Array whole = x.filled();
    const Term ordered = without_units(whole.axes()) == from ? whole.term() : whole.dense();
    return {make("Reshape", {ordered, as_vector(x.graph(), shape)}), shape};
  }
  AxisMap axes = x.axes();
  for (Index& axis : axes) axis = axis == unit_axis ? axis : to[std::ranges::find(from, axis) - from.begin()];
  return {x.term(), shape, axes};
}

Array iota(TermGraph& graph, DType dtype, const Sizes& shape, Index axis) {
  const Size count = picked(shape, {axis})[0];
  const Term range = make("Range", {Size(0).as_term(graph), count.as_term(graph), Size(1).as_term(graph)});
  return {cast(range, dtype), shape, {axis}};
}

Array elementwise(const Arrays& operands, FunctionRef<Term(const Terms&)> function) {
  const Sizes& shape = std::ranges::max_element(operands, {}, &Array::rank)->shape();
  AxisMap held(shape.size(), unit_axis);
  for (const Array& x : operands) {
    const PartialShape own(dims_of(x.shape()));
    require(x.rank() == 0 || compatible(own, dims_of(shape)), "its operands have the shapes {} and {}", own,
            PartialShape(dims_of(shape)));
    for (const Index axis : without_units(x.axes())) held[axis] = axis;
  }
  const std::size_t held_count = without_units(held).size();
  const auto holds_all = [&](const Array& x) { return without_units(x.axes()).size() == held_count; };
  // The newest is likeliest to be a product, whose epilogue this can be if nothing comes between.
  const Array* lead = nullptr;
  for (const Array& x : operands) {
    if (holds_all(x) && (lead == nullptr || x.term()->number > lead->term()->number)) lead = &x;
  }
  const AxisMap order = held_count == 0 ? AxisMap() : lead != nullptr ? lead->axes() : without_leading_units(held);

  Terms inputs;
  for (const Array& x : operands) {
    AxisMap own = order;
    for (Index& axis : own) axis = x.holds(axis) ? axis : unit_axis;
    const bool is_whole = &x == lead || (held_count > 1 && holds_all(x));
    inputs.push_back(x.arranged(is_whole || own == x.axes() ? own : without_leading_units(own)));
  }
  return {function(inputs), shape, order};
}

std::optional<Sizes> known_elements(const Array& x) {
  const Size count = product_of(x.shape());
  const bool is_short = x.rank() <= 1 && count.is_fixed() && count.offset <= most_elements;
  if (!is_short || (x.dtype() != DType::int32 && x.dtype() != DType::int64)) return std::nullopt;
  if (x.axes().empty()) return Sizes(count.offset, Size::of(x.term()));
  Sizes elements;
  if (x.term().is("Const") && x.term()->value.size() == count.offset) return sizes_of(to_integers(x.term()->value));
  if (!x.term().is("Pack") || std::ssize(x.term()->inputs) != count.offset) return std::nullopt;
  for (const Term element : x.term()->inputs) elements.push_back(Size::of(element));
  return elements;
}

Sizes elements_of(const Array& x) {
  if (std::optional<Sizes> known = known_elements(x)) return std::move(*known);
  const Size count = product_of(x.shape());
  require(
      count.is_fixed() && count.offset >= 0 && count.offset <= most_elements && dtypes::integers.contains(x.dtype()),
      "a few integers are needed, and not {} of shape {}", x.dtype(), PartialShape(dims_of(x.shape())));
  const Term whole = reshape(x, {count}).dense();
  Sizes elements;
  Index steps_left = 4 * most_elements;
  if (dtypes::indices.contains(x.dtype()) && append_elements(whole, elements, steps_left) &&
      std::ssize(elements) == count.offset)
    return elements;
  elements.clear();
  for (Index i = 0; i < count.offset; ++i) {
    Term element = x.axes().empty() ? x.term() : element_at(whole, i);
    if (x.dtype() == DType::uint64) element = make("Minimum", {element, element.like_bits(~std::uint64_t{0} >> 1)});
    elements.push_back({0, x.dtype() == DType::int32 ? element : cast(element, DType::int64)});
  }
  return elements;
}

Array from_elements(TermGraph& graph, const Sizes& elements, DType dtype, const Sizes& shape) {
  if (elements.size() == 1) return {elements[0].as_term(graph, dtype), shape, {}};
  Sizes wrapped = elements;
  for (Size& size : wrapped) size.offset = dtype == DType::int32 ? static_cast<std::int32_t>(size.offset) : size.offset;
  return {as_vector(graph, wrapped, dtype), shape};
}

}  // namespace runnel::detail::stablehlo
