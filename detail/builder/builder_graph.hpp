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
  ValueId fact = none;  // shared with the slot that it only passes on
};

/// The gradient that a loaded node asks for in place of its op's: a function of the model, or the rule of another op.
struct CustomGradient {
  struct Capture {
    SavedGradient::Capture source;
    /// Of a function's tensor, in the call that the node was inlined from. Each call has its own.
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

/// The graph itself, or a function to be. Its ops simply use the slots of the blocks around it, and those become
/// arguments only when it is written out. So a gradient can add to a branch or a loop that is already closed.
struct Block {
  BlockId parent = none;
  OpId owner = none;  // none while it is open, and for good if it was traced again
  Slots parameters{};
  Slots results{};
  std::vector<OpId> ops{};

  // Of a block that takes the gradient back through another.
  BlockId forward = none;
  SlotId trip = none;  // the one of the forward loop that it undoes
  std::map<SlotId, SlotId> captures{};
  std::optional<std::set<OpId>> invariant{};  // the forward ops that give the same in each trip

  // The outputs that its owner has gained for such blocks.
  std::map<SlotId, SlotId> intermediates{};
  SlotId trip_count = none;
};

/// What the scopes say about the next op.
struct BuildContext {
  BlockId block = root_block;
  std::string prefix{};
  std::string device{};
  std::vector<OpId> controls{};
  /// The user's line, while a function that is made of several ops is at work.
  std::optional<std::source_location> caller{};
};

/// What a node of a loaded graph has become.
struct LoadedNode {
  Slots outputs{};
  OutputNames output_names{};
  std::vector<OpId> ops{};  // what a control edge from it waits for
  bool is_unchanged = false;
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

  /// Checks an op whose inputs are in reach, infers its outputs, and adds it in the present context. Its name is only
  /// a wish, unless it is loaded. If it is `defers_shape_errors`, a shape that does not fit is left for a run to find.
  OpId add(BuiltOp op, bool defers_shape_errors = false);
  /// Adds it as it is, with no outputs yet.
  OpId append(BuiltOp op);
  SlotId add_output(OpId op, Fact fact);
  SlotId add_parameter(BlockId block, Fact fact);

  const KernelEntry& kernel_of(std::string_view type) const;
  const Signature& signature_of(const KernelEntry& kernel);

  /// The name in the present scope. It fails if TensorFlow would refuse that.
  std::string checked_name(std::string_view name) const;
  /// The same, and it must be free.
  std::string exact_name(std::string_view name) const;
  std::string free_name(const std::string& device_request);
  std::optional<OpId> find(std::string_view name) const;

  Value value(SlotId slot) { return BuilderAccess::value({shared_from_this(), slots[slot].op, slot}); }
  Value value_of_op(OpId op);
  /// They fail for another builder's.
  SlotId slot_of(const Value& value) const;
  OpId op_of(const Value& value) const;
  /// As the root graph writes it.
  std::string tensor_name(SlotId slot) const;
  std::size_t port_of(SlotId slot) const;

  /// Equal negative dimensions, but for -1, are equal sizes.
  Fact& fact(SlotId slot) { return program_.values[slots[slot].fact]; }
  /// For a resource variable, that of its elements.
  Fact& content(SlotId slot);
  bool is_resource_variable(SlotId slot) const { return contents_.contains(slots[slot].fact); }
  /// No tensor unless it follows from constants.
  Tensor evaluate(SlotId slot);

  /// The elements, if the slot is a resource variable, and else the slot.
  SlotId read(SlotId slot);
  /// The read that all ops share which wait for nothing.
  std::optional<SlotId> shared_read(SlotId variable) const;

  BlockId block_of(SlotId slot) const;
  /// A block is within itself.
  bool is_within(BlockId inner, BlockId outer) const;
  /// Null for a parameter, or if the op is of another type.
  const BuiltOp* producer(SlotId slot, std::string_view type) const;
  /// Its inputs, then what its blocks take from around them.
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
