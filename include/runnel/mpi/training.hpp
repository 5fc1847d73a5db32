#pragma once

// Data-parallel training: every rank has the whole model, and a share of each batch. All ranks make the same calls.

#include <runnel/mpi/communicator.hpp>

#ifdef RUNNEL_WITH_MPI

#include <runnel/builder/value.hpp>
#include <runnel/session/session.hpp>
#include <runnel/train/checkpoint.hpp>
#include <runnel/train/optimizers.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <source_location>
#include <vector>

namespace runnel::mpi {

/// `runnel::minimize`, with the mean of all the ranks' gradients.
Value minimize(const Communicator& ranks, const Value& loss, const Optimizer& optimizer,
               std::source_location where = std::source_location::current());
Value minimize(const Communicator& ranks, const Value& loss, const Optimizer& optimizer,
               const std::vector<Value>& variables, std::source_location where = std::source_location::current());

/// The mean over the ranks of each value, such as those of `gradients`; no value stays none. Small ones travel
/// together, in buckets that leave once they have `bucket_bytes`, while the later values are still being computed. A
/// run that needs one of the results computes them all. It also starts from rank 0's random state, and averages the
/// moving statistics that it updates.
std::vector<Value> average(const Communicator& ranks, const std::vector<Value>& values,
                           std::size_t bucket_bytes = std::size_t{1} << 20U,
                           std::source_location where = std::source_location::current());

/// Gives every rank's session the variables, the mutable tables and the random state of rank 0's.
void broadcast_variables(const Communicator& ranks, const AnySession& session);

/// Rank 0 alone reads the folder. Every rank then has its step, and its variables, even if there was no checkpoint.
std::optional<std::int64_t> restore_latest(const Communicator& ranks, const CheckpointFolder& checkpoints,
                                           const AnySession& session);

}  // namespace runnel::mpi

#endif
