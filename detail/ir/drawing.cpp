#include "export.hpp"
#include "refinement.hpp"

#include <runnel/detail/ops/dimensions.hpp>

#include <map>
#include <set>

namespace runnel::detail {
namespace {

/// Escapes text for a DOT label, so that no character in it is taken as syntax.
std::string dot_text(std::string_view text) {
  const std::string quoted = quote(text);
  std::string escaped;
  for (const char c : quoted.substr(1, quoted.size() - 2)) {
    if (c == '\\' || c == '"') escaped += '\\';
    c == '&' ? escaped.append("&amp;") : escaped.append(1, c);
  }
  return escaped;
}

/// The DOT statements for the nodes of one name scope, and for the scopes inside it.
struct DrawnScope {
  std::map<std::string, DrawnScope> scopes;
  std::vector<std::string> nodes;

  /// A box around nothing but another box would add nothing, so their names are joined.
  void write(const std::string& name, int& boxes, std::string& out) const {
    const bool is_box = !name.empty() && (scopes.size() > 1 || !nodes.empty());
    if (is_box) out += detail::format("subgraph cluster_{} {{ label=\"{}\";\n", boxes++, dot_text(name));
    for (const std::string& node : nodes) out += node;
    for (const auto& [part, scope] : scopes) scope.write(is_box || name.empty() ? part : name + '/' + part, boxes, out);
    if (is_box) out += "}\n";
  }
};

class Drawing {
 public:
  std::string draw(const Program& program, const Request& names) {
    Sources sources(program.values.size());
    for (std::size_t i = 0; i < names.feeds.size(); ++i)
      sources[program.feeds[i].value] = add_end(names.feeds[i], "#d5e8d4");
    std::vector<Fact> facts = program.values;
    add_steps(program, facts, sources);
    for (std::size_t i = 0; i < names.fetches.size(); ++i) {
      connect(sources[program.fetches[i]], add_end(names.fetches[i], "#ffe6cc"), facts[program.fetches[i]]);
    }
    std::string out =
        "digraph {\n"
        "graph [fontname=Helvetica fontsize=10 labeljust=l color=gray60 style=rounded ranksep=0.25 newrank=true];\n"
        "node [fontname=Helvetica fontsize=10 shape=box style=\"filled,rounded\" fillcolor=\"#dae8fc\" height=0.3];\n"
        "edge [fontname=Helvetica fontsize=8 arrowsize=0.6 color=gray40];\n";
    int boxes = 0;
    root_.write("", boxes, out);
    return out + edges_ + "}\n";
  }

 private:
  using Sources = std::vector<std::optional<int>>;  // for each value, the drawn node that gives it

  int add_end(const std::string& name, std::string_view colour) {
    root_.nodes.push_back(
        detail::format("n{} [label=\"{}\" shape=ellipse fillcolor=\"{}\"];\n", count_, dot_text(name), colour));
    return count_++;
  }

  int add_node(std::string_view name, const std::string& label, std::string_view style) {
    constexpr int max_depth = 32;
    DrawnScope* scope = &root_;
    std::string_view rest = name;
    for (int depth = 0; depth < max_depth && rest.find('/') != std::string_view::npos; ++depth) {
      scope = &scope->scopes[std::string(rest.substr(0, rest.find('/')))];
      rest.remove_prefix(rest.find('/') + 1);
    }
    scope->nodes.push_back(
        detail::format("n{} [label=\"{}\" tooltip=\"{}\" {}];\n", count_, label, dot_text(name), style));
    return count_++;
  }

  void connect(std::optional<int> from, int to, const Fact& fact, std::string_view style = "") {
    if (!from) return;
    const std::string label = fact.shape.rank() > 0 ? ' ' + to_string(plain(fact.shape)) : "";
    edges_ += detail::format("n{} -> n{} [label=\"{}\" {}];\n", *from, to, label, style);
  }

