// Reductions over sliding windows. JAX writes its pools and its cumulative sums so.

#include "translation.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

namespace runnel::detail::stablehlo {
namespace {

std::optional<Array> as_cumulative(const Array& x, const Array& initial, std::string_view op, const Sliding& window) {
  const Dims moving = window.moving_axes();
  const bool is_known_op = (op == "add" && initial.number() == 0) || (op == "multiply" && initial.number() == 1);
  if (!is_known_op || moving.size() != 1 || !window.is_dense() || x.dtype() == DType::boolean) return std::nullopt;
  const Index axis = moving[0];
  const Size length = x.shape()[axis];
  const bool backwards = window.low[axis] == 0;
  if (window.extents[axis] != length || window.strides[axis] != 1 ||
      (backwards ? window.high : window.low)[axis] != length - 1 || (backwards ? window.low : window.high)[axis] != 0)
    return std::nullopt;
  const Term along = Size(axis).as_term(x.graph());
  return Array(make(op == "add" ? "Cumsum" : "Cumprod", {x.dense(), along}, {{"reverse", backwards}}), x.shape());
}

std::optional<Array> as_pool(const Array& x, const Array& initial, std::string_view op, const Sliding& window) {
  const bool is_max = op == "maximum" && initial.number() == -std::numeric_limits<double>::infinity();
  const bool is_sum = op == "add" && initial.number() == 0 && dtypes::floats.contains(x.dtype());
  if ((!is_max && !is_sum) || !window.is_dense() || x.rank() < 3 || x.rank() > 5) return std::nullopt;
  // The batch and the channels are the first and the last axis that stay as they are.
  const Dims still = other_axes(x.rank(), window.moving_axes());
  if (still.size() < 2) return std::nullopt;
  const Index channels = still.back() == x.rank() - 1 ? still.back() : still[1];
  const Dims space = other_axes(x.rank(), {still[0], channels});
  const AxisMap order = joined(joined({still[0]}, x.rank() == 3 ? Dims{unit_axis} : Dims()), joined(space, {channels}));

  Dims extents;
  Dims strides;
  Dims amounts;
  Sizes shape = x.shape();
  bool fits_in_op = is_max && order.size() == 4;
  for (const Index axis : order) {
    const bool is_unit = axis == unit_axis;
    extents.push_back(is_unit ? 1 : window.extents[axis].offset);
    strides.push_back(is_unit ? 1 : window.strides[axis]);
    for (const Size& amount : {is_unit ? 0 : window.low[axis], is_unit ? 0 : window.high[axis]}) {
      amounts.push_back(amount.offset);
      fits_in_op = fits_in_op && amount.is_fixed() && amount.offset >= 0 && amount.offset < extents.back();
    }
    if (!is_unit && includes(window.moving_axes(), axis))
      shape[axis] =
          ceiling_quotient(window.places_in(shape[axis] + window.low[axis] + window.high[axis], axis), strides.back());
  }
  if (std::ranges::count(shape, Size(0)) > 0) return std::nullopt;
  Attributes attributes{{"ksize", extents}, {"strides", strides}, {"padding", fits_in_op ? "EXPLICIT" : "VALID"}};
  if (fits_in_op) attributes.set("explicit_paddings", amounts);
  const Array padded = fits_in_op ? x : pad(x, initial, window.low, window.high, Sizes(x.rank(), 0));
  const bool is_volume = order.size() == 5;
  const std::string_view pool = is_max ? (is_volume ? "MaxPool3D" : "MaxPool") : (is_volume ? "AvgPool3D" : "AvgPool");
  const Term pooled = make(pool, {padded.dense(order)}, attributes);
  return Array(is_max ? pooled : pooled * pooled.like(static_cast<double>(checked_size(extents))), shape, order);
}

using Combiner = FunctionRef<Arrays(const Arrays&, const Arrays&)>;

/// A window is made of runs of 1, 2, 4, ... elements, and each run is two of the one before, so a long window takes few
/// steps.
Arrays slide_along(Arrays runs, const Sliding& window, Index axis, Combiner combiner) {
  const auto parts = [&](const Arrays& arrays, Index first, const Size& count, Index stride) {
    const Size start = first * window.dilations[axis];
    Arrays sliced;
    for (const Array& x : arrays) sliced.push_back(slice_along(x, axis, start, start + count, stride));
    return sliced;
  };
  const Index extent = window.extents[axis].offset;
  const Size places = window.places_in(runs[0].shape()[axis], axis);
  Arrays results;
  for (Index length = 1; length <= extent; length *= 2) {
    if ((extent & length) != 0) {
      const Arrays next = parts(runs, extent & (length - 1), places, window.strides[axis]);
      results = results.empty() ? next : combiner(results, next);
    }
    if (2 * length > extent) break;
    const Size count = most_of(runs[0].shape()[axis] - (length * window.dilations[axis]), 0);
    runs = combiner(parts(runs, 0, count, 1), parts(runs, length, count, 1));
  }
  return results;
}

/// The elements of a window are combined in row-major order.
Arrays slide(Arrays inputs, const Arrays& initial, const Sliding& window, Combiner combiner) {
  Sizes gaps;
  for (const Index spacing : window.spacings) gaps.emplace_back(spacing - 1);
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i] = pad(inputs[i], initial[i], window.low, window.high, gaps);
  for (Index axis = inputs[0].rank() - 1; axis >= 0; --axis) inputs = slide_along(inputs, window, axis, combiner);
  return inputs;
}

Arrays reduce_operands(const Site& site, const Region& region, const Sliding& window) {
  const std::size_t count = site.instruction.result_types.size();
  require(count > 0, "it has no result");
  return reduce_windows(site.some(0, count), site.some(count, count), window, site.computation(region));
}

Arrays reduce_window(const Site& site) {
  Sliding window{sizes_of(site.integers("window_dimensions")), site.integers("window_strides"),
                 site.integers("base_dilations"), site.integers("window_dilations")};
  return reduce_operands(site, site.region(0), window.padded_by(sizes_of(site.integers("padding")), site[0].rank()));
}

/// The gradient of a max pool. Each window finds the position of the element that it selects, and adds its source
/// there.
Arrays select_and_scatter(const Site& site) {
  const Array& x = site[0];
  const Computation accumulation = site.computation(site.region(1));
  if (accumulation.only_op != "add") fail(Code::unimplemented, "a region that does not add is not implemented");
  Sliding window{sizes_of(site.integers("window_dimensions")), site.integers("window_strides"), Dims(x.rank(), 1),
                 Dims(x.rank(), 1)};
  window.padded_by(sizes_of(site.integers("padding")), x.rank());
  TermGraph& graph = site.graph();
  const Size count = product_of(x.shape());
  const Array positions = reshape(iota(graph, DType::int32, {count}, 0), x.shape());
  const auto choose = [&](const Arrays& a, const Arrays& b) {
    const Arrays verdict = site.run_lifted(site.region(0), {a[0], b[0]});
    require(verdict.size() == 1, "its first region must give one result");
    const Array keeps_first = elementwise({verdict[0], a[1], b[1]}, [](const Terms& terms) {
      const auto is_padding = [](Term position) { return test("Less", {position, position.like(0)}); };
      return is_padding(terms[2]) | (terms[0] & ~is_padding(terms[1]));
    });
    const auto pick = [](const Terms& terms) { return where(terms[0], terms[1], terms[2]); };
    return Arrays{elementwise({keeps_first, a[0], b[0]}, pick), elementwise({keeps_first, a[1], b[1]}, pick)};
  };
  const Arrays padding{{x.term().like(0), Sizes()}, {Size(-1).as_term(graph), Sizes()}};
  const Array chosen = slide({x, positions}, padding, window, choose)[1];
  const Term sums = make("UnsortedSegmentSum", {site[1].dense(), chosen.dense(), count.as_term(graph)});
  return accumulation.combine({site[2]}, {reshape({sums, {count}}, x.shape())});
}

constexpr auto window_table =
    std::to_array<Translator>({{"reduce_window", reduce_window}, {"select_and_scatter", select_and_scatter}});

}  // namespace

