#pragma once

// What can be asked of a model without a session.

#include <runnel/executors/request.hpp>
#include <runnel/kernels/kernel_set.hpp>
#include <runnel/session/model.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace runnel {
namespace detail {

/// The keys of all its inputs and outputs.
Request whole_request(const SignatureDef& signature);

/// What a model is run for when nothing is named: its default signature, or else the two ends of its graph.
Request default_request(const Model& model);

}  // namespace detail
}  // namespace runnel