  /// A step's label lists its ops, and then the shapes of its weights.
  static std::string label_of(const Step& step, std::span<const Fact> facts) {
    if (step.is<Step::Fail>()) return step.failure()->subject.empty() ? "?" : dot_text(step.failure()->subject);
    if (step.is<Step::Recursion>()) return dot_text(step.operation->name);
    std::string label = step.operation->node().op;
    for (const TraceLabel::Node& node : step.operation->absorbed) label.append(" + ").append(node.op);
    for (const ValueId input : step.is<Step::Compute>() ? step.inputs : std::vector<ValueId>()) {
      const Fact& fact = facts[input];
      const bool is_weight = fact.is_constant && dtypes::inexact.contains(fact.dtype) && fact.shape.rank() > 0;
      if (is_weight) label += "\\n" + to_string(fact.shape);
    }
    return label;
  }

  void add_steps(const Program& program, std::vector<Fact>& facts, Sources& sources) {
    Refinement refinement(program, facts);
    for (StepId id = 0; id < std::ssize(program.steps); ++id) {
      const Step& step = program.steps[id];
      std::string_view style = step.is<Step::Compute>() ? "" : "fillcolor=\"#fff2cc\"";
      if (step.is<Step::Fail>()) style = step.failure()->subject.empty() ? "fillcolor=white" : "fillcolor=\"#f8cecc\"";
      try {
        if (step.operation->absorbed.empty()) refinement.infer(id);  // a fused step has its facts already
      } catch (const Error&) {
        style = "fillcolor=\"#f8cecc\"";
      }
      if (step.is<Step::Loop>()) {
        add_loop(step, refinement.loop_facts(step), facts, sources);
        continue;
      }
      const int node = add_node(step.operation->name, label_of(step, facts), style);
      bool is_under_its_guard = step.guard == none;
      for (const ValueId input : step.is<Step::Merge>() ? step.merged_values() : std::span(step.inputs)) {
        connect(sources[input], node, facts[input]);
        is_under_its_guard = is_under_its_guard || (sources[input] && guards_[*sources[input]] == step.guard);
      }
      if (!is_under_its_guard) connect(sources[step.guard], node, {}, "style=dotted");
      guards_[node] = step.guard;
      std::fill_n(sources.begin() + step.first_output, step.output_count(), node);
    }
  }

  /// Draws each carried value as a node, with a dashed edge from its value for the next iteration.
  void add_loop(const Step& step, const LoopFacts* loop, std::span<const Fact> outer_facts, Sources& outer) {
    const Program& body = *step.body();
    std::vector<Fact> facts = body.values;
    Sources sources(facts.size());
    for (std::size_t i = 0; i < step.inputs.size(); ++i) {
      const ValueId argument = body.feeds[i].value;
      if (loop != nullptr) facts[argument] = loop->arguments[i];
      sources[argument] = outer[step.inputs[i]];
      if (i >= body.carried) continue;
      const int node = add_node(step.operation->name + "/variable", "loop " + to_string(facts[argument].dtype),
                                "fillcolor=\"#e1d5e7\"");
      connect(std::exchange(sources[argument], node), node, outer_facts[step.inputs[i]]);
      guards_[node] = body.goes_on();
    }
    add_steps(body, facts, sources);
    for (std::size_t i = 0; i < body.carried; ++i) {
      connect(sources[body.next_values()[i]], *sources[body.feeds[i].value], {}, "style=dashed constraint=false");
    }
    for (int i = 0; i < step.output_count(); ++i) outer[step.first_output + i] = sources[body.exits()[i]];
  }

  DrawnScope root_;
  std::string edges_;
  std::map<int, std::optional<ValueId>> guards_;  // the guard of each drawn node
  int count_ = 0;
};

}  // namespace

std::string draw_program(const Program& program, const Request& names) { return Drawing().draw(program, names); }

}  // namespace runnel::detail
