// Replays the pipelines that test/fixtures/make_datasets.py recorded from TensorFlow.

#include "support/checks.hpp"
#include "support/scratch_folder.hpp"

#include <runnel/runnel.hpp>
#include <runnel/testing/simulated_gpu.hpp>
#include <runnel/train/checkpoint.hpp>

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
  CHECK(count == 33);
  const std::vector<Tensor> local = session.run({}, {"local", "expected_local"});
  CHECK(difference(local[0], local[1]) == "");
  const std::vector<Tensor> loops = session.run({}, {"loops", "expected_loops"});
  CHECK(difference(loops[0], loops[1]) == "");
}

Model recorded_pipelines() {
  return load_model(dataset_fixtures() / "pipelines.pb", {.allow_read = {dataset_fixtures()}});
}

/// The next element of a pipeline, or the code of its error.
std::string next_in(const AnySession& session, const std::string& scope) try {
  return to_string(session.run({}, {scope + "/next"})[0]);
} catch (const Error& error) {
  return std::string(to_string(error.code()));
}

std::string rest_in(const AnySession& session, const std::string& scope) {
  std::string rest;
  for (int step = 0; step < 20 && !rest.ends_with("OutOfRange"); ++step) rest += ' ' + next_in(session, scope);
  return rest;
}

}  // namespace

TEST_CASE("Pipelines of dataset ops give what TensorFlow gave, and go on after errors as it does") {
  const Model model = recorded_pipelines();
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
  session.run({}, {}, {"lines/init"});
  check_error([&] { session.run({}, {"lines/next"}); }, Code::permission_denied, {"lines.bin"});
  check_error([&] { session.run({}, {}, {"cached_file/init"}); }, Code::permission_denied, {"cache"});
}

TEST_CASE("A cache is written only where its model may write, and is read from there later") {
  const ScratchFolder folder;
  const auto read_with = [&](const LoadOptions& options) {
    const Session session(load_model(dataset_fixtures() / "pipelines.pb", options));
    session.run({{"cached_file/prefix", Tensor::scalar((folder / "cache").string())}}, {}, {"cached_file/init"});
    return elements<std::string>(session.run({}, {"cached_file/next"})[0]);
  };
  const std::vector<std::string> expected{"00", "11", "22"};
  check_error([&] { read_with({.allow_read = {folder.path()}}); }, Code::permission_denied, {"may not write"});
  CHECK(std::filesystem::is_empty(folder.path()));
  CHECK(read_with({.allow_write = {folder.path()}}) == expected);
  CHECK(read_with({.allow_read = {folder.path()}}) == expected);
  folder.write("cache.data-00000-of-00001", "damaged");
  check_error([&] { read_with({.allow_read = {folder.path()}}); }, Code::data_loss, {"cache.data"});
}

TEST_CASE("A restored iterator goes on with the next element, in a new session and in the same one") {
  const Model model = recorded_pipelines();
  const ScratchFolder folder;
  ThreadPool pool(3);
  for (const std::string scope : {"shuffled", "unseeded", "unseeded_once", "unseeded_inside", "unseeded_captured",
                                  "records", "lines", "loop", "filtered", "variable", "call_error", "input_error",
                                  "interleave_error", "unbatched", "window_error", "older_cache", "scanned"}) {
    const Session saved(model, ThreadPoolCpu(pool));
    const Session resumed(model, ThreadPoolCpu(pool));
    for (const int steps : {0, 1, 2, 5}) {
      CAPTURE(scope, steps);
      saved.run({}, {}, {"initialise", scope + "/init"});
      for (int step = 0; step < steps; ++step) next_in(saved, scope);
      save_checkpoint(saved, folder / "first");
      const std::string rest = rest_in(saved, scope);

      resumed.run({}, {}, {scope + "/init"});
      restore_checkpoint(resumed, folder / "first");
      save_checkpoint(resumed, folder / "second");
      CHECK(rest_in(resumed, scope) == rest);
      restore_checkpoint(saved, folder / "second");
      CHECK(rest_in(saved, scope) == rest);
    }
  }
}

TEST_CASE("A one-shot iterator resumes by itself, and an initialiser starts any other again") {
  const Model model = recorded_pipelines();
  const ScratchFolder folder;
  const auto next_low = [](const AnySession& session) {
    return session.run({{"handle", session.run({}, {"low"})[0]}}, {"chosen"})[0].item<Index>();
  };
  const Session saved(model);
  saved.run({}, {}, {"initialise", "loop/init"});
  const std::string first = next_in(saved, "loop");
  CHECK(next_low(saved) == 0);
  save_checkpoint(saved, folder / "first");

  const Session unread(model);
  restore_checkpoint(unread, folder / "first");
  save_checkpoint(unread, folder / "second");
  unread.run({}, {}, {"loop/init"});
  CHECK(next_in(unread, "loop") == first);

  const Session resumed(model);
  restore_checkpoint(resumed, folder / "second");
  CHECK(next_low(resumed) == 1);
}

}  // namespace runnel::test
