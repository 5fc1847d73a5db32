#include "symbolic_cluster.hpp"

#include "../graph/fingerprint.hpp"

#include <algorithm>

namespace runnel::detail {

bool SymbolicCluster::suits_all_sizes() const {
  const Domain& domain = cluster_.domain;
  const std::vector<Term>& terms = cluster_.formula.terms;
  const auto has_unknown_width = [&](const Term& term) {
    const auto divides = [&](const Symbol& symbol) { return term.shape.size() / domain.rows() % symbol.prime == 0; };
    return std::ranges::any_of(symbols_, divides);
  };
  // Rows that are needed whole must fit on the stack, and a slice has its place in them, so their length must be known.
  for (const Term& term : terms) {
    if (term.is_given() || !domain.needs_whole_rows) continue;
    if (has_unknown_width(term) || (term.rows > 0 && has_unknown_width(terms[term.x]))) return false;
  }
  return ClusterLoop::always_fits(cluster_);
}

std::string SymbolicCluster::key() const {
  // All members are named, so that this stops compiling when a term or a domain gets another one.
  const auto& [cuts, size, needs_whole_rows] = cluster_.domain;
  Fingerprint key;
  key.add(cuts).add(size).add(needs_whole_rows).add(symbols_).add(cluster_.formula.outputs);
  for (const auto& [kind, dtype, shape, x, y, condition, function, rows, position, value] : cluster_.formula.terms) {
    key.add(kind).add(dtype).add(shape.dims()).add(x).add(y).add(condition).add(rows).add(position);
    key.add(function.name.index()).add(function.routine).add(function.parameter);
    std::visit([&](const auto& name) { key.add(name); }, function.name);
    if (value) key.add(value);
  }
  return key.take();
}

std::shared_ptr<const ClusterLoop> SymbolicCluster::operator()(const Operands& operands) const {
  const auto input_count = static_cast<int>(operands.inputs.size());
  const auto real = [&](Index sample) {
    Index product = 1;
    for (const auto& [prime, port, axis] : symbols_) {
      const Fact& fact =
          port < input_count ? operands.facts[operands.inputs[port]] : operands.outputs[port - input_count];
      for (; sample > 0 && sample % prime == 0; sample /= prime) product *= fact.shape[axis];
    }
    return product * sample;
  };

  Cluster sized{cluster_.formula, {{}, real(cluster_.domain.size), cluster_.domain.needs_whole_rows}};
  for (Term& term : sized.formula.terms) {
    Dims dims = term.shape.dims();
    std::ranges::transform(dims, dims.begin(), real);
    term.shape = std::move(dims);
    term.rows = real(term.rows);
  }
  // If a real size is 1, a cut coincides with the one before it or with the whole size, and is dropped.
  Domain& domain = sized.domain;
  for (const Index sample : cluster_.domain.cuts) {
    const Index cut = real(sample);
    if (cut > domain.rows() && (cut < domain.size || domain.needs_whole_rows)) domain.cuts.push_back(cut);
  }
  std::shared_ptr<const ClusterLoop> loop = ClusterLoop::compile(sized, input_count);
  if (loop == nullptr) fail(Code::internal, "a cluster that was to suit all sizes does not fit on the stack");
  return loop;
}

}  // namespace runnel::detail
