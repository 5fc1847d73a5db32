// What differs between the ranks' copies of a model, and what must not.

#include "support.hpp"
#include "support/scratch_folder.hpp"

#include <runnel/mpi/training.hpp>
#include <runnel/testing/simulated_gpu.hpp>
#include <runnel/train.hpp>

#include <algorithm>
#include <set>
#include <string>

namespace runnel::test {
namespace {

/// Of how many kinds the ranks' tensors are. They have one shape.
int kinds_among(const mpi::Communicator& ranks, const Tensor& own) {
  const auto bytes = static_cast<int>(own.byte_size());
  std::string all(own.byte_size() * ranks.size(), '\0');
  MPI_Allgather(own.data(), bytes, MPI_BYTE, all.data(), bytes, MPI_BYTE, MPI_COMM_WORLD);
  std::set<std::string> kinds;
  for (int rank = 0; rank < ranks.size(); ++rank) kinds.insert(all.substr(rank * own.byte_size(), bytes));
  return static_cast<int>(kinds.size());
}

/// A file that test/fixtures/make_ranks.py wrote.
std::filesystem::path ranks_fixture(std::string_view name) {
  return std::filesystem::path(RUNNEL_TEST_DIR) / "fixtures/ranks" / name;
}

/// Its elements are `middle - spread` and `middle + spread` in turn.
Tensor batch_around(float middle, float spread = 0, Index rows = 2) {
  Tensor batch(DType::float32, {rows, 32});
  for (float& element : batch.mutable_values<float>()) element = middle + (spread = -spread);
  return batch;
}

Value stateful_noise(GraphBuilder& g, const Input& shape, int seed) {
  return g.apply_op("RandomUniform", {shape}, {{"dtype", DType::float32}, {"seed", seed}, {"seed2", seed}});
}

/// With dropouts and batch norms: built, or as test/fixtures/make_ranks.py describes them.
struct NoisyModel {
  NoisyModel(const mpi::Communicator& ranks, const std::string& kind)
      : g(kind == "built" ? GraphBuilder() : GraphBuilder(load_model(ranks_fixture(kind)))) {
    const std::vector<Value> outputs =
        kind == "built" ? build() : g.call({{"x", x}}, {"seeded", "unseeded", "normalized"});
    if (kind != "built") statistics = g.call({}, {"statistics"}, "statistics")[0];
    seeded = outputs[0];
    unseeded = outputs[1];
    w = g.variable("w", g.random_normal({32}));
    loss = reduce_mean(square((seeded + unseeded + outputs[2]) * w - 1));
    step = mpi::minimize(ranks, loss, Adam{0.01}, {w});
  }

  std::vector<Value> build() {
    std::vector<Value> moving;
    for (const int i : {0, 1, 2, 3}) {
      moving.push_back(
          g.variable("moving" + std::to_string(i), Tensor::of<float>({1}, {i % 2 == 0 ? 0.F : 1.F}), false));
    }
    statistics = concat({moving[0], moving[1], moving[2], moving[3]}, 0);
    const Value one = g.constant(Tensor::of<float>({1}, {1}));
    const Value fused = apply_op("FusedBatchNormV3", {reshape(x, {-1, 4, 8, 1}), one, one, moving[0], moving[1]},
                                 {{"is_training", true}, {"exponential_avg_factor", 0.5F}});
    const Value rows = reshape(x, {-1, 1});
    const Value mean = reduce_mean(rows, 0);
    const Value variance = reduce_mean(square(rows - mean), 0);
    const BuildScope updated = g.control_dependencies(
        {assign(moving[0], fused.output(1)), assign(moving[1], fused.output(2)),
         assign(moving[2], (moving[2] + mean) / 2), assign_add(moving[3], (variance - moving[3]) / 2)});
    return {dropout(x, 0.5), x * stateful_noise(g, shape_of(x), 0),
            reshape(fused, {-1, 32}) + reshape((rows - mean) * rsqrt(variance + 1e-3), {-1, 32})};
  }

