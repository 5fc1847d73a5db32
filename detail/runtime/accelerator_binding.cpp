#include <runnel/kernels/accelerator_binding.hpp>

#include "../devices/device_context.hpp"
#include "weight_cache.hpp"

#include <runnel/kernels/kernel_set.hpp>

namespace runnel {

Stream& AcceleratorBinding::erased_stream() const {
  if (internals_.own_memory() == nullptr) fail(Code::internal, "a kernel for the CPU asked for a stream");
  return internals_.environment().accelerator->stream();
}

Tensor AcceleratorBinding::upload(const Tensor& tensor) const {
  return detail::copied_to(internals_.own_memory(), tensor);
}

Tensor AcceleratorBinding::uploaded(int input, std::string_view layout,
                                    FunctionRef<Tensor(const Tensor&)> arrange) const {
  const detail::Fact& fact = input_fact(input);
  const detail::BindEnvironment& environment = internals_.environment();
  if (!fact.is_constant || environment.cache == nullptr) return {};
  return environment.cache->uploaded(fact.value, *environment.accelerator, layout, arrange);
}

namespace detail {

DeviceMemory* BindingInternals::own_memory() const { return environment_.accelerator; }

DeviceMemory* BindingInternals::place_port(int port, DeviceMemory* memory) const {
  if (memory == nullptr && needs_->memories.empty()) return nullptr;
  const auto inputs = static_cast<int>(operands().inputs.size());
  needs_->memories.resize(inputs + operands().outputs.size());
  const Fact& fact = port < inputs ? input_fact(port) : output_fact(port - inputs);
  return needs_->memories[port] = can_leave_host(fact.dtype) ? memory : nullptr;
}

Launch BindingInternals::bind_as_on_cpu() const {
  BindEnvironment on_cpu = environment_;
  on_cpu.accelerator = nullptr;
  Binding binding(operands(), node_, *epilogue_, consumed_, on_cpu, *needs_);
  return environment_.cpu_kernel->bind(binding);
}

}  // namespace detail
}  // namespace runnel
