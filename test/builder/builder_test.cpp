#include "differences.hpp"

#include <runnel/io/graph_def.hpp>

namespace runnel::test {
namespace {

std::string this_line(std::source_location where = std::source_location::current()) {
  return detail::format("builder_test.cpp:{}: ", where.line());
}

struct Twice {
  static constexpr std::string_view name = "Twice";
  static constexpr std::string_view signature = "x: T -> y: T";
  static void infer(Inference& op) { op.set_output(op.shape(0)); }
};

struct Misshapen : Twice {
  static constexpr std::string_view name = "Misshapen";
  static void gradient(Backward& op) { op.pass(0, reduce_sum(op.dy())); }
};

}  // namespace
}  // namespace runnel::test

template <std::derived_from<runnel::test::Twice> Op>
struct runnel::Kernel<Op, runnel::Cpu> {
  static Launch bind(Binding& op) { return op.view(); }
};

namespace runnel::test {

TEST_CASE("a graph reads like its mathematics") {
  GraphBuilder g;
  const Value x = g.input("x", DType::float32, {-1, 2});
  const Value w = g.variable("w", {{1.0, -1.0}, {2.0, 0.5}});
  const Value b = g.variable("b", {0.5, 0.0});
  const Value y = named("y", relu(matmul(x, w) + b));
  CHECK(y.shape() == PartialShape{-1, 2});
  CHECK(w.dtype() == DType::float32);
  CHECK(std::string(y) == "y:0");

  const Session session(g.model());
  const std::vector<Tensor> got = session.run({{x, Tensor::of<float>({1, 2}, {3, 2})}}, {y, b});
  CHECK(elements<float>(got[0]) == std::vector<float>{7.5, 0});
  CHECK(elements<float>(got[1]) == std::vector<float>{0.5, 0});
}

TEST_CASE("a number takes the dtype that its op needs") {
  GraphBuilder g;
  const Value x = g.constant({1, 2}, DType::float64);
  const Value n = g.constant(Index{1} << 40U);
  const Values made{0.1 - x, stack({1, reduce_sum(x)}), n + 1, g.apply_op("Range", {0, 1, 0.5}),
                    reshape(x, {-1, rank_of(x)})};
  const std::vector<Tensor> got = Session(g.model()).run({}, {made.begin(), made.end()});
  CHECK(elements<double>(got[0]) == std::vector{0.1 - 1, 0.1 - 2});
  CHECK(elements<double>(got[1]) == std::vector<double>{1, 3});
  CHECK(got[2].item<Index>() == (Index{1} << 40U) + 1);
  CHECK(elements<float>(got[3]) == std::vector<float>{0, 0.5});
  CHECK(got[4].shape() == Shape{2, 1});

  check_error([&] { n * 0.5; }, Code::invalid_argument, {"0.5 cannot be int64"});
  check_error([&] { cast(n, DType::uint8) + 256; }, Code::invalid_argument, {"256 cannot be uint8"});
  check_error([&] { g.constant({{1, 2}, {3}}); }, Code::invalid_argument, {"[2] and [1]"});
}

TEST_CASE("logic and lists of values are the graph's") {
  static_assert(!std::is_constructible_v<bool, Value>);
  GraphBuilder g;
  const Value x = g.constant({-1.0, 0.5, 2.0, 3.0});
  const Value inside = where((x > 0 && x < 1) || !(x < 3) || false, x, 0);
  Values halves = split(inside, 2, 0);
  std::ranges::reverse(halves);
  const Value y = reshape(concat(halves, 0), Shape{4});
  CHECK(elements<float>(Session(g.model()).run({}, {y})[0]) == std::vector<float>{0, 3, 0, 0.5});
}

TEST_CASE("a given dy must have the shape of its y") {
  GraphBuilder g;
  const Value x = g.constant({1.0, 2.0, 3.0});
  const Value dy = g.input("dy", DType::float32, {-1});
  const Value slope = gradients({x * 2}, {dy}, {x})[0];
  CHECK(dy.shape() == PartialShape{-1});
  check_error([&] { Session(g.model()).run({{dy, Tensor::of<float>({1}, {1})}}, {slope}); }, Code::invalid_argument,
              {"[3]", "[1]"});
}

TEST_CASE("a mistake is reported at the line that made it, and the builder goes on") {
  GraphBuilder g;
  const Value x = g.input("x", DType::float32, {-1, 3});
  const Value w = g.variable("w", g.glorot_uniform({4, 2}));
  const Value flag = g.input("flag", DType::boolean, {});
  const auto invalid = Code::invalid_argument;
  check_error([&] { matmul(x, w); }, invalid, {this_line(), "cannot multiply [?, 3] by [4, 2]"});
  check_error([&] { x + w; }, invalid, {this_line(), "[?, 3] and [4, 2]"});
  check_error([&] { x* flag; }, invalid, {this_line(), "must be float32, but is bool"});
  check_error([&] { dropout(x, 1.5); }, invalid, {this_line(), "1.5"});
  check_error([&] { assign(w, x); }, invalid, {this_line(), "\"w\"", "[?, 3]"});
  check_error([&] { assign(x, x); }, invalid, {this_line(), "not a variable"});
  check_error([&] { x + Value(); }, invalid, {this_line(), "empty"});
  check_error([&] { relu(2.0); }, invalid, {this_line(), "no input is a value"});
  check_error([&] { x + GraphBuilder().constant(1.0); }, invalid, {this_line(), "another GraphBuilder"});
  check_error([&] { apply_op("Rellu", {x}); }, Code::not_found, {this_line(), "Rellu"});
  check_error([&] { apply_op("Cast", {x}); }, invalid, {this_line(), "DstT"});
  check_error([&] { g.variable("w", x); }, Code::already_exists, {this_line(), "\"w\""});
  check_error([&] { g.input("a b:0", DType::float32, {}); }, invalid, {this_line(), "cannot be a name"});
  check_error([&] { gradients(x, {flag}); }, invalid, {this_line(), "bool"});
  const auto broken = [&] { return Values{x - w}; };
  check_error([&] { g.cond(flag, broken, broken); }, invalid, {this_line(), "[?, 3] and [4, 2]"});

  const Value y = reduce_sum(x);
  CHECK(Session(g.model()).run({{x, Tensor::of<float>({1, 3}, {1, 2, 3})}}, {y})[0].item<float>() == 6);
}

TEST_CASE("scopes give names, devices and an order") {
  GraphBuilder g;
  const Value count = g.variable("count", 0);
  Value inner;
  {
    const BuildScope layer = g.name_scope("layer");
    const BuildScope job = g.device_scope("/job:localhost");
    const BuildScope part = g.name_scope("part");
    const BuildScope device = g.device_scope("/cpu:0");
    const BuildScope after = g.control_dependencies({assign_add(count, 5)});
    inner = count * 2;
  }
  const Value outer = count * 2;
  const Model model = g.model();
  CHECK(inner.name() == "layer/part/Mul");
  CHECK(model.graph().find(inner.name())->device == "/job:localhost/device:CPU:0");
  CHECK(model.graph().find(outer.name())->device.empty());
  CHECK(g.tensor("layer/part/Mul:0").name() == inner.name());
  check_error([&] { const BuildScope scope = g.device_scope("gpu zero"); }, Code::invalid_argument, {"gpu zero"});

  const Session session(model);
  CHECK(session.run({}, {outer})[0].item<int>() == 0);
  CHECK(session.run({}, {inner})[0].item<int>() == 10);
  CHECK(session.run({}, {inner})[0].item<int>() == 20);
}

TEST_CASE("effects in a loop happen in the order in which they are written") {
  GraphBuilder g;
  const Value total = g.variable("total", 1);
  const Values last = g.while_loop(
      {0, 0}, [](const Values& v) { return v[0] < 3; },
      [&](const Values& v) {
        const Value before = total + 0;
        assign(total, total * 2);
        return Values{v[0] + 1, v[1] + 100 * before + total};
      });
  const Session session(g.model());
  CHECK(session.run({}, {last[1]})[0].item<int>() == 714);
  CHECK(session.run({}, {total})[0].item<int>() == 8);
}

TEST_CASE("a read waits for its control dependencies, wherever it is") {
  GraphBuilder g;
  const Value v = g.variable("v", 1.0);
  const Value written = assign(v, 5);
  const auto after = [&](const auto& build) {
    const BuildScope scope = g.control_dependencies({written});
    return build();
  };
  const Value same = after([&] { return cast(v, DType::float32); });
  const auto trip = [&](const Values& x) { return Values{after([&] { return x[0] + v; })}; };
  const Value looped = g.while_loop({0.0}, [](const Values& x) { return x[0] < 1; }, trip)[0];
  for (const Value& read : {same, looped}) CHECK(Session(g.model()).run({}, {read})[0].item<float>() == 5);
  check_error([&] { after([&] { return g.variable("u", g.glorot_uniform({2, 2})); }); }, Code::invalid_argument,
              {"\"u\"", "control_dependencies"});
}

TEST_CASE("a branch may have effects alone") {
  GraphBuilder g;
  const Value v = g.variable("v", 1);
  const Value flag = g.input("flag", DType::boolean, {});
  const auto nothing = [] { return Values{}; };
  const Value maybe = g.cond(flag, [&] { return Values{assign_add(v, 10)}; }, nothing)[0];
  const Value outside = assign(v, 0);
  check_error([&] { g.cond(flag, [&] { return Values{outside}; }, nothing); }, Code::invalid_argument,
              {"not made in the branch"});
  const Value waiting = g.group({maybe});
  const Session session(g.model());
  for (const bool taken : {true, false, true}) session.run({{flag, Tensor::scalar(taken)}}, {}, {maybe});
  session.run({{flag, Tensor::scalar(true)}}, {}, {waiting});
  CHECK(session.run({}, {v})[0].item<int>() == 31);
}

TEST_CASE("a builder adds to what another has built") {
  GraphBuilder first;
  const Value x = first.input("x", DType::float32, {});
  named("y", apply_op("PlaceholderWithDefault", {x * 2}, {{"shape", PartialShape()}}) + 1);
  const Value old_weights = first.variable("old", first.glorot_uniform({2, 2}));

  GraphBuilder second(first.model());
  const Value y = second.call({{"x", second.constant(3.0)}}, {"y"})[0];
  const Value new_weights = second.variable("new", second.glorot_uniform({2, 2}));
  CHECK(second.trainable_variables().size() == 2);
  const Session session(second.model());
  CHECK(session.run({}, {y})[0].item<float>() == 7);
  CHECK(elements<float>(session.run({}, {old_weights})[0]) != elements<float>(session.run({}, {new_weights})[0]));
}

TEST_CASE("a branch or a loop that does not fit together is refused") {
  GraphBuilder g;
  const Value x = g.input("x", DType::float32, {2});
  const Value flag = reduce_sum(x) > 0;
  Value inside;
  const auto leaks = [&] { return Values{inside = x * 2}; };
  const auto always = [&](const Values& /*v*/) { return reduce_sum(x) > 0; };
  const auto invalid = Code::invalid_argument;
  g.cond(flag, leaks, leaks);
  check_error([&] { inside + 1; }, invalid, {"inside a branch"});
  check_error([&] { Session(g.model()).run({}, {inside}); }, invalid, {"inside a branch"});
  check_error([&] { g.cond(x > 0, leaks, leaks); }, invalid, {"scalar bool", "[2]"});
  check_error([&] { g.cond(flag, leaks, [&] { return Values{x, x}; }); }, invalid, {"1 results, and another 2"});
  check_error([&] { g.cond(flag, leaks, [&] { return Values{flag}; }); }, invalid, {"float32", "bool"});
  check_error([&] { g.cond(flag, [&] { return Values{g.variable("v", x)}; }, leaks); }, invalid, {"\"v\""});
  check_error([&] { g.while_loop({0}, always, [&](const Values& /*v*/) { return Values{x}; }); }, invalid,
              {"starts as int32"});
}

TEST_CASE("random numbers follow from the seed, and differ from draw to draw") {
  const auto draws = [](std::int64_t seed) {
    GraphBuilder g;
    g.set_seed(seed);
    const Value w = g.variable("w", g.glorot_uniform({3, 3, 10, 20}));
    const Value twin = g.variable("twin", w * 2);
    const Value kept = dropout(g.apply_op("Fill", {{4000}, 1.0}), 0.25);
    const Values facts{reduce_max(abs(w), {0, 1, 2, 3}), reduce_sum(abs(twin - w * 2)), reduce_mean(kept),
                       reduce_mean(square(g.random_normal({4000})))};
    const Session session(g.model());
    const std::vector<Tensor> got = session.run({}, {facts.begin(), facts.end()});
    CHECK(got[0].item<float>() == Approx(std::sqrt(6.0 / 270)).epsilon(0.01));
    CHECK(got[1].item<float>() == 0);
    CHECK(got[2].item<float>() == Approx(1).margin(0.05));
    CHECK(got[3].item<float>() == Approx(1).margin(0.1));
    return std::vector{elements<float>(session.run({}, {kept})[0]), elements<float>(session.run({}, {kept})[0])};
  };
  const auto first = draws(1);
  CHECK(first[0] != first[1]);
  CHECK(first == draws(1));
  CHECK(first != draws(2));
}

TEST_CASE("a missing or a wrong gradient names its op") {
  GraphBuilder g(KernelSet<StandardKernels, Twice, Misshapen>{});
  const Value x = g.input("x", DType::float32, {2});
  const Value twice = apply_op("Twice", {x});
  check_error([&] { gradients(sin(twice), {x}); }, Code::not_found, {this_line(), "the op Twice has no gradient"});
  CHECK(gradients(stop_gradient(twice) * x, {x})[0].has_value());
  CHECK(gradients(sin(twice), {twice})[0].has_value());
  check_error([&] { gradients(apply_op("Misshapen", {x}), {x}); }, Code::invalid_argument,
              {"(Misshapen)", "float32 [2]", "float32 []"});
  check_error([&] { gradients(apply_op("PreventGradient", {x}, {{"message", "not here"}}), {x}); }, Code::not_found,
              {"PreventGradient", "not here"});
}

TEST_CASE("a long chain has a gradient") {
  GraphBuilder g;
  const Value x = g.input("x", DType::float32, {});
  Value y = x;
  for (int i = 0; i < 20'000; ++i) y = -y;
  GraphBuilder loaded(Model(parse_graph_def(serialize_graph_def(g.model().graph()))));
  const Value slope = gradients(loaded.tensor(y.name()), {loaded.tensor("x")})[0];
  CHECK(Session(loaded.model()).run({}, {slope})[0].item<float>() == 1);
}

}  // namespace runnel::test
