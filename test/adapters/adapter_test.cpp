#include "../../examples/tbb/tbb_pool.hpp"
#include "support/checks.hpp"
#include "support/graphs.hpp"
#include "support/kernels.hpp"

#include <runnel/devices/asio_pool.hpp>
#include <runnel/devices/eigen_pool.hpp>
#include <runnel/session/async.hpp>

#include <tbb/global_control.h>
#include <tbb/parallel_for.h>

#include <algorithm>

namespace runnel::test {
namespace {

/// Two branches, which are worth overlapping, and one of which needs scratch for its padding.
Model branching(unsigned seed) {
  const Attributes same{{"strides", Dims{1, 1, 1, 1}}, {"padding", std::string("SAME")}};
  return Model(graph_of({placeholder("x"),
                         constant("v", random_floats({3, 3, 16, 16}, seed)),
                         constant("w", random_floats({1, 1, 16, 16}, seed + 1)),
                         {"a", "Conv2D", {"x", "v"}, same},
                         {"b", "Conv2D", {"x", "w"}, same},
                         {"y", "Mul", {"a", "b"}}}));
}

Tensor image(unsigned seed) { return random_floats({1, 40, 40, 16}, seed); }

/// Both from outside the pool and from inside it.
template <class P>
void check_runs_in(P& pool) {
  const Model model = branching(1);
  const Tensor expected = SmallSession(model).run(image(1));
  const ThreadedSession session = threaded_session(model, pool);
  CHECK(difference(session.run(image(1)), expected) == "");
  CHECK(difference(run_async(pool, session, {{{"x", image(1)}}, {"y"}}).get()[0], expected) == "");
}

/// While it waits for its loop, oneTBB runs other tasks on the same thread, such as other models.
struct TbbCpu {
  static void parallel_for(Index count, Cost /*cost*/, RangeBody body) {
    tbb::parallel_for(tbb::blocked_range<Index>(0, count),
                      [&](const auto& range) { body(range.begin(), range.end()); });
  }
};

}  // namespace

TEST_CASE("a session runs on Eigen's pool and on Asio's, even of one worker") {
  const int workers = GENERATE(1, 3);
  Eigen::ThreadPool eigen(workers);
  CHECK(EigenPool(eigen).thread_count() == workers);
  const EigenPool eigen_pool(eigen, workers + 1);
  check_runs_in(eigen_pool);
  boost::asio::thread_pool asio(workers);
  const AsioPool asio_pool(asio, workers + 1);
  check_runs_in(asio_pool);
  asio.stop();
  asio.join();
  CHECK(threaded_session(branching(1), asio_pool).run(image(1)));
}

TEST_CASE("50 models run inside nested tbb::parallel_for") {
  constexpr int models = 50;
  constexpr int images = 4;
  const tbb::global_control threads(tbb::global_control::max_allowed_parallelism, 4);
  tbb::task_arena arena(4);
  const TbbPool pool(arena);
  std::vector<std::string> differences(std::size_t{models} * images, "did not run");
  arena.execute([&] {
    tbb::parallel_for(0, models, [&](int i) {
      const Model model = branching(i);
      const AnySession session =
          i % 2 == 0 ? AnySession(threaded_session(model, pool)) : Session<TbbCpu, InlineExecutor, FewKernels>(model);
      tbb::parallel_for(0, images, [&](int j) {
        differences[i * images + j] = difference(session.run(image(j)), SmallSession(model).run(image(j)));
      });
    });
  });
  CHECK(differences == std::vector<std::string>(differences.size()));
}

}  // namespace runnel::test
