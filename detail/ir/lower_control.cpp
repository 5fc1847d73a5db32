// How `Lowering` turns Switch, Merge, If, Case and While nodes into control-flow steps.

#include "lowering.hpp"

#include <runnel/ops/control_flow.hpp>

namespace runnel::detail {

std::vector<Operand> Lowering::build_control(Site& site) {
  switch (site.kernel->op.role) {
    case Role::conditional: return build_conditional(site);
    case Role::loop: return build_while(site);
    case Role::switch_on: return build_switch(site);
    default: return build_merge(site);
  }
}

std::vector<Operand> Lowering::build_switch(const Site& site) {
  ProgramBuilder& builder = site.builder();
  const ValueId guard = site.scope.guard;
  const Operand input = builder.read(site.name, site.inputs[1], guard);
  const auto count = static_cast<int>(context_->signature(*site.kernel).output_dtypes(site.attributes).size());
  require(count > 0, "it has no output");
  context_->count_ports(count);
  const Selector selector = site.kernel->op.name == ops::SwitchN::name ? Selector::index : Selector::boolean;
  std::vector<Operand> outputs;
  for (const ValueId flag : builder.branch(site.name, input, guard, selector, count)) {
    outputs.push_back(site.inputs[0].under(flag));
  }
  return outputs;
}

std::vector<Operand> Lowering::build_merge(Site& site) {
  ProgramBuilder& builder = site.builder();
  require(!site.inputs.empty(), "it has no input");
  for (Operand& input : site.inputs) input = builder.read(site.name, input, none);
  std::vector<Operand> outputs = builder.merge(site.name, site.inputs);
  nodes_[site.id].guard = outputs[0].guard;
  return outputs;
}

/// Every branch is inlined under its flag, and their results are merged.
std::vector<Operand> Lowering::build_conditional(const Site& site) {
  const bool by_index = site.kernel->op.name.ends_with("Case");
  const auto branches = by_index ? function_attribute<std::vector<FunctionName>>(site, "branches")
                                 : std::vector{function_attribute<FunctionName>(site, "else_branch"),
                                               function_attribute<FunctionName>(site, "then_branch")};
  require(!branches.empty(), "{} has no branch", describe_node(site.name, node(site.id).op));
  const std::vector<ValueId> flags =
      site.builder().branch(site.name, site.inputs[0], site.scope.guard, by_index ? Selector::index : Selector::truth,
                            static_cast<int>(branches.size()));
  std::vector<std::vector<Operand>> results;
  for (std::size_t i = 0; i < branches.size(); ++i) {
    const std::string label = by_index ? "branch_" + std::to_string(i) : (i == 0 ? "else" : "then");
    results.push_back(call(site, branches[i], std::span(site.inputs).subspan(1),
                           {site.scope.builder, flags[i], site.scope.loop_depth}, site.name + '/' + label));
  }
  try {
    std::vector<Operand> outputs;
    for (const std::vector<Operand>& some : results) {
      require(some.size() == results[0].size(), "its branches give {} and {} results", results[0].size(), some.size());
    }
    for (std::size_t output = 0; output < results[0].size(); ++output) {
      std::vector<Operand> choices;
      choices.reserve(results.size());
      for (const std::vector<Operand>& some : results) choices.push_back(some[output]);
      outputs.push_back(site.builder().merge(site.name, choices)[0]);
    }
    return outputs;
  } catch (...) {
    rethrow_from(site.id);
  }
}

Lowering::Scope Lowering::loop_scope(const Scope& outer, ProgramBuilder& body, const std::string& name) const {
  if (outer.loop_depth == context_->limits().nested_loops) {
    refuse_past("nested_loops", outer.loop_depth, "the depth of the loop " + quote(name));
  }
  return {&body, none, outer.loop_depth + 1};
}

std::vector<Operand> Lowering::build_while(const Site& site) {
  ProgramBuilder::Loop loop{std::make_shared<Program>(), site.inputs};
  ProgramBuilder body(*loop.body);
  Scope scope = loop_scope(site.scope, body, site.name);
  for (const Operand& input : site.inputs) loop.exits.push_back(body.argument(input, site.builder().dtype(input)));

  const std::vector<Operand> condition =
      call(site, function_attribute<FunctionName>(site, "cond"), loop.exits, scope, site.name + "/cond");
  const std::string description = describe_node(site.name, node(site.id).op);
  require(condition.size() == 1, "{}: its condition gives {} results", description, condition.size());
  loop.flags = body.branch(site.name + "/cond/branch", condition[0], none, Selector::truth, 2);
  scope.guard = loop.flags[1];
  loop.next = call(site, function_attribute<FunctionName>(site, "body"), loop.exits, scope, site.name + "/body");
  try {
    require(loop.next.size() == site.inputs.size(), "its body gives {} results for {} inputs", loop.next.size(),
            site.inputs.size());
    return site.builder().loop({site.kernel, site.name, {}, {}}, loop, site.scope.guard);
  } catch (...) {
    rethrow_from(site.id);
  }
}

}  // namespace runnel::detail
