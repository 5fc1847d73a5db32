#pragma once

#include <runnel/builder/backward.hpp>
#include <runnel/builder/graph_builder.hpp>
#include <runnel/builder/value.hpp>

#include <memory>
#include <utility>
#include <variant>

namespace runnel::detail {

/// The one way into the private members of the builder's public types.
struct BuilderAccess {
  static Value value(ValueRef ref) { return Value(std::move(ref)); }
  static BuildScope scope(std::shared_ptr<BuilderGraph> graph) { return BuildScope(std::move(graph)); }
  static Backward backward(Backpropagation& pass, int op) { return {pass, op}; }

  static const ValueRef& ref(const Value& value) { return value.ref(); }
  static const auto& content(const Input& input) { return input.content_; }
};

/// Where a value lies in its graph. It fails for an empty value.
inline const ValueRef& ref_of(const Value& value) { return BuilderAccess::ref(value); }

/// What an input holds if that is a `Kind`, and else null. It holds a `Value`, a `Tensor`, an `Index`, a `double` or a
/// vector of inputs.
template <class Kind>
const Kind* input_as(const Input& input) {
  return std::get_if<Kind>(&BuilderAccess::content(input));
}

}  // namespace runnel::detail
