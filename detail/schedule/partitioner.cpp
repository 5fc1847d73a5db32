#include "partitioner.hpp"

#include "../devices/device_set.hpp"
#include "../runtime/weight_cache.hpp"
#include "accelerator_layout.hpp"
#include "transfer.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <tuple>

namespace runnel::detail {
namespace {

class DevicePartitioner final : public Partitioner {
 public:
  DevicePartitioner(ScheduleBuilder& builder, const BindEnvironment& environment)
      : builder_(&builder), devices_(environment.devices), cache_(environment.cache) {}

  void leave_open(ValueId feed) override { open_.insert(feed); }
  void connect(BoundStep& bound) override;
  void wait_for_checks(BoundStep& bound) override;
  std::vector<ValueId> connect_fetches(std::span<const ValueId> fetches, DeviceMemory* memory) override;
  void settle_carried(const Program& body) override;
  void finish() override;
  void lay_out(std::span<const ValueId> results, bool is_nested) override {
    lay_out_accelerators(*builder_, results, is_nested);
  }

 private:
  /// A position among the schedule builder's steps, where 0 is before them all.
  using Position = std::size_t;

  ValueId in_memory(ValueId value, DeviceMemory* memory, ValueId guard);
  ValueId copy_of(ValueId owner, DeviceMemory* memory, ValueId guard);
  ValueId copy_now(ValueId owner, DeviceMemory* memory);
  ValueId transfer(ValueId owner, DeviceMemory* memory, ValueId guard);
  DeviceId device_of(const DeviceMemory* memory) const;
  DeviceMemory* output_memory(const BoundStep& bound, int output);

