#include "transfer.hpp"

#include "../runtime/run_control.hpp"

namespace runnel::detail {
namespace {

struct Rendezvous final : Object {
  static constexpr std::string_view kind = "a rendezvous";

  Rendezvous() : Object(kind) {}

  DeviceContext::PendingCopy pending;
};

constexpr KernelEntry send_entry{{Transfer::send_name, "tensor: T -> rendezvous: variant"}};
constexpr KernelEntry receive_entry{{Transfer::receive_name, "rendezvous: variant, sent: T -> tensor: T"}};

}  // namespace

const KernelEntry& Transfer::send_op() { return send_entry; }
const KernelEntry& Transfer::receive_op() { return receive_entry; }

Launch Transfer::send() const {
  return [*this](const Call& call) {
    Handle& slot = *call.output<Handle>();
    if (!slot) slot = std::make_shared<Rendezvous>();
    DeviceContext::PendingCopy& pending = object_as<Rendezvous>(slot).pending = {call.input(0), bytes};
    if (from != nullptr) from->enter(traced_step(call), [&] { pending = from->send(call.input(0), bytes, to); });
  };
}

Launch Transfer::receive() const {
  return [*this](const Call& call) {
    const DeviceContext::PendingCopy pending = std::exchange(object_as<Rendezvous>(*call.input<Handle>(0)).pending, {});
    (to != nullptr ? to : from)->enter(traced_step(call), [&] {
      from != nullptr ? from->deliver(pending, {call.output(), to}) : to->upload(pending.from, call.output(), bytes);
    });
  };
}

}  // namespace runnel::detail
