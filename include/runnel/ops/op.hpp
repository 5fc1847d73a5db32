#pragma once

#include <runnel/core/dtype.hpp>
#include <runnel/detail/ops/hooks.hpp>
#include <runnel/detail/ops/passes.hpp>
#include <runnel/detail/ops/spelling.hpp>
#include <runnel/graph/attributes.hpp>
#include <runnel/ops/inference.hpp>

#include <concepts>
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
///
/// An optional member of the wrong type, or one whose name is nearly right, is an error when a `KernelSet` lists the
/// op.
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

class Composition;
class Signature;
struct CompositionSurroundings;
struct KernelEntry;
struct OpDefinition;

/// Writes a composed op as a function. The attributes are a node's, with their defaults, and `Signature::match_inputs`
/// has accepted them.
FunctionName composed_function(const OpDefinition&, const Signature&, const Attributes&,
                               const CompositionSurroundings&);
/// The kernel of a Const that holds a list.
extern const KernelEntry constant_list_kernel;

template <class Op>
concept BuiltInOp = requires(const Op& op) { is_built_in(op); };

/// Gives each output of a view the quantisation of its input.
void hand_on_quantization(Inference& op);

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
  /// Writes an op whose role is `composed` in terms of others.
  void (*compose)(Composition&) = nullptr;
  // The planner reaches these two through an op that needs them, so that other programs do not link them.
  decltype(&composed_function) as_function = nullptr;
  const KernelEntry* constant_list = nullptr;
  /// What is known of an output that could be a shape.
  SymbolicElements (*known_elements)(Inference&, int output) = nullptr;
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
  VariantArrays variant_arrays = VariantArrays::nowhere;

  Attributes default_attributes() const { return defaults != nullptr ? defaults() : Attributes(); }

  template <Operator Op>
  static constexpr OpDefinition of() {
    check_spelling_of_op<Op>();
    OpDefinition definition{Op::name, Op::signature, &Op::infer};
    if constexpr (requires { Op::types; }) definition.types = Op::types;
    if constexpr (requires { Op::stateful; }) definition.stateful = Op::stateful;
    if constexpr (requires { Op::only_reads; }) definition.only_reads = Op::only_reads;
    if constexpr (requires { &Op::defaults; }) definition.defaults = &Op::defaults;
    definition.take_hooks_of_bases<Op>();
    definition.is_built_in = BuiltInOp<Op>;
    if constexpr (BuiltInOp<Op>) {
      if (Op::signature.find("variant") != std::string_view::npos) definition.constant_list = &constant_list_kernel;
    }
    definition.is_view = std::derived_from<Op, View>;
    definition.is_elementwise = std::derived_from<Op, Elementwise>;
    return definition;
  }

 private:
  template <class Op>
  constexpr void take_hooks_of_bases() {
    acts_when_empty = std::derived_from<Op, ActsWhenEmpty>;
    runs_alone = std::derived_from<Op, RunsAlone>;
    if constexpr (requires { Op::role; }) {
      static_assert(std::derived_from<Op, HasRole<Op::role>>, "To have a `role`, derive from HasRole.");
      role = Op::role;
      if constexpr (Op::role == Role::composed) {
        compose = &Op::compose;
        as_function = &composed_function;
      }
    }
    if constexpr (requires { Op::list_role; }) {
      static_assert(std::derived_from<Op, HasListRole<Op::list_role>>,
                    "To have a `list_role`, derive from HasListRole.");
      list_role = Op::list_role;
    }
    if constexpr (requires { Intrinsic{Op::intrinsic}; }) {
      static_assert(std::derived_from<Op, HasIntrinsic<Op::intrinsic>>,
                    "To have an `intrinsic`, derive from HasIntrinsic.");
    }
    if constexpr (std::derived_from<Op, View>) {
      infer = [](Inference& op) {
        Op::infer(op);
        hand_on_quantization(op);
      };
    }
    if constexpr (std::derived_from<Op, TakesVariantArrays>) variant_arrays = Op::variant_arrays;
    if constexpr (std::derived_from<Op, HasRanks>) ranks = &Op::ranks;
    if constexpr (std::derived_from<Op, MakesResource>) make_resource = &Op::make_resource;
    if constexpr (std::derived_from<Op, KnowsElements>) known_elements = &Op::known_elements;
    if constexpr (std::derived_from<Op, PadsWithZeros>) zero_padding = &Op::zero_padding;
    if constexpr (std::derived_from<Op, AbsorbsPadding>) absorb_padding = &Op::absorb_padding;
    if constexpr (std::derived_from<Op, KeepsRowsApart>) keeps_rows_apart = &Op::keeps_rows_apart;

    static_assert(std::derived_from<Op, HasRanks> || !requires { Op::ranks; }, "Derive from HasRanks.");
    static_assert(
        std::derived_from<Op, MakesResource> || !requires { &Op::make_resource; }, "Derive from MakesResource.");
    static_assert(
        std::derived_from<Op, KnowsElements> || !requires { &Op::known_elements; }, "Derive from KnowsElements.");
    static_assert(
        std::derived_from<Op, PadsWithZeros> || !requires { &Op::zero_padding; }, "Derive from PadsWithZeros.");
    static_assert(
        std::derived_from<Op, AbsorbsPadding> || !requires { &Op::absorb_padding; }, "Derive from AbsorbsPadding.");
    static_assert(
        std::derived_from<Op, KeepsRowsApart> || !requires { &Op::keeps_rows_apart; }, "Derive from KeepsRowsApart.");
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
