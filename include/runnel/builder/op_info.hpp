#pragma once

// The ops of a kernel set as data, for a tool that lists or checks them. It is among the builder's headers because it
// tells of gradients, whose rules it therefore links.

#include <runnel/builder/backward.hpp>
#include <runnel/core/dtype.hpp>
#include <runnel/graph/attributes.hpp>
#include <runnel/kernels/kernel_set.hpp>

#include <cstdint>
#include <string_view>
#include <vector>

namespace runnel {

/// Its texts last as long as the program.
struct OpInfo {
  enum class Gradient : std::uint8_t {
    missing,  ///< `gradients` fails if it has to pass the op.
    defined,
    stopped,  ///< The op's result is a constant to `gradients`.
  };

  std::string_view name;
  /// Such as "x: T, y: T -> z: T". <runnel/ops/op.hpp> explains the notation.
  std::string_view signature;
  /// What the op's attribute T may be.
  DTypeSet types;
  Attributes defaults;
  Gradient gradient;
  /// Whether its CPU kernel gets smaller if `Only` leaves out some of the types.
  bool can_be_narrowed;
};

namespace detail {
std::vector<OpInfo> describe_ops(const KernelTable& kernels, const GradientTable& gradients);
}  // namespace detail

/// All the ops of a set, sorted by name.
template <class Kernels = StandardKernels>
std::vector<OpInfo> describe_ops() {
  return detail::describe_ops(detail::table_of<Kernels>(), detail::gradients_of<Kernels>());
}

}  // namespace runnel
