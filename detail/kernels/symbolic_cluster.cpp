#include "symbolic_cluster.hpp"

#include <algorithm>

namespace runnel::detail {

bool SymbolicCluster::suits_all_sizes() const {
  const Domain& domain = cluster_.domain;
  const auto is_in_width = [&](const Symbol& symbol) { return domain.size / domain.rows() % symbol.prime == 0; };
  // Rows that are needed whole must fit on the stack, so their length has to be known.
  return !(domain.needs_whole_rows && std::ranges::any_of(symbols_, is_in_width)) && ClusterLoop::always_fits(cluster_);
}

std::shared_ptr<const ClusterLoop> SymbolicCluster::operator()(const Operands& operands,
                                                               InstructionSet instructions) const {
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
  return ClusterLoop::compile(sized, input_count, instructions);
}

}  // namespace runnel::detail
