
#include <runnel/kernels/binding.hpp>

#include "weight_cache.hpp"

#include <runnel/detail/kernels/vector_loops.hpp>

#include <algorithm>
#include <bit>
#include <cstdint>

namespace runnel {
namespace {

/// A half-precision operand, and the scratch that holds it as floats while the kernel runs.
struct WidenedOperand {
  int position;
  Index size;
  Scratch<float> wide;
  detail::UnaryLoop convert;  // to floats for an input, and from them for an output

  void widen(const Call& call) const {
    call.stop_check().in_ranges(size, [&](Index first, Index last) {
      convert({call.input<std::uint16_t>(position) + first, call[wide] + first, last - first});
    });
  }
  void narrow(const Call& call) const {
    call.stop_check().in_ranges(size, [&](Index first, Index last) {
      convert({call[wide] + first, static_cast<std::uint16_t*>(detail::internals(call).operand(position)) + first,
               last - first});
    });
  }
};

}  // namespace

Tensor detail::halves_as_floats(const Tensor& halves) {
  Tensor floats = Tensor::uninitialized(DType::float32, halves.shape());
  runnel::dispatch<dtypes::halves>(halves.dtype(), [&]<class T>() {
    std::ranges::transform(halves.values<T>(), floats.mutable_values<float>().begin(),
                           [](T value) { return static_cast<float>(value); });
  });
  return floats;
}

std::size_t Binding::reserve(std::size_t bytes) {
  const std::size_t offset = internals_.needs().scratch_bytes;
  const std::size_t alignment =
      internals_.own_memory() != nullptr ? detail::DeviceMemory::alignment : detail::Buffer::alignment;
  internals_.needs().scratch_bytes = detail::checked_bytes(offset + detail::round_up(bytes, alignment), 1);
  return offset;
}

void Binding::count_table(Index count, std::size_t element_bytes) {
  internals_.note_consulted(&detail::Consulted::other_things);
  if (!internals_.needs().tables)
    internals_.needs().tables = std::make_shared<detail::Reservation>(internals_.budget());
  internals_.needs().tables->add(detail::checked_bytes(count, element_bytes));
}

Launch Binding::widened(FunctionRef<Launch()> bind) {
  if (internals_.own_memory() != nullptr) return decline();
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
    if (!dtypes::halves.contains(fact.dtype) || (is_input && !internals_.needs().reads(position))) continue;
    const Index size = fact.shape.size();
    const auto convert = runnel::dispatch<dtypes::halves, detail::UnaryLoop>(fact.dtype, [&]<class T>() {
      return is_input ? detail::vector_cast<float, T>(instruction_set())
                      : detail::vector_cast<T, float>(instruction_set());
    });
    (is_input ? inputs : outputs).push_back({position, size, scratch<float>(size), convert});
  }
  return [inner = std::move(inner), inputs, outputs, count, table = scratch<void*>(count)](const Call& call) {
    void** operands = call[table];
    for (int position = 0; position < count; ++position) operands[position] = detail::internals(call).operand(position);
    for (const WidenedOperand& input : inputs) {
      input.widen(call);
      operands[input.position] = call[input.wide];
    }
    for (const WidenedOperand& output : outputs) operands[output.position] = call[output.wide];
    inner(detail::internals(call).with(operands));
    for (const WidenedOperand& output : outputs) output.narrow(call);
  };
}

bool Binding::can_pack(int input, DType dtype) const {
  const detail::Fact& fact = input_fact(input);
  if (fact.is_constant) internals_.note_consulted(&detail::Consulted::constants);
  return fact.is_constant && (fact.dtype == dtype || computed_as(fact.dtype) == dtype) &&
         internals_.environment().cache != nullptr;
}

[[gnu::cold]] Tensor Binding::packed(int input, DType dtype, std::string_view layout,
                                     FunctionRef<Packing(const Tensor&)> pack) const {
  return packed_elements(input, dtype, detail::format("{} {}", input_fact(input).shape, layout), pack);
}

[[gnu::cold]] Tensor Binding::packed_elements(int input, DType dtype, std::string_view layout,
                                              FunctionRef<Packing(const Tensor&)> pack) const {
  if (!can_pack(input, dtype)) return {};
  struct Packed {
    Tensor source;  // while it lives, no other tensor can have the identity in the key
    Tensor tensor;
    detail::Reservation growth;
  };
  const Tensor& source = input_fact(input).value;
  const std::string form = detail::format("{} {} {} {}", dtype, source.size(), instruction_set(), layout);
  const std::string key = std::to_string(std::bit_cast<std::uintptr_t>(detail::Weight::identity(source))) + ' ' + form;
  const std::shared_ptr<void> object = internals_.environment().cache->packed(key, [&]() -> std::shared_ptr<void> {
    // The source counts against the budget already. A packed form that can be unpacked replaces it, so only the growth
    // is reserved.
    std::size_t replaced = detail::narrow_form(source) ? 0 : source.byte_size();
    Tensor tensor = detail::Weight::packed(source, form, [&](const Tensor& elements) {
      Packing packing = elements.dtype() == dtype ? pack(elements) : pack(detail::halves_as_floats(elements)).tensor;
      require(static_cast<bool>(packing.tensor), "packing input {} as {} gave no tensor", input, detail::quote(layout));
      if (!packing.unpack) replaced = 0;
      return Packing(detail::owned(packing.tensor), std::move(packing.unpack));
    });
    detail::Reservation growth =
        internals_.budget().reserve(tensor.byte_size() - std::min(tensor.byte_size(), replaced));
    return std::make_shared<Packed>(Packed{source, std::move(tensor), std::move(growth)});
  });
  return static_cast<const Packed*>(object.get())->tensor;
}

std::shared_ptr<void> Binding::erased_state(FunctionRef<std::shared_ptr<void>()> make) const {
  internals_.note_consulted(&detail::Consulted::other_things);
  return internals_.environment().cache == nullptr
             ? make()
             : internals_.environment().cache->state(std::string(internals_.node()), make);
}

}  // namespace runnel
