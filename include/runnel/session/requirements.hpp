#pragma once

#include <runnel/core/dtype.hpp>
#include <runnel/core/status.hpp>
#include <runnel/executors/request.hpp>
#include <runnel/kernels/kernel_set.hpp>
#include <runnel/session/model.hpp>

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace runnel {

/// What a session needs to restore and initialise a model, and to run one request in any of its branches.
struct Requirements {
  /// The ops that it uses and the kernel set has, each with the values of its nodes' attribute T. `DType::invalid`
  /// stands for a node that has no T, or whose T cannot be told.
  std::map<std::string, std::set<DType>> ops{};
  /// The ops that it uses and the kernel set lacks, sorted.
  std::vector<std::string> missing_ops{};
  /// The error with which every run would fail, as for a missing op, a missing feed, or a variable of a dtype that is
  /// not implemented. A run can still fail for its shapes or its data.
  Status status{};
  /// The names of the dtypes that it uses and Runnel lacks, sorted.
  std::vector<std::string> missing_dtypes{};
};

namespace detail {
/// The signature may be null.
Requirements requirements_of(const Model& model, const Request& names, const SignatureDef* signature,
                             const KernelTable& kernels);
}  // namespace detail

/// Finds them without running anything. The names are those of `Session::run`. It fails if the request names what is
/// not there, or needs a part of the graph that is malformed.
template <class Kernels = StandardKernels>
Requirements requirements_of(const Model& model, const Request& request) {
  return detail::requirements_of(model, request, model.default_signature(), detail::table_of<Kernels>());
}

/// The same with the keys of another signature, as in `Session::call`.
template <class Kernels = StandardKernels>
Requirements requirements_of(const Model& model, const Request& request, std::string_view signature) {
  return detail::requirements_of(model, request, &model.signature(signature), detail::table_of<Kernels>());
}

}  // namespace runnel
