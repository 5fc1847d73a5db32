#pragma once

#include "../ir/control_facts.hpp"
#include "../ir/lowering.hpp"
#include "../schedule/control_steps.hpp"
#include "hoist_from_loops.hpp"
#include "passes.hpp"

namespace runnel::detail {

/// All that branches and loops need of the planner. See optional_passes.hpp.
struct ControlPasses {
  decltype(&Lowering::build_control) build_node = &Lowering::build_control;
  decltype(&Lowering::build_frame) build_frame = &Lowering::build_frame;
  decltype(&Lowering::as_program) as_program = &Lowering::as_program;
  decltype(&detail::infer_branch) infer_branch = &detail::infer_branch;
  decltype(&detail::infer_merge) infer_merge = &detail::infer_merge;
  decltype(&detail::analyse_loop) analyse_loop = &detail::analyse_loop;
  decltype(&detail::prune_loop) prune_loop = &detail::prune_loop;
  decltype(&hoist_from_loops) hoist = &hoist_from_loops;
  decltype(&bind_control_step) bind_step = &bind_control_step;
  decltype(&detail::bind_loop) bind_loop = &detail::bind_loop;
  decltype(&detail::loop_launch) loop_launch = &detail::loop_launch;
};

}  // namespace runnel::detail
