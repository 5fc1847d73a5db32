#include "support.hpp"
#include "support/scratch_folder.hpp"

#include <runnel/mpi/training.hpp>
#include <runnel/train.hpp>

#include <algorithm>
#include <fstream>

namespace runnel::test {
namespace {

/// With a filter, a table whose gradient is sparse, a matrix, and a variable that the loss does not need.
struct Learner {
  explicit Learner(int seed) {
    g.set_seed(seed);
    const Value maps = max_pool(relu(conv2d(images, g.variable("filter", g.glorot_uniform({3, 3, 2, 4})))), 2);
    const Value hidden = reshape(maps, {-1, 36}) + gather(g.variable("table", g.glorot_uniform({5, 36})), labels);
    const Value logits = matmul(tanh(hidden), g.variable("matrix", g.glorot_uniform({36, 5}))) +
                         g.variable("bias", g.random_normal({5}));
    g.variable("unused", g.random_normal({2}));
    loss = reduce_mean(softmax_cross_entropy(logits, labels));
  }

  std::vector<Tensor> weights(const AnySession& session) {
    const std::vector<Value> variables = g.trainable_variables();
    return session.run({}, {variables.begin(), variables.end()});
  }

  /// One pass over 96 examples, of which each step takes 24 among all the ranks.
  void train(const AnySession& session, const Value& step, int ranks, int rank) const {
    Tensor classes(DType::int32, {96});
    for (int i = 0; i < 96; ++i) classes.mutable_values<int>()[i] = i * i % 5;
    const auto examples = data::tensor_slices(random_floats({96, 6, 6, 2}), classes).shuffle(96, 1);
    for (const auto& [x, y] : examples.shard(ranks, rank).batch(24 / ranks).repeat(5).iterate()) {
      session.run({{images, x}, {labels, y}}, {}, {step});
    }
  }

