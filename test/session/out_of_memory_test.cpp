// Has each allocation fail in turn.

#include "support/allocations.hpp"
#include "support/checks.hpp"
#include "support/kernels.hpp"
#include "support/programs.hpp"
#include "support/scratch_folder.hpp"

#include <runnel/testing/graphs.hpp>

#include <functional>
#include <new>

namespace runnel::test {
namespace {

using Results = std::vector<Tensor>;
/// Makes all that lasts, and returns what is to be tried twice.
using Scenario = std::function<std::function<Results()>()>;

std::string difference_of_all(const Results& got, const Results& expected) {
  std::string found = got.size() == expected.size() ? "" : "the number of results differs";
  for (std::size_t i = 0; i < got.size() && found.empty(); ++i) found = difference(got[i], expected[i], {1e-6, 1e-6});
  return found;
}

/// Empty if the action failed cleanly or got by, and then worked.
std::string fault_when_failing(const Scenario& scenario, std::size_t number, const Results& expected) {
  const std::function<Results()> action = scenario();
  try {
    Results got;
    with_failing_allocation(number, [&] { got = action(); });
    if (std::string found = difference_of_all(got, expected); !found.empty()) return found;
  } catch (const Error& error) {
    if (error.code() != Code::resource_exhausted) return error.what();
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): as good an answer
  }
  try {
    return difference_of_all(action(), expected);
  } catch (const Error& error) {
    return std::string("afterwards: ") + error.what();
  }
}

void fail_each_allocation(const Scenario& scenario, std::size_t most_tries) {
  Results expected;
  const std::function<Results()> first = scenario();
  const std::size_t count = allocations_in([&] { expected = first(); }).calls;
  REQUIRE(count > 0);
  for (std::size_t number = 0; number < count; number += count / most_tries + 1) {
    std::string fault;
    fault.reserve(4096);
    const Allocations made = allocations_in([&] { fault.append(fault_when_failing(scenario, number, expected)); });
    CAPTURE(number, count);
    REQUIRE(fault == "");
    REQUIRE(made.kept == 0);
  }
}

/// A pool whose tasks come too late to help, so that every allocation is this thread's.
struct IdlePool {
  static int thread_count() { return 4; }
  static void submit(const Task& /*task*/) {}
};

std::function<Results()> runs_recurrence(AnySession made, const RunOptions& options = {}) {
  return [session = std::make_shared<AnySession>(std::move(made)), x = random_floats({3, 1, 2}), options] {
    return session->run({{"x", x}}, {"y", "sum"}, {}, options);
  };
}

void fail_everywhere(std::size_t most_tries) {
  const Model looping(recurrence());
  static constexpr IdlePool pool;
  SECTION("in loading") {
    const std::string name = GENERATE("tf2", "tf1_text", "dense.pb");
    auto load = [name] {
      const Model model = load_model(fixture(name));
      const auto request = default_request(model);
      // A fold that finds no memory is left to the run, so only an unoptimised plan is always drawn alike.
      const bool has_plan = !SmallSession(model).to_dot(request).empty();
      return Results{Tensor::scalar(has_plan),
                     Tensor::scalar(SmallSession(model, {.optimize = false}).to_dot(request))};
    };
    fail_each_allocation([&] { return load; }, most_tries);
  }
  SECTION("in the first run") {
    const bool optimize = GENERATE(true, false);
    fail_each_allocation([&] { return runs_recurrence(SmallSession(looping, {.optimize = optimize})); }, most_tries);
  }
  SECTION("in a later run") {
    const auto scenario = [&] {
      std::function<Results()> run = runs_recurrence(SmallSession(looping));
      run();
      return run;
    };
    fail_each_allocation(scenario, most_tries);
  }
  SECTION("while weights are packed, and steps overlap") {
    const Graph graph = testing::graph_of({testing::placeholder("x"),
                                           testing::constant("w", random_floats({128, 128})),
                                           {"negated", "Neg", {"w"}},
                                           {"a", "MatMul", {"x", "w"}},
                                           {"b", "MatMul", {"x", "negated"}},
                                           {"c", "Tanh", {"a"}},
                                           {"y", "Mul", {"c", "b"}}});
    const std::string bytes = serialize_graph_def(graph);
    const auto scenario = [&] {
      return [session = std::make_shared<AnySession>(threaded_session(load_model_from_memory(bytes), pool)),
              x = random_floats({40, 128})] { return session->run({{"x", x}}, {"y"}); };
    };
    fail_each_allocation(scenario, most_tries);
  }
  SECTION("in a traced run") {
    const auto scenario = [&] {
      return [session = std::make_shared<SmallSession>(looping), x = random_floats({2, 1, 2})] {
        RunMetadata metadata;
        return session->run({{"x", x}}, {"y"}, {}, {.metadata = &metadata, .output_partition_graphs = true});
      };
    };
    fail_each_allocation(scenario, most_tries);
  }
  SECTION("in preparing a call") {
    const auto scenario = [&] {
      return [session = std::make_shared<SmallSession>(looping), x = random_floats({2, 1, 2})] {
        Tensor y(DType::float32, {2, 1, 2});
        session->prepare({.feeds = {{"x", {2, 1, 2}}}, .fetches = {"y"}}).run({x}, {y});
        return Results{y};
      };
    };
    fail_each_allocation(scenario, most_tries);
  }
}

}  // namespace

TEST_CASE("an allocation that fails leaks nothing, and leaves the session usable") { fail_everywhere(150); }

TEST_CASE("so does every single one", "[.exhaustive]") { fail_everywhere(1'000'000); }

TEST_CASE("a thousand loads and unloads leave no memory behind") {
  const auto cycle = [](int count) {
    for (int i = 0; i < count; ++i) {
      const Model model = load_model(fixture(i % 4 == 0 ? "tf2" : "dense.pb"));
      const SmallSession session(model);
      if (i % 4 != 0) session.run({{"x", Tensor::of<float>({1, 2}, {1, 2})}}, {"y"});
    }
  };
  cycle(4);
  const Allocations once = allocations_in([&] { cycle(4); });
  const Allocations often = allocations_in([&] { cycle(1000); });
  CHECK(often.kept == 0);
  CHECK(often.peak <= once.peak + once.peak / 10);
}

}  // namespace runnel::test
