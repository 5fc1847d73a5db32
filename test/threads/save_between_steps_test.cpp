#include "probe.hpp"
#include "support/checks.hpp"
#include "support/scratch_folder.hpp"

#include <runnel/train/checkpoint.hpp>

#include <future>

namespace runnel::test {
namespace {

using namespace std::chrono_literals;

/// "step" adds 1 to "a", calls the action, and adds 1 to "b". "save" writes both with the model's own op.
Model two_counters(const Probe::Action& in_the_middle, const std::filesystem::path& prefix) {
  const Attributes scalar{{"dtype", DType::float32}, {"shape", PartialShape{}}};
  const Attributes floats{{"dtype", DType::float32}};
  Node middle = Probe::node("middle", "fed", in_the_middle);
  middle.inputs.emplace_back("^add_a");
  return Model(graph_of({{"a", "VarHandleOp", {}, scalar},
                         {"b", "VarHandleOp", {}, scalar},
                         placeholder("fed"),
                         constant("zero", Tensor::scalar(0.0F)),
                         {"clear_a", "AssignVariableOp", {"a", "zero"}},
                         {"clear_b", "AssignVariableOp", {"b", "zero"}},
                         {"add_a", "AssignAddVariableOp", {"a", "fed"}, floats},
                         middle,
                         {"step", "AssignAddVariableOp", {"b", "middle"}, floats},
                         {"read_a", "ReadVariableOp", {"a"}, floats},
                         {"read_b", "ReadVariableOp", {"b"}, floats},
                         constant("prefix", Tensor::scalar(prefix.string())),
                         constant("names", Tensor::of<std::string>({2}, {"a", "b"})),
                         constant("slices", Tensor(DType::string, {2})),
                         {"save", "SaveV2", {"prefix", "names", "slices", "read_a", "read_b"}}}));
}

/// A session of `two_counters` that may write in its folder.
struct Counters {
  explicit Counters(const Probe::Action& action)
      : session(load_model_from_memory(serialize_graph_def(two_counters(action, prefix).graph()),
                                       {.allow_write = {folder.path()}}),
                ThreadPoolCpu(pool), ParallelExecutor(pool)) {
    session.run({}, {}, {"clear_a", "clear_b"});
  }

  void step(const RunOptions& options = {}) const {
    session.run({{"fed", Tensor::scalar(1.0F)}}, {}, {"step"}, options);
  }
  std::vector<float> values() const {
    const std::vector<Tensor> both = session.run({}, {"read_a", "read_b"});
    return {both[0].item<float>(), both[1].item<float>()};
  }

  ScratchFolder folder;
  std::filesystem::path prefix = folder / "saved";
  ThreadPool pool{2};
  ProbedSession session;
};

}  // namespace

TEST_CASE("a save waits for the step that is under way") {
  std::atomic<int> steps = 0;
  std::atomic<bool> may_finish = false;
  const Probe::Action hold = [&](const Call& /*call*/) {
    ++steps;
    eventually([&] { return may_finish.load(); });
  };
  const Counters counters(hold);
  const bool by_own_op = GENERATE(false, true);
  auto first = std::async(std::launch::async, [&] { counters.step(); });
  REQUIRE(eventually([&] { return steps == 1; }));
  auto save = std::async(std::launch::async, [&] {
    by_own_op ? void(counters.session.run({}, {}, {"save"})) : save_checkpoint(counters.session, counters.prefix);
  });
  CHECK(save.wait_for(50ms) == std::future_status::timeout);
  CHECK(counters.values() == std::vector<float>{1, 0});  // a run that only reads waits for nobody
  may_finish = true;
  first.get();
  save.get();
  counters.step();
  restore_checkpoint(counters.session, counters.prefix);
  CHECK(counters.values() == std::vector<float>{1, 1});
}

TEST_CASE("saves and restores get their turn among steps that always overlap") {
  const Probe::Action pause = [](const Call& /*call*/) { std::this_thread::sleep_for(200us); };
  const Probe::Action nothing = [](const Call& /*call*/) {};
  const Counters counters(pause);
  const Counters reader(nothing);
  const auto train = [&](const std::stop_token& stop) {
    while (!stop.stop_requested()) counters.step();
  };
  {
    const std::array trainers{std::jthread(train), std::jthread(train), std::jthread(train)};
    for (int i = 0; i < 20; ++i) {
      save_checkpoint(counters.session, counters.prefix);
      restore_checkpoint(reader.session, counters.prefix);
      CHECK(reader.values()[0] == reader.values()[1]);
      restore_checkpoint(counters.session, counters.prefix);
    }
  }
  CHECK(counters.values()[0] == counters.values()[1]);
}

TEST_CASE("a step cannot save its own session, but can run it again") {
  const Counters* counters = nullptr;
  int depth = 0;
  const Probe::Action reenter = [&](const Call& /*call*/) {
    if (depth++ > 0) return;
    check_error([&] { save_checkpoint(counters->session, counters->prefix); }, Code::failed_precondition,
                {"inside a run"});
    counters->step({.on_calling_thread = true});
  };
  const Counters made(reenter);
  counters = &made;
  made.step({.on_calling_thread = true});
  CHECK(made.values() == std::vector<float>{2, 2});
}

}  // namespace runnel::test
