#pragma once

#include "../load_budget.hpp"

#include <runnel/graph/attributes.hpp>

#include <string_view>

namespace runnel::detail {

/// A TensorProto in an attribute, or why it cannot be held. Beyond what `parse_tensor` takes, it may be one TensorList,
/// which TensorFlow leaves in a graph when it folds constants. Nothing may change that list.
Attribute parse_constant(std::string_view tensor, LoadBudget& budget);

}  // namespace runnel::detail
