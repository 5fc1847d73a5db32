#pragma once

// Branches and loops. The planner resolves them, so they have no kernels.

#include <runnel/ops/op.hpp>
#include <runnel/ops/structure.hpp>

namespace runnel {
namespace ops {

struct If : detail::Structural<detail::Role::conditional> {
  static constexpr std::string_view name = "If";
  static constexpr std::string_view signature = "cond: Tcond, input: Tin... -> output: Tout...";
};

struct StatelessIf : If {
  static constexpr std::string_view name = "StatelessIf";
};

struct Case : detail::Structural<detail::Role::conditional> {
  static constexpr std::string_view name = "Case";
  static constexpr std::string_view signature = "branch_index: int32, input: Tin... -> output: Tout...";
};

struct StatelessCase : Case {
  static constexpr std::string_view name = "StatelessCase";
};

struct While : detail::Structural<detail::Role::loop> {
  static constexpr std::string_view name = "While";
  static constexpr std::string_view signature = "input: T... -> output: T...";
};

struct StatelessWhile : While {
  static constexpr std::string_view name = "StatelessWhile";
};

struct Switch : detail::Structural<detail::Role::switch_on> {
  static constexpr std::string_view name = "Switch";
  static constexpr std::string_view signature = "data: T, pred: bool -> output_false: T, output_true: T";
};

struct RefSwitch : Switch {
  static constexpr std::string_view name = "RefSwitch";
};

/// A Switch with any number of outputs. TensorFlow turns a Case into one when it freezes a graph.
struct SwitchN : Switch {
  static constexpr std::string_view name = "_SwitchN";
  static constexpr std::string_view signature = "data: T, output_index: int32 -> outputs: num_outs*T";
};

struct Merge : detail::Structural<detail::Role::merge> {
  static constexpr std::string_view name = "Merge";
  static constexpr std::string_view signature = "inputs: N*T -> output: T, value_index: int32";
};

struct RefMerge : Merge {
  static constexpr std::string_view name = "RefMerge";
};

struct Enter : detail::Structural<detail::Role::enter> {
  static constexpr std::string_view name = "Enter";
  static constexpr std::string_view signature = "data: T -> output: T";
};

struct RefEnter : Enter {
  static constexpr std::string_view name = "RefEnter";
};

struct Exit : detail::Structural<detail::Role::exit> {
  static constexpr std::string_view name = "Exit";
  static constexpr std::string_view signature = Enter::signature;
};

struct RefExit : Exit {
  static constexpr std::string_view name = "RefExit";
};

struct NextIteration : detail::Structural<detail::Role::next_iteration> {
  static constexpr std::string_view name = "NextIteration";
  static constexpr std::string_view signature = Enter::signature;
};

struct RefNextIteration : NextIteration {
  static constexpr std::string_view name = "RefNextIteration";
};

struct LoopCond : detail::Structural<detail::Role::loop_condition> {
  static constexpr std::string_view name = "LoopCond";
  static constexpr std::string_view signature = "input: bool -> output: bool";
};

struct ControlTrigger : detail::Structural<detail::Role::control_trigger> {
  static constexpr std::string_view name = "ControlTrigger";
  static constexpr std::string_view signature = "->";
};

/// TensorFlow Serving joins the calls of several requests into one. Here each is a call of its own.
struct BatchFunction : PartitionedCall {
  static constexpr std::string_view name = "BatchFunction";
  static constexpr std::string_view signature =
      "in_tensors: Tin..., captured_tensors: Tcaptured... -> out_tensors: Tout...";
};

}  // namespace ops

namespace detail {
using ControlFlowOps =
    OpList<ops::If, ops::StatelessIf, ops::Case, ops::StatelessCase, ops::While, ops::StatelessWhile, ops::Switch,
           ops::RefSwitch, ops::SwitchN, ops::Merge, ops::RefMerge, ops::Enter, ops::RefEnter, ops::Exit, ops::RefExit,
           ops::NextIteration, ops::RefNextIteration, ops::LoopCond, ops::ControlTrigger, ops::BatchFunction>;
}  // namespace detail
}  // namespace runnel
