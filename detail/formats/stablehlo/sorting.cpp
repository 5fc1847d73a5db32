// A sort's region compares two elements. Calling that for each pair would be slow, so the keys that it compares are
// computed once for all elements, and TopKV2, which is stable, sorts by one key after another. A region of any other
// form gets a sorting network, each stage of which compares all its pairs at once.

#include "schema.hpp"
#include "translation.hpp"

#include <array>
#include <exception>
#include <ranges>

namespace runnel::detail::stablehlo {
namespace {

/// The positions of the `k` greatest keys along the last axis.
Term positions_of_greatest(Term keys, const Size& k) {
  return result_of(make("TopKV2", {keys, k.as_term(*keys->graph)}), "indices:0", DType::int32);
}

Term take_along_last(Term x, Term positions, Index rank) {
  return make("GatherV2", {x, positions, Size(rank - 1).as_term(*x->graph)}, {{"batch_dims", rank - 1}});
}

/// Is thrown for a region that does not compare keys, one after another.
struct HasNoKeys : std::exception {};

class Comparator {
 public:
  /// The region is applied to each element and itself, so a key of the first and the same key of the second are one
  /// term.
  Comparator(const Site& site, const Arrays& inputs)
      : site_(&site), region_(&site.region(0)), shape_(inputs[0].shape()) {
    Arrays arguments;
    for (const Array& x : inputs) {
      sides_[region_->first_argument + arguments.size()] = first_side;
      sides_[region_->first_argument + arguments.size() + 1] = second_side;
      arguments.insert(arguments.end(), {x, x});
    }
    require(site.run_lifted(*region_, arguments).size() == 1, "its region must give one result");
    for (const Instruction& each : region_->instructions) {
      int sides = 0;
      for (const ValueNumber operand : each.operands) sides |= sides_[operand];
      for (std::size_t i = 0; i < each.result_types.size(); ++i) sides_[each.first_result + i] = sides;
      if (each.result_types.size() == 1) producers_[each.first_result] = &each;
    }
  }

  /// Keys by which to sort in descending order, the most significant first. Several are written as `a < b || (a == b &&
  /// rest)`.
  Terms keys() {
    Terms keys;
    ValueNumber rest = operands_of(region_->instructions.back(), "return", 1)[0];
    while (producer(rest).op == "or") {
      const std::vector<ValueNumber>& either = operands_of(producer(rest), "or", 2);
      const std::vector<ValueNumber>& both = operands_of(producer(either[1]), "and", 2);
      keys.push_back(descending_key(producer(either[0])));
      const Instruction& tie = producer(both[0]);
      if (compared_by(tie) != compared_by(producer(either[0])) || direction_of(tie) != Direction::equal) refuse();
      rest = both[1];
    }
    keys.push_back(descending_key(producer(rest)));
    return keys;
  }

 private:
  static constexpr int first_side = 1;
  static constexpr int second_side = 2;

  [[noreturn]] static void refuse() { throw HasNoKeys(); }
  static const std::vector<ValueNumber>& operands_of(const Instruction& instruction, std::string_view op,
                                                     std::size_t count) {
    if (instruction.op != op || instruction.operands.size() != count) refuse();
    return instruction.operands;
  }
  const Instruction& producer(ValueNumber value) const {
    if (!producers_.contains(value)) refuse();
    return *producers_.at(value);
  }
  Site site_of(const Instruction& instruction) const {
    return {site_->translation, instruction, {}, site_->frame, true};
  }
  Direction direction_of(const Instruction& comparison) const {
    return static_cast<Direction>(site_of(comparison).integer("comparison_direction"));
  }

  Term compared_by(const Instruction& comparison) {
    const std::vector<ValueNumber>& pair = operands_of(comparison, "compare", 2);
    if (sides_[pair[0]] * sides_[pair[1]] != first_side * second_side ||
        !site_->frame.contains(comparison.first_result))
      refuse();
    const auto whole = [&](ValueNumber value) {
      const Array& x = site_->frame.at(value);
      return broadcast(x, shape_, first_axes(x.rank())).dense();
    };
    const Term x = whole(pair[0]);
    if (x != whole(pair[1])) refuse();
    // Outside the total order, -0 equals 0.
    const bool has_two_zeros =
        dtypes::floats.contains(x.dtype()) && site_of(comparison).integer("compare_type") != total_order;
    return order_key(has_two_zeros ? where(test("Equal", {x, x.like(0)}), x.like(0), x) : x);
  }

  Term descending_key(const Instruction& comparison) {
    const Term key = compared_by(comparison);
    const Direction direction = direction_of(comparison);
    if (direction != Direction::less && direction != Direction::greater) refuse();
    return (direction == Direction::less) == (sides_[comparison.operands[0]] == first_side) ? ~key : key;
  }

