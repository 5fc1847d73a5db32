// The half of tools/check_saving.py that is Runnel's.
//
//     writes_saved_files FOLDER          trains a small network, and writes every kind of file
//     writes_saved_files MODEL FOLDER    halves a model's trainable floats, and writes it with a checkpoint

#include <runnel/runnel.hpp>
#include <runnel/train/checkpoint.hpp>
#include <runnel/train/events.hpp>
#include <runnel/train/saved_model.hpp>

#include "../../detail/session/model_parts.hpp"
#include "../saving/network.hpp"

#include <iostream>
#include <limits>

namespace {

using namespace runnel;

void train_and_write(const std::filesystem::path& folder) {
  const Session session{Model(test::network_to_save())};
  const CheckpointFolder checkpoints(folder / "run", 2);
  EventWriter events(folder / "events");
  session.run({}, {}, {"init"});
  for (int step = 1; step <= 3; ++step) {
    session.run({}, {}, {"train"});
    checkpoints.save(session, step);
    events.scalar("loss", step, 1.0 / step);
  }
  checkpoints.save(session, 3);  // over itself
  events.scalar("größe/\"odd\" tag", std::int64_t{1} << 40, std::numeric_limits<double>::infinity());
  save_model(session, folder / "model", test::network_signatures());

  const std::vector<std::string> names = {"y", "looped", "read_w"};
  const std::vector<Tensor> results = session.run({{"x", test::network_input()}}, names);
  write_npy(folder / "x.npy", test::network_input());
  for (std::size_t i = 0; i < names.size(); ++i) write_npy(folder / (names[i] + ".npy"), results[i]);
  session.run({}, {}, {"train"});
  write_npy(folder / "next_w.npy", session.run({}, {"read_w"})[0]);
}

void halve_and_write(const Model& model, const std::filesystem::path& folder) {
  Session session(model);
  for (const std::string& name : model.parts().trainable) {
    const Node& variable = *model.graph().find(name);
    if (variable.attributes.get<DType>("dtype") != DType::float32) continue;
    const bool is_resource = variable.op == "VarHandleOp";
    const std::string scope = "halve/" + name;
    Graph update = testing::graph_of({
        testing::constant(scope + "/half", Tensor::scalar(0.5F)),
        is_resource ? test::read_node(scope + "/old", name) : Node{scope + "/old", "Identity", {name}},
        {scope + "/new", "Mul", {scope + "/old", scope + "/half"}},
        {scope, is_resource ? "AssignVariableOp" : "Assign", {name, scope + "/new"}},
    });
    update.set_producer_version(model.graph().producer_version());
    session.extend(update);
    session.run({}, {}, {scope});
  }
  save_model(session, folder / "model");
  save_checkpoint(session, folder / "tuned");
}

}  // namespace

int main(int count, char** arguments) try {
  require(count == 2 || count == 3, "usage: writes_saved_files [MODEL] FOLDER");
  if (count == 2) {
    train_and_write(arguments[1]);
  } else {
    halve_and_write(load_model(arguments[1]), arguments[2]);
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
