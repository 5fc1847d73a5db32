#pragma once

// Every rank runs every test, in one order.

#include "support/checks.hpp"

#include <runnel/builder.hpp>
#include <runnel/mpi/communicator.hpp>
#include <runnel/runnel.hpp>

#include <vector>

namespace runnel::test {

/// One that no other test has used, and with which a hang is soon an error.
inline mpi::Communicator new_communicator() {
  static const auto keeps_mpi_running = mpi::Communicator::initialize();
  return mpi::Communicator(MPI_COMM_WORLD, {.timeout = std::chrono::seconds(60)});
}

inline Tensor converted(const std::vector<double>& numbers, const Shape& shape, DType dtype) {
  GraphBuilder g;
  const Value result = cast(g.constant(Tensor::of<double>(shape, numbers)), dtype);
  return Session(g.model()).run({}, {result})[0];
}

inline Value reduced(const Value& x, const Input& ranks, int key, const std::string& merge = "Add",
                     const std::string& final = "Id") {
  return apply_op("CollectiveReduceV2", {x, ranks, 1, key}, {{"merge_op", merge}, {"final_op", final}});
}

/// `x` on the sender, and else what has its dtype and shape.
inline Value broadcast_from(const mpi::Communicator& ranks, bool sends, const Value& x, int key) {
  if (sends) return apply_op("CollectiveBcastSendV2", {x, ranks.size(), 1, key});
  return apply_op("CollectiveBcastRecvV2", {ranks.size(), 1, key, shape_of(x)}, {{"T", x.dtype()}});
}

/// Runs each op on each of its dtypes, in sessions that `open` makes, and compares with what all the inputs give.
void check_every_collective(const mpi::Communicator& ranks, FunctionRef<AnySession(const Model&)> open);

}  // namespace runnel::test
