#pragma once

#include <runnel/builder/value.hpp>

#include <vector>

namespace runnel::detail {

/// The trainable variables of the builder that made the loss. It fails if there is none.
std::vector<Value> variables_to_train(const Value& loss);

}  // namespace runnel::detail
