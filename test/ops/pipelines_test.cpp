// Replays the pipelines that test/fixtures/make_datasets.py recorded from TensorFlow.

#include "support/checks.hpp"

#include <runnel/runnel.hpp>
#include <runnel/testing/simulated_gpu.hpp>

#include <filesystem>

namespace runnel::test {
namespace {

std::filesystem::path dataset_fixtures() { return std::filesystem::path(RUNNEL_TEST_DIR) / "fixtures/datasets"; }

template <class AnySession>
void replay_pipeline(const AnySession& session, const Graph& graph, const std::string& scope) {
  bool has_ended = true;
  for (int k = 0; const Node* step = graph.find(detail::format("{}step{}", scope, k)); ++k) {
    CAPTURE(scope, k);
    if (has_ended) session.run({}, {}, {scope + "init"});
    Tensor got;
    try {
      got = session.run({}, {scope + "next"})[0];
      has_ended = false;
    } catch (const Error& error) {
      UNSCOPED_INFO(error.what());
      got = Tensor::scalar(std::string(to_string(error.code())));
      has_ended = error.code() == Code::out_of_range;
    }
    CHECK(difference(got, step->attributes.get<Tensor>("value")) == "");
  }
}

template <class AnySession>
void replay_pipelines(const AnySession& session, const Graph& graph) {
  constexpr std::string_view marker = "step0";
  session.run({}, {}, {"initialise"});
  int count = 0;
  for (const Node& node : graph.nodes()) {
    if (!node.name.ends_with(marker)) continue;
    replay_pipeline(session, graph, node.name.substr(0, node.name.size() - marker.size()));
    ++count;
  }
  CHECK(count == 13);
  const std::vector<Tensor> local = session.run({}, {"local", "expected_local"});
  CHECK(difference(local[0], local[1]) == "");
}

}  // namespace

TEST_CASE("Pipelines of dataset ops give what TensorFlow gave, and go on after errors as it does") {
  const Model model = load_model(dataset_fixtures() / "pipelines.pb", {.allow_read = {dataset_fixtures()}});
  ThreadPool pool(3);
  replay_pipelines(Session(model, Options{.optimize = false}), model.graph());
  replay_pipelines(Session(model, ThreadPoolCpu(pool), ParallelExecutor(pool)), model.graph());
  replay_pipelines(Session(model, Devices(testing::SimulatedGpu(), ThreadPoolCpu(pool))), model.graph());
}

TEST_CASE("A string handle chooses among a session's one-shot iterators") {
  const Session session(load_model(dataset_fixtures() / "pipelines.pb"));
  const auto next_of = [&](const Tensor& handle) {
    return session.run({{"handle", handle}}, {"chosen"})[0].item<Index>();
  };
  const std::vector<Tensor> handles = session.run({}, {"low", "high"});
  CHECK(next_of(handles[0]) == 0);
  CHECK(next_of(handles[1]) == 10);
  CHECK(difference(session.run({}, {"low"})[0], handles[0]) == "");
  CHECK(next_of(handles[0]) == 1);
  check_error([&] { next_of(Tensor::scalar<std::string>("other")); }, Code::invalid_argument, {"\"other\"", "handle"});
}

TEST_CASE("A pipeline reads only the files that its model may") {
  const Session session(Model(load_model(dataset_fixtures() / "pipelines.pb").graph()));
  session.run({}, {}, {"records/init"});
  check_error([&] { session.run({}, {"records/next"}); }, Code::permission_denied, {"examples.tfrecord"});
}

}  // namespace runnel::test