  GraphBuilder g;
  Value images = g.input("images", DType::float32, {-1, 6, 6, 2});
  Value labels = g.input("labels", DType::int32, {-1});
  Value loss;
};

TEST_CASE("The ranks reach the weights that one process reaches on the combined batch", "[weights]") {
  const mpi::Communicator ranks = new_communicator();
  const int kind = GENERATE(0, 1, 2, 3);
  CAPTURE(kind);
  const std::vector<Optimizer> optimizers{Adam{0.01}, Sgd{0.1}, Momentum{0.1}, Adagrad{0.1}};
  Learner alone(0);
  const Value lone_step = minimize(alone.loss, optimizers[kind]);
  const Session lone_session(alone.g.model());
  const std::vector<Tensor> initial = alone.weights(lone_session);
  alone.train(lone_session, lone_step, 1, 0);
  const std::vector<Tensor> expected = alone.weights(lone_session);

  Learner own(ranks.rank());
  const std::vector<Value> variables = own.g.trainable_variables();
  // Each gradient alone, some in buckets, or all in one.
  const Value step = kind == 0 ? mpi::minimize(ranks, own.loss, optimizers[kind])
                               : apply_gradients(mpi::average(ranks, gradients(own.loss, variables), 500 * (kind - 1)),
                                                 optimizers[kind], variables);
  const Session session(own.g.model(), ranks);
  mpi::broadcast_variables(ranks, session);
  own.train(session, step, ranks.size(), ranks.rank());

  const std::vector<Tensor> weights = own.weights(session);
  for (std::size_t i = 0; i < weights.size(); ++i) {
    CAPTURE(variables[i].name());
    CHECK(difference(weights[i], expected[i], {0, 1e-5}) == "");
    CHECK(difference(weights[i], ranks.broadcast(weights[i])) == "");
    CHECK(difference(weights[i], initial[i], {0, 1e-2}).empty() == (variables[i].name() == "unused"));
  }
}

TEST_CASE("A bucket leaves while the backward pass goes on, and is awaited after it") {
  const mpi::Communicator ranks = new_communicator();
  Learner own(0);
  const std::vector<Value> variables = own.g.trainable_variables();
  const Value step = apply_gradients(mpi::average(ranks, gradients(own.loss, variables), 500), Sgd(), variables);
  RunMetadata metadata;
  Session(own.g.model(), ranks)
      .run({{own.images, random_floats({2, 6, 6, 2})}, {own.labels, Tensor(DType::int32, {2})}}, {}, {step},
           {.metadata = &metadata});
  std::vector<std::string> order;
  for (const TraceEvent& event : metadata.step_stats) {
    const std::string op = event.label->nodes.empty() ? "" : event.label->nodes[0].op;
    if (op.find("Collective") != std::string::npos || op == "Conv2DBackpropFilter") order.push_back(op);
  }
  // The matrix and the table go alone, and the bias waits for the filter.
  CHECK(order == std::vector<std::string>{"_CollectiveStart", "_CollectiveStart", "Conv2DBackpropFilter",
                                          "_CollectiveStart", "CollectiveReduceV2", "CollectiveReduceV2",
                                          "CollectiveReduceV2"});
}

TEST_CASE("Values of several dtypes, and of unknown shapes, are averaged") {
  const mpi::Communicator ranks = new_communicator();
  GraphBuilder g;
  const Value x = g.input("x", DType::float32, {-1});
  const Value sum = reduce_sum(x);
  const std::vector<Value> means = mpi::average(ranks, {x, sum, Value(), cast(sum, DType::float64), sum});
  CHECK(!means[2].has_value());
  const auto own = static_cast<float>(ranks.rank());
  const std::vector<Tensor> results =
      Session(g.model(), ranks).run({{x, Tensor::of<float>({2}, {own, 1})}}, {means[0], means[1], means[3], means[4]});
  const float mean = static_cast<float>(ranks.size() - 1) / 2;
  CHECK(elements<float>(results[0]) == std::vector{mean, 1.F});
  CHECK(difference(results[1], Tensor::scalar(mean + 1)) == "");
  CHECK(difference(results[2], Tensor::scalar(mean + 1.0)) == "");
  CHECK(difference(results[3], results[1]) == "");
  check_error([&] { mpi::average(ranks, {shape_of(x)}); }, Code::invalid_argument, {"training_test.cpp", "int32"});
}

TEST_CASE("Averages of one shape that the ranks fetch in different orders are not blended") {
  const mpi::Communicator ranks = new_communicator();
  GraphBuilder g;
  const Value x = g.input("x", DType::float32, {});
  std::vector<std::string> means{mpi::average(ranks, {x})[0], mpi::average(ranks, {x + 1})[0]};
  if (ranks.rank() == 1) std::ranges::reverse(means);
  check_error([&] { Session(g.model(), ranks).run({{x, Tensor::scalar(1.F)}}, means); }, Code::invalid_argument,
              {"one order", "fetches"});
}

TEST_CASE("Rank 0 alone reads a checkpoint, and all get its variables and tables, or all an error") {
  const mpi::Communicator ranks = new_communicator();
  GraphBuilder g;
  const Value word = g.variable("word", Tensor::scalar(std::to_string(ranks.rank())));
  const Value table =
      g.apply_op("MutableHashTableV2", {}, {{"key_dtype", DType::string}, {"value_dtype", DType::int32}});
  const Value insert = apply_op("LookupTableInsertV2", {table, word, 7});
  const Value found = apply_op("LookupTableFindV2", {table, word, -1});
  const ScratchFolder folder;  // of this rank alone
  const CheckpointFolder checkpoints(folder / "run");

  const Session first(g.model());
  CHECK(!mpi::restore_latest(ranks, checkpoints, first));
  CHECK(first.run({}, {word})[0].item<std::string>() == "0");
  first.run({}, {}, {insert});
  if (ranks.rank() == 0) checkpoints.save(first, 12);

  const Session second(g.model());
  CHECK(mpi::restore_latest(ranks, checkpoints, second) == 12);
  CHECK(second.run({}, {found})[0].item<int>() == 7);

  if (ranks.rank() == 0) std::ofstream(folder / "run/checkpoint") << "\n";
  check_error([&] { mpi::restore_latest(ranks, checkpoints, second); },
              ranks.rank() == 0 ? Code::data_loss : Code::aborted, {ranks.rank() == 0 ? "no latest" : "rank 0"});

  g.variable("w", Tensor(DType::float32, {ranks.rank() == 1 ? 3 : 2}));
  check_error([&] { mpi::broadcast_variables(ranks, Session(g.model())); },
              ranks.rank() == 1 ? Code::invalid_argument : Code::aborted,
              {ranks.rank() == 1 ? R"(rank 1 has the variable "w" of float32 [3])" : "rank 1 has failed"});
}

}  // namespace
}  // namespace runnel::test
