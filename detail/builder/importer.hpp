#pragma once

// The class behind import.hpp, which its three source files share.

#include "../graph/name_scope.hpp"
#include "builder_graph.hpp"

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace runnel::detail {

/// What the importers of one request share.
struct ImportJob {
  BuilderGraph* graph;
  std::vector<const Function*> inlining{};  // the calls in progress, the outermost first
  std::size_t inlined_nodes = 0;
  std::vector<OpId> reading_gradients{};  // the ops so far whose custom gradients may read variables
};

/// Imports the nodes of the model's graph, or of one call of a function, as they are asked for.
class Importer {
 public:
  using Imported = std::map<const Node*, LoadedNode>;

  /// Of the model's graph. If `imported` is the builder graph's `loaded_nodes`, ops refer to the model's own nodes
  /// where they can. With any other map they are copies.
  Importer(ImportJob& job, Imported& imported);

  /// Cuts the graph at a tensor, and puts the slot in its place.
  void feed(std::string_view tensor, SlotId slot);
  /// Imports the node and all that it needs.
  const LoadedNode& import(const Node& wanted);
  /// The slots of an input, which in a function may stand for a whole list. It imports what they need.
  Slots slots_of(std::string_view input);
  /// Copies the body of a function. The copies' names start with `name`.
  LoadedNode inline_call(const FunctionName& callee, const Slots& arguments, const std::string& name);

 private:
  /// A tensor of this call that the custom gradient of an op uses: which op, and which of its captures.
  struct PendingCapture {
    OpId op;
    std::size_t position;
  };

  /// Of one call.
  Importer(Importer& caller, Imported& imported, const Function& function, Attributes attributes, std::string prefix);

  BuilderGraph& graph() const { return *job_->graph; }
  const Graph& library() const { return graph().base.graph(); }
  const Function* function() const { return names_.function(); }
  bool keeps_nodes() const { return imported_ == &graph().loaded_nodes; }

  // import.cpp: names, the order of nodes, and plain ops
  Role role_of(const Node& node) const;
  InputSource source_of(std::string_view input) const;
  const Node* needed_for(std::string_view input) const;
  std::vector<std::string> inputs_of(const Node& node) const;
  bool depends_on_feed(const Node& node) const;
  bool is_shared(const Node& node, bool depends_on_feed) const;
  LoadedNode shared_node(const Node& node) const;
  LoadedNode build(const Node& node);
  LoadedNode build_v1_loop(BuiltOp op) const;
  LoadedNode loaded_as(OpId id) const;

  // import_calls.cpp: calls, conditionals and loops
  LoadedNode build_functional(Role role, const BuiltOp& op);
  LoadedNode build_conditional(const BuiltOp& op);
  LoadedNode build_loop(const BuiltOp& op);
  void take_arguments(std::span<const SlotId> given);
  LoadedNode import_body();
  SlotId after(const std::vector<OpId>& effects, SlotId slot, const std::string& name) const;

  // import_gradients.cpp: the custom gradients that nodes carry
  void set_custom_gradient(OpId id, const Node& node, const std::string& type);
  Importer* call_of(const std::string& owner, const Node& node);
  std::string own_name_of(const SavedGradient::Capture& capture) const;
  void import_captures();
  LoadedNode with_gradient_of(const Node& node, const BuiltOp& op, LoadedNode inlined) const;
  void read_after(std::vector<OpId> effects, std::span<const OpId> readers) const;

  ImportJob* job_;
  Imported* imported_;
  NameScope names_;
  std::string prefix_;
  std::map<std::pair<const Node*, int>, SlotId> feeds_;

  // These are empty unless it imports a call.
  Importer* caller_ = nullptr;
  Attributes call_attributes_;
  std::vector<Slots> arguments_;
  std::vector<PendingCapture> pending_captures_;
};

}  // namespace runnel::detail
