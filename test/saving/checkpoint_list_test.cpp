// Folders whose file `checkpoint` is lost, stale, or names more than a file.

#include "support.hpp"

namespace runnel::test {
namespace {

/// Saves the steps from `first` to `last`.
void run_in_folder(const std::filesystem::path& folder, int first, int last, int keep = 3) {
  for (int step = first; step <= last; ++step) CheckpointFolder(folder, keep).save(trained_network(step), step);
}

Index steps_done_in(const AnySession& session) { return session.run({}, {"read_steps"})[0].item<Index>(); }

Index resumed_step(const std::filesystem::path& folder) {
  const SmallSession session{Model(network_to_save())};
  const Index step = CheckpointFolder(folder).restore_latest(session).value();
  CHECK(steps_done_in(session) == step);
  return step;
}

/// By both readers of the list.
Index latest_step_in(const ScratchFolder& scratch, std::string_view folder) {
  write_graph_def(scratch / "graph.pb", network_to_save());
  const Index step = steps_done_in(SmallSession(load_model(scratch / "graph.pb", {.checkpoint = scratch / folder})));
  CHECK(resumed_step(scratch / folder) == step);
  return step;
}

std::string list_of(const std::filesystem::path& latest) {
  return "model_checkpoint_path: " + detail::quote(latest.string());
}

}  // namespace

TEST_CASE("a run whose list is lost or stale goes on from its last checkpoint, and loses none") {
  const ScratchFolder folder;
  run_in_folder(folder.path(), 8, 8);
  const std::string stale = bytes_of(folder / "checkpoint");
  run_in_folder(folder.path(), 9, 10, GENERATE(2, 3));
  const std::string fate = GENERATE("lost", "lost beside a journal", "stale");
  std::filesystem::remove(folder / "checkpoint");
  if (fate == "stale") folder.write("checkpoint", stale);
  if (fate == "lost beside a journal") folder.write(".checkpoint.journal", list_of("step-10"));
  CHECK(resumed_step(folder.path()) == 10);

  check_error([&] { run_in_folder(folder.path(), 9, 9); }, Code::already_exists, {"\"step-9\"", "does not list"});
  run_in_folder(folder.path(), 11, 12, 1);
  CHECK(resumed_step(folder.path()) == 12);
  for (const int step : {9, 10}) {
    const SmallSession session{Model(network_to_save())};
    restore_checkpoint(session, folder / ("step-" + std::to_string(step)));
    CHECK(steps_done_in(session) == step);
  }
}

TEST_CASE("the step that a run without a list goes on from can be saved again") {
  const ScratchFolder folder;
  run_in_folder(folder.path(), 1, 2);
  std::filesystem::remove(folder / "checkpoint");
  run_in_folder(folder.path(), 2, 2);
  CHECK(latest_step_in(folder, "") == 2);
}

TEST_CASE("an earlier run's higher step does not pass for the latest") {
  const ScratchFolder folder;
  save_checkpoint(trained_network(9), folder / "step-9");
  last_write_time(folder / "step-9.index", last_write_time(folder / "step-9.index") - std::chrono::hours(1));
  run_in_folder(folder.path(), 1, 2);
  CHECK(resumed_step(folder.path()) == 2);
}

TEST_CASE("TensorFlow's checkpoints without their list are not taken for an empty folder") {
  const ScratchFolder folder;
  save_checkpoint(trained_network(3), folder / "model-3");
  check_error([&] { resumed_step(folder.path()); }, Code::failed_precondition, {"\"model-3\""});
}

TEST_CASE("the error for a damaged or missing latest checkpoint names the whole ones") {
  const ScratchFolder folder;
  run_in_folder(folder.path(), 1, 4, 4);
  std::string data = bytes_of(folder / "step-3.data-00000-of-00001");
  data.back() ^= 1;
  folder.write("step-3.data-00000-of-00001", data);
  const std::string file = GENERATE("step-4.index", "step-4.data-00000-of-00001");
  const bool is_missing = GENERATE(true, false);
  is_missing ? void(std::filesystem::remove(folder / file)) : std::filesystem::resize_file(folder / file, 10);
  const std::string whole = detail::format("whole: {}, {}", detail::quote((folder / "step-2").string()),
                                           detail::quote((folder / "step-1").string()));
  check_error([&] { resumed_step(folder.path()); }, is_missing ? Code::not_found : Code::data_loss, {file, whole});
}

TEST_CASE("a list's path is never taken for another checkpoint of the same name") {
  const ScratchFolder folder;
  save_checkpoint(trained_network(1), folder / "run/step-2");
  save_checkpoint(trained_network(2), folder / "run/best/step-2");
  const std::filesystem::path written =
      GENERATE("best/step-2", "./best//step-2", "/gone/run/best/step-2", "C:\\run\\best\\step-2");
  folder.write("run/checkpoint", list_of(written));
  CHECK(latest_step_in(folder, "run") == 2);
  run_in_folder(folder / "run", 3, 3, 1);
  CHECK(files_in(folder / "run").contains("step-2.index"));

  save_checkpoint(trained_network(2), folder / "other/step-3");
  for (const std::filesystem::path& elsewhere : {std::filesystem::path("lost/step-3"),
                                                 {"../other/step-3"},
                                                 folder / "other/step-3",
                                                 folder / "run/lost/step-3"}) {
    folder.write("run/checkpoint", list_of(elsewhere));
    check_error([&] { latest_step_in(folder, "run"); }, Code::not_found, {elsewhere.string()});
    check_error([&] { resumed_step(folder / "run"); }, Code::not_found, {elsewhere.string()});
  }
}

TEST_CASE("a folder that was moved or copied uses its own checkpoints, whatever path its list has") {
  const ScratchFolder folder;
  run_in_folder(folder / "old", 1, 1);
  folder.write("old/checkpoint", list_of(folder / "old/step-1"));
  std::filesystem::copy(folder / "old", folder / "new");
  const bool is_moved = GENERATE(true, false);
  is_moved ? void(std::filesystem::remove_all(folder / "old"))
           : save_checkpoint(trained_network(7), folder / "old/step-1");
  CHECK(latest_step_in(folder, "new") == 1);
  folder.write("new/checkpoint", list_of("new/step-1"));  // from the working directory
  CHECK(latest_step_in(folder, "new") == 1);
  run_in_folder(folder / "new", 2, 2, 1);
  CHECK(files_in(folder / "new").size() == 3);
  CHECK(std::filesystem::exists(folder / "old/step-1.index") != is_moved);
}

TEST_CASE("a GraphDef and a checkpoint of release 0.1 go on with the same numbers") {
  const std::filesystem::path folder = RUNNEL_TEST_DIR "/fixtures/saved/0.1/resumable";
  const SmallSession session(load_model(folder / "network.pb"));
  restore_checkpoint(session, folder / "network");
  const Feed word{"word", Tensor::scalar<std::string>("steps")};
  CHECK(session.run({word}, {"count"})[0].item<Index>() == 3);
  train_network(session, 2);
  CHECK(difference(session.run({}, {"read_w"})[0], read_npy(folder / "network_w.npy")).empty());
  CHECK(steps_done_in(session) == 5);
  const Model with_checkpoint = load_model(folder / "network.pb", {.checkpoint = folder / "network"});
  CHECK(steps_done_in(SmallSession(with_checkpoint)) == 3);
}

}  // namespace runnel::test
