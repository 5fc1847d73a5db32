#pragma once

// Where the kernels of lists, arrays and stacks get the list that they write to.

#include <runnel/detail/kernels/runtime_access.hpp>
#include <runnel/detail/ops/list_object.hpp>
#include <runnel/detail/ops/list_rules.hpp>
#include <runnel/kernels/binding.hpp>

#include <optional>
#include <utility>

namespace runnel::detail {

/// A list from the run's pool, for a TensorArray or a stack. Those change while others hold them, so one whose items
/// are handles could come to hold itself.
inline Handle unused_array(const Call& call, DType dtype) {
  Handle array = unused_list(call);
  if (dtypes::handles.contains(dtype)) {
    object_as<TensorList>(array).is_listed = true;
    add_handle_holder(internals(call).context(), array);
  }
  return array;
}

/// The shape that the value of an `element_shape` input stands for.
inline PartialShape item_shape_in(const Tensor& element_shape) {
  const Dims dims = to_integers(element_shape);
  return item_shape_of(element_shape.shape(), {dims.begin(), dims.end()});
}

/// How a kernel gets the list that it fills or changes, which is then its output 0.
class ListTarget {
 public:
  /// A new list. One input gives the shape of its items, and another may give its length.
  static ListTarget fresh(const Binding& op, int shape_input, std::optional<int> length_input = std::nullopt);
  /// The list in input 0. An array is always changed in place. A list is too if nothing else holds it, and else it is
  /// copied first.
  static ListTarget existing(const Binding& op, bool is_array) { return {is_array, internals(op).consumes(0)}; }

  TensorList& operator()(const Call& call) const;

  bool is_array = false;
  bool consumes = false;
  std::optional<TensorList::Rules> rules{};
  std::optional<int> length_input{};
};

inline ListTarget ListTarget::fresh(const Binding& op, int shape_input, std::optional<int> length_input) {
  const DType dtype = op.attribute<DType>("element_dtype");
  return {.rules = {{dtype, item_shape_in(op.value(shape_input))}}, .length_input = length_input};
}

inline TensorList& ListTarget::operator()(const Call& call) const {
  if (is_array) *call.output<float>(rules ? 1 : 0) = 0;
  if (is_array && !rules) return object_as<TensorList>(*call.input<Handle>(0));
  Handle& output = *call.output<Handle>();
  output.reset();
  if (rules) {
    output = is_array ? unused_array(call, rules->dtype) : unused_list(call);
    object_as<TensorList>(output).reset(*rules, length_input ? *call.input<std::int32_t>(*length_input) : 0);
  } else if (Handle& input = *call.variable<Handle>(0); consumes && is_sole_handle(input)) {
    output = std::move(input);
  } else {
    output = unused_list(call);
    object_as<TensorList>(output).assign(object_as<TensorList>(input));
    if (consumes) input.reset();
  }
  return object_as<TensorList>(output);
}

}  // namespace runnel::detail
