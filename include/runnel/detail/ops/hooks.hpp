#pragma once

// The hooks that only Runnel's own ops have. An op declares each by deriving from a class of this header, so to
// misspell one is to name a class that does not exist. Where the class asks for a member, `OpDefinition::of` takes that
// member without a test, so it must be there with the right type. It also refuses the member without the class.

#include <concepts>
#include <cstdint>
#include <string_view>

namespace runnel::detail {

/// The nodes that give a graph its structure. The planner resolves them, so they have no kernel.
enum class Role : std::uint8_t {
  computed,
  constant,
  input,
  input_with_default,
  identity,
  /// An identity through which a reference stays one.
  reference,
  control,
  /// Names an object of the session's state, which `make_resource` makes.
  resource,
  /// Runs on several devices at once. The planner joins the nodes of its ranks.
  collective,
  /// Stands for several other ops, which its `compose` names. They are inlined like the body of a function.
  composed,
  call,
  conditional,
  loop,
  // TensorFlow 1's control flow.
  control_trigger,
  switch_on,
  merge,
  enter,
  exit,
  next_iteration,
  loop_condition,
};

/// Whether a node with this role makes a branch or a loop.
constexpr bool steers(Role role) { return role >= Role::conditional; }

/// What the planner knows of the ops with which a loop walks along a tensor.
enum class ListRole : std::uint8_t {
  other,
  /// Makes a list of the rows of input 0.
  cuts_tensor,
  /// Gives the item of the list input 0 whose index is input 1.
  reads_item,
};

/// Where an op takes variant tensors that are not scalars, such as the rows of a ragged tensor. Any op that takes them
/// may also give them.
enum class VariantArrays : std::uint8_t {
  nowhere,
  everywhere,
  /// Input 0 is one list.
  after_the_list,
};

/// What the planner knows of an op whose role is `collective`.
struct Ranks {
  enum class Kind : std::uint8_t { all_reduce, reduce, broadcast };

  Kind kind;
  /// The names of the ops that stand for the root, and for each other rank.
  std::string_view root_op;
  std::string_view other_op;
};

/// The functions for which devices have a loop of their own, beside the op's scalar `apply`.
enum class Intrinsic : std::uint8_t {
  relu,
  relu6,
  leaky_relu,
  elu,
  selu,
  sigmoid,
  tanh,
  softplus,
  softsign,
  exp,
  expm1,
  log,
  log1p,
  erf,
  erfc,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  atanh,
  sqrt,
  rsqrt,
  reciprocal,
  abs,
  negate,
  square,
  sign,
  floor,
  ceil,
  round,
  // Of two operands.
  add,
  subtract,
  multiply,
  divide,
  maximum,
  minimum,
  squared_difference,
  multiply_no_nan,
  divide_no_nan,
  xdivy,
  xlogy,
  xlog1py,
  floor_divide,
  truncate_divide,
  mod,
  floor_mod,
  pow,
  atan2,
  tanh_gradient,
  sigmoid_gradient,
  sqrt_gradient,
  rsqrt_gradient,
  reciprocal_gradient,
  relu_gradient,
  relu6_gradient,
  leaky_relu_gradient,
  elu_gradient,
  selu_gradient,
  softplus_gradient,
  softsign_gradient,
  // The comparisons come last.
  equal,
  not_equal,
  less,
  less_equal,
  greater,
  greater_equal,
};

/// The planner treats the op in a way of its own, and it needs no kernel.
template <Role its_role>
struct HasRole {
  static constexpr Role role = its_role;
};

template <ListRole its_role>
struct HasListRole {
  static constexpr ListRole list_role = its_role;
};

/// An op whose role is `collective`. It asks for `static constexpr Ranks ranks`.
struct HasRanks {};

/// The op's outputs are its inputs' elements in the same order, so they keep those inputs' quantisations. No device
/// needs a kernel for it.
struct View {};

/// The op computes each element of its result from the elements at that place in its broadcast inputs.
struct Elementwise {};

/// The op takes or gives variant tensors that are not scalars. It may override `variant_arrays`.
struct TakesVariantArrays {
  static constexpr VariantArrays variant_arrays = VariantArrays::everywhere;
};

/// The op must run even if its outputs have no elements.
struct ActsWhenEmpty {};

/// A run with this op must not overlap one that writes variables or tables, as a save must not.
struct RunsAlone {};

// Each of these asks for the static function whose name and type are those of a field of `OpDefinition`.

struct MakesResource {};   ///< `make_resource`
struct KnowsElements {};   ///< `known_elements`
struct PadsWithZeros {};   ///< `zero_padding`
struct AbsorbsPadding {};  ///< `absorb_padding`
struct KeepsRowsApart {};  ///< `keeps_rows_apart`

// The kernels of elementwise ops and reductions look for the rest, and use the members that they ask for.

/// Devices have a vector loop for the op's function.
template <Intrinsic function>
struct HasIntrinsic {
  static constexpr Intrinsic intrinsic = function;
};

template <class Op, Intrinsic... functions>
concept HasIntrinsicAmong = (std::derived_from<Op, HasIntrinsic<functions>> || ...);

/// `apply` takes a float attribute as its last argument. It asks for `parameter`, that attribute's name.
struct HasParameter {};

/// All that the op does is to clamp its input. It asks for `bounds`, a pair of floats.
struct Clamps {};

/// Some integers are refused as the second operand. It asks for `check_integer(y)`, which fails for those.
struct ChecksIntegers {};

/// `apply` takes half-precision operands as they are, and not widened to `float`.
struct TakesHalves {};

/// Where the shapes of the operands do not broadcast, the op may give a scalar. It asks for `if_shapes_clash`, its
/// value.
struct AnswersWhenShapesClash {};

/// The reduction divides each sum by the number of its terms.
struct DividesByCount {};

}  // namespace runnel::detail
