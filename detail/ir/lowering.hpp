#pragma once

// Lowering turns the part of a graph that a request needs into a `Program`.

#include "../graph/name_scope.hpp"
#include "../ops/signature.hpp"
#include "../runtime/weight_cache.hpp"
#include "builder.hpp"
#include "colocation.hpp"
#include "node_order.hpp"
#include "program.hpp"

#include <runnel/executors/request.hpp>
#include <runnel/graph/function.hpp>
#include <runnel/graph/graph.hpp>

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace runnel::detail {

/// A node whose steps have been added, and whose outputs may still be replaced.
struct LoweredSite {
  const Graph& library;
  const Node& node;
  const std::string& name;
  ProgramBuilder& builder;
  std::span<const Operand> inputs;
  std::span<Operand> outputs;
};

struct LoweringObservers {
  Colocation* colocation = nullptr;  // null unless the steps are to be placed
  /// Is called with each node, except those that use a resource and so must run on that resource's device.
  std::optional<FunctionRef<void(const Node&)>> check_device{};
  /// Is called with the kernel of each node, and with the node's attribute T if it has one.
  std::optional<FunctionRef<void(const KernelEntry&, DType)>> note_kernel{};
  void (*after_node)(const LoweredSite&) = nullptr;
  bool passes_handles = false;  // whether resources and variants may be fed and fetched
};

/// Prunes a graph to what the request needs, inlines its functions, and checks it: names, cycles, attributes and
/// dtypes. A node that lacks its op or its feed becomes a failure step, for `check_runnable` to find.
Program lower(const Graph& graph, const Request& request, const KernelTable& kernels, KernelStates& states,
              const LoweringObservers& observers = {});

/// What all the lowerings of one program share.
struct LoweringContext {
  /// Roughly the memory that a plan needs for one node.
  static constexpr std::size_t bytes_of_a_node = 2048;

  enum class Purpose : std::uint8_t {
    running,
    /// The program is only examined, and never run. Placeholders and unknown ops then give values of which little is
    /// known, instead of failing.
    inspecting,
  };

  const Graph* graph;
  const KernelTable* kernels;
  KernelStates* states;
  Purpose purpose;
  Program* program;
  LoweringObservers observers{};

  std::map<const KernelEntry*, Signature> signatures{};
  std::vector<const Function*> inlining{};
  std::map<std::pair<const Function*, std::vector<DType>>, const Program*> callees{};
  std::size_t counted_nodes = 0;

  const Limits& limits() const { return states->budget.limits(); }
  void count_nodes(std::size_t count) {
    if ((counted_nodes += count) > limits().nodes) refuse_past("nodes", limits().nodes, "the size of the plan");
  }

  void count_ports(std::size_t count) { count_nodes(count / 16); }

  const Signature& signature(const KernelEntry& kernel) {
    return signatures.try_emplace(&kernel, kernel.op).first->second;
  }
};

/// Turns the nodes of the graph, or of one call of a function, into steps, as they are asked for.
class Lowering {
 public:
  /// Makes a lowering of the context's graph itself, as opposed to a function in its library.
  Lowering(LoweringContext& context, ProgramBuilder& builder);

  /// Cuts the graph at a tensor. Feeds come before everything else.
  ValueId feed(std::string_view name);
  /// Lowers all that the fetches and targets need, and returns the fetches' values.
  std::vector<ValueId> request(std::span<const std::string> fetches, std::span<const std::string> targets);

 private:
  /// The program that steps are added to, and the guard that they get.
  struct Scope {
    ProgramBuilder* builder;
    ValueId guard = none;
    int loop_depth = 0;
  };

  struct Edge {
    static constexpr int whole_list = InputSource::whole_list;

    NodeId node = 0;  // a number past the last node stands for an argument of the function
    int port = 0;
    std::string_view output{};  // in a function, the output from which `port` counts

    bool is_control() const { return port == TensorName::control; }
  };

  struct LoweredNode {
    bool is_done = false;
    bool is_opaque = false;  // its outputs are not known, not even their number
    ValueId guard = none;
    std::optional<Operand> failure{};
    std::vector<Operand> outputs{};
    OutputNames output_names{};
  };

  /// A node with its inputs lowered.
  struct Site {
    NodeId id;
    Scope scope;  // its guard includes the guards of the node's inputs
    std::string name;
    const KernelEntry* kernel = nullptr;
    Attributes attributes{};
    std::vector<Operand> inputs{};

    ProgramBuilder& builder() const { return *scope.builder; }
    void read_references();
  };

  /// Makes a lowering of one call of a function.
  Lowering(LoweringContext& context, const Function& function, Attributes attributes, std::string prefix, Scope scope,
           DeviceRequestId caller);

  // lowering.cpp: names, and the order of nodes
  const Node& node(NodeId id) const { return graph_->nodes()[id]; }
  const KernelEntry* kernel_of(NodeId id) const;
  Role role(NodeId id) const;
  DeviceRequestId device_request(NodeId id) const {
    return first_request_ == none ? none : first_request_ + static_cast<DeviceRequestId>(id);
  }
  bool inspects() const { return context_->purpose == LoweringContext::Purpose::inspecting; }
  Edge resolve(std::string_view name, std::string_view what, Code code = Code::invalid_argument) const;
  Edge resolve_tensor(std::string_view name, std::string_view what) const;
  Edge resolve_in_function(std::string_view name) const;
  Edge resolve_input(NodeId consumer, std::string_view name) const;
  bool is_cut(const Edge& edge) const;
  bool is_pending(const Edge& edge) const { return !nodes_[edge.node].is_done && !is_cut(edge); }
  Fact declared_fact(const Edge& edge) const;
  Attributes attributes_of(NodeId id) const;
  void lower_edges(std::span<const Edge> roots, std::span<const NodeId> extra_roots = {});
  std::vector<Operand> operands_of(const Edge& edge, const Scope& scope) const;
  void pin(const Edge& edge, ProgramBuilder& builder) const;
  [[noreturn]] void rethrow_from(NodeId id) const;

  // lower_nodes.cpp: one node
  void build(NodeId id, const Scope& scope);
  Site gather_inputs(NodeId id, const Scope& scope);
  bool build_if_it_cannot_run(Site& site);
  void note_kernel(const KernelEntry& kernel, DType type) const;
  void match_signature(Site& site);
  std::vector<Operand> build_plain(Site& site);
  bool is_variable_read(NodeId id) const;
  std::vector<Operand> build_kernel(Site& site);
  std::vector<Operand> build_composed(Site& site);
  std::vector<Operand> build_collective(Site& site);
  bool reads_broadcast(NodeId id) const;
  Operand placed_identity(const Site& site, const Operand& input, NodeId like) const;
  Operand build_resource(const Site& site);
  void fail_node(const Site& site, Failure failure);

  // anonymous_variable.cpp
  Operand build_anonymous_variable(const Site& site) const;

  // constant_list.cpp
  Operand build_constant_list(const Site& site) const;

  // lower_calls.cpp: functions
  std::vector<Operand> build_functional(Site& site);
  template <class T>
  T function_attribute(const Site& site, std::string_view name) const try {
    return site.attributes.get<T>(name);
  } catch (...) {
    rethrow_from(site.id);
  }
  std::pair<const Function*, Attributes> find_callee(const Site& site, const FunctionName& callee) const;
  std::shared_ptr<DetachedFunction> detach_function(const Site& site) const;
  std::vector<Operand> call(const Site& site, const FunctionName& callee, std::span<const Operand> arguments,
                            const Scope& scope, const std::string& name, OutputNames* output_names = nullptr);
  const Program& as_program(std::span<const Operand> arguments, DeviceRequestId caller) const;
  void take_arguments(std::span<const Operand> arguments);
  std::vector<Operand> lower_body();

  // lower_control.cpp: branches and loops
  std::vector<Operand> build_control(Site& site);
  std::vector<Operand> build_switch(const Site& site);
  std::vector<Operand> build_merge(Site& site);
  std::vector<Operand> build_conditional(const Site& site);
  std::vector<Operand> build_while(const Site& site);
  Scope loop_scope(const Scope& outer, ProgramBuilder& body, const std::string& name) const;

  // lower_frames.cpp: TensorFlow 1's loops
  void build_items(const NodeOrder& order, std::size_t frame, const Scope& scope);
  void build_frame(const NodeOrder& order, std::size_t frame_id, const Scope& outer);
  void forget(const NodeOrder& order, std::size_t frame);
  std::optional<std::pair<NodeId, NodeId>> as_loop_merge(NodeId id) const;

  LoweringContext* context_;
  const Graph* graph_;
  const Function* function_ = nullptr;
  Attributes call_attributes_;
  std::string prefix_;
  Scope scope_;
  DeviceRequestId first_request_ = none;
  std::vector<LoweredNode> nodes_;
  /// Caches the kernel of each node. An entry is null until it has been asked for.
  mutable std::vector<const KernelEntry*> found_kernels_;
  NameScope names_{*graph_, function_};
  std::map<std::pair<NodeId, int>, Operand> feeds_;
};

/// Returns the `shared_name` of a resource's node, which is empty if the resource belongs to that node alone.
std::string shared_name_in(const Attributes& attributes);

/// Whether the node makes a variable of its own each time that it runs, so that no session keeps one for it.
bool is_anonymous_variable(std::string_view op, const Attributes& attributes);

/// The attributes of a node of the role `resource`, with the values of any inputs as `_inputs`. Its object is made
/// before any run, so those must be Const nodes of the same graph.
Attributes with_constant_inputs(Attributes attributes, const Node& node, const Graph& graph);

/// The object that a node of the role `resource` names. Nodes with one container and one shared name are one object,
/// for as long as the session lasts.
Handle resource_of(const OpDefinition& op, const std::string& node, Attributes attributes, const Graph& graph,
                   KernelStates& states);

/// The shape that a placeholder or a variable declares.
PartialShape declared_shape(const Attributes& attributes, const Graph& graph);

}  // namespace runnel::detail
