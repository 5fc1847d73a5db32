#include "builder_graph.hpp"

#include "../graph/instantiate.hpp"
#include "../ir/lowering.hpp"

#include <runnel/ops/variable.hpp>

#include <algorithm>

namespace runnel::detail {

std::string line_text(std::source_location where) { return detail::format("{}:{}", where.file_name(), where.line()); }

Attributes with_defaults(const BuiltOp& op) { return over_defaults(op.kernel->op.default_attributes(), op.attributes); }

BuilderGraph::BuilderGraph(Model loaded, KernelTable kernel_table, GradientTable gradient_table)
    : base(std::move(loaded)), kernels(std::move(kernel_table)), gradient_rules(std::move(gradient_table)) {}

BuildScope BuilderGraph::enter(BlockId block) {
  BuildScope scope = open_scope();
  context().block = block;
  context().controls.clear();
  return scope;
}

BuildScope BuilderGraph::called_from(std::source_location caller) {
  BuildScope scope = open_scope();
  context().caller = caller;
  return scope;
}

const KernelEntry& BuilderGraph::kernel_of(std::string_view type) const {
  if (const KernelEntry* kernel = kernels.find(type)) return *kernel;
  fail(Code::not_found,
       kernels.has_standard_kernels ? "Runnel has no op {}" : "the op {} is not in the builder's KernelSet",
       quote(type));
}

const Signature& BuilderGraph::signature_of(const KernelEntry& kernel) {
  return signatures_.try_emplace(&kernel, kernel.op).first->second;
}

OpId BuilderGraph::add(BuiltOp op, bool defers_shape_errors) {
  op.kernel = &kernel_of(op.type);
  if (op.name.empty()) op.name = context().prefix + op.type;
  if (!op.is_loaded) op.name = free_name(op.name);
  try {
    std::vector<DType> dtypes;
    dtypes.reserve(op.inputs.size());
    for (const SlotId input : op.inputs) dtypes.push_back(fact(input).dtype);
    signature_of(*op.kernel).match_inputs(op.attributes, dtypes);
  } catch (...) {
    rethrow_in(describe_node(op.name, op.type));
  }
  const std::vector<ValueId> facts = infer(op, with_defaults(op), defers_shape_errors);
  const OpId id = append(std::move(op));
  for (const ValueId output : facts) {
    ops[id].outputs.push_back(static_cast<SlotId>(slots.size()));
    slots.push_back({id, none, output});
  }
  // A variable's shared read is added at once, so that the variable can be fetched from any model that has it.
  if (ops[id].type == ops::VarHandleOp::name && ops[id].block == root_block) {
    const BuildScope scope = enter(root_block);
    shared_reads_[ops[id].outputs[0]] = add_read(ops[id].outputs[0]);
  }
  return id;
}

OpId BuilderGraph::append(BuiltOp op) {
  const auto id = static_cast<OpId>(ops.size());
  op.block = context().block;
  op.where = context().caller.value_or(op.where);
  if (op.device.empty()) op.device = context().device;
  op.controls.insert(op.controls.end(), context().controls.begin(), context().controls.end());
  for (const BlockId block : op.blocks) blocks[block].owner = id;
  blocks[op.block].ops.push_back(id);
  names_.emplace(op.name, id);
  ops.push_back(std::move(op));
  return id;
}

SlotId BuilderGraph::add_output(OpId op, Fact fact) {
  slots.push_back({op, none, program_.add_value(std::move(fact))});
  return ops[op].outputs.emplace_back(std::ssize(slots) - 1);
}

SlotId BuilderGraph::add_parameter(BlockId block, Fact fact) {
  slots.push_back({none, block, program_.add_value(std::move(fact))});
  return blocks[block].parameters.emplace_back(std::ssize(slots) - 1);
}

std::vector<ValueId> BuilderGraph::infer(const BuiltOp& op, const Attributes& attributes, bool defers_shape_errors) {
  if (op.role() == Role::computed || op.role() == Role::collective)
    return infer_kernel(op, attributes, defers_shape_errors);
  std::vector<ValueId> passed;
  passed.reserve(op.inputs.size());
  for (const SlotId input : op.inputs) passed.push_back(slots[input].fact);
  switch (op.role()) {
    case Role::constant: return {program_.add_value(Fact::of(attributes.get<Tensor>("value"), true))};
    case Role::input:
    case Role::input_with_default:
      return {program_.add_value({attributes.get<DType>("dtype"), declared_shape(attributes, base.graph())})};
    case Role::resource: return {declare_resource(op, attributes)};
    case Role::identity:
    case Role::reference: return passed;
    case Role::control:
    case Role::control_trigger: return {};
    case Role::switch_on: {
      std::vector<ValueId> outputs(signature_of(*op.kernel).output_dtypes(attributes).size(), passed[0]);
      return outputs;
    }
    case Role::merge: {
      require(!passed.empty(), "{} has no input", describe_node(op.name, op.type));
      Fact merged = fact(op.inputs[0]);
      for (const SlotId input : op.inputs) merged = either_fact(merged, fact(input));
      return {program_.add_value(merged), program_.add_value({DType::int32, {}})};
    }
    default: fail(Code::invalid_argument, "{} cannot be made directly: use cond, while_loop or call", op.type);
  }
}

ValueId BuilderGraph::declare_resource(const BuiltOp& op, const Attributes& attributes) {
  const DType dtype = signature_of(*op.kernel).output_dtypes(attributes).at(0);
  const PartialShape shape = declared_shape(attributes, base.graph());
  if (dtype != DType::resource) return program_.add_value({dtype, shape});
  const ValueId handle = program_.add_value(unknown_fact(dtype));
  if (op.type == ops::VarHandleOp::name) {
    contents_[handle] = program_.add_value({attributes.get<DType>("dtype"), shape});
  }
  return handle;
}

std::vector<ValueId> BuilderGraph::infer_kernel(const BuiltOp& op, const Attributes& attributes,
                                                bool defers_shape_errors) {
  const Signature& signature = signature_of(*op.kernel);
  Step step{Operation{op.kernel, op.name, attributes, signature.output_dtypes(attributes)}};
  const std::vector<Signature::Input> expected = signature.inputs(attributes);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (expected[i].is_reference && block_of(op.inputs[i]) != context().block) {
      fail(Code::unimplemented, "{}: a reference variable of TensorFlow 1 cannot be changed in a branch or a loop",
           step.operation->description());
    }
    ValueId seen = slots[op.inputs[i]].fact;
    if (expected[i].shows_value && !expected[i].is_reference) {
      seen = contents_.contains(seen) ? contents_.at(seen) : program_.add_value({expected[i].dtype});
      const DType held = program_.values[seen].dtype;
      require(expected[i].dtype == DType::invalid || expected[i].dtype == held, "{}: the variable holds {}, not {}",
              step.operation->description(), held, expected[i].dtype);
    }
    step.inputs.push_back(seen);
  }
  if (signature.returns_reference()) step.operation.edit().output_dtypes.clear();

