// The IR's own tools: the printer, the rewriter with its use lists, and the verifier.

#include "../../detail/ir/verifier.hpp"
#include "passes.hpp"

namespace runnel::test {
namespace {

using detail::Rewriter;

/// Its steps 0 to 2 are "a", "b" and "y".
detail::Program three_steps() {
  return typed_program(graph_of(
      {placeholder("x", {unknown_dim, 3}), {"a", "Neg", {"x"}}, {"b", "Tanh", {"a"}}, {"y", "Mul", {"a", "b"}}}));
}

void check_broken(FunctionRef<void(detail::Program&)> damage, std::string_view complaint) {
  detail::Program program = three_steps();
  verify(program);
  damage(program);
  check_error([&] { verify(program); }, Code::internal, {complaint});
}

}  // namespace

TEST_CASE("the printer shows types, symbols, constants and guards, and quotes names") {
  const Graph graph = graph_of({placeholder("x", {unknown_dim, 3}),
                                placeholder("p", {}, DType::boolean),
                                constant("w", random_floats({2, 3})),
                                constant("two", Tensor::scalar(2.0F)),
                                {"switch", "Switch", {"x", "p"}},
                                {"a \"b\"\n", "MatMul", {"switch:1", "w"}, {{"transpose_b", true}}},
                                {"c", "Mul", {"switch", "two"}},
                                {"y", "Merge", {"a \"b\"\n", "c"}}});
  CHECK(printed(typed_program(graph)) == R"(
program(%0: float32[?0, 3] "x", %1: bool "p") {
  %2: bool, %3: bool = branch(%1) "switch"
  %4: float32[?0, 2] = MatMul(%0, float32[2, 3]) {transpose_b = true} "a \"b\"\n" if %3
  %5: float32[?0, 3] = Mul(%0, 2) "c" if %2
  %6: float32[?0, ?], %7: int32, %8: bool = merge(%4, %5, %3, %2) "y"
  return %6
}
)");
}

TEST_CASE("a rewriter keeps the use lists as it changes a program") {
  detail::Program program = three_steps();
  const detail::ValueId x = program.feeds[0].value;
  const detail::ValueId a = program.steps[0].first_output;
  const detail::ValueId b = program.steps[1].first_output;
  CHECK_FALSE(Rewriter::apply(program, [&](Rewriter& rewriter) {
    CHECK(rewriter.producer(x) == detail::none);
    CHECK(rewriter.producer(b) == 1);
    CHECK(rewriter.only_user(a) == detail::none);
    CHECK(rewriter.only_user(b) == 2);
  }));
  CHECK(Rewriter::apply(program, [&](Rewriter& rewriter) {
    const detail::KernelEntry& tanh = *rewriter.step(1).operation->kernel;
    const detail::ValueId direct = rewriter.emit(2, tanh, {x}, {}, DType::float32);
    CHECK(rewriter.uses().count(x) == 2);
    rewriter.forward(2, direct);
    CHECK(rewriter.uses().count(x) == 1);
    CHECK(rewriter.uses().count(direct) == 1);
    CHECK_FALSE(rewriter.contains(0));
  }));
  CHECK(printed(program) == R"(
program(%0: float32[?0, 3] "x") {
  %1: float32[?0, 3] = Tanh(%0) "y"
  return %1
}
)");
}

TEST_CASE("a rewriter keeps a pinned step that has lost its users") {
  detail::Program program = three_steps();
  Rewriter::apply(program, [&](Rewriter& rewriter) {
    rewriter.pin(1);
    rewriter.forward(2, program.feeds[0].value);
  });
  CHECK(program.steps.size() == 2);
}

TEST_CASE("a rewriter refuses to fuse steps of two devices") {
  detail::Program program = three_steps();
  const auto fuse = [](Rewriter& rewriter) {
    rewriter.edit(2).assignment.device = 1;
    rewriter.fuse({{1, 2}, 1, *rewriter.step(1).operation, rewriter.step(1).inputs, rewriter.step(2).first_output});
  };
  check_error([&] { Rewriter::apply(program, fuse); }, Code::internal, {"\"b\"", "cannot be fused"});
}

TEST_CASE("a copy of a program keeps its operations when the original changes") {
  detail::Program program = three_steps();
  const detail::Program copy = program.clone();
  const std::string before = printed(copy);
  Rewriter::apply(program, [](Rewriter& rewriter) { rewriter.edit(0).name = "renamed"; });
  CHECK(printed(copy) == before);
  CHECK(printed(program) != before);
}

TEST_CASE("the verifier finds each kind of damage") {
  using detail::Program;
  check_broken([](Program& program) { std::swap(program.steps[0], program.steps[1]); }, "used before it is computed");
  check_broken([](Program& program) { program.steps.erase(program.steps.begin()); }, "nothing computes it");
  check_broken([](Program& program) { program.steps.push_back(program.steps[2]); }, "defined twice");
  check_broken([](Program& program) { program.steps[2].inputs[0] = 99; }, "no value 99");
  check_broken([](Program& program) { program.steps[1].guard = program.feeds[0].value; }, "not a flag");
  check_broken([](Program& program) { program.values.back().dtype = DType::int32; }, "the value is int32");
}

TEST_CASE("a session prints its IR after any pass") {
  const Session session(Model(graph_of({placeholder("x", {unknown_dim, 3}),
                                        constant("w", random_floats({3, 2})),
                                        {"product", "MatMul", {"x", "w"}},
                                        {"y", "Relu", {"product"}}})));
  const Request request{{"x"}, {"y"}};
  CHECK_THAT(session.to_ir(request, {.after = "prune"}), has_text("float32[...] = Relu(%1)"));
  CHECK_THAT(session.to_ir(request, {.after = "simplify"}), has_text("float32[?0, 2] = Relu(%1)"));
  CHECK_THAT(session.to_ir(request), has_text("float32[?0, 2] = MatMul+Relu(%0"));
  CHECK_THAT(session.to_ir(request, {.shapes = {{5, 3}}}), has_text("float32[5, 2] = MatMul+Relu(%0"));
  check_error([&] { session.to_ir(request, {.after = "fuse"}); }, Code::not_found, {"\"fuse\"", "fuse-epilogues"});
  check_error([&] { session.to_ir(request, {.after = "chain-lines"}); }, Code::invalid_argument, {"sizes", "\"x\""});
  check_error([&] { session.to_ir(request, {.shapes = {{5, 4}}}); }, Code::invalid_argument, {"\"x\"", "[5, 4]"});
}

}  // namespace runnel::test
