// Writes terms as a function. What a branch or a loop reads from the blocks around it becomes further arguments.

#include "terms.hpp"

#include <map>
#include <memory>

namespace runnel::detail::stablehlo {
namespace {

/// By their numbers, which puts each after its inputs.
using TermSet = std::map<std::size_t, Term>;

class FunctionWriter {
 public:
  Function write(const Block& block, const TermSet& captured, bool hands_on_captured) {
    Function function{block.parent == nullptr ? "main" : detail::format("region_{}", ++region_count_)};
    const auto name_of = [&](Term term) -> std::string {
      if (captured.contains(term->number) || (term.is("") && term->inputs.empty())) return node_name(term);
      return term.is("") ? node_name(term.input(0)) + ':' + term->port : node_name(term) + ":output:0";
    };
    const auto add_result = [&](Term term) {
      function.results.push_back({{detail::format("result_{}", function.results.size()), term.dtype()}, name_of(term)});
    };
    for (const Term argument : block.arguments) function.arguments.push_back({node_name(argument), argument.dtype()});
    for (const Term result : block.results) add_result(result);
    for (const auto& [number, term] : captured) {
      function.arguments.push_back({node_name(term), term.dtype()});
      if (hands_on_captured) add_result(term);
    }
    // The assertions come first, since theirs is the message that says what is wrong with the inputs.
    std::string last_assertion;
    for (const auto& [number, term] : needs_of(block).own) {
      if (term.is("")) continue;
      Node node{node_name(term), std::string(term->op), {}, term->attributes};
      for (const Term input : term->inputs) node.inputs.push_back(name_of(input));
      const TermSet inner = captured_by(term);
      for (const auto& each : inner) node.inputs.push_back(name_of(each.second));
      add_bodies(term, inner, node.attributes);
      if (!last_assertion.empty() && !term.is("Const")) node.inputs.push_back('^' + last_assertion);
      if (term.is("Assert")) function.targets.push_back(last_assertion = node.name);
      function.body.add(std::move(node));
    }
    return function;
  }

 private:
  struct Needs {
    TermSet own;
    TermSet outer;
  };

  static std::string node_name(Term term) {
    return detail::format("{}_{}", term.is("") ? "value" : term->op, term->number);
  }

  TermSet captured_by(Term term) {
    TermSet captured;
    for (const Block* body : term->bodies) captured.merge(TermSet(needs_of(*body).outer));
    return captured;
  }

  const Needs& needs_of(const Block& block) {
    if (const auto known = needs_.find(&block); known != needs_.end()) return known->second;
    Needs needs;
    Terms pending = block.results;
    pending.insert(pending.end(), block.assertions.begin(), block.assertions.end());
    while (!pending.empty()) {
      const Term term = pending.back();
      pending.pop_back();
      const bool is_own = term->block == &block || term->block == nullptr;
      if (!(is_own ? needs.own : needs.outer).try_emplace(term->number, term).second || !is_own) continue;
      pending.insert(pending.end(), term->inputs.begin(), term->inputs.end());
      for (const auto& each : captured_by(term)) pending.push_back(each.second);
    }
    return needs_[&block] = std::move(needs);
  }

  void add_bodies(Term term, const TermSet& captured, Attributes& attributes) {
    std::vector<FunctionName> names;
    for (const Block* body : term->bodies) {
      // A branch's captured terms are written once for each branch.
      term->graph->count(captured.size());
      const bool is_loop_body = body->is_in_loop && !names.empty();
      const auto function = std::make_shared<const Function>(write(*body, captured, is_loop_body));
      names.push_back({function->name, nullptr, function});
    }
    if (term.is("StatelessWhile")) {
      attributes = {{"cond", names[0]}, {"body", names[1]}};
    } else if (term.is("StatelessCase")) {
      std::vector<DType> dtypes;
      for (const Term result : term->bodies[0]->results) dtypes.push_back(result.dtype());
      attributes = {{"branches", names}, {"Tout", dtypes}};
    }
  }

  std::map<const Block*, Needs> needs_;
  std::size_t region_count_ = 0;
};

}  // namespace

Function write_function(const Block& block) { return FunctionWriter().write(block, {}, false); }

}  // namespace runnel::detail::stablehlo
