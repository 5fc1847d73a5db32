#pragma once

#include "memory_plan.hpp"
#include "schedule.hpp"

#include <vector>

namespace runnel::detail {

/// A schedule in the making: its values have kinds of places, and its steps kernels, but nothing has an offset yet.
struct ScheduleBuilder {
  std::vector<Fact>& facts;  // NOLINT(cppcoreguidelines-avoid-const-or-ref-data-members): of the specialised program
  Schedule schedule{};
  std::vector<BoundStep> steps{};
  std::vector<ValueId> lasting{};  // as long as the frame

  BufferAssignment& place(ValueId value) { return schedule.buffers[value]; }
  BufferAssignment& owner(ValueId value) { return place(place(value).owner); }
  bool has_shape(ValueId value) const { return facts[value].shape.is_complete(); }

  ValueId add_value(Fact fact) {
    facts.push_back(std::move(fact));
    schedule.buffers.emplace_back();
    return static_cast<ValueId>(facts.size()) - 1;
  }

  /// In the memory that its fact names.
  void put(ValueId value, BufferAssignment::Kind kind) {
    const Fact& fact = facts[value];
    place(value) = {kind, value, fact.dtype,
                    kind == BufferAssignment::Kind::dynamic ? Shape() : Shape(fact.shape.dims())};
    if (kind == BufferAssignment::Kind::constant) place(value).constant = fact.value;
    place(value).quantization = fact.quantization;
    place(value).is_weight = kind == BufferAssignment::Kind::constant && fact.is_constant;
    place(value).memory = kind == BufferAssignment::Kind::constant ? memory_of(fact.value) : fact.memory;
    if (kind != BufferAssignment::Kind::heap && kind != BufferAssignment::Kind::dynamic &&
        kind != BufferAssignment::Kind::borrowed)
      return;
    place(value).offset = schedule.held.size();
    schedule.held.push_back(value);
  }

  /// Gives the value memory of its own.
  void put_in_frame(ValueId value) {
    const DType dtype = facts[value].dtype;
    put(value, !has_shape(value)
                   ? BufferAssignment::Kind::dynamic
                   : (dtype == DType::string ? BufferAssignment::Kind::heap : BufferAssignment::Kind::arena));
    if (place(value).kind == BufferAssignment::Kind::arena && dtypes::handles.contains(dtype))
      schedule.handles.push_back(value);
  }

  void put_as_view(ValueId value, ValueId source) {
    facts[value].memory = owner(source).memory;
    put(value, BufferAssignment::Kind::view);
    place(value).owner = place(source).owner;
  }

  /// A step that lives as long as the schedule, and is in no program.
  Step& add_step(Step step) { return *schedule.added_steps.emplace_back(std::make_unique<Step>(std::move(step))); }
};

}  // namespace runnel::detail
