// Writes the partition graphs and the placement of a schedule.

#include "step_graph.hpp"

#include "../ir/exchange.hpp"
#include "transfer.hpp"

#include <map>

namespace runnel::detail {
namespace {

/// The part of a step that one device does. Only an exchange has several.
struct StepShare {
  TraceLabel::Node node;
  DeviceId device;
  std::vector<ValueId> inputs{};
  std::vector<ValueId> outputs{};
};

std::vector<StepShare> shares_of(const Schedule::Source& source) {
  const Step& step = *source.step;
  if (step.op().role != Role::collective) {
    StepShare whole{step.operation->node(), source.assignment.device, step.inputs};
    for (ValueId output = step.first_output; output < step.end_output(); ++output) whole.outputs.push_back(output);
    return {whole};
  }
  const Exchange exchange = Exchange::of(step.op(), step.operation->attributes.get<Dims>("_ranks"));
  std::vector<StepShare> shares;
  for (int rank = 0; rank < std::ssize(exchange.ranks); ++rank) {
    StepShare& share =
        shares.emplace_back(StepShare{rank == 0 ? TraceLabel::Node{step.operation->name, std::string(exchange.root_op)}
                                                : step.operation->absorbed[rank - 1],
                                      exchange.ranks[rank]});
    if (exchange.input(rank) != none) share.inputs = {step.inputs[exchange.input(rank)]};
    if (exchange.output(rank) != none) share.outputs = {step.first_output + exchange.output(rank)};
  }
  return shares;
}

class PartitionWriter {
 public:
  PartitionWriter(const Schedule& schedule, const DeviceSet& devices) : schedule_(&schedule), devices_(&devices) {}

  std::vector<Graph> run() {
    for (Index i = 0; i < std::ssize(schedule_->feeds); ++i) {
      const BufferAssignment& feed = schedule_->feed(i);
      names_[feed.owner] =
          add(home(feed), {detail::format("_feed_{}", i), "_Arg", {}, {{"T", feed.dtype}, {"index", i}}});
    }
    for (const Schedule::Source& source : schedule_->sources) {
      for (const StepShare& share : shares_of(source)) add_share(*source.step, share);
    }
    for (Index i = 0; i < std::ssize(schedule_->fetches); ++i) {
      const DeviceId device = home(schedule_->buffers[schedule_->fetch(i).owner]);
      add(device,
          {detail::format("_fetch_{}", i), "_Retval", {name_of(schedule_->fetches[i].value, device)}, {{"index", i}}});
    }
    std::vector<Graph> graphs;
    graphs.reserve(graphs_.size());
    for (auto& entry : graphs_) graphs.push_back(std::move(entry.second));
    return graphs;
  }

 private:
  DeviceId home(const BufferAssignment& buffer) const {
    return buffer.memory != nullptr ? devices_->owner_of(buffer.memory) : devices_->host_id();
  }

  std::string add(DeviceId device, Node node) {
    // A node may have become several steps.
    if (const int earlier = uses_[node.name]++; earlier > 0) node.name += detail::format("/_{}_", earlier);
    node.device = to_string((*devices_)[device].name);
    graphs_[device].add(std::move(node));
    return graphs_[device].nodes().back().name;
  }

  std::string name_of(ValueId value, DeviceId reader) {
    const BufferAssignment& owner = schedule_->buffers[schedule_->buffers[value].owner];
    if (!names_.contains(owner.owner)) {
      Node node{detail::format("_constant_{}", owner.owner), "Const", {}, {{"dtype", owner.dtype}}};
      if (owner.constant && !dtypes::handles.contains(owner.dtype))
        node.attributes.set("value", frozen(owner.constant.to_host()));
      names_[owner.owner] = add(reader, std::move(node));
    }
    return names_[owner.owner];
  }

  void add_share(const Step& step, const StepShare& share) {
    Node node{share.node.name, share.node.op, {}, step.operation->attributes};
    if (step.operation->kernel == &Transfer::receive_op()) {
      // A Recv names its Send in an attribute, and has no edge from it.
      node.attributes.set("tensor_name", name_of(share.inputs[0], share.device));
    } else {
      for (const ValueId input : share.inputs) node.inputs.push_back(name_of(input, share.device));
    }
    if (step.guard != none) node.attributes.set("_guard", name_of(step.guard, share.device));
    std::vector<std::string> fused;
    for (const TraceLabel::Node& absorbed : step.operation->absorbed) fused.push_back(absorbed.name);
    if (!fused.empty() && step.op().role != Role::collective) node.attributes.set("_fused", fused);
    const std::string name = add(share.device, std::move(node));
    for (std::size_t i = 0; i < share.outputs.size(); ++i) {
      names_[share.outputs[i]] = i == 0 ? name : detail::format("{}:{}", name, i);
    }
  }

  const Schedule* schedule_;
  const DeviceSet* devices_;
  std::map<DeviceId, Graph> graphs_;
  std::map<ValueId, std::string> names_;
  std::map<std::string, int> uses_;
};

}  // namespace

std::vector<Graph> partition_graphs(const Schedule& schedule, const DeviceSet& devices) {
  return PartitionWriter(schedule, devices).run();
}

void list_placement(const Schedule& schedule, const DeviceSet& devices, std::vector<Placement>& report) {
  for (const Schedule::Source& source : schedule.sources) {
    for (const StepShare& share : shares_of(source)) {
      report.push_back(
          {share.node.name, share.node.op, devices[share.device].short_name, std::string(source.assignment.reason)});
    }
    if (source.body != nullptr) list_placement(*source.body, devices, report);
  }
}

}  // namespace runnel::detail