  std::vector<ValueId> outputs;
  step.first_output = static_cast<ValueId>(program_.values.size());
  for (const DType dtype : step.operation->output_dtypes) {
    require(dtype != DType::invalid, "{}: an attribute that gives the dtype of an output is missing; the op is {}",
            step.operation->description(), op.kernel->op.signature);
    outputs.push_back(program_.add_value({dtype}));
  }
  program_.steps.push_back(std::move(step));
  try {
    refinement_.infer(static_cast<StepId>(program_.steps.size()) - 1);
  } catch (const Error&) {
    if (!defers_shape_errors) throw;
    for (const ValueId output : outputs) program_.values[output] = unknown_fact(program_.values[output].dtype);
  }
  if (signature.returns_reference()) return {slots[op.inputs[0]].fact};
  return outputs;
}

std::string BuilderGraph::checked_name(std::string_view name) const {
  constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-/";
  std::string whole = contexts.back().prefix + std::string(name);
  require(
      !name.empty() && whole.find_first_not_of(allowed) == std::string::npos && whole.find_first_of("_-/") != 0,
      "{} cannot be a name: it takes ASCII letters, digits and \".\", and after the first also \"_\", \"-\" and \"/\"",
      quote(whole));
  return whole;
}

std::string BuilderGraph::exact_name(std::string_view name) const {
  std::string whole = checked_name(name);
  if (contexts.back().block == root_block && is_taken(whole)) {
    fail(Code::already_exists, "the graph has a node {} already", quote(whole));
  }
  return whole;
}

