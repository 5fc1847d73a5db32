// Replays the cases that test/oracle recorded from TensorFlow. Its record.py describes the format.

#include "support/checks.hpp"
#include "support/graphs.hpp"

#include "../../detail/standard/families.hpp"

#include <runnel/io/graph_def.hpp>
#include <runnel/runnel.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

namespace runnel::test {
namespace {

using detail::format;

/// How the inputs reach the op, which decides how much the planner knows beforehand.
enum class Inputs : std::uint8_t { unknown_shapes, known_ranks, known_shapes, first_fed, constant };

std::string_view to_string(Inputs inputs) {
  switch (inputs) {
    case Inputs::unknown_shapes: return "fed, of unknown shapes";
    case Inputs::known_ranks: return "fed, of known ranks";
    case Inputs::known_shapes: return "fed, of known shapes";
    case Inputs::first_fed: return "constant but for the first";
    default: return "constant";
  }
}

/// A few units in the last place.
Tolerance rounding_of(DType dtype) {
  switch (dtype) {
    case DType::bfloat16: return {1.6e-2, 8e-3};
    case DType::float16: return {2e-3, 1e-3};
    case DType::float32:
    case DType::complex64: return {4e-6, 1e-6};
    default: return {1e-13, 1e-14};
  }
}

std::string exact_difference(const Tensor& got, const Tensor& expected) {
  if (std::string found = difference(got, expected); !found.empty() || !dtypes::floats.contains(got.dtype())) {
    return found;
  }
  return dispatch<dtypes::floats, std::string>(got.dtype(), [&]<class T>() {
    const auto same_sign = [](T ours, T theirs) {
      const auto value = static_cast<float>(ours);
      return std::isnan(value) || std::signbit(value) == std::signbit(static_cast<float>(theirs));
    };
    return std::ranges::equal(got.values<T>(), expected.values<T>(), same_sign) ? "" : "a zero has the wrong sign";
  });
}

class RecordedCase {
 public:
  explicit RecordedCase(const Node& node)
      : node_(node),
        inputs_(numbered("_in")),
        outputs_(numbered("_out")),
        runs_(optional<Index>("_runs").value_or(1)),
        variables_(optional<Index>("_variables").value_or(0)),
        error_(optional<Index>("_error")) {}

  /// The first way in which Runnel departs from the recording, or nothing.
  std::string fault() const {
    for (const Inputs inputs :
         {Inputs::unknown_shapes, Inputs::known_ranks, Inputs::known_shapes, Inputs::first_fed, Inputs::constant}) {
      const Setup setup = set_up(inputs);
      const Model model(setup.graph);
      for (const InstructionSet instructions : supported_instruction_sets()) {
        for (const bool optimize : {false, true}) {
          const Session session(model, SingleThreadedCpu(instructions), InlineExecutor(), {.optimize = optimize});
          if (const std::string found = fault_in(session, setup); !found.empty()) {
            return format("{} (inputs {}; {}; optimize = {})", found, to_string(inputs), instructions, optimize);
          }
        }
      }
    }
    return "";
  }

  std::string description() const {
    std::string text = node_.name;
    for (const auto& [name, value] : node_.attributes) text += format("\n{} = {}", name, std::visit(Show{}, value));
    return text;
  }

 private:
  struct Setup {
    Graph graph;
    std::vector<Feed> feeds;
    std::vector<std::string> fetches;
  };

  struct Show {
    std::string operator()(const Tensor& tensor) const {
      return format("{} {} {}", tensor.dtype(), tensor.shape(), tensor);
    }
    template <class T>
    std::string operator()(const T& value) const {
      if constexpr (std::is_scalar_v<T> || std::same_as<T, std::string> || std::same_as<T, Dims>) {
        return format("{}", value);
      } else {
        return "...";
      }
    }
  };

  template <class T>
  std::optional<T> optional(std::string_view name) const {
    if (node_.attributes.find(name) == nullptr) return std::nullopt;
    return node_.attributes.get<T>(name);
  }

  std::vector<Tensor> numbered(std::string_view prefix) const {
    std::vector<Tensor> tensors;
    while (const auto tensor = optional<Tensor>(format("{}{}", prefix, tensors.size()))) tensors.push_back(*tensor);
    return tensors;
  }

  Index outputs_per_run() const { return std::ssize(outputs_) / runs_; }

  /// One of the kind that the op takes. It is set to `value` before the op runs, and read afterwards.
  std::string add_variable(Graph& graph, const std::string& value, DType dtype, const PartialShape& shape) const {
    std::string name = value + "/variable";
    const bool is_resource = node_.op.starts_with("Resource");
    graph.add({name, is_resource ? "VarHandleOp" : "VariableV2", {}, {{"dtype", dtype}, {"shape", shape}}});
    graph.add({value + "/assign", is_resource ? "AssignVariableOp" : "Assign", {name, value}});
    graph.add({value + "/read", is_resource ? "ReadVariableOp" : "Identity", {name, "^tested"}, {{"dtype", dtype}}});
    return name;
  }

