#pragma once

// In data-parallel training, each rank has a replica of the model. A graph does not say which of its variables are
// weights, moving statistics or the states of random generators, so that is read from what a program does with them.

#include "../ir/program.hpp"

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

namespace runnel::detail {

/// The `communication_hint` of the collectives that `mpi::average` makes. Any other may serve ranks that are meant to
/// differ.
inline constexpr const char* replicas_hint = "replicas";

/// By name, which gives all ranks one order.
using NamedVariables = std::map<std::string, std::shared_ptr<Variable>>;

struct ReplicatedState {
  /// The program's step that averages over the replicas, or the loop that does; null if there is none.
  const Step* averaging = nullptr;

  /// Every random op that has a generator of its own.
  std::vector<const Step*> stateful_draws;
  /// The random ops, stateless ones too, whose numbers must differ between the ranks.
  std::vector<const Step*> own_draws;
  /// The random ops and the shuffles that lead to a pipeline's `shard`, each with a name that no other has.
  std::map<const Step*, std::string> sharded_draws;
  /// The generators on which the averages and the weights depend: stateful ops, and the variables that seed others.
  std::set<std::string> generator_nodes;
  NamedVariables generator_variables;
  /// The steps that take a seed from these variables for noise in an update.
  std::map<const Step*, NamedVariables> seeding_updates;

  /// What the updates change or go by. An update is a write that follows from an average, so these are the trained
  /// weights, an optimiser's slots and its count of steps.
  NamedVariables weights;
  /// What else goes into the averages of a program that trains on a batch: frozen layers, but also sums of gradients.
  NamedVariables inputs;
  /// Those of the weights and the inputs that the program does not write.
  NamedVariables only_read;
  /// What a rank changes by itself, with no average, and to more than a first value.
  NamedVariables changed_alone;
  /// What is given random numbers, with no average and no batch.
  NamedVariables redrawn;
  /// One of the program's own steps that does so; null if there is none.
  const Step* redrawing = nullptr;

  /// Moving statistics of the rank's own batches.
  NamedVariables statistics;
  /// Those of them that belong to a batch norm.
  NamedVariables batch_norm_statistics;
};

/// It points into the program's steps.
ReplicatedState replicated_state_of(const Program& program);

}  // namespace runnel::detail
