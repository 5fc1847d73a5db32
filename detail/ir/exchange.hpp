#pragma once

#include "../devices/device_set.hpp"
#include "program.hpp"

#include <runnel/devices/collectives.hpp>

#include <vector>

namespace runnel::detail {

/// All the ranks of a collective as one step, which one thread launches. So they cannot wait for each other in vain,
/// and every device meets its collectives in the same order.
///
/// The root is rank 0. Each rank that has an input has the step's input of its number. Outputs are in the order of the
/// ranks too, but a broadcast has none for its root.
struct Exchange : Ranks {
  std::vector<DeviceId> ranks;

  /// Describes a step that `JoinRanks` has made. `devices` is that step's attribute "_ranks".
  static Exchange of(const OpDefinition& op, const Dims& devices) {
    return {*op.ranks, {devices.begin(), devices.end()}};
  }

  /// Returns the op of the node that stands for a rank.
  std::string_view op(int rank) const { return rank == 0 ? root_op : other_op; }
  /// These two return the position of a rank's input or output in the step, or `none` if it has no such port.
  int input(int rank) const { return kind == Collective::Kind::broadcast && rank > 0 ? none : rank; }
  int output(int rank) const {
    if (kind == Collective::Kind::broadcast) return rank - 1;
    return kind == Collective::Kind::reduce && rank > 0 ? none : rank;
  }
};

}  // namespace runnel::detail
