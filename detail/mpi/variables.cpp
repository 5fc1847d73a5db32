#include <runnel/mpi/training.hpp>

#include "../devices/device_set.hpp"
#include "../kernels/random_positions.hpp"
#include "../train/session_objects.hpp"
#include "broadcast.hpp"

#include <runnel/core/status.hpp>

#include <algorithm>

namespace runnel {
namespace detail {
namespace {

/// Runs `action` on every rank. If it fails on one, it does on all, so that none goes on to wait for that one.
void on_all_or_none(const mpi::Communicator& ranks, FunctionRef<void()> action) {
  const Status status = status_of(action);
  ProcessGroup& group = *PolicyAccess::process_group(ranks);
  const std::int32_t own = status.ok() ? ranks.size() : ranks.rank();
  std::int32_t first_failed = 0;
  const Contribution least{.dtype = DType::int32, .reduction = Reduction::minimum, .group_size = ranks.size()};
  group.finish(*group.start(least, &own), &first_failed, [] {});
  if (!status.ok()) throw Error(*status.error());
  if (first_failed < ranks.size()) fail(Code::aborted, "rank {} has failed, and its error says why", first_failed);
}

std::string description_of(const SessionObject& object) {
  if (!object.is_variable()) return "the table " + quote(object.name);
  const Variable& variable = object_as<Variable>(object.handle);
  return detail::format("the variable {} of {} {}", quote(object.name), variable.dtype(), variable.declared_shape());
}

void require_objects_of_rank_0(const mpi::Communicator& ranks, const std::vector<SessionObject>& objects) {
  std::vector<std::string> own(objects.size() + 1, "nothing more");
  std::ranges::transform(objects, own.begin(), description_of);
  const Tensor first = ranks.broadcast(Tensor::of<std::string>({std::ssize(own)}, own));
  on_all_or_none(ranks, [&] {
    const auto [theirs, ours] = std::ranges::mismatch(first.values<std::string>(), own);
    if (ours == own.end()) return;
    fail(Code::invalid_argument, "rank 0 has {} where rank {} has {}", *theirs, ranks.rank(), *ours);
  });
}

void broadcast_random_positions(const mpi::Communicator& ranks, KernelStates& states) {
  std::vector<std::string> own_nodes;
  std::vector<RandomOrigin> origins;
  for (const auto& [node, origin] : random_positions_of(states)) {
    own_nodes.push_back(node);
    origins.push_back(origin);
  }
  const Tensor nodes = ranks.broadcast(Tensor::of<std::string>({std::ssize(own_nodes)}, own_nodes));
  origins.resize(nodes.size());
  broadcast_items(*PolicyAccess::process_group(ranks), origins, [] {});
  RandomPositions positions;
  for (std::size_t i = 0; i < origins.size(); ++i) positions[nodes.values<std::string>()[i]] = origins[i];
  if (ranks.rank() != 0) move_random_supplies(states, std::move(positions));
}

}  // namespace
}  // namespace detail

void mpi::broadcast_variables(const Communicator& ranks, const AnySession& session) try {
  using namespace detail;
  const SessionState& state = *detail::state_of(session);
  const Model model = state.extended_model();
  const std::vector<SessionObject> objects = objects_of(state, model);
  require_objects_of_rank_0(ranks, objects);
  const DeviceTurn turn(state.resources().engine.devices());
  for (const SessionObject& object : objects) {
    std::vector<Tensor> values = ranks.rank() == 0 ? object.snapshot() : std::vector<Tensor>();
    values.resize(object.keys().size());
    for (Tensor& value : values) value = ranks.broadcast(value);
    if (ranks.rank() == 0 || !values[0]) continue;
    object.check(values);
    object.assign(values);
  }
  broadcast_random_positions(ranks, *state.resources().states);
} catch (...) {
  detail::rethrow_in("cannot broadcast the variables");
}

std::optional<std::int64_t> mpi::restore_latest(const Communicator& ranks, const CheckpointFolder& checkpoints,
                                                const AnySession& session) {
  std::optional<std::int64_t> found;
  detail::on_all_or_none(ranks, [&] {
    if (ranks.rank() == 0) found = checkpoints.restore_latest(session);
  });
  broadcast_variables(ranks, session);
  const Tensor step = ranks.broadcast(found ? Tensor::scalar(*found) : Tensor());
  return step ? std::optional(step.item<std::int64_t>()) : std::nullopt;
}

}  // namespace runnel