Sliding& Sliding::padded_by(const Sizes& pairs, Index rank) {
  for (std::size_t i = 0; i < pairs.size(); ++i) (i % 2 == 0 ? low : high).push_back(pairs[i]);
  for (const std::size_t count :
       {extents.size(), strides.size(), spacings.size(), dilations.size(), low.size(), high.size()})
    require(std::cmp_equal(count, rank), "its window does not have {} axes", rank);
  constexpr Index most = std::numeric_limits<std::int32_t>::max();
  for (Index axis = 0; axis < rank; ++axis) {
    for (const Index number :
         {extents[axis].symbol ? 1 : extents[axis].offset, strides[axis], spacings[axis], dilations[axis]})
      require(number > 0 && number <= most, "its window has the size, stride or dilation {}", number);
  }
  return *this;
}

Dims Sliding::moving_axes() const {
  Dims axes = first_axes(std::ssize(strides));
  std::erase_if(axes, [&](Index i) { return extents[i] == 1 && strides[i] == 1 && low[i] == 0 && high[i] == 0; });
  return axes;
}

bool Sliding::is_dense() const { return std::ranges::count(joined(spacings, dilations), 1) == 2 * std::ssize(strides); }

Size Sliding::places_in(const Size& size, Index axis) const {
  return most_of(size - ((extents[axis] - 1) * dilations[axis]), 0);
}

Arrays reduce_windows(const Arrays& inputs, const Arrays& initial, const Sliding& window,
                      const Computation& computation) {
  if (const auto sums = as_cumulative(inputs[0], initial[0], computation.only_op, window)) return {*sums};
  if (!are_fixed(window.extents)) {
    fail(Code::unimplemented, "a window of a symbolic size is implemented only for cumulative sums and products");
  }
  if (const auto pooled = as_pool(inputs[0], initial[0], computation.only_op, window)) return {*pooled};
  const auto combiner = [&](const Arrays& a, const Arrays& b) { return computation.combine(a, b); };
  return combiner(initial, slide(inputs, initial, window, combiner));
}

Arrays dynamic_reduce_window(const Site& site, const Region& region) {
  const std::size_t first = 2 * site.instruction.result_types.size();
  const auto fixed = [&](std::size_t operand) {
    const Sizes numbers = elements_of(site[first + operand]);
    if (!are_fixed(numbers)) fail(Code::unimplemented, "a symbolic stride or dilation is not implemented");
    return dims_of(numbers);
  };
  Sliding window{elements_of(site[first]), fixed(1), fixed(2), fixed(3)};
  return reduce_operands(site, region, window.padded_by(elements_of(site[first + 4]), site[0].rank()));
}

Translators window_translators() { return window_table; }

}  // namespace runnel::detail::stablehlo
