#pragma once

#include <runnel/core/function_ref.hpp>
#include <runnel/detail/devices/process_group.hpp>

#include <cstdint>

namespace runnel::detail {

/// As `ProcessGroup::adapt`. `job_seed` is the same on all ranks. `new_seed` is called once for each session, and gives
/// every rank the same.
void adapt_to_rank(Rewriter& rewriter, KernelStates& states, int rank, std::uint64_t job_seed,
                   FunctionRef<std::uint64_t()> new_seed);

}  // namespace runnel::detail
