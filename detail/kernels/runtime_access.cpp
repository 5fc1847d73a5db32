#include <runnel/detail/kernels/runtime_access.hpp>

#include "../runtime/list_pool.hpp"
#include "../runtime/run_control.hpp"
#include "../runtime/weight_cache.hpp"

#include <runnel/detail/kernels/random_bits.hpp>

#include <string>

namespace runnel::detail {

const MemoryBudget& budget_of_run(const Call& call) { return internals(call).context().control->limits.budget; }

Handle unused_list(const Call& call) {
  const RunContext& context = internals(call).context();
  return context.lists->take(context.overlaps_steps, budget_of_run(call));
}

bool is_sole_handle(const Handle& list) { return ListPool::is_sole(list); }

void add_handle_holder(const RunContext& context, const Handle& object) {
  context.control->limits.holders->add(object);
}

std::shared_ptr<RandomSupply> session_random_supply(const BindEnvironment& environment, std::string_view name,
                                                    std::uint64_t seed, std::uint64_t seed2) {
  const auto make = [&]() -> std::shared_ptr<void> { return std::make_shared<RandomSupply>(seed, seed2); };
  return std::static_pointer_cast<RandomSupply>(
      environment.cache == nullptr ? make() : environment.cache->states().random_supplies.get(std::string(name), make));
}

}  // namespace runnel::detail
