#include "support/allocations.hpp"
#include "support/checks.hpp"
#include "support/kernels.hpp"
#include "support/programs.hpp"

#include <array>

namespace runnel::test {
namespace {

using Floats = std::vector<float>;

/// "sum" adds x to the variable "total", and reads it; "scaled" is x times the variable "gain".
Model accumulator() {
  const Attributes floats{{"dtype", DType::float32}};
  const Attributes pair{{"dtype", DType::float32}, {"shape", PartialShape{2}}};
  return Model(graph_of({placeholder("x", {2}),
                         {"total", "VarHandleOp", {}, pair},
                         {"gain", "VarHandleOp", {}, pair},
                         {"set_total", "AssignVariableOp", {"total", "x"}},
                         {"set_gain", "AssignVariableOp", {"gain", "x"}},
                         {"add", "AssignAddVariableOp", {"total", "x"}, floats},
                         {"sum", "ReadVariableOp", {"total", "^add"}, floats},
                         {"peek", "ReadVariableOp", {"total"}, floats},
                         {"read_gain", "ReadVariableOp", {"gain"}, floats},
                         {"scaled", "Mul", {"x", "read_gain"}}}));
}

std::vector<Feed> pair_feed(float a, float b) { return {{"x", Tensor::of<float>({2}, {a, b})}}; }

Floats apply(const PreparedCall& call, const Floats& x, State* state = nullptr) {
  Floats y(2);
  call.run({x}, {y}, {.state = state});
  return y;
}

Model subtraction() {
  return Model(graph_of({placeholder("a"),
                         placeholder("b"),
                         {"d", "Sub", {"a", "b"}},
                         {"n", "Neg", {"d"}},
                         {"again", "Sub", {"n", "a"}},
                         placeholder("mask", PartialShape{unknown_dim}, DType::boolean),
                         {"where", "Where", {"mask"}},
                         placeholder("text", {}, DType::string)}));
}

}  // namespace

TEST_CASE("a prepared loop over lists and a variable allocates nothing, from its first run and at any length") {
  const SmallSession session(Model(recurrence()), {.optimize = GENERATE(true, false)});
  session.run({}, {}, {"clear"});
  const PreparedCall call = session.prepare({{{"x", {up_to(20), 1, 2}}}, {"y", "sum"}});
  CHECK(call.allocating_nodes().empty());
  CHECK(call.output_shape(0) == Shape{20, 1, 2});
  for (const Index length : {3, 20, 1, 7}) {
    const Tensor x = random_floats({length, 1, 2});
    Floats y(40);
    std::array<float, 2> sum{};
    CHECK(allocations_in([&] { call.run({x.values<float>()}, {y, sum}); }).calls == 0);
    const std::vector<Tensor> expected = session.run({{"x", x}}, {"y", "sum"});
    y.resize(call.output_shape(0, {length}).size());
    CHECK(y == elements<float>(expected[0]));
    CHECK(Floats(sum.begin(), sum.end()) == elements<float>(expected[1]));
  }
}

TEST_CASE("preparing a call has no effect, and survives a loop that would not end on zeros") {
  const SmallSession session(accumulator());
  session.run(pair_feed(1, 2), {}, {"set_total"});
  session.prepare({{{"x"}}, {"sum"}});
  CHECK(elements<float>(session.run({}, {"peek"})[0]) == Floats{1, 2});

  Graph graph = counting();
  graph.add(constant("ten", Tensor::scalar(10)));
  Node loop = *graph.find("count");
  loop.name = "to_ten";
  loop.inputs[1] = "ten";
  graph.add(loop);
  std::array<int, 1> count{};
  SmallSession(Model(graph)).prepare({{{"step"}}, {"to_ten"}}).run({std::array{3}}, {count});
  CHECK(count[0] == 12);
}

TEST_CASE("each stream has its own state, which resets and copies without allocating") {
  const SmallSession session(accumulator());
  session.run(pair_feed(10, 20), {}, {"set_total", "set_gain"});
  session.run({}, {"peek"});  // which takes the variable for a constant
  const PreparedCall call = session.prepare({{{"x"}}, {"sum"}});
  CHECK(call.is_current());
  State a = call.make_state();
  State b = a;
  CHECK(apply(call, {1, 1}, &a) == Floats{11, 21});
  CHECK(apply(call, {1, 1}, &a) == Floats{12, 22});
  CHECK(apply(call, {5, 5}, &b) == Floats{15, 25});
  CHECK(elements<float>(session.run({}, {"peek"}, {}, {.state = &b})[0]) == Floats{15, 25});
  CHECK(apply(call, {2, 2}) == Floats{12, 22});
  CHECK(allocations_in([&] {
          b = a;
          a.reset();
        }).calls == 0);
  CHECK(apply(call, {0, 0}, &a) == Floats{10, 20});
  CHECK(apply(call, {0, 0}, &b) == Floats{12, 22});

  State later = call.make_state();
  later = a;
  later.reset();
  CHECK(apply(call, {0, 0}, &later) == Floats{10, 20});

  const PreparedCall set_gain = session.prepare({{{"x"}}, {}, {"set_gain"}});
  check_error([&] { set_gain.run({Floats{1, 1}}, {}, {.state = &a}); }, Code::failed_precondition,
              {"\"gain\"", "does not hold"});
  set_gain.reserve(a);
  set_gain.run({Floats{1, 1}}, {}, {.state = &a});
  const PreparedCall scale = session.prepare({{{"x"}}, {"scaled"}});
  CHECK(apply(scale, {3, 3}, &a) == Floats{3, 3});
  CHECK(apply(scale, {3, 3}, &b) == Floats{30, 60});
  check_error([&] { SmallSession(accumulator()).run({}, {"peek"}, {}, {.state = &a}); }, Code::invalid_argument,
              {"another session"});
}

TEST_CASE("a prepared call sees new weights") {
  const SmallSession session(accumulator());
  session.run(pair_feed(2, 3), {}, {"set_gain"});
  const PreparedCall call = session.prepare({{{"x"}}, {"scaled"}});
  CHECK(apply(call, {1, 1}) == Floats{2, 3});
  session.run(pair_feed(4, 5), {}, {"set_gain"});
  CHECK_FALSE(call.is_current());
  CHECK(apply(call, {1, 1}) == Floats{4, 5});

  // However often they have changed, preparing again makes them constants, which the next write outdates.
  for (int round = 0; round < 6; ++round) {
    const PreparedCall again = session.prepare({{{"x"}}, {"scaled"}});
    CHECK(again.is_current());
    session.run(pair_feed(4, 5), {}, {"set_gain"});
    CHECK_FALSE(again.is_current());
  }
}

TEST_CASE("a prepared call's outputs may lie on its inputs, and not on each other") {
  const SmallSession session(subtraction(), {.optimize = false});
  Floats a{5, 7};
  Floats b{1, 2};
  const PreparedCall call = session.prepare({{{"a", {2}}, {"b", {2}}}, {"d", "again"}});
  call.run({a, b}, {a, b});
  CHECK((a == Floats{4, 5} && b == Floats{-9, -12}));
  session.prepare({{{"a", {2}}, {"b", {2}}}, {"b", "a"}}).run({a, b}, {a, b});
  CHECK((b == Floats{4, 5} && a == Floats{-9, -12}));
  check_error([&] { call.run({a, b}, {a, a}); }, Code::invalid_argument, {"\"d\"", "\"again\"", "overlap"});
}

TEST_CASE("a prepared call finds its sizes from lengths, dims or tensors") {
  const SmallSession session(subtraction());
  const PreparedCall call =
      session.prepare({{{"a", {up_to(3, "rows"), up_to(4, "columns")}}, {"b", {up_to(4, "columns")}}}, {"d"}});
  const Floats a{1, 2, 3, 4, 5, 6};
  Tensor d;
  const InputBuffer kept(a, {2, std::ssize(a) / 2});
  call.run({kept, Floats{1, 2, 3}}, {d});
  CHECK(difference(d, Tensor::of<float>({2, 3}, {0, 0, 0, 3, 3, 3})) == "");
  const void* const first = d.data();
  call.run({Tensor::borrow({2, 3}, a), Floats(3)}, {d});
  CHECK((d.data() == first && elements<float>(d) == a));
  call.run({a, Floats(2)}, {d});
  CHECK(d.shape() == Shape{3, 2});
  call.run({Floats(), Floats(2)}, {d});
  CHECK(d.shape() == Shape{0, 2});
}

TEST_CASE("a prepared call says what is wrong with its buffers, and try_run returns it") {
  const SmallSession session(subtraction());
  const PreparedCall call = session.prepare({{{"a", {up_to(3), 2}}, {"b", {2}}}, {"d"}});
  Floats d(4);
  const auto check_refusal = [&](const InputBuffer& a, std::initializer_list<std::string_view> parts) {
    check_error([&] { call.run({a, Floats(2)}, {d}); }, Code::invalid_argument, parts);
  };
  check_refusal(Floats(8), {"is 4", "0 to 3"});
  check_refusal(Floats(3), {"\"a\"", "3 elements"});
  check_refusal(std::vector<int>(4), {"\"a\"", "float32 [2, 2]", "int32"});
  check_refusal(Tensor(DType::float32, {1, 4}), {"[1, 2]", "[1, 4]"});
  check_refusal(Tensor(DType::float32, {4}), {"2 dimensions", "[4]"});
  check_refusal(Floats(6), {"\"d\"", "[3, 2]", "4 elements"});
  const Status status = call.try_run({}, {d});
  REQUIRE_FALSE(status.ok());
  CHECK(status.error()->message() == "the call has 2 feeds and 1 fetches, but was given 0 inputs and 1 outputs");
  CHECK(call.try_run({Floats(4), Floats(2)}, {d}).ok());
  CHECK_FALSE(PreparedCall().try_run({}, {}).ok());
}

TEST_CASE("preparing refuses what no run could do, and leaves a size that the model refuses to its run") {
  const SmallSession session(subtraction());
  const auto prepare = [&](std::vector<Dimension> a, std::vector<Dimension> b) {
    return session.prepare({{{"a", std::move(a)}, {"b", std::move(b)}}, {"d"}});
  };
  check_error([&] { prepare({2}, {3}); }, Code::invalid_argument, {"\"d\"", "[2]", "[3]"});
  check_error([&] { prepare({up_to(2)}, {up_to(3)}); }, Code::invalid_argument, {"bounds 2 and 3"});
  check_error([&] { prepare({-1}, {3}); }, Code::invalid_argument, {"\"a\"", "-1"});
  check_error([&] { prepare({up_to(1000, "x")}, {up_to(1000, "y")}); }, Code::resource_exhausted, {"20000"});
  check_error([&] { session.prepare({{{"mask"}}, {"where"}}); }, Code::invalid_argument, {"\"mask\" needs a shape"});
  Tensor d;
  const PreparedCall call = prepare({up_to(4)}, {3});
  call.run({Floats(3), Floats(3)}, {d});
  check_error([&] { call.run({Floats(2), Floats(3)}, {d}); }, Code::invalid_argument, {"[2]", "[3]"});
}

TEST_CASE("a prepared call runs what depends on the data, and strings, and names what allocates") {
  const SmallSession session(subtraction());
  const PreparedCall call = session.prepare({{{"mask", {3}}, {"text"}}, {"where", "text"}});
  CHECK(call.allocating_nodes() == std::vector<std::string>{"text", "where"});
  const std::array mask{true, false, true};
  const std::array<std::string, 1> text{"word"};
  std::array<std::string, 1> copy;
  Tensor where;
  call.run({mask, text}, {where, copy});
  CHECK((elements<Index>(where) == Dims{0, 2} && copy == text));
  check_error([&] { call.output_shape(0); }, Code::failed_precondition, {"\"where\"", "depends on the data"});
  check_error([&] { call.run({mask, text}, {Dims(3), copy}); }, Code::invalid_argument, {"must be a Tensor"});
}

TEST_CASE("results that the frame holds are the caller's own, even if one is fetched twice or lands on a feed") {
  const SmallSession session(Model(graph_of({placeholder("text", {2}, DType::string),
                                             placeholder("mask", {3}, DType::boolean),
                                             constant("column", Tensor::of<std::int32_t>({2}, {2, 1})),
                                             constant("0", Tensor::scalar(0)),
                                             {"twice", "ConcatV2", {"text", "text", "0"}},
                                             {"first", "Split", {"0", "twice"}, {{"num_split", 2}}},
                                             {"tall", "Reshape", {"first", "column"}},
                                             {"where", "Where", {"mask"}}})));
  const Tensor words = Tensor::of<std::string>({2}, {"one", "two"});
  const std::vector<Feed> feeds{{"text", words}, {"mask", Tensor::of<bool>({3}, {true, false, true})}};
  std::vector<Tensor> results = session.run(feeds, {"first", "tall", "first", "where", "where"});
  results[0].mutable_values<std::string>()[0] = "changed";
  results[3].mutable_values<Index>()[0] = 7;
  CHECK(difference(results[1], words.reshaped({2, 1})) == "");
  CHECK(difference(results[2], words) == "");
  CHECK(elements<Index>(results[4]) == Dims{0, 2});

  const SmallSession swapping(Model(graph_of({placeholder("text", {2}, DType::string),
                                              constant("other", Tensor::of<std::string>({4}, {"a", "b", "c", "d"})),
                                              placeholder("axis", {}, DType::int32),
                                              {"half", "Split", {"axis", "other"}, {{"num_split", 2}}}})));
  Tensor text = words.clone();
  Tensor copy(DType::string, {2});
  const Tensor axis = Tensor::scalar(0);
  swapping.prepare({{{"text"}, {"axis"}}, {"half", "text"}}).run({text, axis}, {text, copy});
  CHECK(elements<std::string>(text) == std::vector<std::string>{"a", "b"});
  CHECK(difference(copy, words) == "");
}

TEST_CASE("one workspace serves several models, and is as large as the largest says") {
  const SmallSession loop{Model(recurrence())};
  loop.run({}, {}, {"clear"});
  const PreparedCall small = loop.prepare({{{"x", {5, 1, 2}}}, {"y"}});
  const PreparedCall large = SmallSession(subtraction()).prepare({{{"a", {5000}}, {"b", {}}}, {"again"}});
  Workspace workspace;
  CHECK(workspace.size() == 0);
  large.reserve(workspace);
  CHECK(workspace.size() == large.workspace_size());
  small.reserve(workspace);
  CHECK(workspace.size() < large.workspace_size() + small.workspace_size());
  const Floats ones(5000, 1);
  Floats y(5000);
  CHECK(allocations_in([&] {
          small.run({std::span(ones).first(10)}, {y}, {.workspace = &workspace});
          large.run({ones, std::span(ones).first(1)}, {y}, {.workspace = &workspace});
        }).calls == 0);
  CHECK(y == Floats(5000, -1));
}

}  // namespace runnel::test
