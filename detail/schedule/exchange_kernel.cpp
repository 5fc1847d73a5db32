// The kernel of an exchange.

#include "../ir/exchange.hpp"

#include "../runtime/run_control.hpp"

#include <runnel/kernels/cpu/nccl.hpp>

#include <algorithm>
#include <array>

namespace runnel::detail {
namespace {

Reduction reduction_of(const NodeView& op) {
  constexpr std::array<std::string_view, 4> names = {"sum", "prod", "min", "max"};
  if (!op.has_attribute("reduction")) return Reduction::sum;
  return static_cast<Reduction>(std::ranges::find(names, op.attribute<std::string>("reduction")) - names.begin());
}

/// Ranks on one processor are one rank to the communicator. All their ports are put on the first one's device.
class BoundExchange {
 public:
  explicit BoundExchange(Binding& op) : devices_(internals(op).environment().devices) {
    const Exchange exchange = Exchange::of(internals(op).environment().cpu_kernel->op, op.attribute<Dims>("_ranks"));
    collective_ = {exchange.kind, reduction_of(op), op.dtype(0), op.shape(0).size()};
    std::vector<DeviceId> leaders;
    for (int rank = 0; rank < std::ssize(exchange.ranks); ++rank) {
      const DeviceSet::Device& device = (*devices_)[exchange.ranks[rank]];
      const int processor = device.collectives->processor(device.policy.get());
      auto team = std::ranges::find(teams_, processor, &Team::processor);
      if (team == teams_.end()) {
        team = teams_.insert(team, {processor, &device});
        leaders.push_back(exchange.ranks[rank]);
      }
      if (const int input = exchange.input(rank); input != none) {
        internals(op).place_port(team->inputs.emplace_back(input), team->leader->accelerator);
      }
      if (const int output = exchange.output(rank); output != none) {
        internals(op).place_port(op.input_count() + team->outputs.emplace_back(output), team->leader->accelerator);
      }
    }
    communicator_ = &devices_->communicator(leaders);
  }

  void operator()(const Call& call) const {
    std::vector<Tensor> partial_results;
    std::vector<Collective::Buffers> buffers;
    buffers.reserve(teams_.size());
    for (const Team& team : teams_) {
      team.leader->accelerator->enter(traced_step(call),
                                      [&] { buffers.push_back(combine(team, call, partial_results)); });
    }
    Collective collective = collective_;
    collective.ranks = buffers;
    teams_[0].leader->accelerator->enter(traced_step(call), [&] { (*communicator_)(collective); });
    for (std::size_t i = 0; i < teams_.size(); ++i) {
      DeviceContext* const memory = teams_[i].leader->accelerator;
      for (const int output : teams_[i].outputs) {
        if (call.output(output) == buffers[i].output) continue;
        copy_between(collective.dtype, {buffers[i].output, memory}, {call.output(output), memory}, collective.count);
      }
    }
  }

 private:
  struct Team {
    int processor;
    const DeviceSet::Device* leader;
    std::vector<int> inputs{};
    std::vector<int> outputs{};
  };

  Collective::Buffers combine(const Team& team, const Call& call, std::vector<Tensor>& partial_results) const {
    Collective::Buffers buffers{team.inputs.empty() ? nullptr : call.input(team.inputs[0]),
                                team.outputs.empty() ? nullptr : call.output(team.outputs[0])};
    if (collective_.kind == Collective::Kind::broadcast && buffers.input != nullptr) {
      buffers.output = internals(call).operand(0);  // in place, which writes nothing
    }
    if (team.inputs.size() <= 1) return buffers;
    void* partial = buffers.output;
    if (partial == nullptr) {
      partial_results.push_back(uninitialized_in(team.leader->accelerator, collective_.dtype, {collective_.count}));
      partial = partial_results.back().device_data();
    }
    for (const int input : std::span(team.inputs).subspan(1)) {
      team.leader->collectives->combine(team.leader->policy.get(), collective_.reduction, collective_.dtype,
                                        collective_.count, std::exchange(buffers.input, partial), call.input(input),
                                        partial);
    }
    return buffers;
  }

  const DeviceSet* devices_;
  Collective collective_;
  std::vector<Team> teams_;
  const CollectiveCalls::Communicator* communicator_ = nullptr;
};

}  // namespace

Launch bind_exchange(Binding& op) { return BoundExchange(op); }

}  // namespace runnel::detail
