#pragma once

#include "schemas.hpp"

#include <runnel/executors/shape_refiner.hpp>
#include <runnel/graph/graph.hpp>

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace runnel::libtensorflow {

/// What the program has built may use any file, and what it has read from somewhere may not.
enum class Origin : std::uint8_t { built, imported };

struct OpenLoop;

}  // namespace runnel::libtensorflow

struct TF_Function {
  std::shared_ptr<const runnel::Function> function;
  runnel::libtensorflow::Origin origin;
  /// Its FunctionDef, if that says more than `function` holds, such as attributes of its own. Otherwise it is empty.
  std::string definition{};
};

/// Once its edit is committed, only the consumers and the shapes change, and only under the graph's lock.
struct TF_Operation {
  struct Output {
    TF_DataType type;
    std::vector<TF_Input> consumers{};
    runnel::PartialShape shape = runnel::PartialShape::unknown();
  };
  enum class Inference : std::uint8_t { pending, done, failed };

  TF_Graph* graph;
  std::size_t position;
  std::string name;
  std::string device;
  const runnel::OpSchema* schema;
  runnel::libtensorflow::Origin origin;
  std::vector<TF_DataType> input_types{};
  std::vector<TF_Output> inputs{};
  std::vector<Output> outputs{};
  std::vector<TF_Operation*> control_inputs{};
  std::vector<TF_Operation*> control_outputs{};
  Inference inference = Inference::pending;
  bool was_inferred_alone = false;
};

struct TF_Graph {
  struct LibraryEntry {
    TF_Function function;
    runnel::OpSchema schema;
  };

  /// The program and each session own it.
  std::atomic<int> owners = 1;
  /// It counts the edits, so that a run need not take the lock to see that nothing is new.
  std::atomic<std::size_t> revision = 0;
  /// The loop that is being built, if this graph is its condition.
  runnel::libtensorflow::OpenLoop* open_loop = nullptr;

  mutable std::mutex mutex;  // guards all below
  runnel::Graph core;
  /// One for each node of `core`, in its order. A deque keeps their addresses as it grows.
  std::deque<TF_Operation> operations;
  std::map<std::string, LibraryEntry, std::less<>> functions;
  /// The keys of `functions`, in the order in which they were added.
  std::vector<std::string> function_names;
  std::optional<runnel::ShapeRefiner<>> refiner;

  TF_Operation* find(std::string_view name);
  /// Null if it is neither an op nor a function.
  const runnel::OpSchema* schema_of(std::string_view op) const;
  const runnel::Node& node_of(const TF_Operation& operation) const { return core.nodes()[operation.position]; }
};

namespace runnel::libtensorflow {

struct GraphReleaser {
  void operator()(TF_Graph* graph) const { TF_DeleteGraph(graph); }
};
using GraphOwner = std::unique_ptr<TF_Graph, GraphReleaser>;

/// Fails unless the operation is one of the graph's, and has such an output.
const TF_Operation& checked(const TF_Graph& graph, const TF_Operation* operation);
TF_Operation::Output& checked(const TF_Graph& graph, TF_Output output);

/// "node:index"
std::string tensor_name(TF_Output output);

/// The parts of "node", "node:index" or "^node".
using InputName = detail::TensorName;

/// Additions to a graph, whose lock it holds. They are taken back unless they are committed.
class GraphEdit {
 public:
  explicit GraphEdit(TF_Graph* graph);
  GraphEdit(const GraphEdit&) = delete;
  GraphEdit& operator=(const GraphEdit&) = delete;
  ~GraphEdit();

  TF_Graph& graph() const { return *graph_; }

  /// Completes and checks its attributes. Its inputs must be there already, unless they close a loop.
  TF_Operation& add(Node node, Origin origin);
  /// The graph may have it already.
  void add(const TF_Function& function);
  void commit();

  /// Whether a node has this name, or one in its scope.
  bool is_taken(std::string_view name);
  /// The name, with a number after it if it is taken or if `is_reserved` says so.
  std::string free_name(const std::string& name, const std::function<bool(const std::string&)>& is_reserved = {});

 private:
  void connect(TF_Operation& operation);

  TF_Graph* graph_;
  std::scoped_lock<std::mutex> lock_;
  std::size_t first_node_;
  std::size_t first_function_;
  bool is_committed_ = false;
  /// The scopes of the nodes that the graph had before. They are listed when they are first needed.
  std::optional<std::set<std::string, std::less<>>> scopes_;
};

// shapes.cpp. The caller holds the graph's lock.

/// Fails if the shapes of a new node's inputs do not fit its op.
void check_shapes(TF_Operation& operation);

// functions.cpp

std::string definition_of(const TF_Function& function);

/// What `TF_GraphToFunction` is given.
struct FunctionRecipe {
  std::string name;
  /// If there are none, the body has all the nodes but the inputs.
  std::optional<std::span<const TF_Operation* const>> operations;
  std::span<const TF_Output> inputs;
  std::span<const TF_Output> outputs;
  std::span<const char* const> output_names{};
  std::span<const TF_Operation* const> targets{};
};

TF_Function make_function(const TF_Graph& graph, const FunctionRecipe& recipe);

}  // namespace runnel::libtensorflow
