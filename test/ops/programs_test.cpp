// Replays the programs that test/fixtures/make_programs.py recorded from TensorFlow.

#include "support/checks.hpp"

#include <runnel/runnel.hpp>

#include <cstdlib>
#include <filesystem>

namespace runnel::test {
namespace {

std::vector<std::string> outputs_of(const Graph& graph, const std::string& scope) {
  std::vector<std::string> outputs;
  while (graph.find(scope + "out" + std::to_string(outputs.size())) != nullptr) {
    outputs.push_back(scope + "out" + std::to_string(outputs.size()));
  }
  return outputs;
}

void replay_program(const Session<>& session, const Graph& graph, const std::string& scope) {
  const std::vector<std::string> outputs = outputs_of(graph, scope);
  for (int run = 0; graph.find(detail::format("{}run{}/x", scope, run)) != nullptr; ++run) {
    const auto recorded = [&](const std::string& name) {
      return graph.find(detail::format("{}run{}/{}", scope, run, name))->attributes.get<Tensor>("value");
    };
    CAPTURE(scope, run);
    const std::vector<Tensor> results =
        session.run({{scope + 'x', recorded("x")}, {scope + 'n', recorded("n")}}, outputs);
    for (std::size_t k = 0; k < results.size(); ++k) {
      CAPTURE(k);
      CHECK(difference(results[k], recorded("out" + std::to_string(k))) == "");
    }
  }
}

void replay_programs(const std::filesystem::path& folder) {
  constexpr std::string_view marker = "run0/x";
  for (const char* file : {"v1.pb", "v2.pb"}) {
    const Model model = load_model(folder / file);
    for (const bool optimize : {false, true}) {
      CAPTURE(file, optimize);
      const Session session(model, Options{.optimize = optimize});
      session.run({}, {}, {"initialise"});
      for (const Node& node : model.graph().nodes()) {
        if (!node.name.ends_with(marker)) continue;
        const std::string scope = node.name.substr(0, node.name.size() - marker.size());
        replay_program(session, model.graph(), scope);
        if (!optimize) continue;
        const auto write = [&] {
          return session.optimized_graph({{scope + 'x', scope + 'n'}, outputs_of(model.graph(), scope)});
        };
        if (scope == "variables/") {
          check_error([&] { write(); }, Code::unimplemented, {"a variable that is not constant"});
        } else {
          INFO("as the optimised graph was written");
          replay_program(Session(load_model_from_memory(serialize_graph_def(write()))), model.graph(), scope);
        }
      }
    }
  }
}

}  // namespace

TEST_CASE("Branches, loops, lists and variables give what TensorFlow gave, in both of its dialects") {
  replay_programs(std::filesystem::path(RUNNEL_TEST_DIR) / "fixtures/programs");
}

TEST_CASE("Programs agree with the recordings in the folder RUNNEL_PROGRAMS", "[.programs]") {
  const char* folder = std::getenv("RUNNEL_PROGRAMS");  // NOLINT(concurrency-mt-unsafe): there is one thread
  REQUIRE(folder != nullptr);
  replay_programs(folder);
}

}  // namespace runnel::test
