// The half of tools/check_saving.py that is Runnel's.
//
//     writes_saved_files FOLDER               trains a small network, and writes every kind of file
//     writes_saved_files MODEL FOLDER         halves a model's trainable floats, and writes it with a checkpoint
//     writes_saved_files MODEL FOLDER head    first adds the signature "head", which has a new variable

#include <runnel/runnel.hpp>
#include <runnel/train.hpp>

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

/// A loaded model and new layers, with a loop, a branch and a gradient in its signature, trained together.
void build_and_write(const std::filesystem::path& folder) {
  using Values = GraphBuilder::Values;
  GraphBuilder g(load_model(RUNNEL_EXAMPLES "/../test/fixtures/gradients/keras"));
  const Value tokens = g.input("words", DType::int32, {-1, 4});
  const Value features = g.call({{"tokens", tokens}}, {"logits"})[0];
  const Value w = g.variable("head/w", g.glorot_uniform({3, 3}));
  const auto trip = [&](const Values& v) {
    const auto mixed = [&] { return Values{tanh(matmul(v[1], w) + 0.5)}; };
    return Values{v[0] + 1, g.cond(v[0] > 0, mixed, [&] { return Values{softmax(v[1])}; })[0]};
  };
  const Value y = g.while_loop({0, features}, [](const Values& v) { return v[0] < 3; }, trip)[1];
  const Value slope = gradients(y, {features})[0];
  const Value step = minimize(reduce_mean(softmax_cross_entropy(dropout(y, 0.1), {2, 0})), Adam{0.05});
  g.add_signature("serving_default", {{"tokens", tokens}}, {{"y", y}, {"slope", slope}});

  const Session session(g.model());
  const Tensor batch = Tensor::of<std::int32_t>({2, 4}, {1, 5, 0, 2, 3, 3, 4, 0});
  for (int i = 0; i < 3; ++i) session.run({{tokens, batch}}, {}, {step});
  save_model(session, folder / "model");
  save_checkpoint(session, folder / "checkpoint");
  write_npy(folder / "tokens.npy", batch);
  write_npy(folder / "w.npy", session.run({}, {w})[0]);
  for (const auto& [key, value] : session.call("serving_default", {{"tokens", batch}})) {
    write_npy(folder / (key + ".npy"), value);
  }
}

/// Each float output of the default signature is multiplied by the variable "gain", which is 6, and an input "by/3".
Model with_head(const Model& model) {
  GraphBuilder g(model);
  const SignatureDef& signature = *model.default_signature();
  std::map<std::string, Value> inputs;
  for (const TensorInfo& input : signature.inputs) inputs.emplace(input.key, g.tensor(input.tensor));
  const Value gain = g.variable("gain", Tensor::scalar(6.0F));
  const Value factor = inputs.emplace("by/3", g.input("factor", DType::float32, {})).first->second;
  std::map<std::string, Value> outputs;
  for (const TensorInfo& output : signature.outputs) {
    const Value result = g.tensor(output.tensor);
    outputs.emplace(output.key, result.dtype() == DType::float32 ? result * gain * factor : result);
  }
  g.add_signature("head", inputs, outputs);
  return g.model();
}

void halve_and_write(const Model& model, const std::filesystem::path& folder) {
  Session session(model);
  for (const std::string& name : detail::parts_of(model).trainable) {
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
  require(count >= 2 && count <= 4, "usage: writes_saved_files [MODEL] FOLDER [head]");
  if (count == 2) {
    train_and_write(arguments[1]);
    build_and_write(std::filesystem::path(arguments[1]) / "built");
  } else {
    const Model model = load_model(arguments[1]);
    halve_and_write(count == 4 ? with_head(model) : model, arguments[2]);
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