  ScheduleBuilder* builder_;
  const DeviceSet* devices_;
  WeightCache* cache_;
  std::set<ValueId> open_;
  std::map<std::tuple<ValueId, const DeviceMemory*, ValueId>, ValueId> copies_;  // by owner, memory and guard
  std::map<ValueId, ValueId> outer_guard_;
  struct Origin {
    Position ready;
    const Step* step;
  };
  std::map<ValueId, Origin> origins_;
  std::multimap<Position, BoundStep> sends_;
  std::multimap<Position, BoundStep> receives_;
  bool is_at_end_ = false;
  bool has_open_check_ = false;
};

void DevicePartitioner::connect(BoundStep& bound) {
  const Schedule* const body = bound.body;
  const Step& step = *bound.step;
  std::vector<ValueId> inputs = step.inputs;
  for (int i = 0; i < std::ssize(inputs) && bound.launch && !bound.uses_frame; ++i) {
    if (bound.needs.reads(i)) inputs[i] = in_memory(inputs[i], bound.needs.memory(i), step.guard);
  }
  if (step.is<Step::Branch>()) inputs[0] = in_memory(inputs[0], nullptr, step.guard);
  for (std::size_t i = 0; body != nullptr && i < inputs.size(); ++i) {
    const BufferAssignment& argument = body->feed(i);
    if (argument.kind == BufferAssignment::Kind::external)
      inputs[i] = in_memory(inputs[i], argument.memory, step.guard);
  }
  if (inputs != step.inputs) {
    Step& connected = builder_->add_step(step);
    connected.inputs = std::move(inputs);
    bound.step = &connected;
  }
  for (int i = 0; i < step.output_count(); ++i) {
    const ValueId output = step.first_output + i;
    builder_->facts[output].memory = can_leave_host(builder_->facts[output].dtype) ? output_memory(bound, i) : nullptr;
    origins_[output] = {builder_->steps.size() + (bound.launch || bound.uses_frame ? 1 : 0), &step};
    if (step.is<Step::Branch>()) outer_guard_[output] = step.guard;
  }
}

DeviceMemory* DevicePartitioner::output_memory(const BoundStep& bound, int output) {
  const Schedule* const body = bound.body;
  const Step& step = *bound.step;
  if (body != nullptr) return body->buffers[body->buffers[body->program->exits()[output]].owner].memory;
  if (step.is<Step::Merge>() && output == 0) {
    const auto memory = [this](ValueId value) { return builder_->owner(value).memory; };
    const auto on_device = std::ranges::find_if(step.merged_values(), memory);
    return on_device != step.merged_values().end() ? memory(*on_device) : nullptr;
  }
  if (!bound.is_dynamic) return bound.needs.memory(static_cast<int>(step.inputs.size()) + output);
  // Only a run will tell where a dynamic step's result lies. This is a guess, and the run copies the result if it is
  // wrong.
  const bool is_real = dtypes::floats.contains(step.operation->output_dtypes[output]);
  return is_real ? (*devices_)[step.device()].accelerator : nullptr;
}

/// A failure on an accelerator shows only when the host waits. So before a step has an effect, the host waits for the
/// steps that check their data, and for those that control edges may have put before it.
void DevicePartitioner::wait_for_checks(BoundStep& bound) {
  const Step& step = *bound.step;
  if (bound.needs.only_draws) return;
  if (has_open_check_ && access_of(step) == Access::writes) {
    bound.launch = [inner = std::move(bound.launch), devices = devices_](const Call& call) {
      devices->finish();
      inner(call);
    };
    has_open_check_ = step.guard != none;
  }
  const bool has_effect_of_its_own = !step.operation->variables.empty() || step.operation->kernel->serves_every_device;
  const bool is_queued = !step.is<Step::Compute>() || (*devices_)[bound.needs.assignment.device].accelerator != nullptr;
  // The kernel of a step that is bound during the run may turn out to be one that checks its data.
  const bool checks_data =
      bound.needs.checks_data || (bound.is_dynamic && is_queued) || (bound.body != nullptr && bound.body->checks_data);
  builder_->schedule.checks_data = builder_->schedule.checks_data || checks_data;
  if (checks_data || (step.pinned && is_queued && !has_effect_of_its_own)) has_open_check_ = true;
}

ValueId DevicePartitioner::in_memory(ValueId value, DeviceMemory* memory, ValueId guard) {
  const ValueId owner = builder_->buffer(value).owner;
  if (!can_leave_host(builder_->buffer(owner).dtype) || builder_->buffer(owner).kind == BufferAssignment::Kind::dynamic)
    return value;
  if (open_.erase(owner) > 0) builder_->facts[owner].memory = builder_->buffer(owner).memory = memory;
  if (builder_->buffer(owner).memory == memory) return value;
  const ValueId copy = copy_of(owner, memory, guard);
  if (value == owner) return copy;
  const ValueId view = builder_->add_value({builder_->buffer(value).dtype, builder_->buffer(value).shape});
  builder_->assign_as_view(view, copy);
  return view;
}

ValueId DevicePartitioner::copy_of(ValueId owner, DeviceMemory* memory, ValueId guard) {
  const bool is_known =
      builder_->buffer(owner).kind == BufferAssignment::Kind::constant || builder_->buffer(owner).bytes() == 0;
  if (is_known) guard = none;
  for (ValueId implied = guard;;) {
    if (const auto copy = copies_.find({owner, memory, implied}); copy != copies_.end()) return copy->second;
    if (implied == none) break;
    const auto outer = outer_guard_.find(implied);
    implied = outer != outer_guard_.end() ? outer->second : none;
  }
  return copies_[{owner, memory, guard}] = is_known ? copy_now(owner, memory) : transfer(owner, memory, guard);
}

ValueId DevicePartitioner::copy_now(ValueId owner, DeviceMemory* memory) {
  const BufferAssignment source = builder_->buffer(owner);
  Tensor copy;
  if (source.bytes() == 0) {
    copy = uninitialized_in(memory, source.dtype, source.shape);
  } else if (source.is_weight && cache_ != nullptr) {
    copy = cache_->uploaded(source.constant, *memory, "", [](const Tensor& elements) { return elements; });
  } else {
    copy = copied_to(memory, source.constant);
  }
  const ValueId value = builder_->add_value(Fact::of(copy, source.is_weight));
  builder_->assign(value, BufferAssignment::Kind::constant);
  return value;
}

DeviceId DevicePartitioner::device_of(const DeviceMemory* memory) const {
  return memory != nullptr ? devices_->owner_of(memory) : devices_->host_id();
}

/// The Send comes as early as it can, and a Recv that may wait as late as it can, so that the copy overlaps other work.
ValueId DevicePartitioner::transfer(ValueId owner, DeviceMemory* memory, ValueId guard) {
  const BufferAssignment source = builder_->buffer(owner);
  const Transfer cut{DeviceContext::of(source.memory), DeviceContext::of(memory), source.bytes()};
  const auto origin = origins_.find(owner);
  const std::string name = origin != origins_.end()
                               ? origin->second.step->operation->name
                               : detail::format("_feed_{}", std::ranges::find(builder_->schedule.feeds, owner) -
                                                                builder_->schedule.feeds.begin());

  const auto add = [&](const KernelEntry& op, Launch launch, std::vector<ValueId> inputs, Fact result,
                       DeviceId device) {
    Operation operation{&op, detail::format("{}/{}", name, op.op.name), {}, {result.dtype}};
    operation.assignment.device = device;
    Step& step = builder_->add_step({.operation = std::move(operation), .inputs = inputs, .guard = guard});
    step.first_output = builder_->add_value(std::move(result));
    builder_->assign_in_frame(step.first_output);
    inputs.push_back(step.first_output);
    if (guard != none) inputs.push_back(guard);
    return BoundStep{.step = &step,
                     .launch = std::move(launch),
                     .needs = {.assignment = step.operation->assignment},
                     .operands = std::move(inputs)};
  };
  BoundStep send = add(Transfer::send_op(), cut.send(), {owner}, {DType::variant, {}}, device_of(source.memory));
  BoundStep receive = add(Transfer::receive_op(), cut.receive(), {send.step->first_output, owner},
                          {.dtype = source.dtype, .shape = source.shape, .memory = memory}, device_of(memory));
  const ValueId copy = receive.step->first_output;

  const auto ready = [this](ValueId value) { return origins_.contains(value) ? origins_[value].ready : 0; };
  const Position now = builder_->steps.size();
  const Position early = is_at_end_ ? now : std::max(ready(owner), ready(guard));
  sends_.emplace(early, std::move(send));
  receives_.emplace(cut.from == nullptr ? early : now, std::move(receive));
  return copy;
}

std::vector<ValueId> DevicePartitioner::connect_fetches(std::span<const ValueId> fetches, DeviceMemory* memory) {
  is_at_end_ = true;  // a Send among the kernels would cut their recording in two
  std::vector<ValueId> connected;
  for (const ValueId fetch : fetches) connected.push_back(in_memory(fetch, memory, none));
  return connected;
}

void DevicePartitioner::settle_carried(const Program& body) {
  for (std::size_t i = 0; i < body.carried; ++i) {
    const ValueId feed = body.feeds[i].value;
    if (open_.contains(feed)) builder_->buffer(feed).memory = builder_->owner(body.next_values()[i]).memory;
  }
}

void DevicePartitioner::finish() {
  std::vector<BoundStep> own = std::exchange(builder_->steps, {});
  for (Position position = 0; position <= own.size(); ++position) {
    for (std::multimap<Position, BoundStep>* added : {&sends_, &receives_}) {
      const auto [first, last] = added->equal_range(position);
      for (auto entry = first; entry != last; ++entry) builder_->steps.push_back(std::move(entry->second));
    }
    if (position < own.size()) builder_->steps.push_back(std::move(own[position]));
  }
}

}  // namespace

std::unique_ptr<Partitioner> make_partitioner(ScheduleBuilder& builder, const BindEnvironment& environment) {
  return std::make_unique<DevicePartitioner>(builder, environment);
}

}  // namespace runnel::detail
