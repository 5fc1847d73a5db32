#pragma once

#include <runnel/detail/ops/list_object.hpp>

#include <string_view>
#include <vector>

namespace runnel::detail {

/// A list as a Const stores it. The Const's kernel makes a `TensorList` of it.
struct StoredList final : Object {
  static constexpr std::string_view kind = "a constant list";

  StoredList() : Object(kind) {}

  TensorList::Rules rules;
  std::vector<Tensor> items;  // no tensor for one that is unset
};

}  // namespace runnel::detail
