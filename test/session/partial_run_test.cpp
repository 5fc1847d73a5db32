#include "support/checks.hpp"
#include "support/kernels.hpp"
#include "support/programs.hpp"

namespace runnel::test {
namespace {

Model two_stages() {
  const Attributes floats{{"dtype", DType::float32}};
  return Model(graph_of({placeholder("a"),
                         placeholder("b"),
                         constant("scalar", Tensor(DType::int32, {0})),
                         {"noise", "RandomUniform", {"scalar"}, floats},
                         {"f", "AddV2", {"a", "noise"}},
                         {"rest", "Sub", {"f", "noise"}},
                         {"g", "Mul", {"rest", "b"}},
                         {"v", "VarHandleOp", {}, {{"dtype", DType::float32}, {"shape", PartialShape{}}}},
                         {"set", "AssignVariableOp", {"v", "a"}},
                         {"add", "AssignAddVariableOp", {"v", "b", "^set"}, floats},
                         {"value", "ReadVariableOp", {"v"}, floats},
                         {"after_set", "Identity", {"a", "^set"}},
                         {"checked", "CheckNumerics", {"a"}, {{"message", std::string("bad")}}}}));
}

Feed number(const char* name, float value) { return {name, Tensor::scalar(value)}; }

}  // namespace

TEST_CASE("a partial run computes each node once, and ends when all is used") {
  const SmallSession session(two_stages());
  PartialRun run = session.partial_run({{"a", "b"}, {"noise", "f", "g"}});
  const float f = run.run({number("a:0", 0)}, {"f"})[0].item<float>();
  CHECK(run.run({}, {"noise"})[0].item<float>() == f);
  CHECK_FALSE(run.has_ended());
  CHECK(run.run({number("b", 3)}, {"g"})[0].item<float>() == 0);
  CHECK(run.has_ended());
  check_error([&] { run.run({}, {}); }, Code::invalid_argument, {"has ended"});
}

TEST_CASE("a partial run's effects wait for their own feeds, and for no others") {
  const SmallSession session(two_stages());
  const auto value = [&] { return session.run({}, {"value"})[0].item<float>(); };
  PartialRun run = session.partial_run({{"a", "b"}, {"after_set"}, {"add"}});
  run.run({number("a", 5)}, {"after_set"});
  CHECK(value() == 5);
  run.run({number("b", 2)}, {});
  CHECK(value() == 7);
}

TEST_CASE("a mistake leaves a partial run usable, and a failed node ends it") {
  const SmallSession session(two_stages());
  check_error([&] { session.partial_run({{"a"}, {"g"}}); }, Code::invalid_argument, {"needs a feed", "\"b\""});
  PartialRun run = session.partial_run({{"a", "b"}, {"f", "g", "checked"}});
  const auto check_refusal = [&](const std::vector<Feed>& feeds, const char* fetch, std::string_view reason) {
    check_error([&] { run.run(feeds, {fetch}); }, Code::invalid_argument, {reason});
  };
  check_refusal({number("a", 1)}, "g", "needs the feed \"b\"");
  check_refusal({number("a", 1)}, "rest", "\"rest\" is not one of");
  check_refusal({number("noise", 1)}, "f", "\"noise\" is not one of");
  check_refusal({{"a", Tensor::scalar(1)}}, "f", "must be float32");
  run.run({number("a", std::numeric_limits<float>::infinity())}, {"f"});
  check_refusal({number("a", 1)}, "g", "\"a\" has been used");
  check_refusal({}, "f", "\"f\" has been used");
  check_refusal({}, "checked", "bad");
  CHECK(run.has_ended());
}

TEST_CASE("lists and branches pass from one stage of a partial run to the next") {
  const SmallSession session{Model(recurrence())};
  const std::vector<Feed> feeds{{"x", random_floats({4, 1, 2})}};
  const std::vector<Tensor> expected = session.run(feeds, {"n", "sum", "y"});
  PartialRun run = session.partial_run({{"x"}, {"n", "sum", "y"}});
  CHECK(difference(run.run(feeds, {"n"})[0], expected[0]) == "");
  CHECK(difference(run.run({}, {"sum"})[0], expected[1]) == "");
  session.run({{"x", random_floats({4, 1, 2}, 9)}}, {"y"});
  CHECK(difference(run.run({}, {"y"})[0], expected[2]) == "");

  const SmallSession branching(Model(graph_of({placeholder("go", {}, DType::boolean),
                                               placeholder("a"),
                                               placeholder("b"),
                                               {"switch", "Switch", {"a", "go"}},
                                               {"no", "Neg", {"switch:0"}},
                                               {"yes", "Mul", {"switch:1", "b"}},
                                               {"y", "Merge", {"no", "yes"}},
                                               {"early", "Merge", {"no", "switch:1"}}})));
  for (const bool go : {true, false}) {
    run = branching.partial_run({{"go", "a", "b"}, {"early", "y"}});
    CHECK(run.run({{"go", Tensor::scalar(go)}, number("a", 2)}, {"early"})[0].item<float>() == (go ? 2 : -2));
    CHECK(run.run({number("b", 5)}, {"y"})[0].item<float>() == (go ? 10 : -2));
  }
}

TEST_CASE("changing a list in one stage leaves it as it was for the next") {
  const Attributes floats{{"element_dtype", DType::float32}};
  const SmallSession session(Model(graph_of({placeholder("a"),
                                             placeholder("b"),
                                             constant("0", Tensor::scalar(0)),
                                             constant("any", Tensor::scalar(-1)),
                                             {"list", "TensorListFromTensor", {"a", "any"}, floats},
                                             {"first", "TensorListGetItem", {"list", "0", "any"}, floats},
                                             {"set", "TensorListSetItem", {"list", "0", "b"}},
                                             {"new", "TensorListStack", {"set", "any"}, floats},
                                             {"old", "TensorListStack", {"list", "any"}, floats}})));
  PartialRun run = session.partial_run({{"a", "b"}, {"first", "new", "old"}});
  run.run({{"a", Tensor::of<float>({2}, {1, 2})}}, {"first"});
  CHECK(elements<float>(run.run({number("b", 9)}, {"new"})[0]) == std::vector<float>{9, 2});
  CHECK(elements<float>(run.run({}, {"old"})[0]) == std::vector<float>{1, 2});
}

TEST_CASE("extending a session adds nodes to it alone, and keeps its variables") {
  const Model model = two_stages();
  SmallSession session(model);
  session.run({number("a", 4)}, {}, {"set"});
  Graph more = counting();
  more.add({"doubled", "AddV2", {"value", "value"}});
  session.extend(more);
  CHECK(session.run({}, {"doubled"})[0].item<float>() == 8);
  CHECK(model.graph().find("doubled") == nullptr);

  Graph clashing = graph_of({placeholder("new"), placeholder("a")});
  check_error([&] { session.extend(clashing); }, Code::invalid_argument, {"\"a\" already"});
  clashing = graph_of({placeholder("new")});
  clashing.set_producer_version(21);
  check_error([&] { session.extend(clashing); }, Code::invalid_argument, {"producer version 21"});
  clashing = {};
  clashing.add_function({"below"});
  check_error([&] { session.extend(clashing); }, Code::invalid_argument, {"another function", "\"below\""});
  Graph again = graph_of({placeholder("new")});
  again.add_function(*counting().find_function("below"));
  session.extend(again);
  CHECK(session.run({number("new", 1)}, {"new"})[0].item<float>() == 1);
}

TEST_CASE("a session may start empty, and lists its device") {
  SmallSession session{Model(Graph())};
  check_error([&] { session.run({}, {}, {"a"}); }, Code::invalid_argument, {"no node"});
  session.extend(graph_of({constant("a", Tensor::scalar(1))}));
  CHECK(session.run({}, {"a"})[0].item<int>() == 1);
  const std::vector<DeviceInfo> devices = session.list_devices();
  REQUIRE(devices.size() == 1);
  CHECK((devices[0].name == "/job:localhost/replica:0/task:0/device:CPU:0" && devices[0].type == "CPU"));
}

}  // namespace runnel::test
