// Against what test/fixtures/make_gradients.py has recorded.

#include "differences.hpp"

#include <runnel/io/graph_def.hpp>
#include <runnel/train/optimizers.hpp>

#include <filesystem>

namespace runnel::test {
namespace {

std::filesystem::path gradient_fixture(std::string_view name) {
  return std::filesystem::path(RUNNEL_TEST_DIR) / "fixtures/gradients" / name;
}

Tensor constant_in(const Model& model, const std::string& name) {
  return model.graph().find(name)->attributes.get<Tensor>("value");
}

Tensor recorded(const std::string& name) { return constant_in(load_model(gradient_fixture("recorded.pb")), name); }

void check_network(std::string_view network, int count, Value (*loss_of)(const Values&)) {
  GraphBuilder g;
  Values variables;
  for (int i = 0; i < count; ++i) {
    variables.push_back(g.variable(detail::format("x{}", i), recorded(detail::format("{}/x{}", network, i))));
  }
  const Values slopes = gradients(loss_of(variables), variables);
  for (const bool optimize : {true, false}) {
    const std::vector<Tensor> got = Session(g.model(), {.optimize = optimize}).run({}, {slopes.begin(), slopes.end()});
    for (int i = 0; i < count; ++i) {
      CAPTURE(optimize, i);
      CHECK(difference(got[i], recorded(detail::format("{}/dx{}", network, i)), {1e-4, 1e-6}) == "");
    }
  }
}

Value cnn_loss(const Values& x) {
  const Value hidden = average_pool(relu(conv2d(max_pool(relu(conv2d(x[0], x[1]) + x[2]), 2), x[3], 1, "VALID")), 2);
  return reduce_mean(softmax_cross_entropy(matmul(reshape(hidden, {2, -1}), x[4]), {2, 0}));
}

Value attention_loss(const Values& x) {
  const auto heads = [&](const Value& weights) { return einsum("btd,dhe->bhte", {x[0], weights}); };
  const Value scores = matmul(heads(x[1]), heads(x[2]), {.b = true}) / std::sqrt(2.0);
  const Value shares = softmax(where({{1, 0, 0}, {1, 1, 0}, {1, 1, 1}}, scores, -1e9));
  const Value mixed = x[0] + einsum("bhte,hed->btd", {matmul(shares, heads(x[3])), x[4]});
  const Value centred = mixed - reduce_mean(mixed, -1, true);
  return reduce_sum(sin(centred * rsqrt(reduce_mean(square(centred), -1, true) + 1e-3) * x[5]));
}

Value lstm_loss(const Values& x) {
  const Tensor zeros(DType::float32, {2, 3});
  const auto trip = [&](const Values& v) {
    const Values gates = split(matmul(gather(x[0], v[0]), x[1]) + matmul(v[1], x[2]) + x[3], 4, 1);
    const Value cell = sigmoid(gates[1]) * v[2] + sigmoid(gates[0]) * tanh(gates[2]);
    return Values{v[0] + 1, sigmoid(gates[3]) * tanh(cell), cell};
  };
  const auto goes_on = [](const Values& v) { return v[0] < 5; };
  return reduce_sum(square(GraphBuilder::of(x[0]).while_loop({0, zeros, zeros}, goes_on, trip)[1]));
}

/// Three steps with a table, of which each step gathers some rows.
void check_steps(const std::string& name, const Optimizer& optimizer, bool on_references = false) {
  CAPTURE(name, on_references);
  GraphBuilder g;
  Values weights;
  Values starts;
  for (const std::string key : {"w0", "w1"}) {
    const Tensor start = recorded("start/" + key);
    const Attributes like{{"dtype", start.dtype()}, {"shape", start.shape()}};
    weights.push_back(on_references ? g.apply_op("VariableV2", {}, like) : g.variable(key, start));
    starts.push_back(assign(weights.back(), start));
  }
  const Value rows = g.input("rows", DType::int32, {-1});
  const Value loss = reduce_sum(sin(gather(weights[0], rows) * weights[1] + gather(weights[0], 1)));
  const Value step = name == "Clipped"
                         ? apply_gradients(clip_by_global_norm(gradients(loss, weights), 0.5), optimizer, weights)
                         : minimize(loss, optimizer, weights);
  const Session session(g.model());
  session.run({}, {}, {starts.begin(), starts.end()});
  const auto take = [&](int a, int b, int c) { session.run({{rows, Tensor::of<int>({3}, {a, b, c})}}, {}, {step}); };
  take(0, 2, 2);
  check_error([&] { take(0, 9, 0); }, Code::invalid_argument, {"9"});  // a step that fails changes nothing
  take(1, 2, 0);
  take(0, 0, 0);
  const std::vector<Tensor> got = session.run({}, {weights[0], weights[1]});
  CHECK(difference(got[0], recorded(name + "/w0"), {1e-6, 1e-7}) == "");
  CHECK(difference(got[1], recorded(name + "/w1"), {1e-6, 1e-7}) == "");
}

}  // namespace

TEST_CASE("a CNN has TensorFlow's gradients") { check_network("cnn", 5, cnn_loss); }
TEST_CASE("an attention block has TensorFlow's gradients") { check_network("attention", 6, attention_loss); }
TEST_CASE("an LSTM has TensorFlow's gradients") { check_network("lstm", 4, lstm_loss); }

TEST_CASE("the ops that central differences cannot check have TensorFlow's gradients") {
  const Model model = load_model(gradient_fixture("ops.pb"));
  int checked = 0;
  for (const Node& node : model.graph().nodes()) {
    const std::size_t suffix = node.name.find("/dx");
    if (suffix == std::string::npos) continue;
    const std::string name = node.name.substr(0, suffix);
    CAPTURE(node.name, checked++);
    GraphBuilder g(model);
    const Value x = g.tensor(name + "/x" + node.name.substr(suffix + 3));
    const Value slope = gradients({g.tensor(name + "/y")}, {g.tensor(name + "/dy")}, {x})[0];
    for (const bool optimize : {true, false}) {
      const Tensor got = Session(g.model(), {.optimize = optimize}).run({}, {slope})[0];
      CHECK(difference(got, constant_in(model, node.name), {1e-5, 2e-6}) == "");
    }
  }
  CHECK(checked > 30);
}

TEST_CASE("the optimisers take Keras's steps") {
  for (const bool on_references : {false, true}) {
    check_steps("Sgd", Sgd{}, on_references);
    check_steps("Momentum", Momentum{}, on_references);
    check_steps("Nesterov", Momentum{.learning_rate = 0.1, .momentum = 0.5, .nesterov = true}, on_references);
    check_steps("Adagrad", Adagrad{.learning_rate = 0.1}, on_references);
    check_steps("RmsProp", RmsProp{.momentum = 0.5}, on_references);
    check_steps("Adam", Adam{}, on_references);
    check_steps("AdamW", AdamW{.learning_rate = 0.1, .weight_decay = 0.2, .beta1 = 0.875, .beta2 = 0.96875},
                on_references);
    check_steps("Clipped", Sgd{0.1}, on_references);
  }
}

TEST_CASE("a step on gathered rows never makes a tensor of the table's size") {
  for (const Optimizer& optimizer : {Optimizer(Sgd{}), Optimizer(Adagrad{})}) {
    GraphBuilder g;
    const Value table = g.variable("table", g.glorot_uniform({1234, 2}));
    const Value ids = g.input("ids", DType::int64, {-1, 2});
    const Value loss = reduce_sum(gather(table, ids) * gather(table, 7));
    const Value whole = gradients(loss, {table})[0];
    const std::optional<SparseRows> sparse = sparse_rows(whole);
    const Value step = apply_gradients({whole}, optimizer, {table});
    const Session session(g.model());
    const std::string steps = session.to_dot({{ids}, {}, {step}});
    CHECK(steps.find("ResourceGather") != std::string::npos);
    CHECK(steps.find("ReadVariableOp") == std::string::npos);
    CHECK(steps.find(whole.name()) == std::string::npos);
    const std::vector<Feed> feeds{{ids, Tensor::of<Index>({1, 2}, {5, 3})}};
    std::vector<Index> rows = elements<Index>(session.run(feeds, {sparse.value().indices})[0]);
    std::ranges::sort(rows);
    CHECK(rows == Dims{3, 5, 7});
  }
}

TEST_CASE("each step of a loop starts from the one before") {
  GraphBuilder g;
  const Value v = g.variable("v", 1.0);
  const auto trip = [&](const Values& count) {
    apply_gradients({zeros_like(v)}, AdamW{.learning_rate = 0.125, .weight_decay = 4}, {v});
    return Values{count[0] + 1};
  };
  const Value trips = g.while_loop({0}, [](const Values& count) { return count[0] < 4; }, trip)[0];
  const Session session(g.model());
  session.run({}, {trips});
  CHECK(session.run({}, {v})[0].item<float>() == 0.0625);
}

TEST_CASE("given gradients are read and checked before anything is written") {
  GraphBuilder g;
  const Value a = g.variable("a", {1.0, 2.0});
  const Value b = g.variable("b", {3.0, 4.0});
  const Value crossed = apply_gradients({b, a}, Sgd{1}, {a, b});
  const Value bad = apply_gradients(gradients(a + gather(b, 2), {a, b}), Sgd{1}, {a, b});
  const Session session(g.model());
  check_error([&] { session.run({}, {}, {bad}); }, Code::invalid_argument, {"2"});
  session.run({}, {}, {crossed});
  CHECK(elements<float>(session.run({}, {a})[0]) == std::vector<float>{-2, -2});
  CHECK(elements<float>(session.run({}, {b})[0]) == std::vector<float>{2, 2});
}

TEST_CASE("an optimiser says what it cannot train") {
  GraphBuilder g;
  const Value x = g.input("x", DType::float32, {2});
  check_error([&] { minimize(x, Adam{}); }, Code::invalid_argument, {"no variable is marked as trainable"});
  const Value w = g.variable("w", {1.0, 2.0});
  check_error([&] { minimize(x, Adam{}); }, Code::invalid_argument, {"none of the 1 variables has a gradient"});
  check_error([&] { minimize(x * w, Sgd{}, {x}); }, Code::invalid_argument, {"\"x\" is not a variable"});
  check_error([&] { minimize(x * w, Sgd{}, {w, w}); }, Code::invalid_argument, {"\"w\" is named twice"});
  const Value half = g.variable("half", cast(w, DType::bfloat16));
  check_error([&] { minimize(half, Adam{}); }, Code::invalid_argument, {"\"half\" is bfloat16", "float32"});
  const Value old = g.apply_op("VariableV2", {}, {{"dtype", DType::float32}, {"shape", PartialShape{2}}});
  const auto trains = [&] { return Values{minimize(old, Sgd{}, {old})}; };
  check_error([&] { g.cond(true, trains, trains); }, Code::unimplemented, {"reference variable"});
  check_error([&] { apply_gradients({reduce_sum(x)}, Sgd{}, {w}); }, Code::invalid_argument, {"\"w\"", "[2]", "[]"});
}

TEST_CASE("a loaded graph's calls, branches and loops have TensorFlow's gradients") {
  for (const std::string dialect : {"v1", "v2"}) {
    const Model model = load_model(gradient_fixture(dialect + ".pb"));
    for (const std::string program : {"branches/", "calls/", "loops/"}) {
      CAPTURE(dialect, program);
      GraphBuilder g(model);
      const Value x = g.tensor(program + "x");
      const Value loss = g.tensor(program + "loss");
      if (dialect == "v1" && program == "loops/") {
        check_error([&] { gradients(loss, {x}); }, Code::unimplemented, {"loop of TensorFlow 1"});
        continue;
      }
      const Value at = g.constant(constant_in(model, program + "at"));
      const Value called = g.call({{program + "x", at}}, {program + "loss"})[0];
      const Values slopes{gradients(loss, {x})[0], gradients(called, {at})[0]};
      const Session session(g.model());
      for (int n = 0; n < 3; ++n) {
        const std::vector<Feed> feeds{{x, constant_in(model, program + "at")}, {program + "n", Tensor::scalar(n)}};
        for (const Tensor& got : session.run(feeds, {slopes[0], slopes[1]})) {
          CHECK(difference(got, constant_in(model, detail::format("{}dx{}", program, n)), {1e-12, 1e-14}) == "");
        }
      }
    }
  }
}

TEST_CASE("a SavedModel is fine-tuned as Keras would do it") {
  GraphBuilder g(load_model(gradient_fixture("keras")));
  const Value tokens = g.input("batch", DType::int32, {-1, 4});
  const Value logits = g.call({{"tokens", tokens}}, {"logits"}, "train")[0];
  const Value step = minimize(reduce_mean(softmax_cross_entropy(logits, {0, 1, 2})), Sgd{0.1});
  CHECK(g.trainable_variables().size() == 8);  // not the moving statistics
  CHECK(g.tensor("logits").shape() == PartialShape{-1, 3});
  check_error([&] { g.call({{"tokens", logits}}, {"logits"}); }, Code::invalid_argument, {"int32 [?, 4]", "float32"});

  const Session session(g.model());
  for (int i = 0; i < 3; ++i) session.run({{tokens, recorded("tuned/tokens")}}, {}, {step});
  CHECK(difference(session.run(recorded("tuned/tokens")), recorded("tuned/logits"), {1e-4, 1e-6}) == "");
}

}  // namespace runnel::test
