#include <runnel/kernels/binding.hpp>

#include "weight_cache.hpp"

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
    if (!dtypes::halves.contains(fact.dtype)) continue;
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

std::shared_ptr<const detail::Buffer> Binding::packed(int input, std::string_view layout,
                                                      detail::Weight::Pack pack) const {
  const detail::Fact& fact = input_fact(input);
  if (!fact.is_constant || environment_.cache == nullptr || fact.dtype != dtype(input)) return nullptr;
  struct Packed {
    Tensor source;  // while it lives, no other tensor can have the identity in the key
    std::shared_ptr<const detail::Buffer> buffer;
    detail::Reservation growth;  // the source is counted already, and mostly gives way to the packed form
  };
  const std::string form = detail::format("{} {} {}", fact.dtype, instruction_set(), layout);
  const std::string key =
      std::to_string(std::bit_cast<std::uintptr_t>(detail::Weight::identity(fact.value))) + ' ' + form;
  const auto object = std::static_pointer_cast<Packed>(environment_.cache->packed(key, [&]() -> std::shared_ptr<void> {
    std::shared_ptr<const detail::Buffer> buffer = detail::Weight::packed(fact.value, form, pack);
    detail::Reservation growth = budget().reserve(buffer->size() - std::min(buffer->size(), fact.value.byte_size()));
    return std::make_shared<Packed>(Packed{fact.value, std::move(buffer), std::move(growth)});
  }));
  return {object, object->buffer.get()};
}

std::shared_ptr<void> Binding::erased_state(FunctionRef<std::shared_ptr<void>()> make) const {
  return environment_.cache == nullptr ? make() : environment_.cache->state(std::string(internals_.node()), make);
}

}  // namespace runnel
