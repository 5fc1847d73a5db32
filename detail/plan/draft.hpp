#pragma once

#include "memory_plan.hpp"
#include "schedule.hpp"

#include <vector>

namespace runnel::detail {

/// A schedule in the making: its values have kinds of places, and its steps kernels, but nothing has an offset yet.
struct Draft {
  std::vector<Fact> facts;
  Schedule schedule{};
  std::vector<BoundStep> steps{};
  std::vector<ValueId> lasting{};  // as long as the frame

  Place& place(ValueId value) { return schedule.places[value]; }
  Place& owner(ValueId value) { return place(place(value).owner); }
  bool has_shape(ValueId value) const { return facts[value].shape.is_complete(); }

  ValueId add_value(Fact fact) {
    facts.push_back(std::move(fact));
    schedule.places.emplace_back();
    return static_cast<ValueId>(facts.size()) - 1;
  }

  /// In the memory that its fact names.
  void put(ValueId value, Place::Kind kind) {
    const Fact& fact = facts[value];
    place(value) = {kind, value, fact.dtype, kind == Place::Kind::late ? Shape() : Shape(fact.shape.dims())};
    if (kind == Place::Kind::constant) place(value).constant = fact.value;
    place(value).is_weight = kind == Place::Kind::constant && fact.is_constant;
    place(value).memory = kind == Place::Kind::constant ? memory_of(fact.value) : fact.memory;
    if (kind != Place::Kind::heap && kind != Place::Kind::late && kind != Place::Kind::lent) return;
    place(value).offset = schedule.held.size();
    schedule.held.push_back(value);
  }

  /// Gives the value memory of its own.
  void put_in_frame(ValueId value) {
    const DType dtype = facts[value].dtype;
    put(value,
        !has_shape(value) ? Place::Kind::late : (dtype == DType::string ? Place::Kind::heap : Place::Kind::arena));
    if (place(value).kind == Place::Kind::arena && dtypes::handles.contains(dtype)) schedule.handles.push_back(value);
  }

  void put_as_view(ValueId value, ValueId source) {
    facts[value].memory = owner(source).memory;
    put(value, Place::Kind::view);
    place(value).owner = place(source).owner;
  }

  /// A step that lives as long as the schedule, and is in no program.
  Step& add_step(Step step) {
    return schedule.fused.emplace_back(std::make_unique<FusedStep>(FusedStep{none, std::move(step), {}, {}}))->step;
  }
};

}  // namespace runnel::detail
