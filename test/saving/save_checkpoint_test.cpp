#include "support.hpp"
#include "support/simulation.hpp"

namespace runnel::test {
namespace {

SmallSession new_network() { return SmallSession(Model(network_to_save())); }

}  // namespace

TEST_CASE("a resumed run continues bit for bit like an unbroken one") {
  const ScratchFolder folder;
  const bool is_seeded = GENERATE(true, false);
  const Graph graph =
      is_seeded ? network_to_save()
                : with_node(network_to_save(), {"noise", "RandomUniform", {"shape"}, {{"dtype", DType::float32}}});
  const SmallSession unbroken = trained_network(3, graph);
  save_checkpoint(unbroken, folder / "new folder/model");
  train_network(unbroken, 4);

  const SmallSession resumed{Model(graph)};
  restore_checkpoint(resumed, folder / "new folder/model");
  CHECK(network_state(resumed) != network_state(unbroken));
  train_network(resumed, 4);
  CHECK(network_state(resumed) == network_state(unbroken));

  // The plans that are already made go back too.
  restore_checkpoint(resumed, folder / "new folder/model");
  train_network(resumed, 4);
  CHECK(network_state(resumed) == network_state(unbroken));
}

TEST_CASE("a restore rewinds the random ops that had not run at the save") {
  const ScratchFolder folder;
  const SmallSession session = trained_network(0);
  save_checkpoint(session, folder / "model");
  train_network(session, 2);
  restore_checkpoint(session, folder / "model");
  train_network(session, 1);
  CHECK(network_state(session) == network_state(trained_network(1)));
}

TEST_CASE("a restore reaches prepared calls, and variables on an accelerator") {
  const ScratchFolder folder;
  const Tensor value = Tensor::of<float>({2}, {1, 2});
  const Graph graph = graph_of({on("/gpu:0", variable_node("v", {2})),
                                constant("c", value),
                                {"set", "AssignVariableOp", {"v", "c"}},
                                {"add", "AssignAddVariableOp", {"v", "c"}},
                                read_node("read", "v")});
  const AnySession on_gpu = session_on({SimulatedGpu()}, graph);
  on_gpu.run({}, {}, {"set"});
  on_gpu.run({}, {}, {"add"});
  save_checkpoint(on_gpu, folder / "model");
  on_gpu.run({}, {}, {"add"});
  restore_checkpoint(on_gpu, folder / "model");
  on_gpu.run({}, {}, {"add"});
  CHECK(elements<float>(on_gpu.run({}, {"read"})[0]) == std::vector<float>{3, 6});

  const SmallSession on_cpu{Model(graph)};
  on_cpu.run({}, {}, {"set"});
  PreparedCall call = on_cpu.prepare({.fetches = {"read"}});
  restore_checkpoint(on_cpu, folder / "model");
  std::vector<float> result(2);
  call.run({}, {result});
  CHECK(result == std::vector<float>{2, 4});
}

TEST_CASE("a restore that fails names the cause, and changes nothing") {
  const ScratchFolder folder;
  save_checkpoint(trained_network(1), folder / "model");
  const auto check_refusal = [&](const Graph& graph, Code code, std::string_view cause) {
    const SmallSession session = trained_network(2, graph);
    const std::string before = network_state(session);
    check_error([&] { restore_checkpoint(session, folder / "model"); }, code, {"model", cause});
    CHECK(network_state(session) == before);
  };
  Graph larger = network_to_save();
  larger.add(variable_node("z", {3}));
  check_refusal(larger, Code::not_found, "no value for the variable \"z\"");

  SmallSession wider = trained_network(1, larger);
  wider.extend(graph_of({constant("c", Tensor(DType::float32, {3})), {"set", "AssignVariableOp", {"z", "c"}}}));
  wider.run({}, {}, {"set"});
  save_checkpoint(wider, folder / "model");
  check_refusal(with_node(larger, variable_node("z", {4})), Code::invalid_argument,
                "\"z\" is float32 [4], but the checkpoint holds float32 [3]");
  check_refusal(with_node(larger, variable_node("z", {3}, DType::int32)), Code::invalid_argument, "is int32 [3]");

  std::string data = bytes_of(folder / "model.data-00000-of-00001");
  data.back() ^= 1;
  folder.write("model.data-00000-of-00001", data);
  check_refusal(larger, Code::data_loss, "checksum");
  std::filesystem::remove(folder / "model.index");
  check_refusal(larger, Code::not_found, "model.index");
}

TEST_CASE("a save that makes no sense is refused") {
  const ScratchFolder folder;
  const Graph unset = graph_of({variable_node("v", {})});
  check_error([&] { save_checkpoint(SmallSession(Model(unset)), folder / "m"); }, Code::failed_precondition,
              {"initialised"});
  check_error([&] { save_checkpoint(SmallSession(Model(graph_of({placeholder("x")}))), folder / "m"); },
              Code::failed_precondition, {"no variable"});
  check_error([&] { save_checkpoint(trained_network(0), folder / ""); }, Code::invalid_argument, {"end in a name"});
  check_error([&] { CheckpointFolder(folder.path(), 0); }, Code::invalid_argument, {"at least one"});
  check_error([&] { CheckpointFolder(folder.path()).save(trained_network(0), -1); }, Code::invalid_argument,
              {"negative"});
  CHECK(files_in(folder.path()).empty());
}

TEST_CASE("saving over a checkpoint leaves the two usual files") {
  const ScratchFolder folder;
  std::filesystem::copy(fixture("tensors"), folder.path());
  folder.write("saved.data-notes", "mine");
  for (int steps = 1; steps <= 3; ++steps) {
    save_checkpoint(trained_network(steps), folder / "saved");
    CHECK(files_in(folder.path()) == FileNames{"saved.index", "saved.data-00000-of-00001", "saved.data-notes", "v1"});
    const SmallSession session = new_network();
    restore_checkpoint(session, folder / "saved");
    CHECK(network_state(session) == network_state(trained_network(steps)));
  }
}

TEST_CASE("a GraphDef takes its variables and its tables from a checkpoint by name") {
  const ScratchFolder folder;
  const SmallSession session = trained_network(2);
  save_checkpoint(session, folder / "model");
  write_graph_def(folder / "graph.pb", network_to_save());
  CHECK(network_state(SmallSession(load_model(folder / "graph.pb", {.checkpoint = folder / "model"}))) ==
        network_state(session));
}

TEST_CASE("a loaded model's checkpoint can be given to load_model") {
  const ScratchFolder folder;
  SECTION("with TensorFlow 1's saver, and a partitioned variable") {
    SmallSession session(load_model(fixture("tf1")));
    Graph more = graph_of({constant("new", Tensor::of<float>({2}, {7, 8})), {"set", "Assign", {"w/part_1", "new"}}});
    more.set_producer_version(load_model(fixture("tf1")).graph().producer_version());
    session.extend(more);
    session.run({}, {}, {"set"});
    save_checkpoint(session, folder / "tuned");

    const SmallSession loaded(load_model(fixture("tf1"), {.checkpoint = folder / "tuned"}));
    const SmallSession restored(load_model(fixture("tf1")));
    restore_checkpoint(restored, folder / "tuned");
    for (const SmallSession* other : {&loaded, &restored}) {
      CHECK(elements<float>(other->run(Tensor::of<float>({5}, {1, 1, 1, 1, 1}))) ==
            std::vector<float>{1.5, 2.5, 7.5, 8.5, 5.5});
    }
  }
  SECTION("with TensorFlow 2's, from another folder") {
    const SmallSession session(load_model(fixture("tf2")));
    session.call("update", {{"scale", Tensor::of<float>({2}, {4, 5})}});
    save_checkpoint(session, folder / "tuned");
    std::filesystem::copy(fixture("tf2"), folder / "moved", std::filesystem::copy_options::recursive);

    const SmallSession loaded(load_model(folder / "moved", {.checkpoint = folder / "tuned"}));
    const SmallSession restored(load_model(folder / "moved"));
    restore_checkpoint(restored, folder / "tuned");
    for (const SmallSession* other : {&loaded, &restored}) {
      CHECK(elements<float>(other->run(Tensor::of<float>({1, 2}, {1, 10}))) == std::vector<float>{4, 50});
      CHECK(other->call("update", {{"scale", Tensor(DType::float32, {2})}}).at("note").item<std::string>() ==
            "an asset");
    }
    check_error([&] { restore_checkpoint(session, fixture("tf2/variables/variables")); }, Code::not_found,
                {"LoadOptions::checkpoint"});
  }
}

TEST_CASE("a checkpoint folder keeps its last few, and removes nothing else") {
  const ScratchFolder folder;
  const SmallSession session = trained_network(0);
  CHECK(!CheckpointFolder(folder / "absent").restore_latest(session));
  CHECK(!CheckpointFolder(folder.path()).restore_latest(session));
  save_checkpoint(session, folder / "step-0");  // a name like its own, but not in its list
  folder.write("step-1.txt", "notes");
  for (const int step : {1, 2, 10, 11, 11}) {
    train_network(session, 1);
    CHECK(CheckpointFolder(folder.path(), 2).save(session, step) == folder / ("step-" + std::to_string(step)));
  }
  CHECK(files_in(folder.path()) == FileNames{"checkpoint", "step-0.index", "step-0.data-00000-of-00001", "step-1.txt",
                                             "step-10.index", "step-10.data-00000-of-00001", "step-11.index",
                                             "step-11.data-00000-of-00001"});
  CHECK(bytes_of(folder / "checkpoint") ==
        "model_checkpoint_path: \"step-11\"\n"
        "all_model_checkpoint_paths: \"step-10\"\nall_model_checkpoint_paths: \"step-11\"\n");
  const SmallSession resumed = new_network();
  CHECK(CheckpointFolder(folder.path()).restore_latest(resumed) == 11);
  CHECK(network_state(resumed) == network_state(session));

  // The latest is the one saved last, whatever its step.
  CheckpointFolder(folder.path(), 1).save(session, 5);
  CHECK(CheckpointFolder(folder.path()).restore_latest(resumed) == 5);
  CHECK(files_in(folder.path()).size() == 6);

  folder.write("checkpoint", "");
  check_error([&] { CheckpointFolder(folder.path()).restore_latest(resumed); }, Code::data_loss, {"\"checkpoint\""});
}

TEST_CASE("a checkpoint folder clears away what a killed save has left") {
  const ScratchFolder folder;
  const SmallSession session = trained_network(0);
  const CheckpointFolder checkpoints(folder.path(), 2);
  checkpoints.save(session, 1);
  save_checkpoint(session, folder / "step-2");
  folder.write(".checkpoint.journal", R"(all_model_checkpoint_paths: "step-1" model_checkpoint_path: "step-2")");
  for (const char* name : {"step-1.data-00000-of-00002", ".step-1.index.saving", ".checkpoint.saving"}) {
    folder.write(name, "half");
  }
  CHECK(checkpoints.restore_latest(session) == 1);
  checkpoints.save(session, 3);
  CHECK(files_in(folder.path()) == FileNames{"checkpoint", "step-1.index", "step-1.data-00000-of-00001", "step-3.index",
                                             "step-3.data-00000-of-00001"});
}

TEST_CASE("a checkpoint folder takes over from TensorFlow") {
  const ScratchFolder folder;
  std::filesystem::copy(fixture("training"), folder.path());
  const SmallSession session(load_model(fixture("training/graph.pb")));
  const CheckpointFolder checkpoints(folder.path(), 1);
  CHECK(checkpoints.restore_latest(session) == 3);
  checkpoints.save(session, 4);
  CHECK(files_in(folder.path()).contains("model-3.index"));

  const SmallSession loaded(load_model(fixture("training/graph.pb"), {.checkpoint = folder.path()}));
  CHECK(elements<float>(loaded.run({{"x", Tensor::of<float>({5}, {1, 1, 1, 1, 1})}}, {"y"})[0]) ==
        std::vector<float>{1.5, 2.5, 3.5, 4.5, 5.5});
}

// tools/check_saving.py shows that TensorFlow opens the same files.
TEST_CASE("what earlier releases saved still opens") {
  int releases = 0;
  for (const auto& release : std::filesystem::directory_iterator(RUNNEL_TEST_DIR "/fixtures/saved")) {
    if (!release.is_directory()) continue;
    const std::filesystem::path& folder = release.path();
    CAPTURE(folder, ++releases);
    const SmallSession resumed = new_network();
    CHECK(CheckpointFolder(folder / "run").restore_latest(resumed) == 3);
    train_network(resumed, 1);
    CHECK(difference(resumed.run({}, {"read_w"})[0], read_npy(folder / "next_w.npy")).empty());

    const SmallSession served(load_model(folder / "model"));
    const auto results = served.call("serving_default", {{"input", read_npy(folder / "x.npy")}});
    CHECK(difference(results.at("dense"), read_npy(folder / "y.npy"), {.relative = 1e-6}).empty());
    CHECK(difference(results.at("recurrent"), read_npy(folder / "looped.npy"), {.relative = 1e-6}).empty());
    CHECK(served.call("lookup", {{"text", Tensor::scalar<std::string>("steps")}}).at("number").item<std::int64_t>() ==
          3);
  }
  CHECK(releases > 0);
}

}  // namespace runnel::test
