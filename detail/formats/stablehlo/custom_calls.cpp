// The custom calls that TensorFlow itself can run: those that stand for ops which StableHLO lacks.

#include "translation.hpp"

#include <algorithm>
#include <array>

namespace runnel::detail::stablehlo {
namespace {

/// Its message has "{0}" and so on for the values of its further operands.
Arrays assert_shapes(const Site& site) {
  constexpr std::size_t longest_message = 2000;
  TermGraph& graph = site.graph();
  const Term holds = site[0].dense();
  if (holds.number() == 1) return {};
  if (holds.is("Equal") && graph.is_at_top() && known_elements(site[0].with(holds.input(0))) &&
      holds.input(0) != holds.input(1))
    graph.equate(holds.input(0), holds.input(1));
  Terms inputs{holds};
  const auto add_text = [&](std::string_view text) {
    inputs.push_back(graph.constant(Tensor::scalar(std::string(text))));
  };
  std::string_view rest = site.attribute("error_message").text().substr(0, longest_message);
  for (std::size_t i = 1; i < site.operands.size(); ++i) {
    const std::string mark = '{' + std::to_string(i - 1) + '}';
    const std::size_t position = rest.find(mark);
    if (position == std::string_view::npos) continue;
    add_text(rest.substr(0, position));
    inputs.push_back(site[i].dense());
    rest.remove_prefix(position + mark.size());
  }
  add_text(rest);
  graph.add_assertion(inputs);
  return {};
}

Property setting_of(const Site& site, std::string_view dictionary, std::string_view key) {
  const std::optional<Property> value = site.attribute(dictionary).entry(key);
  require(value.has_value(), "the setting {} is missing", key);
  return *value;
}

const Region& called_region(const Site& site) {
  const std::vector<Property> called = site.attribute("called_computations").list();
  require(called.size() == 1, "it must name one function");
  return site.translation.module().function(called[0].text());
}

Size scalar_size(const Array& x) {
  require(x.rank() == 0, "its k must be a scalar");
  return elements_of(x)[0];
}

Arrays unchanged(const Site& site) { return site.operands; }

constexpr auto custom_call_table = std::to_array<Translator>({
    {"LayoutConstraint", unchanged},
    {"Sharding", unchanged},
    {"annotate_device_placement", unchanged},
    {"mhlo.topk", [](const Site& site) { return top_k(site[0], setting_of(site, "mhlo.attributes", "k").integer()); }},
    {"shape_assertion", assert_shapes},
    {"stablehlo.dynamic_reduce_window",
     [](const Site& site) { return dynamic_reduce_window(site, called_region(site)); }},
    {"stablehlo.dynamic_top_k", [](const Site& site) { return top_k(site[0], scalar_size(site[1])); }},
});

}  // namespace

std::string_view special_function(std::string_view name) {
  if (!name.starts_with("chlo.") && !name.starts_with("mhlo.")) return {};
  const std::map<std::string_view, std::string_view> ops{
      {"acos", "Acos"}, {"acosh", "Acosh"}, {"asin", "Asin"}, {"asinh", "Asinh"}, {"atan", "Atan"}, {"atanh", "Atanh"},
      {"cosh", "Cosh"}, {"erf", "Erf"},     {"erfc", "Erfc"}, {"sinh", "Sinh"},   {"tan", "Tan"}};
  const auto found = ops.find(name.substr(name.find('.') + 1));
  return found != ops.end() ? found->second : std::string_view();
}

Arrays custom_call(const Site& site) {
  const std::string_view target = site.attribute("call_target_name").text();
  if (const std::string_view op = special_function(target); !op.empty())
    return {site[0].with(make(op, {site[0].term()}))};
  const auto* found = std::ranges::find(custom_call_table, target, &Translator::name);
  if (found == custom_call_table.end())
    fail(Code::unimplemented, "the custom call {} is not implemented", quote(target));
  return found->translate(site);
}

}  // namespace runnel::detail::stablehlo
