#include "../../detail/session/model_parts.hpp"
#include "../../detail/session/startup.hpp"
#include "support.hpp"

namespace runnel::test {

TEST_CASE("a saved model has what its signatures need, as TensorFlow wants it") {
  const ScratchFolder folder;
  const SmallSession session = trained_network(2);
  save_model(session, folder / "a/model/", network_signatures());
  const Model model = load_model(folder / "a/model");
  const std::vector<Tensor> expected = session.run({{"x", network_input()}}, {"y", "looped"});
  const auto results = SmallSession(model).call("serving_default", {{"input", network_input()}});
  CHECK(difference(results.at("dense"), expected[0]).empty());
  CHECK(difference(results.at("recurrent"), expected[1]).empty());

  const TensorInfo& output = model.default_signature()->outputs.at(0);
  CHECK(output.tensor == "y:0");
  CHECK(output.dtype == DType::float32);
  CHECK(output.shape == PartialShape{unknown_dim, 2});
  const Graph& graph = model.graph();
  for (const char* pruned : {"train", "noise", "first_w", "steps", "never_set"}) CHECK(graph.find(pruned) == nullptr);
  const Node& product = *graph.find(detail::TensorName::parse(graph.find("y")->inputs[0]).node);
  CHECK(product.name == "gr____e_product");
  CHECK(product.device.empty());
  CHECK(product.attributes.find("_class") == nullptr);
  CHECK(product.attributes.get<DType>("T") == DType::float32);
  CHECK(graph.find("looped")->attributes.get<std::vector<DType>>("Tout") == std::vector{DType::float32});
  CHECK(graph.find_function("layer")->body.find("sum")->attributes.get<DType>("T") == DType::int32);
}

TEST_CASE("a signature can cut the graph, and a model needs no variable") {
  const ScratchFolder folder;
  const SmallSession session(Model(graph_of({constant("batch", Tensor(DType::float32, {4, 2})),
                                             constant("axis", Tensor::scalar(0)),
                                             {"halves", "Split", {"axis", "batch"}, {{"num_split", 2}}},
                                             {"y", "Neg", {"halves:1"}}})));
  save_model(session, folder / "m", {{"only", {{"x", "halves:1", DType::float32, {unknown_dim, 2}}}, {{"y", "y"}}}});
  const Model model = load_model(folder / "m");
  CHECK(model.graph().nodes().size() == 2);
  CHECK(model.signature("only").outputs[0].shape == PartialShape{unknown_dim, 2});
  CHECK(elements<float>(SmallSession(model).run(Tensor::of<float>({1, 2}, {1, 2}))) == std::vector<float>{-1, -2});
}

TEST_CASE("a variable that only a function names is saved") {
  const ScratchFolder folder;
  Node handle = variable_node("v", {});
  handle.attributes.set("shared_name", "shared");
  Graph graph = graph_of({handle,
                          constant("c", Tensor::scalar(7.0F)),
                          {"set", "AssignVariableOp", {"v", "c"}},
                          {"y", "StatefulPartitionedCall", {}, {{"f", FunctionName{"get"}}}}});
  graph.add_function(
      {"get", {}, {{{"y", DType::float32}, "read:value:0"}}, graph_of({handle, read_node("read", "v:resource:0")})});
  const SmallSession session{Model(graph)};
  session.run({}, {}, {"set"});
  save_model(session, folder / "m", {{"only", {}, {{"y", "y"}}}});
  CHECK(SmallSession(load_model(folder / "m")).call("only", {}).at("y").item<float>() == 7);
}

TEST_CASE("a saved model has the variables' values in place of their initialisers") {
  const ScratchFolder folder;
  auto parts = std::make_shared<detail::ModelParts>(detail::ModelParts{network_to_save(), network_signatures()});
  parts->trainable = {"dense/w", "steps"};
  if (GENERATE(true, false)) {
    parts->initializers = {"init"};
  } else {
    parts->init = {{}, {}, {"init"}};
    parts->start = &detail::restore_and_initialize;
  }
  const SmallSession session(detail::model_of(parts));
  train_network(session, 2);
  save_model(session, folder / "m", {{"only", {{"x", "input"}}, {{"y", "dense"}}}});
  const Model model = load_model(folder / "m");
  CHECK(difference(SmallSession(model).run(network_input()), session.run({{"x", network_input()}}, {"y"})[0]).empty());
  CHECK(detail::parts_of(model).trainable == std::vector<std::string>{"dense/w"});
}

TEST_CASE("a loaded model is saved with its signatures and assets, even over itself") {
  const ScratchFolder folder;
  std::filesystem::copy(fixture("tf2"), folder / "tf2", std::filesystem::copy_options::recursive);
  const Model original = load_model(folder / "tf2");
  const SmallSession session(original);
  session.call("update", {{"scale", Tensor::of<float>({2}, {4, 5})}});
  save_model(session, folder / "tf2");
  CHECK(files_in(folder.path()) == FileNames{"tf2"});
  CHECK(bytes_of(folder / "tf2/saved_model.pb").find(folder.path().string()) == std::string::npos);
  std::filesystem::rename(folder / "tf2", folder / "moved");

  const Model model = load_model(folder / "moved");
  CHECK(detail::parts_of(model).trainable == detail::parts_of(original).trainable);
  const SmallSession loaded(model);
  CHECK(elements<float>(loaded.run(Tensor::of<float>({1, 2}, {1, 10}))) == std::vector<float>{4, 50});
  CHECK(loaded.call("update", {{"scale", Tensor(DType::float32, {2})}}).at("note").item<std::string>() == "an asset");

  save_model(SmallSession(load_model(fixture("tf1"))), folder / "first");
  const SmallSession first(load_model(folder / "first"));
  CHECK(elements<float>(first.run(Tensor::of<float>({5}, {1, 1, 1, 1, 1}))) ==
        std::vector<float>{1.5, 2.5, 3.5, 4.5, 5.5});
  CHECK(first.call("note", {}).at("text").item<std::string>() == "an asset");
}

TEST_CASE("a model that could not be served is not saved") {
  const ScratchFolder folder;
  const SmallSession session = trained_network(0);
  const auto check_refusal = [&](const std::vector<SignatureDef>& signatures, std::string_view cause) {
    check_error([&] { save_model(session, folder / "m", signatures); }, Code::invalid_argument, {cause});
  };
  const TensorInfo x{"x", "x"};
  const TensorInfo y{"y", "y"};
  check_refusal({}, "no signature");
  check_refusal({{"s", {x}, {}}}, "no output");
  check_refusal({{"s", {}, {y}}}, "needs the placeholder \"x\"");
  check_refusal({{"s", {x}, {{"y", "loopd"}}}}, "did you mean");
  check_refusal({{"s", {x}, {{"y", "y:1"}}}}, "no output 1");
  check_refusal({{"s", {x}, {{"y", "dense/w"}}}}, "resource handle");
  check_refusal({{"s", {x}, {y, y}}}, "twice");
  check_refusal({{"s\xff", {x}, {y}}}, "UTF-8");
  check_refusal({{"s", {{"x", "x", DType::int32}}, {y}}}, "is said to be int32");
  check_error([&] { save_model(SmallSession(Model(network_to_save())), folder / "m", network_signatures()); },
              Code::failed_precondition, {"\"b\" is not initialised"});
  CHECK(files_in(folder.path()).empty());
}

TEST_CASE("saving a model removes no other file") {
  const ScratchFolder folder;
  const SmallSession session = trained_network(0);
  const std::string name = GENERATE("notes.txt", "variables/notes.txt", "assets/notes.txt");
  if (!name.starts_with("assets")) save_model(session, folder / "m", network_signatures());
  const std::filesystem::path notes = folder.write("m/" + name, "mine");
  check_error([&] { save_model(session, folder / "m", network_signatures()); }, Code::already_exists, {"would remove"});
  CHECK(bytes_of(notes) == "mine");
  check_error([&] { save_model(session, notes, network_signatures()); }, Code::not_found, {"Not a directory"});
  CHECK(bytes_of(notes) == "mine");
}

}  // namespace runnel::test
