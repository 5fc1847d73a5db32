#include "passes.hpp"

namespace runnel::test {
namespace {

/// "y" is the variable after it has been given "old", its own value, again. `between` runs before that.
Graph reassigning(Node between) {
  const auto handle = [](const char* name) {
    return Node{name, "VarHandleOp", {}, {{"dtype", DType::float32}, {"shape", PartialShape()}, {"shared_name", name}}};
  };
  between.name = "between";
  between.inputs.emplace_back("^old");
  return graph_of({handle("v"),
                   handle("w"),
                   constant("one", Tensor::scalar(1.0F)),
                   constant("two", Tensor::scalar(2.0F)),
                   {"start", "AssignVariableOp", {"v", "one"}},
                   {"old", "ReadVariableOp", {"v"}, {{"dtype", DType::float32}}},
                   {"checked", "EnsureShape", {"old"}, {{"shape", PartialShape()}}},
                   std::move(between),
                   {"again", "AssignVariableOp", {"v", "checked", "^between"}},
                   {"y", "ReadVariableOp", {"v", "^again"}, {{"dtype", DType::float32}}}});
}

/// Checks the result, and returns whether the assignment was kept.
bool assigns_again(Node between) {
  const Session session(Model(reassigning(std::move(between))));
  session.run({}, {}, {"start"});
  CHECK(session.run({}, {"y"})[0].item<float>() == 1);
  return session.to_ir({.fetches = {"y"}}).find("\"again\"") != std::string::npos;
}

}  // namespace

TEST_CASE("a variable that only gets its own value back counts as a constant") {
  CHECK_FALSE(assigns_again({"", "NoOp"}));
  CHECK_FALSE(assigns_again({"", "AssignVariableOp", {"w", "two"}}));
  const Session session(Model(reassigning({"", "NoOp"})));
  check_error([&] { session.run({}, {}, {"again"}); }, Code::failed_precondition, {"old"});
  session.run({}, {}, {"start"});
  CHECK(session.to_ir({.fetches = {"y"}}).find("ReadVariableOp") == std::string::npos);
}

TEST_CASE("an old value is assigned if the variable has changed since it was read") {
  CHECK(assigns_again({"", "AssignVariableOp", {"v", "two"}}));
  CHECK(assigns_again({"", "AssignAddVariableOp", {"v", "two"}}));
}

}  // namespace runnel::test
