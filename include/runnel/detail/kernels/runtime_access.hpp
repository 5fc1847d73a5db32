#pragma once

// What kernels need of the run and the session that they work in. These functions are compiled in the library, so that
// no header has to include the classes of the runtime.

#include <runnel/detail/core/memory_budget.hpp>
#include <runnel/detail/core/object.hpp>
#include <runnel/kernels/binding.hpp>

#include <cstdint>
#include <memory>
#include <string_view>

namespace runnel::detail {

class RandomSupply;

const MemoryBudget& budget_of_run(const Call& call);

/// A list from the pool of the run's workspace. It keeps the memory and the items of its last use, so the caller must
/// reset it.
Handle unused_list(const Call& call);

/// Whether nothing but its pool and this handle holds a list, so that a kernel may change it in place.
bool is_sole_handle(const Handle& list);

/// Has the session empty this object when it ends. An object that could come to hold a handle of itself needs that, or
/// it would never be freed.
void add_handle_holder(const RunContext& context, const Handle& object);

/// The stream of random numbers that the session keeps under this name. The first call makes it from the seeds. Without
/// a session, each call makes a new one.
std::shared_ptr<RandomSupply> session_random_supply(const BindEnvironment& environment, std::string_view name,
                                                    std::uint64_t seed, std::uint64_t seed2);

}  // namespace runnel::detail
