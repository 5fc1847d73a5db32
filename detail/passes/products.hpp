#pragma once

#include "../ir/rewriter.hpp"

#include <runnel/detail/ops/einsum_spec.hpp>

#include <optional>

namespace runnel::detail {

/// A float32 product of two tensors as an Einsum, in which the labels of axes that broadcast are negative. None for any
/// other step, and for `none`.
std::optional<EinsumSpec> product_as_einsum(const Rewriter& rewriter, StepId id);

}  // namespace runnel::detail
