// Calls, branches and loops.

#include "translation.hpp"

#include <algorithm>
#include <array>

namespace runnel::detail::stablehlo {
namespace {

/// A value that a trip hands on unchanged is not carried, so that it stays the view or the size that it was.
Arrays loop(const Site& site) {
  const Region& body = site.region(1);
  require(!body.instructions.empty() && body.instructions.back().operands.size() == site.operands.size(),
          "its body does not give a value for each operand");
  std::vector<std::size_t> carried;
  Terms initial;
  for (std::size_t i = 0; i < site.operands.size(); ++i) {
    if (body.instructions.back().operands[i] == body.first_argument + i) continue;
    carried.push_back(i);
    initial.push_back(site[i].dense());
  }
  const auto all_values = [&](const Terms& terms) {
    Arrays values = site.operands;
    for (std::size_t i = 0; i < carried.size(); ++i) values[carried[i]] = {terms[i], site[carried[i]].shape()};
    return values;
  };
  const auto condition = [&](const Terms& terms) {
    const Arrays results = site.run(site.region(0), all_values(terms));
    require(results.size() == 1 && results[0].rank() == 0, "its condition must give one scalar");
    return results[0].dense();
  };
  const auto trip = [&](const Terms& terms) {
    const Arrays results = site.run(body, all_values(terms));
    require(std::ranges::equal(results, site.operands, {}, &Array::dtype, &Array::dtype), "its body changes a dtype");
    Terms next;
    for (const std::size_t i : carried) next.push_back(results[i].dense());
    return next;
  };
  return carried.empty() ? site.operands : all_values(site.graph().loop(initial, condition, trip));
}

/// A branch that is known is the only one translated, since those for other platforms may have custom calls.
Arrays branch(const Site& site, const Array& index) {
  const std::size_t count = site.instruction.regions.size();
  require(count > 0 && index.rank() == 0, "it needs a scalar and a branch");
  if (const std::optional<double> known = index.number())
    return site.run(
        site.region(*known >= 0 && *known < static_cast<double>(count) ? static_cast<std::size_t>(*known) : count - 1),
        {});
  const Terms chosen = site.graph().choose(index.dense(), count, [&](std::size_t i) {
    const Arrays results = site.run(site.region(i), {});
    require(results.size() == site.instruction.result_types.size(), "a branch gives too few or too many results");
    return dense_terms(results);
  });
  Arrays results;
  for (const Term term : chosen) results.push_back(Array::measured(term, site.result_type(results.size()).dims));
  return results;
}

Arrays if_else(const Site& site) { return branch(site, site[0].with(cast(~site[0].term(), DType::int32))); }

/// A composite names an op, and a function that computes it for those who do not know that op.
Arrays composite(const Site& site) {
  const std::string_view name = site.attribute("name").text();
  if (name == "chlo.top_k" && !site.is_lifted) {
    if (const std::optional<Property> k = site.attribute("composite_attributes").entry("k"))
      return top_k(site[0], k->integer());
  }
  if (const std::string_view op = special_function(name); !op.empty() && dtypes::floats.contains(site[0].dtype()))
    return {site[0].with(make(op, {site[0].term()}))};
  return site.call(site.attribute("decomposition").text(), site.operands);
}

Arrays token(const Site& site) { return {Array(site.graph().number(0, DType::boolean), Sizes())}; }

constexpr auto control_table = std::to_array<Translator>({
    {"after_all", token},
    {"call", [](const Site& site) { return site.call(site.attribute("callee").text(), site.operands); }},
    {"case", [](const Site& site) { return branch(site, site[0]); }},
    {"composite", composite},
    {"create_token", token},
    {"custom_call", custom_call},
    {"if", if_else},
    {"map", [](const Site& site) { return site.run_lifted(site.region(0), site.operands); }},
    {"optimization_barrier", [](const Site& site) { return site.operands; }},
    {"while", loop},
});

}  // namespace

Translators control_translators() { return control_table; }

}  // namespace runnel::detail::stablehlo
