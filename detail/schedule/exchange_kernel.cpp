// The kernel of an `Exchange`, which runs all the ranks of a collective among the devices of one process.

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

/// Ranks that share a physical processor count as one rank to the communicator. Their inputs and outputs all lie on the
/// device of the first of them.
class BoundExchange {
 public:
  explicit BoundExchange(Binding& op) : devices_(internals(op).environment().devices) {
    const Exchange exchange = Exchange::of(internals(op).environment().cpu_kernel->op, op.attribute<Dims>("_ranks"));
    collective_ = {exchange.kind, reduction_of(op), op.dtype(0), op.shape(0).size()};
    std::vector<DeviceId> leaders;
    for (int rank = 0; rank < std::ssize(exchange.ranks); ++rank) {
      const DeviceSet::Device& device = (*devices_)[exchange.ranks[rank]];
      const int processor = device.collectives->processor(device.policy.get());
      auto group = std::ranges::find(groups_, processor, &RankGroup::processor);
      if (group == groups_.end()) {
        group = groups_.insert(group, {processor, &device});
        leaders.push_back(exchange.ranks[rank]);
      }
      if (const int input = exchange.input(rank); input != none) {
        internals(op).place_port(group->inputs.emplace_back(input), group->leader->accelerator);
      }
      if (const int output = exchange.output(rank); output != none) {
        internals(op).place_port(op.input_count() + group->outputs.emplace_back(output), group->leader->accelerator);
      }
    }
    communicator_ = &devices_->communicator(leaders);
    dtype_ = collective_.dtype;
    if (exchange.kind != Collective::Kind::broadcast)
      collective_.dtype = groups_[0].leader->collectives->carriers.dtype(collective_.reduction, dtype_);
  }

  void operator()(const Call& call) const {
    std::vector<Tensor> partial_results;
    std::vector<Collective::Buffers> buffers;
    buffers.reserve(groups_.size());
    for (const RankGroup& group : groups_) {
      group.leader->accelerator->enter(traced_step(call), [&] {
        buffers.push_back(is_carried() ? carry(group, call, partial_results) : combine(group, call, partial_results));
      });
    }
    Collective collective = collective_;
    collective.ranks = buffers;
    groups_[0].leader->accelerator->enter(traced_step(call), [&] { (*communicator_)(collective); });
    for (std::size_t i = 0; i < groups_.size(); ++i) {
      for (const int output : groups_[i].outputs) deliver(*groups_[i].leader, call, buffers[i].output, output);
    }
  }

 private:
  struct RankGroup {
    int processor;
    const DeviceSet::Device* leader;
    std::vector<int> inputs{};
    std::vector<int> outputs{};
  };

  bool is_carried() const { return collective_.dtype != dtype_; }

  /// As `combine`, but in the carrier's dtype, so none of the node's own tensors can hold the partial result.
  Collective::Buffers carry(const RankGroup& group, const Call& call, std::vector<Tensor>& partial_results) const {
    const DeviceSet::Device& device = *group.leader;
    const auto converted = [&](int input) {
      Tensor carried = uninitialized_in(device.accelerator, collective_.dtype, {collective_.count});
      device.collectives->carriers.to(device.policy.get(), collective_.reduction, dtype_, collective_.count,
                                      call.input(input), carried.device_data());
      return carried;
    };
    void* const partial = partial_results.emplace_back(converted(group.inputs[0])).device_data();
    for (const int input : std::span(group.inputs).subspan(1)) {
      device.collectives->combine(device.policy.get(), collective_.reduction, collective_.dtype, collective_.count,
                                  partial, converted(input).device_data(), partial);
    }
    return {partial, group.outputs.empty() ? nullptr : partial};
  }

  void deliver(const DeviceSet::Device& device, const Call& call, void* result, int output) const {
    if (is_carried()) {
      device.accelerator->enter(traced_step(call), [&] {
        device.collectives->carriers.from(device.policy.get(), collective_.reduction, dtype_, collective_.count, result,
                                          call.output(output));
      });
    } else if (call.output(output) != result) {
      copy_between(dtype_, {result, device.accelerator}, {call.output(output), device.accelerator}, collective_.count);
    }
  }

  Collective::Buffers combine(const RankGroup& group, const Call& call, std::vector<Tensor>& partial_results) const {
    Collective::Buffers buffers{group.inputs.empty() ? nullptr : call.input(group.inputs[0]),
                                group.outputs.empty() ? nullptr : call.output(group.outputs[0])};
    if (collective_.kind == Collective::Kind::broadcast && buffers.input != nullptr) {
      buffers.output = internals(call).operand(0);  // the root broadcasts in place, so nothing is written
    }
    if (group.inputs.size() <= 1) return buffers;
    void* partial = buffers.output;
    if (partial == nullptr) {
      partial_results.push_back(uninitialized_in(group.leader->accelerator, collective_.dtype, {collective_.count}));
      partial = partial_results.back().device_data();
    }
    for (const int input : std::span(group.inputs).subspan(1)) {
      group.leader->collectives->combine(group.leader->policy.get(), collective_.reduction, collective_.dtype,
                                         collective_.count, std::exchange(buffers.input, partial), call.input(input),
                                         partial);
    }
    return buffers;
  }

  const DeviceSet* devices_;
  DType dtype_ = DType::invalid;  // that of the node, where the collective's may be its carrier
  Collective collective_;
  std::vector<RankGroup> groups_;
  const CollectiveCalls::Communicator* communicator_ = nullptr;
};

}  // namespace

Launch bind_exchange(Binding& op) { return BoundExchange(op); }

}  // namespace runnel::detail
