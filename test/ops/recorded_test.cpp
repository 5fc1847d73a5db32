// Replays the cases that test/oracle recorded from TensorFlow. Its record.py describes the format.

#include "support/checks.hpp"
#include "support/op_setup.hpp"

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
        outputs_(numbered_tensors(node, "_out")),
        runs_(optional<Index>("_runs").value_or(1)),
        error_(optional<Index>("_error")) {}

  /// The first way in which Runnel departs from the recording, or nothing.
  std::string fault() const {
    for (const Inputs inputs : all_inputs) {
      const OpSetup setup = set_up_op(node_, inputs);
      const Model model(setup.graph);
      for (const InstructionSet instructions : instruction_sets()) {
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

  /// A composed op has no loops of its own and takes long to plan, so one instruction set is enough for it.
  std::vector<InstructionSet> instruction_sets() const {
    static const detail::KernelTable kernels = detail::table_of<StandardKernels>();
    const detail::KernelEntry* kernel = kernels.find(node_.op);
    std::vector<InstructionSet> sets = supported_instruction_sets();
    if (kernel != nullptr && kernel->op.role == detail::Role::composed) sets.resize(1);
    return sets;
  }

  Index outputs_per_run() const { return std::ssize(outputs_) / runs_; }

  std::string fault_in(const Session<>& session, const OpSetup& setup) const {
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
  std::vector<Tensor> outputs_;
  Index runs_;
  std::optional<Index> error_;
};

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
  // These are replayed in pipelines_test.cpp, objects_test.cpp and xla_ops_test.cpp.
  for (const char* file : {"datasets/pipelines.pb", "objects/objects.pb", "xla/xla_ops.pb"}) {
    const Model model = load_model(fixtures() / ".." / file);
    for (const Node& node : model.graph().nodes()) covered.insert(node.op);
    for (const auto& [name, function] : model.graph().functions()) {
      for (const Node& node : function->body.nodes()) covered.insert(node.op);
    }
  }
  covered.insert("RngReadAndSkip");  // which has both a variable and a result: see decomposition_test.cpp
  covered.insert("BatchDataset");    // which TensorFlow no longer runs: see threads/dataset_op_test.cpp
  covered.insert("Timestamp");       // whose result is never the same: see composed_test.cpp
  // These need a whole graph or a session, so they are tested in test/session.
  detail::KernelTable planned = detail::table_of<KernelSet<>>();
  detail::add_state_kernels(planned);
  detail::add_quantized_kernels(planned);  // which are not TensorFlow's: see tflite_test.cpp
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
