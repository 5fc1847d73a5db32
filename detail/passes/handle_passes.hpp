#pragma once

#include "../ir/lowering.hpp"

namespace runnel::detail {

/// What lists, variables, datasets and iterators need of the planner. See optional_passes.hpp.
struct HandlePasses {
  /// Moves the steps that make lists down to where their results are needed, past other readers of the old lists. A
  /// list that is still to be read would have to be copied.
  void (*delay_list_writes)(Program&);
  /// Tells each step which lists it is the last to need. It comes after all other passes.
  void (*mark_consumed_lists)(Program&);
  decltype(&Lowering::detach_function) detach_function = &Lowering::detach_function;
  decltype(&is_anonymous_variable) is_anonymous = &is_anonymous_variable;
  decltype(&Lowering::build_anonymous_variable) build_anonymous = &Lowering::build_anonymous_variable;
};

}  // namespace runnel::detail