  const Site* site_;
  const Region* region_;
  Sizes shape_;
  std::map<ValueNumber, int> sides_;  // which of the two elements each value depends on
  std::map<ValueNumber, const Instruction*> producers_;
};

Arrays taken_at(const Arrays& arrays, Term positions) {
  Arrays taken;
  for (const Array& x : arrays) taken.emplace_back(take_along_last(x.dense(), positions, x.rank()), x.shape());
  return taken;
}

Arrays sort_last_axis(const Site& site, const Arrays& arrays) try {
  const Index rank = arrays[0].rank();
  const Terms keys = Comparator(site, arrays).keys();
  Term positions;
  for (const Term key : std::views::reverse(keys)) {
    const Term found =
        positions_of_greatest(positions ? take_along_last(key, positions, rank) : key, arrays[0].shape().back());
    positions = positions ? take_along_last(positions, found, rank) : found;
  }
  return taken_at(arrays, positions);
} catch (const HasNoKeys&) {
  return sort_by_comparing(arrays, site.computation(site.region(0)));
}

Arrays sort(const Site& site) {
  const Index rank = site[0].rank();
  const Index given = site.integer("dimension");
  const Index axis = given < 0 ? given + rank : given;
  const Dims order = joined(other_axes(rank, {axis}), {axis});
  Arrays arrays;
  for (const Array& x : site.operands) arrays.push_back(transpose(x, order));
  arrays = sort_last_axis(site, arrays);
  for (Array& x : arrays) x = untranspose(x, order);
  return arrays;
}

/// Whether the elements at the positions `a` go before those at `b`.
Term compared_at(const Arrays& arrays, Term a, Term b, const Computation& goes_before) {
  const Arrays first = taken_at(arrays, a);
  const Arrays second = taken_at(arrays, b);
  Arrays arguments;
  for (std::size_t i = 0; i < arrays.size(); ++i) arguments.insert(arguments.end(), {first[i], second[i]});
  const Arrays verdict = goes_before.apply(arguments);
  require(verdict.size() == 1 && verdict[0].dtype() == DType::boolean, "its comparator must give one boolean");
  return broadcast(verdict[0], arrays[0].shape(), first_axes(verdict[0].rank())).dense();
}

constexpr auto sorting_table = std::to_array<Translator>({{"sort", sort}});

}  // namespace

// This is Batcher's bitonic network in the form whose pairs all put the lesser element first, so that an element whose
// partner would lie past the end simply stays. It merges runs of `run` elements, with partners `gap` apart.
Arrays sort_by_comparing(const Arrays& arrays, const Computation& goes_before) {
  TermGraph& graph = arrays[0].graph();
  const Index last = arrays[0].rank() - 1;
  const Array places = iota(graph, DType::int32, arrays[0].shape(), last);
  const Term own = iota(graph, DType::int32, {places.shape().back()}, 0).dense();
  const Term count = places.shape().back().as_term(graph);
  const Term one = count.like(1);
  const auto goes_on = [&](const Terms& values) { return test("Less", {values[1], count}); };
  const auto stage = [&](const Terms& values) {
    const Term positions = values[0];
    const Term run = values[1];
    const Term gap = values[2];
    const Term across = own ^ where(test("Equal", {gap, run}), run + run - one, gap);
    const Term partner = where(test("Less", {across, count}), across, own);
    const Term theirs = make("GatherV2", {positions, partner, Size(last).as_term(graph)});
    const Term is_lower = test("Less", {own, partner});
    const Term low = where(is_lower, positions, theirs);
    const Term high = where(is_lower, theirs, positions);
    const Term is_reversed = compared_at(arrays, high, low, goes_before);
    const Term is_decided = is_reversed ^ compared_at(arrays, low, high, goes_before);
    const Term swaps = where(is_decided, is_reversed, test("Less", {high, low}));
    const Term is_merged = test("Equal", {gap, one});
    return Terms{where(swaps, theirs, positions), where(is_merged, run + run, run),
                 where(is_merged, run + run, make("RightShift", {gap, one}))};
  };
  return taken_at(arrays, graph.loop({places.dense(), one, one}, goes_on, stage)[0]);
}

Arrays top_k(const Array& x, const Size& k) {
  require(x.rank() > 0, "it cannot take a scalar");
  Sizes shape = x.shape();
  shape.back() = k;
  const Term positions = positions_of_greatest(order_key(x.dense()), k);
  return {{take_along_last(x.dense(), positions, x.rank()), shape}, {positions, shape}};
}

Translators sorting_translators() { return sorting_table; }

}  // namespace runnel::detail::stablehlo
