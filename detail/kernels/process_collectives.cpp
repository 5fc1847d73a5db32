// The two steps of a collective among processes.

#include "../devices/device_set.hpp"
#include "../runtime/operation.hpp"
#include "../runtime/run_control.hpp"

#include <runnel/detail/devices/process_group.hpp>
#include <runnel/kernels/cpu/collective.hpp>

#include <algorithm>
#include <array>

namespace runnel::detail {
namespace {

/// The state that a collective's start step hands to its end step. In a group of one rank, nothing is pending.
struct Ticket final : Object {
  static constexpr std::string_view kind = "a ticket of a collective";

  Ticket() : Object(kind) {}

  std::shared_ptr<ProcessGroup::Pending> pending;
  /// If accelerators exchange the data, their link and the tensor in which the result arrives.
  const CollectiveCalls::Link* link = nullptr;
  Tensor arriving;
};

Contribution contribution_of(const Binding& op) {
  using Kind = Contribution::Kind;
  constexpr std::array in_order{ops::CollectiveReduceV2::name, ops::CollectiveGatherV2::name,
                                ops::CollectiveBcastSendV2::name, ops::CollectiveBcastRecvV2::name};
  const auto position = [&](const auto& names, std::string_view attribute) {
    return std::ranges::find(names, op.attribute<std::string>(attribute)) - names.begin();
  };
  Contribution own{static_cast<Kind>(position(in_order, "_collective")), op.attribute<DType>("T")};
  own.shape = own.kind == Kind::receive ? Shape(op.integers(3)) : op.shape(0);
  own.timeout = std::chrono::duration<double>(op.attribute<float>("timeout_seconds"));
  if (own.kind == Kind::reduce) {
    own.reduction = static_cast<Reduction>(position(merge_op_names, "merge_op"));
    own.divides = op.attribute<std::string>("final_op") == "Div";
  }
  return own;
}

/// Returns the accelerator that can exchange the data directly, or nothing if the data must go through the host.
std::optional<DeviceId> linked_device(const Binding& op, const Contribution& own) {
  const BindEnvironment& environment = internals(op).environment();
  if (environment.accelerator == nullptr || (own.divides && own.reduction != Reduction::sum)) return std::nullopt;
  const DeviceId id = environment.devices->owner_of(environment.accelerator);
  const CollectiveCalls* const calls = (*environment.devices)[id].collectives;
  return calls != nullptr && calls->join != nullptr ? std::optional(id) : std::nullopt;
}

int await_exchange(const Call& call, ProcessGroup::Pending& pending, void* output) {
  const RunControl& control = *internals(call).context().control;
  return control.limits.processes->finish(pending, output, [&] { control.check(); });
}

std::chrono::duration<double> timeout_of(const Contribution& own, const ProcessGroup& group) {
  return own.timeout.count() > 0 ? own.timeout : group.timeout();
}

/// Starts an exchange on which the processes have agreed, and returns the tensor that will hold its result. It works on
/// a copy, since the input's memory may be used again before it ends. The accelerator itself must keep to the timeouts.
Tensor start_on(const DeviceSet::Device& device, const CollectiveCalls::Link& link, const Call& call, Contribution own,
                int sender) {
  using Kind = Contribution::Kind;
  const RunControl& control = *internals(call).context().control;
  own.timeout =
      std::min<decltype(own.timeout)>(timeout_of(own, *control.limits.processes), control.deadline.time_left());
  const CollectiveCalls::Carriers& carriers = device.collectives->carriers;
  const DType dtype = own.dtype;
  if (own.kind == Kind::reduce) own.dtype = carriers.dtype(own.reduction, dtype);
  const Tensor input = uninitialized_in(device.accelerator, own.dtype, own.shape);
  if (own.dtype != dtype) {
    carriers.to(device.policy.get(), own.reduction, dtype, input.size(), call.input(0), input.device_data());
  } else if (own.kind != Kind::receive) {
    copy_between(dtype, {call.input(0), device.accelerator}, address_of(input), input.size());
  }
  const Tensor output =
      own.kind == Kind::gather ? uninitialized_in(device.accelerator, dtype, {own.group_size, input.size()}) : input;
  link.start(own, sender, input, output);
  return output;
}

void finish_on(const DeviceSet::Device& device, Ticket& ticket, const Contribution& own, void* output) {
  const Tensor result = std::exchange(ticket.arriving, {});
  ticket.link->finish();
  if (result.dtype() == own.dtype)
    return copy_between(own.dtype, address_of(result), {output, device.accelerator}, result.size());
  device.collectives->carriers.from(device.policy.get(), own.reduction, own.dtype, result.size(), result.device_data(),
                                    output);
}

class BoundStart {
 public:
  explicit BoundStart(Binding& op)
      : own_(contribution_of(op)), devices_(internals(op).environment().devices), device_(linked_device(op, own_)) {
    own_.is_on_device = device_.has_value();
    if (own_.is_on_device && !receives()) internals(op).input_on_device(0);
  }

