#pragma once

// ZerosLike and AddN on variants. The gradient of a list or of an optional is another of the same form, so gradients
// need their zeros and their sums.

#include <runnel/detail/kernels/optional_object.hpp>
#include <runnel/detail/kernels/runtime_access.hpp>
#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/detail/ops/list_object.hpp>
#include <runnel/kernels/binding.hpp>

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

namespace runnel::detail {

/// Adds two lists or two optionals. An empty handle, which an unset item of a list of variants gives, counts as zero.
template <class Lazy = void>
Handle variant_sum(const Call& call, const Handle& x, const Handle& y);

/// Adds `terms` to `sums`, element by element. Both must be in the host's memory.
template <class Lazy = void>
void accumulate_elements(const Call& call, DType dtype, const void* terms, void* sums, Index count) {
  if (dtype == DType::variant) {
    for (Index i = 0; i < count; ++i) {
      Handle& sum = static_cast<Handle*>(sums)[i];
      sum = variant_sum(call, sum, static_cast<const Handle*>(terms)[i]);
    }
    return;
  }
  require(dtypes::numbers.contains(dtype), "values of {} cannot be added", dtype);
  dispatch<dtypes::numbers>(dtype, [&]<class T>() {
    std::transform(static_cast<T*>(sums), static_cast<T*>(sums) + count, static_cast<const T*>(terms),
                   static_cast<T*>(sums),
                   [](T x, T y) { return static_cast<T>(plus(Computed<T>(x), Computed<T>(y))); });
  });
}

/// Adds a tensor to an item of a list. An item that is unset counts as zeros.
template <class Lazy = void>
void add_to_item(const Call& call, TensorList& list, Index index, DType dtype, const Shape& shape, Address data) {
  if (index >= list.length() || list.shape_of(index) == nullptr) return list.set(index, dtype, shape, data);
  require(dtype == list.rules().dtype && shape == *list.shape_of(index),
          "{} {} cannot be added to item {} of the list, which is {} {}", dtype, shape, index, list.rules().dtype,
          *list.shape_of(index));
  const Address item = list.item(index);
  if (item.memory == nullptr && data.memory == nullptr) {
    return accumulate_elements(call, dtype, data.pointer, item.pointer, shape.size());
  }
  Tensor sum = borrow_at(dtype, shape, item).to_host().clone();
  accumulate_elements(call, dtype, borrow_at(dtype, shape, data).to_host().data(), sum.mutable_data(), shape.size());
  copy_between(dtype, sum.data(), item, shape.size());
}

template <class Lazy = void>
void accumulate_list(const Call& call, TensorList& sums, const TensorList& terms) {
  require(sums.rules().dtype == terms.rules().dtype, "a list of {} cannot be added to one of {}", terms.rules().dtype,
          sums.rules().dtype);
  require(sums.length() == terms.length(), "a list of {} items cannot be added to one of {}", terms.length(),
          sums.length());
  sums.narrow(terms.rules().item_shape);
  for (Index i = 0; i < terms.length(); ++i) {
    if (const Shape* shape = terms.shape_of(i)) add_to_item(call, sums, i, terms.rules().dtype, *shape, terms.item(i));
  }
}

template <class Lazy = void>
Handle optional_sum(const Call& call, const Optional& x, const Optional& y) {
  require(x.components.size() == y.components.size(), "an optional of {} values cannot be added to one of {}",
          y.components.size(), x.components.size());
  const auto sum = std::make_shared<Optional>();
  for (const Tensor& term : y.components) {
    Tensor total = x.components[sum->components.size()].clone();
    require(total.dtype() == term.dtype() && total.shape() == term.shape(), "{} {} cannot be added to {} {}",
            term.dtype(), term.shape(), total.dtype(), total.shape());
    accumulate_elements(call, total.dtype(), term.data(), total.mutable_data(), total.size());
    sum->add(std::move(total), budget_of_run(call));
  }
  return sum;
}

template <class Lazy>
Handle variant_sum(const Call& call, const Handle& x, const Handle& y) {
  call.stop_check().now();
  if (x == nullptr || y == nullptr) return x == nullptr ? y : x;
  if (x->what() == Optional::kind) return optional_sum(call, object_as<Optional>(x), object_as<Optional>(y));
  Handle sum = unused_list(call);
  object_as<TensorList>(sum).assign(object_as<TensorList>(x));
  accumulate_list(call, object_as<TensorList>(sum), object_as<TensorList>(y));
  return sum;
}

inline Handle variant_zeros(const Call& call, const Handle& like) {
  call.stop_check().now();
  if (like == nullptr) return nullptr;
  if (like->what() == Optional::kind) {
    const auto zeros = std::make_shared<Optional>();
    for (const Tensor& component : object_as<Optional>(like).components) {
      zeros->add(component.dtype() == DType::variant
                     ? handle_tensor(DType::variant, variant_zeros(call, handle_of(component)))
                     : Tensor(component.dtype(), component.shape()),
                 budget_of_run(call));
    }
    return zeros;
  }
  const auto& list = object_as<TensorList>(like);
  Handle zeros = unused_list(call);
  object_as<TensorList>(zeros).assign_zeros(list, list.rules());
  for (Index i = 0; list.rules().dtype == DType::variant && i < list.length(); ++i) {
    if (list.shape_of(i) == nullptr) continue;
    if (list.shape_of(i)->rank() > 0)
      fail(Code::unimplemented, "the zeros of an array of variants are not implemented");
    const Handle item = variant_zeros(call, *static_cast<const Handle*>(list.item(i).pointer));
    object_as<TensorList>(zeros).set(i, DType::variant, {}, &item);
  }
  return zeros;
}

inline bool holds_list(const Handle& handle) { return handle != nullptr && handle->what() == TensorList::kind; }

inline Index count_set_items(const Handle& handle) {
  const auto& list = object_as<TensorList>(handle);
  Index count = 0;
  for (Index i = 0; i < list.length(); ++i) count += list.shape_of(i) != nullptr ? 1 : 0;
  return count;
}

inline Launch bind_variant_zeros() {
  return [](const Call& call) { *call.output<Handle>() = variant_zeros(call, *call.input<Handle>(0)); };
}

/// AddN on variants. A loop's gradient adds one item to a long list in each trip, so of the first two terms, the list
/// with more items set is the one that is changed in place.
template <class Lazy = void>
Launch bind_variant_sum(const Binding& op) {
  return [count = op.input_count(),
          consumes = std::array{internals(op).consumes(0), internals(op).consumes(1)}](const Call& call) {
    const auto term = [&](int input) -> Handle& { return *call.variable<Handle>(input); };
    const bool swaps =
        count > 1 && holds_list(term(0)) && holds_list(term(1)) && count_set_items(term(1)) > count_set_items(term(0));
    const int first = swaps ? 1 : 0;
    Handle& sum = *call.output<Handle>();
    bool may_change = consumes[first];
    sum = may_change ? std::move(term(first)) : term(first);
    for (int input = 0; input < count; ++input) {
      if (input == first) continue;
      if (may_change && holds_list(sum) && holds_list(term(input)) && is_sole_handle(sum)) {
        accumulate_list(call, object_as<TensorList>(sum), object_as<TensorList>(term(input)));
      } else {
        may_change = sum != nullptr && term(input) != nullptr;  // else the sum is one of the inputs itself
        sum = variant_sum(call, sum, term(input));
      }
    }
  };
}

}  // namespace runnel::detail
