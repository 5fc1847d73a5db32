#include "device_binding.hpp"

#include "../devices/device_set.hpp"

#include "run_control.hpp"

#include <algorithm>

namespace runnel::detail {
namespace {

/// Whether an operation works only on a few integers or flags that are on the host already. Copying them would cost
/// more than computing them, and the host will most likely need the result for a shape, an index or a branch.
bool is_shape_arithmetic(const Operation& operation, const Operands& operands) {
  constexpr Index most_elements = 64;
  const auto is_few_integers = [](const Fact& fact) {
    const bool counts = dtypes::indices.contains(fact.dtype) || fact.dtype == DType::boolean;
    return !can_leave_host(fact.dtype) || (counts && fact.memory == nullptr && fact.shape.size() <= most_elements);
  };
  if (operation.exchanges()) return false;
  return std::ranges::all_of(operands.outputs, is_few_integers) &&
         std::ranges::all_of(operands.inputs, [&](int input) { return is_few_integers(operands.facts[input]); });
}

Launch bind_for_cpu(const Operation& operation, const Operands& operands, BindEnvironment environment,
                    KernelNeeds& needs, Assignment assignment) {
  const DeviceSet& devices = *environment.devices;
  environment.instructions = devices[assignment.device].instructions;
  needs = {.assignment = assignment};
  Launch launch = operation.bind(*operation.kernel, operands, environment, needs);
  if (!launch || assignment.device == devices.host_id()) return launch;
  needs.lines = nullptr;  // fusing its lines would move the work to the first CPU
  return [inner = std::move(launch), cpu = devices[assignment.device].cpu](const Call& call) {
    RunContext context = internals(call).context();
    if (!context.control->options.on_calling_thread) context.device = cpu;
    inner(internals(call).with_context(context));
  };
}

bool reads_or_writes_on_host(const KernelNeeds& needs) {
  for (int port = 0; port < std::ssize(needs.memories); ++port) {
    if (needs.memories[port] == nullptr && needs.reads(port)) return true;
  }
  return false;
}

Launch bind_for_accelerator(const Operation& operation, const KernelEntry& kernel, const Operands& operands,
                            BindEnvironment environment, KernelNeeds& needs) {
  DeviceContext* const accelerator = (*environment.devices)[operation.assignment.device].accelerator;
  environment.accelerator = accelerator;
  environment.cpu_kernel = operation.kernel;
  needs.assignment = operation.assignment;
  needs.scratch_memory = accelerator;
  Launch launch;
  accelerator->enter(nullptr, [&] { launch = operation.bind(kernel, operands, environment, needs); });
  needs.lines = nullptr;
  needs.only_copies = kernel.serves_every_device && !operation.exchanges();
  if (!launch) return launch;
  return [inner = std::move(launch), accelerator, may_wait = needs.only_queues || needs.only_copies](const Call& call) {
    if (may_wait && accelerator->batch() != nullptr) return inner(call);
    accelerator->enter(traced_step(call), [&] { inner(call); });
  };
}

}  // namespace

Launch joining_batches(Launch kernel, const Operation& operation, const Binding& op) {
  KernelNeeds& needs = internals(op).needs();
  needs.only_queues = (needs.only_queues || operation.is_pure()) && !reads_or_writes_on_host(needs);
  if (!kernel || !needs.only_queues) return kernel;
  return [own = QueuedKernel{std::move(kernel), &operation, op.input_count(), op.input_count() + op.output_count()},
          accelerator = internals(op).environment().accelerator](const Call& call) {
    WorkBatch* const batch = accelerator->batch();
    batch != nullptr ? batch->add_kernel(own, call) : own.launch(call);
  };
}

Launch bind_among_devices(const Operation& operation, const Operands& operands, const BindEnvironment& environment,
                          KernelNeeds& needs) {
  const DeviceSet& devices = *environment.devices;
  const Assignment& wanted = operation.assignment;
  const auto fall_back = [&](std::string_view reason) {
    return bind_for_cpu(operation, operands, environment, needs, {devices.host_id(), false, reason});
  };
  if (devices[wanted.device].accelerator == nullptr)
    return bind_for_cpu(operation, operands, environment, needs, wanted);
  const KernelEntry* kernel = devices.kernel(wanted.device, *operation.kernel);
  if (is_shape_arithmetic(operation, operands)) return fall_back("shape arithmetic stays on the host");

  Launch launch = bind_for_accelerator(operation, *kernel, operands, environment, needs);
  if (!needs.declines) return launch;
  require(!wanted.is_required,
          "the kernel of {} does not take its dtypes, shapes or attributes, and soft placement is off",
          devices[wanted.device].short_name);
  return fall_back("the preferred device's kernel does not take its dtypes, shapes or attributes");
}

}  // namespace runnel::detail