std::string BuilderGraph::free_name(const std::string& device_request) {
  std::string name = device_request;
  while (is_taken(name)) name = detail::format("{}_{}", device_request, ++name_counts_[device_request]);
  return name;
}

std::optional<OpId> BuilderGraph::find(std::string_view name) const {
  const auto found = names_.find(name);
  return found != names_.end() ? std::optional(found->second) : std::nullopt;
}

Value BuilderGraph::value_of_op(OpId op) {
  return BuilderAccess::value({shared_from_this(), op, ops[op].outputs.empty() ? none : ops[op].outputs[0]});
}

OpId BuilderGraph::op_of(const Value& value) const {
  require(ref_of(value).graph.get() == this, "the value {} belongs to another GraphBuilder", quote(value.name()));
  return ref_of(value).op;
}

SlotId BuilderGraph::slot_of(const Value& value) const {
  op_of(value);
  require(ref_of(value).slot != none, "the node {} has no output", quote(value.name()));
  return ref_of(value).slot;
}

std::size_t BuilderGraph::port_of(SlotId slot) const {
  const Slots& siblings = slots[slot].op != none ? ops[slots[slot].op].outputs : blocks[block_of(slot)].parameters;
  return std::ranges::find(siblings, slot) - siblings.begin();
}

std::string BuilderGraph::tensor_name(SlotId slot) const {
  if (slots[slot].op == none) return detail::format("loop value {}", port_of(slot));
  return detail::format("{}:{}", ops[slots[slot].op].name, port_of(slot));
}

Fact& BuilderGraph::content(SlotId slot) {
  return is_resource_variable(slot) ? program_.values[contents_.at(slots[slot].fact)] : fact(slot);
}

Tensor BuilderGraph::evaluate(SlotId slot) {
  refinement_.evaluate(slots[slot].fact);
  return fact(slot).value;
}

SlotId BuilderGraph::read(SlotId slot) {
  if (!is_resource_variable(slot)) return slot;
  const std::optional<SlotId> shared = shared_read(slot);
  return shared && context().block == root_block && context().controls.empty() ? *shared : add_read(slot);
}

SlotId BuilderGraph::add_read(SlotId variable) {
  const BuiltOp& source = ops[slots[variable].op];
  const OpId read = add({.type = "ReadVariableOp",
                         .inputs = {variable},
                         .attributes = {{"dtype", content(variable).dtype}},
                         .name = source.name + "/read",
                         .device = source.device});
  return ops[read].outputs[0];
}

std::optional<SlotId> BuilderGraph::shared_read(SlotId variable) const {
  const auto found = shared_reads_.find(variable);
  return found != shared_reads_.end() ? std::optional(found->second) : std::nullopt;
}

BlockId BuilderGraph::block_of(SlotId slot) const {
  return slots[slot].op != none ? ops[slots[slot].op].block : slots[slot].parameter_of;
}

bool BuilderGraph::is_within(BlockId inner, BlockId outer) const {
  while (inner != none && inner != outer) inner = blocks[inner].parent;
  return inner == outer;
}

const BuiltOp* BuilderGraph::producer(SlotId slot, std::string_view type) const {
  return slots[slot].op != none && ops[slots[slot].op].type == type ? &ops[slots[slot].op] : nullptr;
}

Slots BuilderGraph::operands(OpId op) const {
  std::set<SlotId> captured;
  for (const BlockId block : ops[op].blocks) {
    const auto note_outer = [&](const Slots& used) {
      for (const SlotId slot : used) {
        if (block_of(slot) != block) captured.insert(slot);
      }
    };
    for (const OpId inner : blocks[block].ops) note_outer(operands(inner));
    note_outer(blocks[block].results);
  }
  Slots all = ops[op].inputs;
  all.insert(all.end(), captured.begin(), captured.end());
  return all;
}

std::vector<OpId> BuilderGraph::ops_within(BlockId block) const {
  std::vector<OpId> all;
  for (const OpId op : blocks[block].ops) {
    for (const BlockId inner : ops[op].blocks) std::ranges::copy(ops_within(inner), std::back_inserter(all));
    all.push_back(op);
  }
  return all;
}

}  // namespace runnel::detail
