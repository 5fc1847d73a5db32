#pragma once

#include <runnel/detail/core/object.hpp>
#include <runnel/kernels/evaluation.hpp>

#include <string_view>
#include <utility>
#include <vector>

namespace runnel::detail {

/// What the variant of an Optional op refers to: some tensors, or no value.
struct Optional final : Object {
  static constexpr std::string_view kind = "an optional";

  Optional() : Object(kind) {}
  static const Optional& of(const Evaluation& op) { return object_as<Optional>(handle_of(op.input(0))); }

  void add(Tensor component, const MemoryBudget& its_budget) {
    if (dtypes::handles.contains(component.dtype())) contain(handle_of(component).get());
    its_budget.count(component);
    claims.push_back(its_budget.reserve(sizeof(Optional)));
    components.push_back(std::move(component));
  }

  std::vector<Tensor> components;  // empty if the optional has no value
  std::vector<Reservation> claims;
};

}  // namespace runnel::detail
