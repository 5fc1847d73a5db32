// The first example, on the threads of oneTBB.

#include "tbb_pool.hpp"

#include <runnel/runnel.hpp>

int main() {
  tbb::task_arena arena;
  const TbbPool pool(arena);
  const runnel::Session session(runnel::load_model("model"), runnel::ThreadPoolCpu(pool),
                                runnel::ParallelExecutor(pool));
  runnel::write_npy("y.npy", session.run(runnel::read_npy("x.npy")));
}
