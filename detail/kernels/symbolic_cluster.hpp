#pragma once

#include "cluster_loop.hpp"

#include <memory>
#include <string>
#include <vector>

namespace runnel::detail {

/// A cluster that was formed before its sizes were known. In its formula and its domain, a prime number stands for each
/// unknown size. Binding its step only puts in the real sizes, and lays out the loop for them.
class SymbolicCluster {
 public:
  /// Says which dimension of which operand has the real size that a prime stands for.
  struct Symbol {
    Index prime;
    int port;  ///< an input of the step or, counting on from those, an output
    int axis;
  };

  SymbolicCluster(Cluster cluster, std::vector<Symbol> symbols)
      : cluster_(std::move(cluster)), symbols_(std::move(symbols)) {}

  /// Whether a loop can be made of it whatever the sizes are.
  bool suits_all_sizes() const;

  /// Equal for two clusters only if they make the same loop of the same sizes.
  std::string key() const;

  std::shared_ptr<const ClusterLoop> operator()(const Operands& operands) const;

 private:
  Cluster cluster_;
  std::vector<Symbol> symbols_;
};

}  // namespace runnel::detail