  void operator()(const Call& call) const {
    Contribution own = own_;
    const int first = receives() ? 0 : 1;
    own.group_size = *call.input<std::int32_t>(first);
    own.group_key = *call.input<std::int32_t>(first + 1);
    own.instance_key = *call.input<std::int32_t>(first + 2);
    require(own.group_size > 0, "group_size must be positive, not {}", own.group_size);
    require(own.group_size > 1 || !receives(), "a group of one has no rank that could send");
    const auto ticket = std::make_shared<Ticket>();
    *call.output<Handle>() = ticket;
    if (own.group_size == 1) return;

    ProcessGroup* const group = internals(call).context().control->limits.processes;
    if (group == nullptr) {
      fail(Code::failed_precondition, "its group has {} ranks, but the session has no mpi::Communicator",
           own.group_size);
    }
    ticket->pending = group->start(own, receives() || own.is_on_device ? nullptr : call.input(0));
    // The end step never runs if its result is empty, so the start waits in that case, as it does for a device's link.
    if (!own.is_on_device && own.shape.size() > 0) return;
    const int sender = await_exchange(call, *ticket->pending, nullptr);
    if (!device_ || own.shape.size() == 0) return;
    ticket->link = &link(call, *group);
    ticket->arriving = start_on((*devices_)[*device_], *ticket->link, call, own, sender);
  }

 private:
  bool receives() const { return own_.kind == Contribution::Kind::receive; }

  const CollectiveCalls::Link& link(const Call& call, ProcessGroup& group) const {
    const auto share = [&](std::span<std::byte> bytes) {
      const Contribution own{.kind = group.rank() == 0 ? Contribution::Kind::send : Contribution::Kind::receive,
                             .dtype = DType::uint8,
                             .shape = {std::ssize(bytes)},
                             .group_size = group.size(),
                             .timeout = own_.timeout};
      await_exchange(call, *group.start(own, bytes.data()), bytes.data());
    };
    return devices_->link(device_.value_or(0), {group.rank(), group.size(), share, timeout_of(own_, group)});
  }

  Contribution own_;
  const DeviceSet* devices_;
  std::optional<DeviceId> device_;
};

/// The step that starts a collective. It has the inputs and the attributes of the collective's node.
struct CollectiveStart {
  static constexpr std::string_view name = collective_start_name;
  static constexpr std::string_view signature = "inputs: Tin... -> ticket: variant";
  static constexpr bool stateful = true;

  static void infer(Inference& op) {
    check_as_one_of(op, CollectiveOps{});
    op.set_output(PartialShape());
  }
  static Launch bind(Binding& op) { return BoundStart(op); }

 private:
  template <class... Ops>
  static void check_as_one_of(Inference& op, OpList<Ops...> /*list*/) {
    const auto collective = op.attribute<std::string>("_collective");
    ((collective == Ops::name ? Ops::infer(op) : void()), ...);
  }
};

}  // namespace

constexpr KernelEntry collective_start = own_kernel<CollectiveStart>;

Launch bind_collective_end(Binding& op) {
  Contribution own = contribution_of(op);
  const bool receives = own.kind == Contribution::Kind::receive;
  const std::optional<DeviceId> linked = linked_device(op, own);
  const DeviceSet::Device* const device = linked ? &(*internals(op).environment().devices)[*linked] : nullptr;
  DeviceMemory* const memory = linked ? internals(op).output_on_device() : nullptr;
  if (!receives) {
    internals(op).place_port(0, memory);
    op.may_overwrite(0);
  }
  return [own = std::move(own), device, memory, last = op.input_count() - 1](const Call& call) {
    Ticket& ticket = object_as<Ticket>(*call.input<Handle>(last));
    const std::shared_ptr<ProcessGroup::Pending> pending = std::move(ticket.pending);
    if (device != nullptr && ticket.link != nullptr) {
      finish_on(*device, ticket, own, call.output());
    } else if (pending) {
      await_exchange(call, *pending, call.output());
    } else if (call.input(0) != call.output()) {
      copy_between(own.dtype, {call.input(0), memory}, {call.output(), memory}, own.shape.size());
    }
  };
}

}  // namespace runnel::detail
