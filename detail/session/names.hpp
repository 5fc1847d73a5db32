#pragma once

#include <runnel/session/requests.hpp>

#include <string>

namespace runnel::detail {

/// The request with each key of the signature, which may be null, replaced by its tensor. A name that is neither a key
/// nor a node fails here if there are keys to list, and is otherwise left to the planner.
Request resolve_names(const Model& model, const SignatureDef* signature, Request request);

/// The model's one input and one output. Fails if it has other numbers of them.
Request only_names(const Model& model);

/// Rethrows an error with the signature's key in place of the name of an input's tensor, such as serving_default_x:0,
/// which the caller has never seen.
[[noreturn]] void rethrow_with_keys(const Error& error, const SignatureDef& signature);

}  // namespace runnel::detail
