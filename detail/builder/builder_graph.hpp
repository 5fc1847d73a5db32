#pragma once

#include "../graph/custom_gradient.hpp"
#include "../ir/refinement.hpp"
#include "../ops/signature.hpp"
#include "access.hpp"

#include <runnel/builder/graph_builder.hpp>
#include <runnel/detail/ops/dimensions.hpp>

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail {

using OpId = int;
using SlotId = int;
using BlockId = int;
using Slots = std::vector<SlotId>;

inline constexpr BlockId root_block = 0;

/// An output of an op, or a parameter of a block.
struct Slot {
  OpId op = none;
  BlockId parameter_of = none;
  ValueId fact = none;  // what is known of it; an Identity shares this with its input
};

/// The gradient that a loaded node asks for in place of its op's: a function of the model, or the rule of another op.
struct CustomGradient {
  struct Capture {
    SavedGradient::Capture source;
    /// If the source is a tensor of a function, this is its slot in the call that the node was inlined from.
    SlotId slot = none;
    /// Why it could not be imported, which matters only if the gradient is taken.
    std::shared_ptr<const Error> failure{};
  };

  std::string type;  // the name that TensorFlow knows it by
  FunctionName function{};

  // The function's arguments, in this order.
  Slots forward_inputs{};
  std::size_t dy_count = 0;
  std::vector<Capture> captures{};

  Dims result_counts{};  // as in SavedGradient
  /// What the function waits for if it captures variables, so that it sees them as the forward pass left them.
  std::vector<OpId> forward_writes{};

  bool has_function() const { return !function.name.empty(); }
};

struct BuiltOp {
  std::string type;
  Slots inputs{};
  Attributes attributes{};  // those that were given or follow from the inputs, and no default
  std::string name{};
  std::vector<OpId> controls{};
  std::string device{};
  /// A conditional's branches in the order of its selector's values, or a loop's condition and body.
  std::vector<BlockId> blocks{};
  bool is_loaded = false;  // the model has this node already

  const KernelEntry* kernel = nullptr;
  BlockId block = root_block;
  Slots outputs{};
  std::source_location where{};
  std::optional<CustomGradient> custom_gradient{};

  Role role() const { return kernel->op.role; }
};

/// The graph itself, or the body of a branch or a loop. Its ops use the slots of the blocks around it directly, and
/// those become arguments only when it is written out as a function. So a gradient can add to a branch or a loop that
/// is already closed.
struct Block {
  BlockId parent = none;
  /// The If, Case or While that has it. It is none while the block is open, and stays so if the block is abandoned
  /// because a loop had to be traced again.
  OpId owner = none;
  Slots parameters{};
  Slots results{};
  std::vector<OpId> ops{};

  // These are set in a gradient block: the branch or the loop body that takes the gradient back through `forward`.
  BlockId forward = none;
  SlotId trip = none;                         // the number of the forward loop's trip whose gradient it is computing
  std::map<SlotId, SlotId> captures{};        // for each slot of the forward block that it uses, its own
  std::optional<std::set<OpId>> invariant{};  // the forward ops that give the same in each trip

  // These are set in a forward block. Its owner gains outputs for the gradient block: one for each intermediate value
  // that it needs, and for a loop the number of trips.
  std::map<SlotId, SlotId> intermediates{};
  SlotId trip_count = none;
};

/// What the scopes say about the next op.
struct BuildContext {
  BlockId block = root_block;
  std::string prefix{};
  std::string device{};
  std::vector<OpId> controls{};
  /// The line of the user's code that called the builder. It is set during that call, so that all the ops made for it,
  /// and their errors, name that line.
  std::optional<std::source_location> caller{};
};

/// What a node of a loaded graph has become.
struct LoadedNode {
  Slots outputs{};
  OutputNames output_names{};
  std::vector<OpId> ops{};    // what a control edge from it waits for
  bool is_unchanged = false;  // whether it is still the model's own node, and not a copy
  bool depends_on_feed = false;
};

/// The graph that a `GraphBuilder` and its values share, with what is known of each tensor.
class BuilderGraph : public std::enable_shared_from_this<BuilderGraph> {
 public:
  BuilderGraph(Model loaded, KernelTable kernel_table, GradientTable gradient_table);

  const Model base;
  const KernelTable kernels;
  const GradientTable gradient_rules;

  // Deques, so that references last while the graph grows.
  std::deque<BuiltOp> ops;
  std::deque<Slot> slots;
  std::deque<Block> blocks{Block()};
  std::deque<BuildContext> contexts{BuildContext()};

  std::map<const Node*, LoadedNode> loaded_nodes;
  std::vector<SignatureDef> signatures;
  std::vector<OpId> initializers;
  std::vector<OpId> trainable;
  std::int64_t seed = 0;
  SlotId draw_count = none;

  BuildContext& context() { return contexts.back(); }
  /// Until the scope ends, `context()` is a copy that the caller may change.
  BuildScope open_scope() { return BuilderAccess::scope(shared_from_this()); }
  /// A scope in which ops go to this block, and get no control edges.
  BuildScope enter(BlockId block);
  /// A scope in which ops and errors are attributed to this line of the user's code.
  BuildScope called_from(std::source_location caller);

  /// Checks an op whose inputs the present block can use, infers its outputs, and adds it in the present context.
  /// Unless the op is loaded, its name gets a number if it is taken. With `defers_shape_errors`, a shape that does not
  /// fit is left for a run to find.
  OpId add(BuiltOp op, bool defers_shape_errors = false);
  /// Adds an op without checking it, and with no outputs yet.
  OpId append(BuiltOp op);
  SlotId add_output(OpId op, Fact fact);
  SlotId add_parameter(BlockId block, Fact fact);

  const KernelEntry& kernel_of(std::string_view type) const;
  const Signature& signature_of(const KernelEntry& kernel);

  /// The name in the present scope. It fails if TensorFlow would refuse that.
  std::string checked_name(std::string_view name) const;
  /// The same, but it also fails if the graph has a node of that name.
  std::string exact_name(std::string_view name) const;
  std::string free_name(const std::string& device_request);
  std::optional<OpId> find(std::string_view name) const;

  Value value(SlotId slot) { return BuilderAccess::value({shared_from_this(), slots[slot].op, slot}); }
  Value value_of_op(OpId op);
  /// These two fail for a value of another builder.
  SlotId slot_of(const Value& value) const;
  OpId op_of(const Value& value) const;
  /// The name of a slot as "node:index".
  std::string tensor_name(SlotId slot) const;
  std::size_t port_of(SlotId slot) const;

  /// What is known of a slot. Unknown dimensions are negative, and two with the same number, other than -1, are known
  /// to be equal.
  Fact& fact(SlotId slot) { return program_.values[slots[slot].fact]; }
  /// The same, but for a resource variable it describes the tensor that the variable holds.
  Fact& content(SlotId slot);
  bool is_resource_variable(SlotId slot) const { return contents_.contains(slots[slot].fact); }
  /// The value of a slot if that follows from constants, and else no tensor.
  Tensor evaluate(SlotId slot);

  /// For a resource variable, a read of its value. Any other slot is returned as it is.
  SlotId read(SlotId slot);
  /// The one read of a variable that is used by all the ops of the root block which have no control edges.
  std::optional<SlotId> shared_read(SlotId variable) const;

  BlockId block_of(SlotId slot) const;
  /// A block is within itself.
  bool is_within(BlockId inner, BlockId outer) const;
  /// The op that computes a slot, if that is of this type, and else null.
  const BuiltOp* producer(SlotId slot, std::string_view type) const;
  /// The inputs of an op, followed by the slots that its blocks use from outside.
  Slots operands(OpId op) const;
  /// The ops of a block, and of all the blocks in it.
  std::vector<OpId> ops_within(BlockId block) const;

 private:
  std::vector<ValueId> infer(const BuiltOp& op, const Attributes& attributes, bool defers_shape_errors);
  std::vector<ValueId> infer_kernel(const BuiltOp& op, const Attributes& attributes, bool defers_shape_errors);
  ValueId declare_resource(const BuiltOp& op, const Attributes& attributes);
  bool is_taken(std::string_view name) const { return names_.contains(name) || base.graph().find(name) != nullptr; }
  SlotId add_read(SlotId variable);

  Program program_;
  Refinement refinement_{program_, program_.values};
  std::map<ValueId, ValueId> contents_;
  std::map<SlotId, SlotId> shared_reads_;
  std::map<const KernelEntry*, Signature> signatures_;
  std::map<std::string, OpId, std::less<>> names_;
  std::map<std::string, int> name_counts_;
};

Attributes with_defaults(const BuiltOp& op);

/// "file:line"
std::string line_text(std::source_location where);

/// Runs `action`, and puts the user's line before its errors.
template <class Action>
auto at_line(BuilderGraph& graph, std::source_location where, const Action& action) {
  if (graph.context().caller) return action();
  const BuildScope scope = graph.called_from(where);
  try {
    return action();
  } catch (...) {
    rethrow_in(line_text(where));
  }
}

}  // namespace runnel::detail
