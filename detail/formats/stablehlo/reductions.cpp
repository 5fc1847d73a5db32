#include "translation.hpp"

#include <algorithm>
#include <array>
#include <limits>

namespace runnel::detail::stablehlo {
namespace {

/// The result keeps the term's axes, so that it broadcasts against that with no step in between.
Array reduced(std::string_view op, const Array& array, const Dims& axes) {
  const Array x = array.filled();
  const Dims kept = other_axes(x.rank(), axes);
  Dims positions;
  AxisMap result_axes = x.axes();
  for (Index i = 0; i < std::ssize(result_axes); ++i) {
    Index& axis = result_axes[i];
    if (includes(axes, axis)) positions.push_back(i - std::ssize(result_axes));
    axis = includes(kept, axis) ? std::ranges::find(kept, axis) - kept.begin() : unit_axis;
  }
  Attributes attributes{{"keep_dims", true}};
  // This is for the idiom of a mean.
  if (const Size count = product_of(picked(x.shape(), axes)); count.is_fixed()) attributes.set("_count", count.offset);
  const Term term = positions.empty() ? x.term() : make(op, {x.term(), x.graph().integers(positions)}, attributes);
  return {term, picked(x.shape(), kept), result_axes};
}

struct Reducer {
  std::string_view stablehlo;
  std::string_view op;
  bool is_boolean;
  double identity;
};

constexpr double endless = std::numeric_limits<double>::infinity();
constexpr auto reducers = std::to_array<Reducer>({{"add", "Sum", false, 0},
                                                  {"multiply", "Prod", false, 1},
                                                  {"maximum", "Max", false, -endless},
                                                  {"minimum", "Min", false, endless},
                                                  {"or", "Any", true, 0},
                                                  {"and", "All", true, 1}});

/// Spells out how a region computes a value, with its arguments as their numbers.
std::string formula_of(const Site& site, const Region& region, ValueNumber value) {
  const Instruction* source = producer_in(region, value);
  if (source == nullptr) return std::to_string(value - region.first_argument);
  std::string text(source->op);
  if (const auto direction = Property::find(site.translation.module().tables, *source, "comparison_direction")) {
    constexpr auto signs = std::to_array<std::string_view>({"==", "!=", ">=", ">", "<=", "<", "?"});
    text = signs[std::min<std::size_t>(direction->integer(), signs.size() - 1)];
  }
  std::vector<std::string> operands;
  for (const ValueNumber operand : source->operands) operands.push_back(formula_of(site, region, operand));
  return detail::format("{}({})", text, join(operands, " "));
}

/// "Max" or "Min" if the region is that of JAX's argmax or argmin, and else nothing.
std::string_view extreme_of(const Site& site, const Region& region) {
  constexpr std::size_t length = 10;
  const auto is_plain = [](const Instruction& each) { return each.operands.size() <= 3; };
  if (region.instructions.size() != length || !std::ranges::all_of(region.instructions, is_plain)) return {};
  std::string formulas;
  for (const ValueNumber result : region.instructions.back().operands) formulas += formula_of(site, region, result);
  for (const std::string_view sign : {">", "<"}) {
    const std::string wins = detail::format("or({}(0 2) !=(0 0))", sign);
    if (formulas == detail::format("select({} 0 2)select(or({} and(==(0 2) <(1 3))) 1 3)", wins, wins))
      return sign == ">" ? "Max" : "Min";
  }
  return {};
}

/// The extreme, and the least index at which it or a NaN is.
Arrays find_extreme(std::string_view op, const Array& x, const Array& indices, const Dims& axes) {
  const Array extreme = reduced(op, x, axes);
  const Array spread = broadcast(extreme, x.shape(), other_axes(x.rank(), axes));
  const Array last = broadcast(reduced("Max", indices, axes), x.shape(), other_axes(x.rank(), axes));
  const Array candidates = elementwise({x, spread, indices, last}, [](const Terms& terms) {
    return where(test("Equal", {terms[0], terms[1]}) | test("NotEqual", {terms[0], terms[0]}), terms[2], terms[3]);
  });
  return {extreme, reduced("Min", candidates, axes)};
}

/// Any other computation combines neighbours, in a loop that halves their number.
Arrays reduce_in_pairs(const Arrays& inputs, const Arrays& initial, const Dims& axes, const Computation& computation) {
  TermGraph& graph = inputs[0].graph();
  const Dims kept = other_axes(inputs[0].rank(), axes);
  const Sizes result_shape = picked(inputs[0].shape(), kept);
  const Size width = product_of(result_shape);
  const auto with_initial = [&](const Array& rows, std::size_t i) {
    return pad(rows, initial[i], {0, 0}, {1, 0}, {0, 0});
  };
  const auto rows_in = [](const Terms& values) {
    return Array::measured(values[0], {unknown_dim, unknown_dim}).shape()[0];
  };
  Terms first;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Array rows =
        reshape(transpose(inputs[i], joined(axes, kept)), {product_of(picked(inputs[0].shape(), axes)), width});
    first.push_back(with_initial(rows, i).dense());
  }
  const auto goes_on = [&](const Terms& values) {
    return test("Greater", {rows_in(values).as_term(graph), Size(1).as_term(graph)});
  };
  const auto halve = [&](const Terms& values) {
    const Size count = rows_in(values);
    Arrays even;
    Arrays odd;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Array rows = with_initial({values[i], {count, width}}, i);
      even.push_back(slice_along(rows, 0, 0, count, 2));
      odd.push_back(slice_along(rows, 0, 1, count + 1, 2));
    }
    return dense_terms(computation.combine(even, odd));
  };
  Arrays results;
  for (const Term last : graph.loop(first, goes_on, halve))
    results.emplace_back(make("Reshape", {last, as_vector(graph, result_shape)}), result_shape);
  return results;
}

Arrays reduce_axes(const Site& site) {
  const std::size_t count = site.operands.size() / 2;
  const Dims axes = site.integers("dimensions");
  check_axes(axes, site[0].rank());
  Arrays inputs = site.some(0, count);
  const Arrays initial = site.some(count, count);
  require(count > 0, "it has no initial value");
  for (std::size_t i = 0; i < count; ++i) {
    require(initial[i].rank() == 0 && inputs[i].rank() == site[0].rank(), "its operands have the wrong ranks");
    inputs[i] = inputs[i].with(cast(inputs[i].term(), site.result_type(i).dtype));
  }
  const Region& region = site.region(0);
  const std::string_view extreme = count == 2 && inputs[0].dtype() != DType::boolean ? extreme_of(site, region) : "";
  if (extreme.empty()) return reduce(inputs, initial, axes, site.computation(region));
  return site.computation(region).combine(find_extreme(extreme, inputs[0], inputs[1], axes), initial);
}

constexpr auto reduction_table = std::to_array<Translator>({{"reduce", reduce_axes}});

}  // namespace

Arrays reduce(const Arrays& inputs, const Arrays& initial, const Dims& axes, const Computation& computation) {
  const auto* reducer = std::ranges::find(reducers, computation.only_op, &Reducer::stablehlo);
  if (reducer == reducers.end() || reducer->is_boolean != (inputs[0].dtype() == DType::boolean))
    return reduce_in_pairs(inputs, initial, axes, computation);
  const Array result = reduced(reducer->op, inputs[0], axes);
  return initial[0].number() == reducer->identity ? Arrays{result} : computation.combine(initial, {result});
}

Translators reduction_translators() { return reduction_table; }

}  // namespace runnel::detail::stablehlo