  /// Each output is fetched with its shape, which the optimiser takes from the op's shape rule if it can.
  Setup set_up(Inputs inputs) const {
    Setup setup;
    Node tested{"tested", node_.op};
    for (const auto& [name, value] : node_.attributes) {
      if (!name.starts_with('_')) tested.attributes.set(name, value);
    }
    std::vector<std::string> assignments;
    for (const Tensor& input : inputs_) {
      const bool is_fed = inputs != Inputs::constant && (inputs != Inputs::first_fed || tested.inputs.empty());
      const std::string name = format("input{}", tested.inputs.size());
      PartialShape shape = inputs == Inputs::known_shapes ? input.shape() : PartialShape::of_rank(input.shape().rank());
      if (inputs == Inputs::unknown_shapes) shape = PartialShape::unknown();
      setup.graph.add(is_fed ? placeholder(name, shape, input.dtype()) : constant(name, input));
      if (is_fed) setup.feeds.push_back({name, input});
      const bool is_variable = std::ssize(tested.inputs) < variables_;
      tested.inputs.push_back(is_variable ? add_variable(setup.graph, name, input.dtype(), shape) : name);
      if (is_variable) assignments.push_back(format("^{}/assign", name));
    }
    tested.inputs.insert(tested.inputs.end(), assignments.begin(), assignments.end());
    setup.graph.add(tested);
    for (Index output = 0; output < outputs_per_run(); ++output) {
      const std::string value = variables_ > 0 ? format("input{}/read", output) : format("tested:{}", output);
      const std::string shape = format("shape{}", output);
      setup.graph.add({shape, "Shape", {value}, {{"out_type", DType::int64}}});
      setup.fetches.insert(setup.fetches.end(), {value, shape});
    }
    return setup;
  }

  std::string fault_in(const Session<>& session, const Setup& setup) const {
    try {
      // A second run finds the plan made, and the arena used.
      for (Index run = 0; run < std::max<Index>(runs_, 2); ++run) {
        const std::vector<Tensor> fetched = session.run(setup.feeds, setup.fetches, {"tested"});
        if (error_) return format("it ran, but TensorFlow gives {}", static_cast<Code>(*error_));
        if (std::string found = fault_in(fetched, run % runs_); !found.empty()) return format("run {}, {}", run, found);
      }
      return "";
    } catch (const Error& error) {
      return error_ == static_cast<Index>(error.code()) ? "" : error.what();
    }
  }

  std::string fault_in(const std::vector<Tensor>& fetched, Index run) const {
    const bool rounds = optional<bool>("_rounds").value_or(false);
    for (Index output = 0; output < outputs_per_run(); ++output) {
      const Tensor& got = fetched[2 * output];
      const Tensor& expected = outputs_[run * outputs_per_run() + output];
      const std::string found =
          rounds ? difference(got, expected, rounding_of(expected.dtype())) : exact_difference(got, expected);
      if (!found.empty()) return format("output {}: {}", output, found);
      if (const Dims told = elements<Index>(fetched[2 * output + 1]); told != expected.shape().dims()) {
        return format("output {} is said to have the shape {}", output, told);
      }
    }
    return "";
  }

  Node node_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
  Index runs_;
  Index variables_;
  std::optional<Index> error_;
};

std::vector<Node> recorded_in(const std::filesystem::path& folder) {
  std::vector<Node> nodes;
  for (const auto& file : std::set<std::filesystem::path>(std::filesystem::directory_iterator(folder), {})) {
    const Graph recording = read_graph_def(file);
    nodes.insert(nodes.end(), recording.nodes().begin(), recording.nodes().end());
  }
  return nodes;
}

void replay(const std::filesystem::path& folder) {
  const std::vector<Node> nodes = recorded_in(folder);
  REQUIRE_FALSE(nodes.empty());
  for (const Node& node : nodes) {
    const RecordedCase recorded(node);
    INFO(recorded.description());
    const std::string fault = recorded.fault();
    INFO(format("FAULT {}: {}", node.name, fault));
    CHECK(fault.empty());
  }
}

std::filesystem::path fixtures() { return std::filesystem::path(RUNNEL_TEST_DIR) / "fixtures" / "ops"; }

TEST_CASE("Ops give the results and the errors that TensorFlow gave") { replay(fixtures()); }

TEST_CASE("Every op has a recorded result") {
  std::set<std::string, std::less<>> covered = {"Const", "Placeholder", "PlaceholderV2"};  // the inputs of the cases
  // A recording holds no files, so these are tested in test/io and test/session.
  covered.insert({"MergeV2Checkpoints", "ReadFile", "RestoreV2", "SaveV2", "ShardedFilename", "WriteFile"});
  for (const Node& node : recorded_in(fixtures())) {
    if (node.attributes.find("_error") == nullptr) covered.insert(node.op);
  }
  const Model pipelines = load_model(fixtures() / "../datasets/pipelines.pb");  // replayed in pipelines_test.cpp
  for (const Node& node : pipelines.graph().nodes()) covered.insert(node.op);
  for (const auto& [name, function] : pipelines.graph().functions()) {
    for (const Node& node : function->body.nodes()) covered.insert(node.op);
  }
  covered.insert("BatchDataset");  // which TensorFlow no longer runs: see threads/dataset_op_test.cpp
  // These need a whole graph or a session, so they are tested in test/session.
  detail::KernelTable planned = detail::table_of<KernelSet<>>();
  detail::add_state_kernels(planned);
  for (const std::string_view op : planned.names()) covered.emplace(op);
  for (const std::string_view op : supported_ops()) {
    if (op.find("Table") != std::string_view::npos) continue;  // these need several nodes: see table_test.cpp
    const bool scatters = op.starts_with("Scatter") || op.starts_with("ResourceScatter");
    if ((scatters && op != "ScatterNd") || op.ends_with("StridedSliceAssign")) continue;  // variable_scatter_test.cpp
    CAPTURE(op);
    CHECK(covered.contains(op));
  }
}

TEST_CASE("Ops agree with the recordings in the folder RUNNEL_RECORDINGS", "[.fuzz]") {
  const char* folder = std::getenv("RUNNEL_RECORDINGS");  // NOLINT(concurrency-mt-unsafe): there is one thread
  REQUIRE(folder != nullptr);
  replay(folder);
}

}  // namespace
}  // namespace runnel::test
