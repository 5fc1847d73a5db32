#pragma once

// What elementwise ops derive from. Such an op needs only a name and `apply`, which serves every device.
// It is `constexpr` so that a GPU can call it, and may then call only what is `constexpr` too, or in <cmath>.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/ops/op.hpp>

namespace runnel::detail {

/// The base of a unary op that has `apply_to_row(x, y, count)`, which is faster than `apply` on each element.
struct AppliesToRows {};

// The bases take sets by name, since nvcc garbles a template argument that is the value of a class.
inline constexpr DTypeSet complex_parts = dtypes::floats - dtypes::halves;
inline constexpr DTypeSet floats_and_indices = dtypes::floats | dtypes::indices;
inline constexpr DTypeSet inexact_and_indices = dtypes::inexact | dtypes::indices;
inline constexpr DTypeSet signed_numbers = dtypes::inexact | dtypes::signed_integers;
inline constexpr DTypeSet signed_reals = dtypes::floats | dtypes::signed_integers;

struct UnaryOp : Elementwise, KeepsShape {};

/// `apply(x)` gives one element. An op that derives from `HasParameter` gets a float attribute as well.
template <const DTypeSet& allowed>
struct Unary : UnaryOp {
  static constexpr std::string_view signature = "x: T -> y: T";
  static constexpr DTypeSet types = allowed;
};

template <const DTypeSet& allowed>
struct Predicate : Unary<allowed> {
  static constexpr std::string_view signature = "x: T -> y: bool";
};

struct BinaryOp : Elementwise {
  static void infer(Inference& op) { op.set_output(broadcast(op.shape(0), op.shape(1))); }
};

/// `apply(x, y)` gives one element. Half-precision operands come as `float`, unless the op derives from `TakesHalves`.
template <const DTypeSet& allowed>
struct Binary : BinaryOp {
  static constexpr std::string_view signature = "x: T, y: T -> z: T";
  static constexpr DTypeSet types = allowed;
};

template <const DTypeSet& allowed>
struct Comparison : Binary<allowed> {
  static constexpr std::string_view signature = "x: T, y: T -> z: bool";
};

}  // namespace runnel::detail