  GraphBuilder g;
  Value x = g.input("batch", DType::float32, {-1, 32});
  Value seeded, unseeded, statistics, w, loss, step;
};

TEST_CASE("Each rank draws masks of its own, and rank 0 those of a single process") {
  const mpi::Communicator ranks = new_communicator();
  const std::string kind = GENERATE("built", "keras2", "keras3");
  const bool trains = GENERATE(true, false);
  CAPTURE(kind, trains);
  const NoisyModel net(ranks, kind);
  const Session session(net.g.model(), ranks);
  const Session alone(net.g.model());
  CHECK(difference(session.run({}, {net.w})[0], alone.run({}, {net.w})[0]) == "");

  const std::vector<Feed> feeds{{net.x, batch_around(1)}};
  const std::vector<std::string> targets(trains ? 1 : 0, net.step);
  Tensor last;
  for (int run = 0; run < 3; ++run) {
    const std::vector<Tensor> masks = session.run(feeds, {net.seeded, net.unseeded}, targets);
    for (const Tensor& mask : masks) CHECK(kinds_among(ranks, mask) == ranks.size());
    CHECK(difference(masks[0], alone.run(feeds, {net.seeded, net.unseeded})[0]).empty() == (ranks.rank() == 0));
    if (last) CHECK(difference(masks[0], last) != "");
    last = masks[0];
  }
}

TEST_CASE("Rank 0's checkpoint resumes every rank bit for bit, whatever each has drawn") {
  const mpi::Communicator ranks = new_communicator();
  const std::string kind = GENERATE("built", "keras2", "keras3");
  CAPTURE(kind);
  const NoisyModel net(ranks, kind);
  const auto own = static_cast<float>(ranks.rank());
  const std::vector<Feed> feeds{{net.x, batch_around(own + 2, 1, ranks.rank() + 2)}};
  const auto train = [&](const AnySession& session) {
    session.run(feeds, {}, {net.step});
    std::vector<Tensor> results = session.run(feeds, {net.seeded, net.unseeded, net.loss}, {net.step});
    for (const Tensor& state : session.run({}, {net.w, net.statistics})) results.push_back(state);
    return results;
  };
  const ScratchFolder folder;
  const CheckpointFolder checkpoints(folder / "run");
  const Session unbroken(net.g.model(), ranks);
  train(unbroken);
  for (int run = ranks.rank(); run < 2; ++run) unbroken.run(feeds, {net.loss});  // more often on some ranks
  if (ranks.rank() == 0) checkpoints.save(unbroken, 2);
  const std::vector<Tensor> expected = train(unbroken);

  const Session resumed(net.g.model(), ranks);
  for (int time = 0; time < 2; ++time) {  // in a new session, and in one that has gone further
    REQUIRE(mpi::restore_latest(ranks, checkpoints, resumed) == 2);
    const std::vector<Tensor> results = train(resumed);
    for (std::size_t i = 0; i < results.size(); ++i) CHECK(difference(results[i], expected[i]) == "");
  }

  // With one rank fewer, or the last by itself, each still draws what it would have.
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, ranks.rank() == ranks.size() - 1 ? 1 : 0, 0, &part);
  const mpi::Communicator fewer(part);
  MPI_Comm_free(&part);
  if (ranks.rank() == ranks.size() - 1) return;
  const NoisyModel smaller(fewer, kind);
  const Session session(smaller.g.model(), fewer);
  REQUIRE(mpi::restore_latest(fewer, checkpoints, session) == 2);
  session.run(feeds, {}, {smaller.step});
  CHECK(difference(session.run(feeds, {smaller.seeded}, {smaller.step})[0], expected[0]) == "");
}

TEST_CASE("A batch norm's moving statistics are the mean of the ranks'") {
  const mpi::Communicator ranks = new_communicator();
  const std::string kind = GENERATE("built", "keras2", "keras3");
  const int policy = GENERATE(0, 1, 2);
  CAPTURE(kind, policy);
  const NoisyModel net(ranks, kind);
  ThreadPool pool(2);
  const testing::SimulatedGpu gpu;
  const auto open = [&]() -> AnySession {
    if (policy == 0) return Session(net.g.model(), ranks);
    if (policy == 1) return Session(net.g.model(), Devices(ThreadPoolCpu(pool), ranks), ParallelExecutor(pool));
    return Session(net.g.model(), Devices(gpu, ranks));
  };
  const AnySession session = open();
  const auto own = static_cast<float>(ranks.rank());
  RunMetadata metadata;
  session.run({{net.x, batch_around(10 * own, own + 1)}}, {}, {net.step},
              {.metadata = &metadata, .output_partition_graphs = true});
  for (int step = 0; step < 2; ++step) session.run({{net.x, batch_around(10 * own, own + 1)}}, {}, {net.step});

  const auto n = static_cast<float>(ranks.size());
  const float mean = 5 * (n - 1);
  const float variance = (n + 1) * (2 * n + 1) / 6;
  const float fused_variance = kind == "keras3" ? variance : variance * 64 / 63;  // with Bessel's correction
  const Tensor statistics = session.run({}, {net.statistics})[0];
  const Tensor expected =
      Tensor::of<float>({4}, {mean * 7 / 8, (1 + fused_variance * 7) / 8, mean * 7 / 8, (1 + variance * 7) / 8});
  CHECK(difference(statistics, expected, {1e-5, 0}) == "");
  CHECK(kinds_among(ranks, statistics) == 1);
  CHECK(kinds_among(ranks, session.run({}, {net.w})[0]) == 1);
}

TEST_CASE("A batch norm that moves while gradients accumulate agrees after the step") {
  const mpi::Communicator ranks = new_communicator();
  NoisyModel net(ranks, GENERATE("built", "keras2", "keras3"));
  const Value sum = net.g.variable("sum", Tensor(DType::float32, {32}), false);
  const Value accumulate = assign_add(sum, gradients(net.loss, {net.w})[0]);
  const Value step = apply_gradients(mpi::average(ranks, {sum + 0}), Sgd{}, {net.w});
  const Session session(net.g.model(), ranks);
  session.run({{net.x, batch_around(static_cast<float>(4 * ranks.rank() + 4), 1)}}, {}, {accumulate});
  session.run({}, {}, {step});
  const Tensor statistics = session.run({}, {net.statistics})[0];
  CHECK(statistics.values<float>()[2] == static_cast<float>(ranks.size() + 1));
  CHECK(kinds_among(ranks, statistics) == 1);
  CHECK(kinds_among(ranks, session.run({}, {sum})[0]) == ranks.size());
}

TEST_CASE("A sum of gradients that the step itself adds to loses no rank's part") {
  const mpi::Communicator ranks = new_communicator();
  GraphBuilder g;
  const Value x = g.constant(batch_around(static_cast<float>(ranks.rank())));
  const Value w = g.variable("w", Tensor(DType::float32, {32}));
  const Value sum = g.variable("sum", Tensor(DType::float32, {32}), false);
  const Value scale = rsqrt(reduce_mean(x * 0 + 1, 0));
  const Value accumulate = assign(sum, sum + reduce_sum(x, 0) * scale);
  const BuildScope accumulated = g.control_dependencies({accumulate});
  const Value step = apply_gradients(mpi::average(ranks, {sum + 0}), Sgd{1}, {w});
  const Session session(g.model(), ranks);
  session.run({}, {}, {accumulate});
  session.run({}, {}, {step});
  const auto expected = static_cast<float>(-2 * (ranks.size() - 1));
  CHECK(difference(session.run({}, {w})[0].reshaped({1, 32}), batch_around(expected, 0, 1), {1e-5, 0}) == "");
}

TEST_CASE("A recurrent layer's state and a running total stay each rank's own") {
  const mpi::Communicator ranks = new_communicator();
  GraphBuilder g;
  const Value x = g.input("x", DType::float32, {2, 32});
  const Value state = g.variable("state", Tensor(DType::float32, {2, 32}), false);
  const Value total = g.variable("total", Tensor(DType::float32, {32}), false);
  const Value next = state / 2 + x + reduce_mean(x, 1, true);
  const Value step = mpi::minimize(ranks, reduce_mean(next * g.variable("w", g.random_normal({32}))), Sgd{});
  const std::vector<std::string> targets{step, assign(state, next), assign_add(total, reduce_sum(x, 0))};
  const Session session(g.model(), ranks);
  const auto own = static_cast<float>(ranks.rank());
  for (int run = 0; run < 2; ++run) session.run({{x, batch_around(own)}}, {}, targets);
  CHECK(session.run({}, {state})[0].values<float>()[0] == 3 * own);
  CHECK(session.run({}, {total})[0].values<float>()[0] == 4 * own);
}

TEST_CASE("The ranks start from the same weights without being told to") {
  const mpi::Communicator ranks = new_communicator();
  const bool has_own_seed = GENERATE(false, true);
  GraphBuilder g;
  if (has_own_seed) g.set_seed(ranks.rank());
  const Value x = g.input("x", DType::float32, {-1, 32});
  const Value seeded = g.variable("seeded", stateful_noise(g, {32}, 5));
  const Value unseeded = g.variable("unseeded", stateful_noise(g, {32}, 0));
  const Value built = g.variable("built", g.random_normal({32}));
  const Value mask = dropout(x, 0.5);
  const Value step = mpi::minimize(ranks, reduce_mean(square(mask * seeded * unseeded * built)), Momentum{0.1});
  const Value again = assign(unseeded, stateful_noise(g, {32}, 0));
  const Value all = concat({seeded, unseeded, built}, 0);

  const Session session(g.model(), ranks);
  CHECK(kinds_among(ranks, session.run({}, {all})[0]) == (has_own_seed ? ranks.size() : 1));
  const Session other(g.model(), ranks);
  CHECK(difference(other.run({}, {unseeded})[0], session.run({}, {unseeded})[0]) != "");
  CHECK(kinds_among(ranks, session.run({{x, batch_around(1)}}, {mask}, {step})[0]) == ranks.size());
  CHECK(kinds_among(ranks, session.run({}, {all})[0]) == 1);
  session.run({}, {}, {again});
  CHECK(kinds_among(ranks, session.run({}, {all})[0]) == 1);
}

TEST_CASE("Noise on averaged gradients, a fixed seed and a pipeline's order are the same on all ranks") {
  const mpi::Communicator ranks = new_communicator();
  GraphBuilder g;
  const Value x = g.input("x", DType::float32, {-1, 32});
  const Value w = g.variable("w", Tensor(DType::float32, {32}));
  const Value mean = mpi::average(ranks, gradients(reduce_mean(dropout(x, 0.5) * w), {w}))[0];
  const Value noise = g.random_normal(shape_of(mean)) + stateful_noise(g, {32}, 0);
  const Value step = apply_gradients({mean + noise}, Sgd{}, {w});
  const Value fixed = g.apply_op("StatelessRandomUniform", {{32}, {1, 2}});

  const Attributes element{{"output_types", std::vector{DType::int64}}, {"output_shapes", std::vector{PartialShape{}}}};
  const auto wide = [&](const Input& number) { return cast(g.constant(number), DType::int64); };
  const Value numbers = apply_op("RangeDataset", {wide(0), wide(1000), wide(1)}, element);
  const Value seed = cast(g.random_uniform({1}) * 1e6, DType::int64);
  const Value shuffled = apply_op("ShuffleDataset", {numbers, wide(1000), wide(7), reduce_sum(seed)}, element);
  const Value iterator = g.apply_op("IteratorV2", {}, element);
  const Value start = apply_op("MakeIterator", {shuffled, iterator});
  const Value next = apply_op("IteratorGetNext", {iterator}, element);

  const Session session(g.model(), ranks);
  session.run({}, {}, {start});
  for (int run = 0; run < 3; ++run) {
    for (const Tensor& result : session.run({{x, batch_around(1)}}, {noise, fixed, next}, {step})) {
      CHECK(kinds_among(ranks, result) == 1);
    }
  }
  CHECK(kinds_among(ranks, session.run({}, {w})[0]) == 1);
}

TEST_CASE("A pipeline's map draws a rank's own numbers, unless the ranks divide its results") {
  const mpi::Communicator ranks = new_communicator();
  const Session session(load_model(ranks_fixture(GENERATE("pipelines.pb", "unseeded_pipelines.pb"))), ranks);
  for (const std::string pipeline : {"one_shot", "initialized"}) {
    CAPTURE(pipeline);
    if (pipeline == "initialized") session.run({}, {}, {"init"});
    const std::vector<Tensor> next = session.run({}, {pipeline + "/order", pipeline + "/before", pipeline + "/after"});
    CHECK(kinds_among(ranks, next[0]) == 1);
    CHECK(kinds_among(ranks, next[1]) == 1);
    CHECK(kinds_among(ranks, next[2]) == ranks.size());
  }
}

TEST_CASE("An unseeded shuffle before a shard has a new order each time, and the same on all ranks") {
  const mpi::Communicator ranks = new_communicator();
  const Session session(load_model(ranks_fixture("unseeded_pipelines.pb")), ranks);
  std::vector<Tensor> orders;
  for (int epoch = 0; epoch < 2; ++epoch) {
    session.run({}, {}, {"init"});
    orders.push_back(session.run({}, {"initialized/order"})[0]);
    CHECK(kinds_among(ranks, orders.back()) == 1);
  }
  CHECK(difference(orders[0], orders[1]) != "");
}

TEST_CASE("The first step takes rank 0's counts of steps, frozen layers and weights that are updated by hand") {
  const mpi::Communicator ranks = new_communicator();
  const std::string way = GENERATE("adam", "assign_add", "assign", "velocity");
  CAPTURE(way);
  GraphBuilder g;
  const Value x = g.input("x", DType::float32, {-1, 32});
  const Value w = g.variable("w", Tensor(DType::float32, {32}));
  const Value frozen = g.variable("frozen", Tensor(DType::float32, {32}), false);
  const Value velocity = g.variable("velocity", Tensor(DType::float32, {32}), false);
  const Value count = g.variable("count", Tensor::scalar(1), false);
  const Value loss = reduce_mean(square(x * w + frozen - 1));
  const Value mean = mpi::average(ranks, gradients(loss, {w}))[0];
  const Value first_rate = g.variable("first_rate", Tensor::scalar(1.F), false);
  const Value rate = first_rate / cast(count, DType::float32);
  const Value update = [&] {
    if (way == "adam") return apply_gradients({mean}, Adam{rate}, {w});
    if (way == "assign_add") return assign_add(w, -rate * mean);
    if (way == "assign") return assign(w, w - rate * mean);
    const BuildScope after = g.control_dependencies({assign(velocity, velocity / 2 + mean)});
    return assign_add(w, -rate * velocity);
  }();
  const BuildScope updated = g.control_dependencies({update});
  const Value step = assign_add(count, 1);
  const std::vector<Feed> feeds{{x, batch_around(1, 0.5)}};

  const ScratchFolder folder;
  const CheckpointFolder checkpoints(folder / "run");
  const Value set_up =
      g.group({assign(frozen, g.constant(batch_around(3, 1, 1).reshaped({32}))), assign(first_rate, 0.5F)});
  const Session unbroken(g.model(), ranks);
  unbroken.run(feeds, {}, {set_up});
  unbroken.run(feeds, {}, {step});
  const Session resumed(g.model(), ranks);
  if (ranks.rank() == 0) {
    checkpoints.save(unbroken, 2);
    checkpoints.restore_latest(resumed);
  }
  const PreparedCall call = resumed.prepare({.feeds = {{x, {2, 32}}}, .targets = {step}});
  for (int run = 0; run < 2; ++run) {
    unbroken.run(feeds, {}, {step});
    call.run({batch_around(1, 0.5)}, {});
  }
  for (const Value& variable : {w, frozen, count}) {
    CHECK(difference(resumed.run({}, {variable})[0], unbroken.run({}, {variable})[0]) == "");
  }
}

TEST_CASE("A step leaves each rank the examples that it keeps in a variable, and the values that it averages") {
  const mpi::Communicator ranks = new_communicator();
  GraphBuilder g;
  const auto own = static_cast<float>(ranks.rank());
  const Value x = g.input("x", DType::float32, {2, 32});
  const Value built_in = g.variable("built_in", batch_around(own), false);
  const Value fed = g.variable("fed", batch_around(0), false);
  const Value local = g.variable("local", Tensor::scalar(own));
  const Value w = g.variable("w", Tensor(DType::float32, {32}));
  const std::vector<std::string> targets{assign(fed, x), mpi::minimize(ranks, reduce_mean(square(built_in - w)), Sgd{}),
                                         mpi::minimize(ranks, reduce_mean(square(fed - x * w)), Sgd{}),
                                         assign(local, mpi::average(ranks, {local + 0})[0])};
  const Session session(g.model(), ranks);
  for (const std::string& target : targets) session.run({{x, batch_around(own)}}, {}, {target});
  for (const Tensor& examples : session.run({}, {built_in, fed})) CHECK(difference(examples, batch_around(own)) == "");
  CHECK(session.run({}, {local})[0].item<float>() == static_cast<float>(ranks.size() - 1) / 2);
}

TEST_CASE("Noise in an update is rank 0's, however much each rank has drawn in the step and whatever is fetched") {
  const mpi::Communicator ranks = new_communicator();
  const bool is_by_hand = GENERATE(false, true);
  GraphBuilder g;
  const Value trips = g.input("trips", DType::int32, {});
  const Value w = g.variable("w", Tensor(DType::float32, {32}));
  const Value drawn = g.while_loop(
      {0, g.constant(Tensor(DType::float32, {32}))}, [&](const auto& values) { return values[0] < trips; },
      [&](const auto& values) { return std::vector{values[0] + 1, values[1] + g.random_uniform({32})}; })[1];
  const Value mean = mpi::average(ranks, gradients(reduce_sum(drawn * w), {w}))[0];
  const Value noisy = mean + g.random_normal({32});
  const Value norm = reduce_sum(square(noisy));
  const Value step = is_by_hand ? assign_add(w, -0.1 * noisy) : apply_gradients({noisy}, Sgd{}, {w});
  const Session session(g.model(), ranks);
  for (int run = 0; run < 3; ++run) {
    CHECK(kinds_among(ranks, session.run({{trips, Tensor::scalar(1 + ranks.rank())}}, {norm}, {step})[0]) == 1);
    CHECK(kinds_among(ranks, session.run({}, {w})[0]) == 1);
  }
}

TEST_CASE("Weights that are drawn anew between steps are equal again after the next") {
  const mpi::Communicator ranks = new_communicator();
  NoisyModel net(ranks, "built");
  const Value noise = net.g.random_normal({32});
  const Value redraw = GENERATE(true, false) ? assign(net.w, noise) : assign_add(net.w, noise);
  const Session session(net.g.model(), ranks);
  const std::vector<Feed> feeds{{net.x, batch_around(1, 1)}};
  for (int run = 0; run < 2; ++run) {
    session.run(feeds, {}, {net.step});
    if (ranks.rank() == 0) session.run({}, {noise});
    session.run({}, {}, {redraw});
  }
  session.run(feeds, {}, {net.step});
  CHECK(kinds_among(ranks, session.run({}, {net.w})[0]) == 1);
}

TEST_CASE("A generator's noise is each rank's own while its gradients accumulate") {
  const mpi::Communicator ranks = new_communicator();
  GraphBuilder g;
  const Value w = g.variable("w", g.random_normal({32}));
  const Value sum = g.variable("sum", Tensor(DType::float32, {32}), false);
  const Value gradient = gradients(reduce_mean(square(g.random_normal({4, 32}) * w)), {w})[0];
  const Value accumulate = GENERATE(true, false) ? assign_add(sum, gradient) : assign(sum, sum + gradient);
  const Value step = apply_gradients(mpi::average(ranks, {sum + 0}), Sgd{}, {w});
  const Session session(g.model(), ranks);
  for (int run = 0; run < 2; ++run) {
    session.run({}, {}, {accumulate});
    session.run({}, {}, {step});
    CHECK(kinds_among(ranks, session.run({}, {sum})[0]) == ranks.size());
  }
}

TEST_CASE("What one rank has run alone changes no exchange, and an evaluation writes no batch norm") {
  const mpi::Communicator ranks = new_communicator();
  NoisyModel net(ranks, GENERATE("built", "keras2"));
  const int alone = GENERATE(0, 1);
  const auto own = static_cast<float>(ranks.rank());
  const Value metric = mpi::average(ranks, {reduce_sum(net.statistics) * 0 + own})[0];
  const Value other = net.g.variable("other", Tensor::scalar(0.F));
  const Value step = mpi::minimize(ranks, other * own, Sgd{1}, {other});
  const Value logged = assign_add(net.g.variable("logged", Tensor::scalar(0.F), false), metric);
  const Session session(net.g.model(), ranks);
  const std::vector<Feed> feeds{{net.x, batch_around(own + 1, 1)}};
  const float mean = static_cast<float>(ranks.size() - 1) / 2;

  if (ranks.rank() == alone) session.run(feeds, {net.loss});
  CHECK(session.run({}, {metric}, std::vector<std::string>(ranks.rank() == alone ? 1 : 0, logged))[0].item<float>() ==
        mean);
  session.run({}, {}, {step});
  CHECK(session.run({}, {other})[0].item<float>() == -mean);

  session.run(feeds, {net.loss});
  const Tensor before = session.run({}, {net.statistics})[0];
  CHECK(session.run({}, {metric})[0].item<float>() == mean);
  CHECK(difference(session.run({}, {net.statistics})[0], before) == "");
}

TEST_CASE("A rank whose loop takes more trips than rank 0's never draws a number twice") {
  const mpi::Communicator ranks = new_communicator();
  const bool is_stateful = GENERATE(false, true);
  GraphBuilder g;
  const Value trips = g.input("trips", DType::int32, {});
  const Value w = g.variable("w", Tensor(DType::float32, {2}));
  const Value first = g.constant(Tensor(DType::float32, {0, 2}));
  const Value drawn = g.while_loop(
      {0, first}, [&](const auto& values) { return values[0] < trips; },
      [&](const auto& values) {
        const Value row = is_stateful ? stateful_noise(g, {1, 2}, 5) : g.random_uniform({1, 2});
        return std::vector{values[0] + 1, concat({values[1], row}, 0)};
      })[1];
  const Value step = mpi::minimize(ranks, reduce_sum(drawn * w), Sgd{});
  const Session session(g.model(), ranks);
  const int count = 1 + 2 * ranks.rank();
  std::set<float> seen;
  for (int run = 0; run < 3; ++run) {
    const Tensor rows = session.run({{trips, Tensor::scalar(count)}}, {drawn}, {step})[0];
    seen.insert(rows.values<float>().begin(), rows.values<float>().end());
    CHECK(kinds_among(ranks, Tensor::scalar(rows.values<float>()[0])) == ranks.size());
  }
  CHECK(std::ssize(seen) == 3 * 2 * count);
}

TEST_CASE("A prepared step keeps the ranks together, and one rank may draw more beside a step") {
  const mpi::Communicator ranks = new_communicator();
  NoisyModel net(ranks, "keras2");
  const Value sample = net.g.random_normal({3}) + stateful_noise(net.g, {3}, 0);
  const Session session(net.g.model(), ranks);
  const Tensor batch = batch_around(static_cast<float>(ranks.rank()), 1);
  session.run({{net.x, batch}}, std::vector<std::string>(ranks.rank() == 0 ? 1 : 0, sample), {net.step});
  const Tensor before = session.run({}, {net.statistics})[0];
  const PreparedCall call = session.prepare({.feeds = {{net.x, {2, 32}}}, .targets = {net.step}});
  CHECK(difference(session.run({}, {net.statistics})[0], before) == "");
  call.run({batch}, {});
  const Tensor after = session.run({}, {net.statistics})[0];
  CHECK(difference(after, before) != "");
  CHECK(kinds_among(ranks, after) == 1);
}

}  // namespace
}  // namespace runnel::test
