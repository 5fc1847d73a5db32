// On the models of test/fixtures/make_tuning.py.

#include "differences.hpp"
#include "support/scratch_folder.hpp"

#include <runnel/train/optimizers.hpp>
#include <runnel/train/saved_model.hpp>

#include <algorithm>
#include <filesystem>

namespace runnel::test {
namespace {

Model partly_frozen(std::string_view name) {
  return load_model(std::filesystem::path(RUNNEL_TEST_DIR) / "fixtures/tuning" / name);
}

std::vector<std::string> trainable_names(const Model& model) {
  std::vector<std::string> names;
  for (const Value& variable : GraphBuilder(model).trainable_variables()) names.push_back(variable.name());
  return names;
}

std::vector<float> trainable_scalars(const Model& model) {
  GraphBuilder g(model);
  const Values variables = g.trainable_variables();
  const Session session(g.model());
  std::vector<float> values;
  for (const Value& variable : variables) values.push_back(session.run({}, {variable})[0].item<float>());
  return values;
}

Value loss_of_keras_model(GraphBuilder& g, const Model& model) {
  const Value x = g.constant(Tensor::of<float>({1, 2}, {1, 2}));
  return reduce_sum(square(g.call({{"x", x}}, {model.signature("serving_default").outputs[0].key})[0] - 5));
}

}  // namespace

TEST_CASE("Keras's frozen layers and LoRA's base are not trainable") {
  using Names = std::vector<std::string>;
  CHECK(trainable_names(partly_frozen("keras2")) == Names{"head/kernel", "norm/gamma", "norm/beta"});
  CHECK(trainable_names(partly_frozen("keras3")) ==
        Names{"head/lora_kernel_a", "head/lora_kernel_b", "norm/gamma", "norm/beta"});
}

TEST_CASE("minimize leaves frozen layers as they are, and so does a model that is saved and tuned again") {
  const Model model = partly_frozen("keras3");
  GraphBuilder g(model);
  const Value step = minimize(loss_of_keras_model(g, model), Sgd{});
  const std::vector<std::string> weights{g.tensor("inner/base/kernel"), g.tensor("head/kernel"),
                                         g.tensor("head/lora_kernel_b")};
  const Session session(g.model());
  const std::vector<Tensor> before = session.run({}, weights);
  session.run({}, {}, {step});
  const std::vector<Tensor> after = session.run({}, weights);
  CHECK(difference(after[0], before[0]) == "");
  CHECK(difference(after[1], before[1]) == "");
  CHECK(difference(after[2], before[2]) != "");

  const ScratchFolder folder;
  save_model(session, folder / "tuned");
  CHECK(std::ranges::is_permutation(trainable_names(load_model(folder / "tuned")), trainable_names(model)));
}

TEST_CASE("a model whose layers are all frozen trains only what is named") {
  const Model model = partly_frozen("all_frozen");
  GraphBuilder g(model);
  const Value loss = loss_of_keras_model(g, model);
  check_error([&] { minimize(loss, Sgd{}); }, Code::invalid_argument, {"frozen", "name the variables"});
  const Value beta = g.tensor("norm/beta");
  const Value step = minimize(loss, Sgd{}, {beta});
  const Session session(g.model());
  session.run({}, {}, {step});
  CHECK(elements<float>(session.run({}, {beta})[0]) != std::vector<float>{0, 0});
}

TEST_CASE("a .meta file's trainable variables are the floats of its collection") {
  CHECK(trainable_names(load_model(fixture("training/model-3.meta"))) ==
        std::vector<std::string>{"w/part_0", "w/part_1", "w/part_2", "b"});
}

TEST_CASE("without a list of trainable variables their flags count, whatever their names") {
  CHECK(trainable_scalars(partly_frozen("flags")) == std::vector<float>{1, 3, 4, 5});
  CHECK(trainable_scalars(partly_frozen("listed")) == std::vector<float>{4, 2, 1});
}

}  // namespace runnel::test
