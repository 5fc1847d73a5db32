#pragma once

// What can be asked of a model without a session.

#include <runnel/executors/request.hpp>
#include <runnel/kernels/kernel_set.hpp>
#include <runnel/session/model.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace runnel {

/// The keys of all the inputs and outputs of a signature.
Request default_request(const SignatureDef& signature);

/// What a model is run for when nothing is named: all of its default signature or, if it has no signatures, the
/// placeholders and the outputs of its graph. It fails if there are several signatures and none is the default.
Request default_request(const Model& model);

/// What the name of a feed means to a run: a key of the signature, which may be null, or else one of the model's
/// `tensors()`. It is null for any other name, which a run looks for among the nodes of the graph.
const TensorInfo* find_feed(const Model& model, const SignatureDef* signature, std::string_view name);

/// The same for a fetch. The two differ where an input and an output have one key.
const TensorInfo* find_fetch(const Model& model, const SignatureDef* signature, std::string_view name);

namespace detail {

/// A null signature is the default one.
std::vector<std::string> unsupported_ops(const Model& model, const SignatureDef* signature, const Request& names,
                                         const KernelTable& kernels);

}  // namespace detail

/// The ops, sorted, that `Kernels` lacks and that a session would need: to restore and initialise the model, and for
/// this request in any of its branches. The names are those of `Session::run`.
template <class Kernels = StandardKernels>
std::vector<std::string> unsupported_ops(const Model& model, const Request& request) {
  return detail::unsupported_ops(model, nullptr, request, detail::table_of<Kernels>());
}

/// The same for all the outputs of a signature.
template <class Kernels = StandardKernels>
std::vector<std::string> unsupported_ops(const Model& model, std::string_view signature) {
  const SignatureDef& named = model.signature(signature);
  return detail::unsupported_ops(model, &named, default_request(named), detail::table_of<Kernels>());
}

/// The same for the default signature or, if the model has no signatures, for the outputs of its graph.
template <class Kernels = StandardKernels>
std::vector<std::string> unsupported_ops(const Model& model) {
  return unsupported_ops<Kernels>(model, default_request(model));
}

}  // namespace runnel
