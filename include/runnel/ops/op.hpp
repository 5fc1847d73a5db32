#pragma once

#include <runnel/core/dtype.hpp>
#include <runnel/detail/ops/passes.hpp>
#include <runnel/graph/attributes.hpp>
#include <runnel/ops/inference.hpp>

#include <concepts>
#include <cstdint>
#include <optional>
#include <string_view>

namespace runnel {

/// An op says what it is, and not how a device computes it:
///
///     struct Scale {
///       static constexpr std::string_view name = "Scale";
///       static constexpr std::string_view signature = "x: T -> y: T";
///       static constexpr DTypeSet types = dtypes::floats;               // optional: what T may be
///       static Attributes defaults() { return {{"factor", 2.0F}}; }     // optional
///       static void infer(Inference& op) { op.set_output(op.shape(0)); }
///     };
///
/// In a signature, a type is a dtype's name, or an attribute that holds one; `N*T` is as many as the attribute `N`
/// says, and `T...` is one for each dtype of a list. An op whose result depends on more than its inputs declares
/// `static constexpr bool stateful = true`, and is then never folded, merged or dropped.
///
/// An input of type `Variable(T)` is a resource variable, and one of `Ref(T)` a reference variable. The op sees the
/// variable's value, which is locked meanwhile. The kernel may change it through `Call::variable`, unless the op
/// declares `static constexpr bool only_reads = true`. An output of type `Ref(T)` is the first such input again, and is
/// not the kernel's. An input of type `resource` or `RefHandle(T)` is the handle itself.
template <class Op>
concept Operator = requires(Inference& op) {
  { Op::name } -> std::convertible_to<std::string_view>;
  { Op::signature } -> std::convertible_to<std::string_view>;
  Op::infer(op);
};

namespace ops {
/// Never defined. Argument-dependent lookup finds it only for the ops of this namespace, and those derived from them.
void is_built_in(const auto& op);
}  // namespace ops

namespace detail {

template <class Op>
concept BuiltInOp = requires(const Op& op) { is_built_in(op); };

/// Marks ops whose outputs are their inputs' elements in the same order. No device needs a kernel for them.
struct View {};

/// Marks ops that compute each element of their result from the elements at its place in their broadcast inputs.
struct Elementwise {};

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

/// Whether it makes a branch or a loop.
constexpr bool steers(Role role) { return role >= Role::conditional; }

/// What the planner knows of the ops with which a loop walks along a tensor.
enum class ListRole : std::uint8_t {
  other,
  /// Makes a list of the rows of input 0.
  cuts_tensor,
  /// Gives the item of the list input 0 whose index is input 1.
  reads_item,
};

/// What the planner knows of an op whose role is `collective`.
struct Ranks {
  enum class Kind : std::uint8_t { all_reduce, reduce, broadcast };

  Kind kind;
  /// Those of the nodes that stand for the root, and for each other rank.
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
  log,
  erf,
  erfc,
  sqrt,
  rsqrt,
  abs,
  negate,
  square,
  add,
  subtract,
  multiply,
  divide,
  maximum,
  minimum,
  squared_difference,
  relu_gradient,
  relu6_gradient
};

/// An op as data, for the code that is compiled once. A null function is one that the op does not have.
struct OpDefinition {
  std::string_view name;
  std::string_view signature;
  void (*infer)(Inference&) = nullptr;
  DTypeSet types = dtypes::all;
  bool stateful = false;
  bool only_reads = false;
  /// Whether it must run even if its outputs have no elements.
  bool acts_when_empty = false;
  /// Whether a run with it must not overlap one that writes variables or tables, as a save must not.
  bool runs_alone = false;
  Role role = Role::computed;
  Attributes (*defaults)() = nullptr;
  /// `initial` is what a checkpoint holds under that name, or no tensor.
  Handle (*make_resource)(const std::string& name, const Attributes&, const Tensor& initial) = nullptr;
  /// What is known of an output that could be a shape.
  Elements (*known_elements)(Inference&, int output) = nullptr;
  /// The amounts before and after each axis, if all that the node does is to surround input 0 with zeros.
  std::optional<Dims> (*zero_padding)(Inference&) = nullptr;
  /// Changes the attributes so that the node pads input 0 itself, if it can.
  bool (*absorb_padding)(Attributes&, const Dims& amounts) = nullptr;
  /// Whether each row of the result, a matrix, follows from that row of input 0 and from the whole of the other inputs.
  bool (*keeps_rows_apart)(const NodeView&) = nullptr;
  ListRole list_role = ListRole::other;
  const Ranks* ranks = nullptr;
  /// Whether it is one of Runnel's own, so that a pass can tell by its name what it computes.
  bool is_built_in = false;
  bool is_view = false;
  bool is_elementwise = false;

  Attributes default_attributes() const { return defaults != nullptr ? defaults() : Attributes(); }

  template <Operator Op>
  static constexpr OpDefinition of() {
    OpDefinition definition{Op::name, Op::signature, &Op::infer};
    if constexpr (requires { Op::types; }) definition.types = Op::types;
    if constexpr (requires { Op::stateful; }) definition.stateful = Op::stateful;
    if constexpr (requires { Op::only_reads; }) definition.only_reads = Op::only_reads;
    if constexpr (requires { Op::acts_when_empty; }) definition.acts_when_empty = Op::acts_when_empty;
    if constexpr (requires { Op::runs_alone; }) definition.runs_alone = Op::runs_alone;
    if constexpr (requires { &Op::make_resource; }) definition.make_resource = &Op::make_resource;
    if constexpr (requires { Op::role; }) definition.role = Op::role;
    if constexpr (requires { &Op::defaults; }) definition.defaults = &Op::defaults;
    if constexpr (requires { &Op::known_elements; }) definition.known_elements = &Op::known_elements;
    if constexpr (requires { &Op::zero_padding; }) definition.zero_padding = &Op::zero_padding;
    if constexpr (requires { &Op::absorb_padding; }) definition.absorb_padding = &Op::absorb_padding;
    if constexpr (requires { &Op::keeps_rows_apart; }) definition.keeps_rows_apart = &Op::keeps_rows_apart;
    if constexpr (requires { Op::list_role; }) definition.list_role = Op::list_role;
    if constexpr (requires { Op::ranks; }) definition.ranks = &Op::ranks;
    definition.is_built_in = BuiltInOp<Op>;
    definition.is_view = std::derived_from<Op, View>;
    definition.is_elementwise = std::derived_from<Op, Elementwise>;
    return definition;
  }
};

/// The ops of one header, which `StandardKernels` takes in whole.
template <class... Ops>
struct OpList {};

/// The rule of ops whose result has the shape of their first input.
struct KeepsShape {
  static void infer(Inference& op) { op.set_output(op.shape(0)); }
};

/// Fails with Unimplemented unless a string attribute has one of the given values.
inline std::string choice(const NodeView& op, std::string_view attribute,
                          std::initializer_list<std::string_view> known) {
  auto value = op.attribute<std::string>(attribute);
  if (std::ranges::find(known, value) == known.end()) {
    fail(Code::unimplemented, "{} = {} is not implemented; it can be {}", attribute, quote(value), join(known, " or "));
  }
  return value;
}

}  // namespace detail
}  // namespace runnel
