#include <runnel/kernels/binding.hpp>

#include "../devices/device_context.hpp"
#include "weight_cache.hpp"

#include <runnel/kernels/kernel_set.hpp>

#include <algorithm>
#include <bit>
#include <cstdint>

namespace runnel {
namespace {

/// A half-precision operand, and the room for it as floats.
struct WidenedOperand {
  int position;
  DType dtype;
  Index size;
  Scratch<float> wide;

  void widen(const Call& call) const {
    runnel::dispatch<dtypes::halves>(dtype, [&]<class T>() {
      const T* narrow = call.input<T>(position);
      call.stop_check().for_each(size, [narrow, to = call[wide]](Index i) { to[i] = static_cast<float>(narrow[i]); });
    });
  }
  void narrow(const Call& call) const {
    runnel::dispatch<dtypes::halves>(dtype, [&]<class T>() {
      T* narrow = static_cast<T*>(call.operand(position));
      call.stop_check().for_each(size, [narrow, from = call[wide]](Index i) { narrow[i] = T(from[i]); });
    });
  }
};

}  // namespace

std::size_t Binding::reserve(std::size_t bytes) {
  const std::size_t offset = needs_->scratch_bytes;
  const std::size_t alignment = own_memory() != nullptr ? detail::DeviceMemory::alignment : detail::Buffer::alignment;
  needs_->scratch_bytes = detail::checked_bytes(offset + detail::round_up(bytes, alignment), 1);
  return offset;
}

void Binding::count_table(Index count, std::size_t element_bytes) {
  if (!needs_->tables) needs_->tables = std::make_shared<detail::Reservation>(budget());
  needs_->tables->add(detail::checked_bytes(count, element_bytes));
}

Launch Binding::widened(FunctionRef<Launch()> bind) {
  if (own_memory() != nullptr) return decline();
  widened_ = true;
  Launch inner = bind();
  widened_ = false;
  if (!inner) return inner;
  const int count = input_count() + output_count();
  std::vector<WidenedOperand> inputs;
  std::vector<WidenedOperand> outputs;
  for (int position = 0; position < count; ++position) {
    const bool is_input = position < input_count();
    const detail::Fact& fact = is_input ? input_fact(position) : output_fact(position - input_count());
    if (!dtypes::halves.contains(fact.dtype) || (is_input && !needs_->reads(position))) continue;
    const Index size = fact.shape.size();
    (is_input ? inputs : outputs).push_back({position, fact.dtype, size, scratch<float>(size)});
  }
  return [inner = std::move(inner), inputs, outputs, count, table = scratch<void*>(count)](const Call& call) {
    void** operands = call[table];
    for (int position = 0; position < count; ++position) operands[position] = call.operand(position);
    for (const WidenedOperand& input : inputs) {
      input.widen(call);
      operands[input.position] = call[input.wide];
    }
    for (const WidenedOperand& output : outputs) operands[output.position] = call[output.wide];
    inner(call.with(operands));
    for (const WidenedOperand& output : outputs) output.narrow(call);
  };
}

bool Binding::can_pack(int input, DType dtype) const {
  const detail::Fact& fact = input_fact(input);
  return fact.is_constant && fact.dtype == dtype && environment_.cache != nullptr;
}

Tensor Binding::packed(int input, DType dtype, std::string_view layout,
                       FunctionRef<Packing(const Tensor&)> pack) const {
  if (!can_pack(input, dtype)) return {};
  struct Packed {
    Tensor source;  // while it lives, no other tensor can have the identity in the key
    Tensor tensor;
    detail::Reservation growth;
  };
  const Tensor& source = input_fact(input).value;
  const std::string form = detail::format("{} {} {} {}", dtype, source.shape(), instruction_set(), layout);
  const std::string key = std::to_string(std::bit_cast<std::uintptr_t>(detail::Weight::identity(source))) + ' ' + form;
  const std::shared_ptr<void> object = environment_.cache->packed(key, [&]() -> std::shared_ptr<void> {
    // The source is counted already, and a form that can be unpacked takes its place.
    std::size_t replaced = source.byte_size();
    Tensor tensor = detail::Weight::packed(source, form, [&](const Tensor& elements) {
      Packing packing = pack(elements);
      require(static_cast<bool>(packing.tensor), "packing input {} as {} gave no tensor", input, detail::quote(layout));
      if (!packing.unpack) replaced = 0;
      return Packing(detail::owned(packing.tensor), std::move(packing.unpack));
    });
    detail::Reservation growth = budget().reserve(tensor.byte_size() - std::min(tensor.byte_size(), replaced));
    return std::make_shared<Packed>(Packed{source, std::move(tensor), std::move(growth)});
  });
  return static_cast<const Packed*>(object.get())->tensor;
}

Stream& Binding::erased_stream() const {
  if (own_memory() == nullptr) fail(Code::internal, "a kernel for the CPU asked for a stream");
  return environment_.accelerator->stream();
}

Tensor Binding::upload(const Tensor& tensor) const { return detail::copied_to(own_memory(), tensor); }

Tensor Binding::uploaded(int input, std::string_view layout, FunctionRef<Tensor(const Tensor&)> arrange) const {
  const detail::Fact& fact = input_fact(input);
  if (!fact.is_constant || environment_.cache == nullptr) return {};
  return environment_.cache->uploaded(fact.value, *environment_.accelerator, layout, arrange);
}

detail::DeviceMemory* Binding::own_memory() const { return environment_.accelerator; }

detail::DeviceMemory* Binding::place_port(int position, detail::DeviceMemory* memory) {
  if (memory == nullptr && needs_->memories.empty()) return nullptr;
  needs_->memories.resize(input_count() + output_count());
  const detail::Fact& port = position < input_count() ? input_fact(position) : output_fact(position - input_count());
  return needs_->memories[position] = detail::can_leave_host(port.dtype) ? memory : nullptr;
}

Launch Binding::bind_as_on_cpu() {
  Binding on_cpu = *this;
  on_cpu.environment_.accelerator = nullptr;
  return environment_.cpu_kernel->bind(on_cpu);
}

std::shared_ptr<void> Binding::erased_state(FunctionRef<std::shared_ptr<void>()> make) const {
  return environment_.cache == nullptr ? make() : environment_.cache->state(std::string(node_), make);
}

}  // namespace runnel
