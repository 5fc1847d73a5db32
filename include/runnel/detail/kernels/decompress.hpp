#pragma once

#include <runnel/core/stop_check.hpp>
#include <runnel/detail/core/memory_budget.hpp>

#include <string>
#include <string_view>

namespace runnel::detail {

/// The contents of zlib or gzip streams that follow each other. They are added to `held` as they grow. It is compiled
/// in the library, since it needs zlib.
std::string decompress(std::string_view bytes, bool is_gzip, Reservation& held, const MemoryBudget& budget,
                       StopCheck& stop);

}  // namespace runnel::detail
