// A sort's region compares two elements. Calling that for each pair would be slow, so the keys that it compares are
// computed once for all elements, and TopKV2, which is stable, sorts by one key after another.

#include "schema.hpp"
#include "translation.hpp"

#include <array>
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

  [[noreturn]] static void refuse() {
    fail(Code::unimplemented, "a region that does not compare keys, one after another, is not implemented");
  }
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

Arrays sort(const Site& site) {
  const Index rank = site[0].rank();
  const Index given = site.integer("dimension");
  const Index axis = given < 0 ? given + rank : given;
  const Dims order = joined(other_axes(rank, {axis}), {axis});
  Arrays arrays;
  for (const Array& x : site.operands) arrays.push_back(transpose(x, order));
  const Terms keys = Comparator(site, arrays).keys();
  Term positions;
  for (const Term key : std::views::reverse(keys)) {
    const Term found =
        positions_of_greatest(positions ? take_along_last(key, positions, rank) : key, arrays[0].shape().back());
    positions = positions ? take_along_last(positions, found, rank) : found;
  }
  for (Array& x : arrays) x = untranspose({take_along_last(x.dense(), positions, rank), x.shape()}, order);
  return arrays;
}

constexpr auto sorting_table = std::to_array<Translator>({{"sort", sort}});

}  // namespace

Arrays top_k(const Array& x, const Size& k) {
  require(x.rank() > 0, "it cannot take a scalar");
  Sizes shape = x.shape();
  shape.back() = k;
  const Term positions = positions_of_greatest(order_key(x.dense()), k);
  return {{take_along_last(x.dense(), positions, x.rank()), shape}, {positions, shape}};
}

Translators sorting_translators() { return sorting_table; }

}  // namespace runnel::detail::stablehlo
