#pragma once

#include <runnel/core/shape.hpp>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail {

/// The terms of an equation that a shape rule has accepted, with "." for an ellipsis.
struct EinsumTerms {
  std::vector<std::string> inputs;
  std::string output;

  /// `ranks` has the rank of each operand, or -1 where that is not known.
  EinsumTerms(std::string equation, const std::vector<int>& ranks) {
    std::erase(equation, ' ');
    for (std::size_t dots = 0; (dots = equation.find("...")) != std::string::npos;) equation.erase(dots, 2);
    const std::size_t arrow = equation.find("->");
    const std::size_t comma = std::min(equation.find(','), arrow);
    inputs.push_back(equation.substr(0, comma));
    if (comma < arrow) inputs.push_back(equation.substr(comma + 1, arrow - comma - 1));
    output = equation.substr(arrow + 2);

    // An ellipsis that only one operand has cannot broadcast, so it is replaced by letters, which a product can sum
    // over.
    const std::size_t owner = has(inputs[0], '.') ? 0 : inputs.size() - 1;
    if (std::ranges::count(equation.substr(0, arrow), '.') != 1 || ranks[owner] < 0) return;
    std::string letters;
    for (const char letter : std::string_view("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz")) {
      if (std::ssize(letters) + std::ssize(inputs[owner]) <= ranks[owner] && !has(equation, letter)) letters += letter;
    }
    for (std::string* term : {&inputs[owner], &output}) {
      if (has(*term, '.')) term->replace(term->find('.'), 1, letters);
    }
  }

  static bool has(std::string_view term, char label) { return term.find(label) != std::string_view::npos; }

  /// The letters of `term` that are in `among`, each once.
  static std::string letters_of(std::string_view term, std::string_view among) {
    std::string letters;
    for (const char label : term) {
      if (label != '.' && has(among, label) && !has(letters, label)) letters += label;
    }
    return letters;
  }

  static std::string equation_of(std::string_view left, std::string_view right) {
    const std::string labels = std::string(left).append("->").append(right);
    std::string equation;
    for (const char label : labels) equation.append(label == '.' ? 3 : 1, label);
    return equation;
  }
};

/// An operand's gradient is found with the ellipsis first and each letter once, where it can be broadcast and summed
/// like any other, and is then put in the operand's order.
void pass_through_einsum(auto& op) {
  std::vector<int> ranks;
  ranks.reserve(op.input_count());
  for (int i = 0; i < op.input_count(); ++i) ranks.push_back(op.input(i).shape().rank());
  const EinsumTerms terms(op.template attribute<std::string>("equation"), ranks);
  const auto arranged = [&](const auto& x, const std::string& from, const std::string& to) {
    return from == to ? x : op.make("Einsum", {x}, {{"equation", EinsumTerms::equation_of(from, to)}});
  };
  const auto product = [&](const auto& x, const auto& y, const std::string& left, const std::string& right) {
    return op.make("Einsum", {x, y}, {{"equation", EinsumTerms::equation_of(left, right)}});
  };
  for (int i = 0; i < op.input_count(); ++i) {
    if (!op.needs(i)) continue;
    const std::string& own = terms.inputs[i];
    const std::string other = op.input_count() == 2 ? terms.inputs[1 - i] : "";
    const std::string batch = EinsumTerms::has(terms.output, '.') ? "." : "";
    const std::string letters = EinsumTerms::letters_of(own, own);
    const std::string shared = batch + EinsumTerms::letters_of(own, terms.output + other);
    const std::string simple = (EinsumTerms::has(own, '.') ? "." : "") + letters;
    const auto like = arranged(op.input(i), own, simple);

    auto dx = op.input_count() == 2 ? product(op.dy(), conj(op.input(1 - i)), terms.output + ',' + other, shared)
                                    : arranged(op.dy(), terms.output, shared);
    if (shared != batch + letters) dx = product(dx, ones_like(like), shared + ',' + simple, batch + letters);
    op.pass(i, arranged(batch.empty() ? dx : op.summed_to(dx, like), simple, own));
  }
}

}  // namespace runnel::detail
