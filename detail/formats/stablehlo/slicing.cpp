// Ops that take parts of arrays and put them together. Most work on a term's axes in the order that they have.

#include "array.hpp"

#include <algorithm>
#include <utility>

namespace runnel::detail::stablehlo {
namespace {

void check_count(std::size_t count, const Array& x) {
  require(std::cmp_equal(count, x.rank()), "it has {} numbers for a tensor of rank {}", count, x.rank());
}

/// The starts of a slice may come from data, whose values must not wrap around.
Term as_starts(TermGraph& graph, const Sizes& starts) {
  const auto is_wide = [](const Size& start) {
    return start.is_fixed() ? !std::in_range<std::int32_t>(start.offset) : start.symbol.dtype() == DType::int64;
  };
  return as_vector(graph, starts, std::ranges::any_of(starts, is_wide) ? DType::int64 : DType::int32);
}

/// The numbers for the axes of a term, in its order.
Sizes for_term(const Array& x, const Sizes& numbers, Index for_units) {
  Sizes stored;
  for (const Index axis : x.axes()) stored.push_back(axis == unit_axis ? for_units : numbers[axis]);
  return stored;
}

/// A scan reads its inputs so. Read as the items of a list, they get the planner's passes for recurrent layers.
bool is_item_of_scan(const Array& x, const Sizes& starts, const Sizes& sizes) {
  return x.rank() > 1 && x.holds(0) && x.graph().is_loop_invariant(x.term()) && !starts[0].is_fixed() &&
         sizes[0] == 1 && std::equal(sizes.begin() + 1, sizes.end(), x.shape().begin() + 1);
}

Array item_of_scan(const Array& x, const Size& start, const Sizes& sizes) {
  TermGraph& graph = x.graph();
  const Term any_shape = Size(-1).as_term(graph);
  const Term list = make("TensorListFromTensor", {x.dense(), any_shape}, {}, DType::variant);
  const Term index = most_of(least_of(start, x.shape()[0] - 1), 0).as_term(graph);
  const Term item = make("TensorListGetItem", {list, index, any_shape}, {{"element_dtype", x.dtype()}}, x.dtype());
  return {item, sizes, other_axes(x.rank(), {0})};
}

Array pad_edges(const Array& x, const Array& value, const Sizes& low, const Sizes& high) {
  Sizes shape = x.shape();
  Sizes amounts;
  for (Index axis = 0; axis < x.rank(); ++axis) {
    shape[axis] = shape[axis] + low[axis] + high[axis];
    amounts.insert(amounts.end(), {low[axis], high[axis]});
  }
  if (std::ranges::count(amounts, Size(0)) == std::ssize(amounts)) return x;
  TermGraph& graph = x.graph();
  const Term pairs = make("Reshape", {as_vector(graph, amounts), graph.integers({x.rank(), 2})});
  const Term filler = value.dense();
  return {filler == filler.like(0) ? make("Pad", {x.dense(), pairs}) : make("PadV2", {x.dense(), pairs, filler}),
          shape};
}

/// Puts `count` elements after each one of an axis, the last included.
Array spread(const Array& x, const Array& value, Index axis, const Size& count) {
  Sizes shape = x.shape();
  shape.insert(shape.begin() + axis + 1, 1);
  const Sizes none(shape.size(), 0);
  Sizes high = none;
  high[axis + 1] = count;
  const Array padded = pad_edges(reshape(x, shape), value, none, high);
  shape = x.shape();
  shape[axis] = shape[axis] * (count + 1);
  return reshape(padded, shape);
}

}  // namespace

Array slice(const Array& x, const Sizes& starts, const Sizes& limits, const Dims& strides) {
  for (const std::size_t count : {starts.size(), limits.size(), strides.size()}) check_count(count, x);
  Sizes shape;
  for (Index axis = 0; axis < x.rank(); ++axis) {
    require(strides[axis] > 0, "the stride {} is not positive", strides[axis]);
    shape.push_back(ceiling_quotient(limits[axis] - starts[axis], strides[axis]));
  }
  if (!are_fixed(starts) && std::ranges::count(strides, 1) == x.rank()) return dynamic_slice(x, starts, shape);
  Index whole = 0;
  for (Index i = 0; i < std::ssize(x.axes()); ++i) {
    const Index axis = x.axes()[i];
    if (axis == unit_axis || (starts[axis] == 0 && shape[axis] == x.shape()[axis])) whole |= Index{1} << i;
  }
  if (whole == (Index{1} << x.axes().size()) - 1) return {x.term(), shape, x.axes()};
  Sizes ends = for_term(x, limits, 0);
  for (Index i = 0; i < std::ssize(ends); ++i) ends[i] = (whole >> i & 1) != 0 ? 0 : ends[i];
  TermGraph& graph = x.graph();
  const Terms inputs{x.term(), as_vector(graph, for_term(x, starts, 0)), as_vector(graph, ends),
                     as_vector(graph, for_term(x, sizes_of(strides), 1))};
  return {make("StridedSlice", inputs, {{"end_mask", whole}}), shape, x.axes()};
}

Array slice_along(const Array& x, Index axis, const Size& start, const Size& limit, Index stride) {
  Sizes starts(x.rank(), 0);
  Sizes limits = x.shape();
  Dims strides(x.rank(), 1);
  starts[axis] = start;
  limits[axis] = limit;
  strides[axis] = stride;
  return slice(x, starts, limits, strides);
}

Array dynamic_slice(const Array& x, const Sizes& starts, const Sizes& sizes) {
  for (const std::size_t count : {starts.size(), sizes.size()}) check_count(count, x);
  if (for_term(x, sizes, 1) == for_term(x, x.shape(), 1)) return {x.term(), sizes, x.axes()};
  if (is_item_of_scan(x, starts, sizes)) return item_of_scan(x, starts[0], sizes);
  const Term position = as_starts(x.graph(), for_term(x, starts, 0));
  const Term extent = as_vector(x.graph(), for_term(x, sizes, 1), position.dtype());
  return {make("XlaDynamicSlice", {x.term(), position, extent}), sizes, x.axes()};
}

Array dynamic_update(const Array& x, const Array& update, const Sizes& starts) {
  for (const std::size_t count : {starts.size(), update.shape().size()}) check_count(count, x);
  return {make("XlaDynamicUpdateSlice", {x.dense(), update.dense(), as_starts(x.graph(), starts)}), x.shape()};
}

Array pad(const Array& x, const Array& value, const Sizes& low, const Sizes& high, const Sizes& interior) {
  for (const std::size_t count : {low.size(), high.size(), interior.size()}) check_count(count, x);
  require(value.rank() == 0 && value.dtype() == x.dtype(), "the padding must be a {} scalar", x.dtype());
  Array result = x;
  Sizes before;
  Sizes after;
  Sizes starts;
  Sizes limits;
  for (Index axis = 0; axis < x.rank(); ++axis) {
    Size last = high[axis];
    if (interior[axis] != 0 && x.shape()[axis] != 0 && x.shape()[axis] != 1) {
      result = spread(result, value, axis, interior[axis]);
      last = last - interior[axis];
    }
    before.push_back(most_of(low[axis], 0));
    after.push_back(most_of(last, 0));
    starts.push_back(before.back() - low[axis]);
    limits.push_back(result.shape()[axis] + before.back() + last);
  }
  return slice(pad_edges(result, value, before, after), starts, limits, Dims(x.rank(), 1));
}

Array concatenate(const Arrays& parts, Index axis) {
  require(!parts.empty(), "it has no operand");
  const Array& first = parts[0];
  check_axes({axis}, first.rank());
  Sizes shape = first.shape();
  shape[axis] = 0;
  Sizes elements;
  bool are_known = true;
  for (const Array& part : parts) {
    require(part.rank() == first.rank() && part.dtype() == first.dtype(), "its operands differ in rank or dtype");
    shape[axis] = shape[axis] + part.shape()[axis];
    const std::optional<Sizes> known = are_known ? known_elements(part) : std::nullopt;
    are_known = known.has_value();
    if (known) elements.insert(elements.end(), known->begin(), known->end());
  }
  if (are_known) return from_elements(first.graph(), elements, first.dtype(), shape);
  if (parts.size() == 1) return first;
  Terms inputs = dense_terms(parts);
  inputs.push_back(Size(axis).as_term(first.graph()));
  return {make("ConcatV2", inputs), shape};
}

Array reverse(const Array& x, const Dims& axes) {
  check_axes(axes, x.rank());
  Dims positions;
  for (const Index axis : axes) {
    if (x.holds(axis)) positions.push_back(x.position_of(axis));
  }
  return positions.empty() ? x : x.with(make("ReverseV2", {x.term(), x.graph().integers(positions)}));
}

}  // namespace runnel::detail::stablehlo
