// Saving what a builder has added to a loaded model. tools/check_saving.py gives such models to TensorFlow.

#include "../../detail/formats/protobuf/message_editor.hpp"
#include "../saving/tuning.hpp"
#include "support/checks.hpp"
#include "support/scratch_folder.hpp"

namespace runnel::test {

TEST_CASE("a new head is added to a model of TensorFlow 2, which keeps its objects and is saved again and again") {
  const ScratchFolder folder;
  std::filesystem::copy(fixture("tf2"), folder / "m", std::filesystem::copy_options::recursive);
  const Tuning tuning(folder / "m");
  const Session session(tuning.g.model());
  for (int round = 0; round < 2; ++round) {
    tuning.train(session, 2);
    save_model(session, folder / "m");
    const Session loaded(load_model(folder / "m"));
    CHECK(difference(Tuning::scores(loaded), Tuning::scores(session), {.relative = 1e-6}).empty());
    CHECK(difference(loaded.run(Tuning::batch()), session.run(Tuning::batch())).empty());
    CHECK(loaded.call("update", {{"scale", Tensor(DType::float32, {2})}}).at("note").item<std::string>() == "an asset");
  }
  const Model model = load_model(folder / "m");
  const Model source = load_model(fixture("tf2"));
  for (const auto& [name, function] : source.graph().functions()) CHECK(model.graph().find_function(name) != nullptr);
  CHECK(model.graph().find("Adam/steps") == nullptr);
  const std::string file = bytes_of(folder / "m/saved_model.pb");
  CHECK(!detail::bytes_field(detail::bytes_field(file, detail::FieldsOf{detail::Proto::saved_model}("meta_graphs")),
                             detail::FieldsOf{detail::Proto::meta_graph}("object_graph_def"))
             .empty());

  // The head is a part of the model now, and is trained and saved like any other.
  GraphBuilder g(model);
  CHECK(g.trainable_variables().size() == 2);
  const Value step =
      minimize(reduce_sum(g.call({{"x", g.constant(Tuning::batch())}}, {"scores"}, "scores")[0]), Sgd{1});
  const Session again(g.model());
  again.run({}, {}, {step});
  save_model(again, folder / "m");
  CHECK(bytes_of(folder / "m/saved_model.pb") == file);
  CHECK(difference(Tuning::scores(Session(load_model(folder / "m"))), Tuning::scores(again)).empty());

  // A session that has no head cannot take it away.
  check_error([&] { save_model(Session(source), folder / "m"); }, Code::already_exists, {"the signature \"scores\""});
}

TEST_CASE("the save op of a model that was added to writes the new variables too") {
  const ScratchFolder folder;
  const Tuning tuning(fixture("tf2"));
  const Session session(tuning.g.model());
  tuning.train(session, 1);
  save_model(session, folder / "m");
  const Session loaded(load_model(folder / "m", {.allow_write = {folder.path()}}));
  loaded.run({{"saver_filename", Tensor::scalar((folder / "own").string())}}, {"save/saved_prefix"});
  CHECK(difference(Tuning::scores(Session(load_model(folder / "m", {.checkpoint = folder / "own"}))),
                   Tuning::scores(loaded))
            .empty());
}

TEST_CASE("a run that release 0.1 saved goes on with the same numbers") {
  const std::filesystem::path folder = RUNNEL_TEST_DIR "/fixtures/saved/0.1/resumable";
  const Tuning tuning(fixture("tf2"));
  const Session session(tuning.g.model());
  CHECK(CheckpointFolder(folder / "run").restore_latest(session) == 6);
  constexpr Tolerance other_processor{.relative = 1e-5, .absolute = 1e-6};
  CHECK(difference(Tuning::scores(session), read_npy(folder / "scores.npy"), other_processor).empty());
  tuning.train(session, 3);
  CHECK(difference(Tuning::scores(session), read_npy(folder / "next_scores.npy"), other_processor).empty());

  const ScratchFolder scratch;
  std::filesystem::copy(folder / "model", scratch / "m", std::filesystem::copy_options::recursive);
  for (int round = 0; round < 2; ++round) {  // as it was, and after a save over itself
    const Model model = load_model(scratch / "m");
    CHECK(model.signatures().size() == 3);
    CHECK(GraphBuilder(model).trainable_variables().size() == 2);
    const Session served(model);
    CHECK(difference(Tuning::scores(served), read_npy(folder / "scores.npy"), other_processor).empty());
    save_model(served, scratch / "m");
    CHECK(served.call("update", {{"scale", Tensor(DType::float32, {2})}}).at("note").item<std::string>() == "an asset");
  }
}

}  // namespace runnel::test
