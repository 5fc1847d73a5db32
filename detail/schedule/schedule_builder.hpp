#pragma once

#include "memory_plan.hpp"
#include "schedule.hpp"

#include <vector>

namespace runnel::detail {

/// A schedule under construction: its values have kinds of buffers and its steps have kernels, but the arena is not
/// laid out yet.
struct ScheduleBuilder {
  std::vector<Fact>& facts;  // NOLINT(cppcoreguidelines-avoid-const-or-ref-data-members): of the specialised program
  Schedule schedule{};
  std::vector<BoundStep> steps{};
  std::vector<ValueId> lasting{};  // the values that keep their memory for as long as the frame lives
  std::size_t carried = 0;         // how many of the first feeds a loop carries from trip to trip

  BufferAssignment& buffer(ValueId value) { return schedule.buffers[value]; }
  BufferAssignment& owner(ValueId value) { return buffer(buffer(value).owner); }
  bool has_shape(ValueId value) const { return facts[value].shape.is_complete(); }

  ValueId add_value(Fact fact) {
    facts.push_back(std::move(fact));
    schedule.buffers.emplace_back();
    return static_cast<ValueId>(facts.size()) - 1;
  }

  /// Assigns the value a buffer of this kind, in the memory that its fact names.
  void assign(ValueId value, BufferAssignment::Kind kind) {
    const Fact& fact = facts[value];
    buffer(value) = {kind, value, fact.dtype,
                     kind == BufferAssignment::Kind::dynamic ? Shape() : Shape(fact.shape.dims())};
    if (kind == BufferAssignment::Kind::constant) buffer(value).constant = fact.value;
    buffer(value).quantization = fact.quantization;
    buffer(value).is_weight = kind == BufferAssignment::Kind::constant && fact.is_constant;
    buffer(value).memory = kind == BufferAssignment::Kind::constant ? memory_of(fact.value) : fact.memory;
    if (kind != BufferAssignment::Kind::heap && kind != BufferAssignment::Kind::dynamic &&
        kind != BufferAssignment::Kind::borrowed)
      return;
    buffer(value).offset = schedule.held.size();
    schedule.held.push_back(value);
  }

  /// Assigns the value a buffer of its own: in the arena, unless it holds strings or an array of handles, or its shape
  /// is not known.
  void assign_in_frame(ValueId value) {
    const DType dtype = facts[value].dtype;
    const bool holds_objects = dtype == DType::string || (dtype == DType::variant && facts[value].shape.rank() > 0);
    assign(value, !has_shape(value) ? BufferAssignment::Kind::dynamic
                                    : (holds_objects ? BufferAssignment::Kind::heap : BufferAssignment::Kind::arena));
    if (buffer(value).kind == BufferAssignment::Kind::arena && dtypes::handles.contains(dtype))
      schedule.handles.push_back(value);
  }

  void assign_as_view(ValueId value, ValueId source) {
    facts[value].memory = owner(source).memory;
    assign(value, BufferAssignment::Kind::view);
    buffer(value).owner = buffer(source).owner;
  }

  /// Binds a step to its `layout`. The new kernel suits only that, so it is kept out of the step's cache.
  void bind_to_layout(BoundStep& bound, BindEnvironment environment) {
    environment.layout = bound.layout;
    bound.needs = {.assignment = bound.needs.assignment};
    bound.launch = bound.step->operation->bind(bound.step->operands(facts), environment, bound.needs);
  }

  /// Adds a step that is in no program, and that lives as long as the schedule.
  Step& add_step(Step step) { return *schedule.added_steps.emplace_back(std::make_unique<Step>(std::move(step))); }
};

}  // namespace runnel::detail
