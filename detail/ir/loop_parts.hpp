#pragma once

#include <runnel/detail/kernels/binding_internals.hpp>
#include <runnel/detail/kernels/microkernel.hpp>

namespace runnel::detail {

/// The number of equal parts of its batch in which a recurrent layer runs, each on a thread. It is 1 unless most of the
/// threads would have a part, and the products would round as they do for the whole batch.
inline Index count_loop_parts(Index batch, const BindEnvironment& environment) {
  for (Index parts = environment.threads; parts > 1 && 2 * parts > environment.threads; --parts) {
    if (batch % parts == 0 && has_only_tall_tiles(batch / parts, environment.instructions)) return parts;
  }
  return 1;
}

}  // namespace runnel::detail
