#include "support.hpp"

#include <runnel/testing/simulated_gpu.hpp>

#include <cmath>
#include <limits>
#include <optional>
#include <thread>

namespace runnel::test {
namespace {

using namespace std::chrono_literals;

/// What `build` makes of a fed tensor.
Tensor run_among(const mpi::Communicator& ranks, const Tensor& x, FunctionRef<Value(const Value&)> build,
                 const RunOptions& options = {}) {
  GraphBuilder g;
  const Value result = build(g.input("x", x.dtype(), x.shape()));
  return Session(g.model(), ranks).run({{"x", x}}, {result}, {}, options)[0];
}

float sum_of_ones(const mpi::Communicator& ranks, const RunOptions& options = {}) {
  const auto sum = [&](const Value& x) { return reduced(x, ranks.size(), 1); };
  return run_among(ranks, Tensor::scalar(1.F), sum, options).item<float>();
}

TEST_CASE("Each collective gives what all the ranks' inputs make") {
  const mpi::Communicator ranks = new_communicator();
  ThreadPool pool(2);
  check_every_collective(ranks, [&](const Model& model) -> AnySession { return Session(model, ranks); });
  check_every_collective(ranks, [&](const Model& model) -> AnySession {
    return Session(model, Devices(ThreadPoolCpu(pool), ranks), ParallelExecutor(pool), {.optimize = false});
  });
  // It reaches no other process by itself, so its tensors go by way of the host.
  const testing::SimulatedGpu gpu;
  check_every_collective(ranks, [&](const Model& model) -> AnySession { return Session(model, Devices(gpu, ranks)); });
}

TEST_CASE("A long tensor is summed in the order of the ranks") {
  const mpi::Communicator ranks = new_communicator();
  const Shape shape{1'000'003};
  Tensor expected = random_floats(shape, 1);
  for (int rank = 1; rank < ranks.size(); ++rank) {
    const Tensor term = random_floats(shape, rank + 1);
    std::ranges::transform(expected.values<float>(), term.values<float>(), expected.mutable_values<float>().begin(),
                           std::plus());
  }
  const auto sum = [&](const Value& x) { return reduced(x, ranks.size(), 1); };
  CHECK(difference(run_among(ranks, random_floats(shape, ranks.rank() + 1), sum), expected) == "");
}

TEST_CASE("Reductions keep NaN, and the mean of halves does not overflow") {
  const mpi::Communicator ranks = new_communicator();
  Tensor x(DType::float32, {ranks.size()});
  x.mutable_values<float>()[ranks.rank()] = std::numeric_limits<float>::quiet_NaN();
  for (const std::string merge : {"Min", "Max"}) {
    const Tensor y = run_among(ranks, x, [&](const Value& own) { return reduced(own, ranks.size(), 1, merge); });
    CHECK(std::ranges::all_of(y.values<float>(), [](float value) { return std::isnan(value); }));
  }
  const Tensor large = Tensor::scalar(Half(60000.F));
  const auto mean = [&](const Value& own) { return reduced(own, ranks.size(), 1, "Add", "Div"); };
  CHECK(difference(run_among(ranks, large, mean), large) == "");
}

TEST_CASE("Collectives run in loops and branches, with tokens, fed groups, and shapes that only a run tells") {
  const mpi::Communicator ranks = new_communicator();
  GraphBuilder g;
  const Value size = g.input("size", DType::int32, {});
  const Value x = g.input("x", DType::float32, {3});
  const Value looped = g.while_loop(
      {0, x}, [](const auto& values) { return values[0] < 3; },
      [&](const auto& values) { return std::vector{values[0] + 1, reduced(values[1], size, 1)}; })[1];
  const Value branched = g.cond(
      size > 0, [&] { return std::vector{reduced(x, size, 2)}; },
      [&] { return std::vector{reduced(x, size, 3, "Mul")}; })[0];
  const Value token = g.variable("token", 0);
  const Value gathered = apply_op("CollectiveGatherV2", {apply_op("Unique", {x}), size, 1, 4, token});
  const Value sent = broadcast_from(ranks, ranks.rank() == 1, apply_op("Unique", {x + ranks.rank()}), 5);

  const std::vector<Feed> feeds{{size, Tensor::scalar(ranks.size())}, {x, Tensor::of<float>({3}, {1, 2, 1})}};
  const std::vector<Tensor> results = Session(g.model(), ranks).run(feeds, {looped, branched, gathered, sent});
  const auto n = static_cast<float>(ranks.size());
  CHECK(elements<float>(results[0]) == std::vector{n * n * n, 2 * n * n * n, n * n * n});
  CHECK(elements<float>(results[1]) == std::vector{n, 2 * n, n});
  std::vector<float> repeated;
  for (int rank = 0; rank < ranks.size(); ++rank) repeated.insert(repeated.end(), {1, 2});
  CHECK(elements<float>(results[2]) == repeated);
  CHECK(elements<float>(results[3]) == std::vector<float>{2, 3});
}

TEST_CASE("Ranks that disagree all get an error, and exchange no more") {
  mpi::Communicator ranks = new_communicator();
  const bool is_odd = ranks.rank() == 1;
  const int size = ranks.size();
  const auto refuses = [&](const Tensor& x, FunctionRef<Value(const Value&)> build, std::string_view part) {
    check_error([&] { run_among(ranks, x, build); }, Code::invalid_argument, {"Collective", part});
    check_error([&] { sum_of_ones(ranks); }, Code::aborted, {"out of step"});
    ranks = new_communicator();
  };
  const auto sum = [&](const Value& x) { return reduced(x, size, 1); };
  const Tensor six(DType::float32, {2, 3});
  refuses(is_odd ? six.reshaped({3, 2}) : six, sum, "rank 0 has float32 [2, 3], but rank 1 has float32 [3, 2]");
  refuses(is_odd ? Tensor(DType::float32, {0}) : six, sum, "rank 1 has float32 [0]");
  refuses(is_odd ? Tensor(DType::int32, {2, 3}) : six, sum, "rank 1 has int32 [2, 3]");
  refuses(six.reshaped({1, 1, 1, 1, 1, 1, is_odd ? 2 : 3, is_odd ? 3 : 2}), sum, "1, ...]");
  refuses(six, [&](const Value& x) { return reduced(x, size, is_odd ? 2 : 1); }, "but rank 1 at 1 and 2");
  refuses(six, [&](const Value& x) { return reduced(x, size, 1, is_odd ? "Max" : "Add"); }, "by Max and Id");
  refuses(six, [&](const Value& x) { return reduced(x, is_odd ? 9 : size, 1); }, "group_size of rank 1 is 9");
  refuses(six, [&](const Value& x) { return is_odd ? broadcast_from(ranks, true, x, 1) : sum(x); }, "for a broadcast");
  refuses(six, [&](const Value& x) { return broadcast_from(ranks, false, x, 1); }, "must send, but 0 do");
  refuses(six, [&](const Value& x) { return broadcast_from(ranks, ranks.rank() < 2, x, 1); }, "must send, but 2 do");
}

TEST_CASE("A run that fails while its exchange is under way is the last to exchange") {
  const mpi::Communicator ranks = new_communicator();
  const auto fails_meanwhile = [&](const Value& x) {
    return reduced(x, ranks.size(), 7) + gather(x, cast(reduce_sum(x), DType::int32) - 1);
  };
  check_error([&] { run_among(ranks, Tensor(DType::float32, {100'000}), fails_meanwhile); }, Code::invalid_argument,
              {"Gather"});
  check_error([&] { sum_of_ones(ranks); }, Code::aborted, {"in the middle of an exchange"});
}

TEST_CASE("A session whose run has failed in the middle of an exchange does not start another") {
  const mpi::Communicator ranks = new_communicator();
  GraphBuilder g;
  const Value x = g.input("x", DType::float32, {2});
  const Value index = g.input("index", DType::int32, {});
  const Value sum = reduced(x, ranks.size(), 1);
  const Value other = reduced(x, ranks.size(), 2);
  const Value result = sum + gather(x, index);
  const Session session(g.model(), ranks);
  const auto run = [&](const Value& fetch, int i) {
    session.run({{x, Tensor(DType::float32, {2})}, {index, Tensor::scalar(i)}}, {fetch});
  };
  run(result, 1);
  check_error([&] { run(result, 2); }, Code::invalid_argument, {"Gather"});
  check_error([&] { run(other, 1); }, Code::aborted, {"in the middle of an exchange"});
  check_error([&] { run(result, 1); }, Code::aborted, {"in the middle of an exchange"});
}

TEST_CASE("A rank that leaves is an error for those that wait for it") {
  const mpi::Communicator ranks = new_communicator();
  if (ranks.rank() == 1) return;
  check_error([&] { sum_of_ones(ranks); }, Code::unavailable, {"rank 1 has left"});
  check_error([&] { sum_of_ones(ranks); }, Code::unavailable, {"has left"});
}

TEST_CASE("A wait ends at the timeout of the node, the run or the communicator, or when the run is stopped") {
  const int limit = GENERATE(0, 1, 2, 3);
  const mpi::Communicator all = new_communicator();
  const mpi::Communicator ranks(MPI_COMM_WORLD, {.timeout = limit == 2 && all.rank() == 0 ? 50ms : 60s});
  if (ranks.rank() == 0) {
    std::stop_source stop;
    const std::jthread stopper([&] {
      std::this_thread::sleep_for(300ms);
      if (limit == 3) stop.request_stop();
    });
    const auto sum = [&](const Value& x) {
      return apply_op("CollectiveReduceV2", {x, ranks.size(), 1, 1},
                      {{"merge_op", "Add"}, {"final_op", "Id"}, {"timeout_seconds", limit == 0 ? 0.05F : 0.F}});
    };
    const RunOptions options{.timeout = limit == 1 ? 300ms : 0ms, .stop_token = stop.get_token()};
    check_error([&] { run_among(ranks, Tensor::scalar(1.F), sum, options); },
                limit == 3 ? Code::cancelled : Code::deadline_exceeded, {});
    // The run's own limits may strike before the exchange begins.
    if (limit % 2 == 0) check_error([&] { sum_of_ones(ranks); }, Code::aborted, {"given up"});
  }
  all.broadcast(Tensor::scalar(1));  // the others come only now
}

TEST_CASE("The host's own communicator makes a group of some of the ranks") {
  const mpi::Communicator all = new_communicator();
  CHECK(all.local_rank() <= all.rank());
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, all.rank() % 2, 0, &half);
  const mpi::Communicator ranks(half);
  MPI_Comm_free(&half);
  const int expected = (all.size() + 1 - all.rank() % 2) / 2;
  CHECK(sum_of_ones(ranks) == static_cast<float>(expected));

  check_error([] { mpi::Communicator(MPI_COMM_NULL).size(); }, Code::invalid_argument, {"MPI_COMM_NULL"});
  check_error([] { mpi::Communicator::initialize(); }, Code::failed_precondition, {"already"});
  check_error([] { mpi::Communicator::initialize({.timeout = 0s}); }, Code::invalid_argument, {"timeout"});
  check_error([&] { Session(Model(Graph()), Devices(all, ranks)); }, Code::invalid_argument, {"only one"});
}

TEST_CASE("Any tensor can be broadcast") {
  const mpi::Communicator ranks = new_communicator();
  for (const Tensor& tensor : {Tensor::scalar(true), Tensor(DType::int8, {3, 0}), random_floats({4'200'000}),
                               Tensor::of<std::string>({1, 3}, {"one", "", std::string("\0b", 2)})}) {
    CHECK(difference(ranks.broadcast(ranks.rank() == 0 ? tensor : Tensor()), tensor) == "");
  }
  CHECK(!ranks.broadcast(ranks.rank() == 0 ? Tensor() : Tensor::scalar(1)));
}

}  // namespace
}  // namespace runnel::test
