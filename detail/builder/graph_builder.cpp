#include <runnel/builder/graph_builder.hpp>

#include "../devices/device_name.hpp"
#include "../session/model_parts.hpp"
#include "../session/names.hpp"
#include "control_flow.hpp"
#include "emit.hpp"
#include "import.hpp"
#include "inputs.hpp"
#include "variables.hpp"

#include <cmath>

namespace runnel {
namespace detail {
namespace {

Slots tensor_slots(BuilderGraph& graph, const Inputs& inputs) {
  Slots slots;
  slots.reserve(inputs.size());
  for (const Input& input : inputs) slots.push_back(tensor_slot(graph, input));
  return slots;
}

std::vector<Value> values_in(BuilderGraph& graph, const Slots& slots) {
  std::vector<Value> values;
  values.reserve(slots.size());
  for (const SlotId slot : slots) values.push_back(graph.value(slot));
  return values;
}

/// Calls a function of the user's, such as a loop's body. An error in it names its own line, after that of the branch
/// or the loop.
template <class Build>
auto in_user_code(BuilderGraph& graph, const Build& build) {
  const BuildScope scope = graph.open_scope();
  graph.context().caller.reset();
  return build();
}

/// Builds one branch of a conditional. The effects in it happen whether or not the function returns their nodes.
BlockId trace_branch(BuilderGraph& graph, const std::function<std::vector<Value>()>& branch) {
  const BlockId block = open_block(graph);
  const BuildScope scope = graph.enter(block);
  const std::vector<Value> results = in_user_code(graph, branch);
  if (!std::ranges::all_of(results, [](const Value& result) { return ref_of(result).slot == none; })) {
    graph.blocks[block].results = tensor_slots(graph, results);
    return block;
  }
  for (const Value& node : results) {
    require(graph.ops[graph.op_of(node)].block == block, "{} was not made in the branch, so it is no part of it",
            quote(node.name()));
  }
  return block;
}

std::vector<TensorInfo> tensor_infos(const BuilderGraph& graph, const std::map<std::string, Value>& values) {
  std::vector<TensorInfo> infos;
  for (const auto& [key, value] : values) {
    graph.slot_of(value);
    infos.push_back({key, value, value.dtype(), value.shape()});
  }
  return infos;
}

void require_condition(const Value& condition) {
  require(condition.dtype() == DType::boolean && condition.shape().rank() <= 0,
          "a condition must be a scalar bool, but is {} {}", condition.dtype(), condition.shape());
}

}  // namespace
}  // namespace detail

BuildScope::BuildScope(std::shared_ptr<detail::BuilderGraph> graph)
    : graph_(std::move(graph)), depth_(graph_->contexts.size()) {
  graph_->contexts.push_back(graph_->context());
}

BuildScope::~BuildScope() {
  while (graph_ && graph_->contexts.size() > depth_) graph_->contexts.pop_back();
}

GraphBuilder::GraphBuilder(Model model, detail::KernelTable kernels, detail::GradientTable gradients)
    : graph_(std::make_shared<detail::BuilderGraph>(std::move(model), std::move(kernels), std::move(gradients))) {}

GraphBuilder GraphBuilder::of(const Value& value) { return GraphBuilder(detail::ref_of(value).graph); }

Model GraphBuilder::model() const { return detail::emit_model(*graph_); }

void GraphBuilder::add_signature(const std::string& key, const std::map<std::string, Value>& inputs,
                                 const std::map<std::string, Value>& outputs) {
  graph_->signatures.push_back({key, detail::tensor_infos(*graph_, inputs), detail::tensor_infos(*graph_, outputs)});
}

Value GraphBuilder::input(std::string_view name, DType dtype, const PartialShape& shape, Where where) {
  return at_line(*graph_, where, [&] {
    require(graph_->context().block == detail::root_block, "an input cannot be made in a branch or a loop");
    require(detail::plain(shape) == shape, "an unknown dimension is -1, but the shape is {}", shape.dims());
    const BuildScope scope = graph_->enter(detail::root_block);
    return add_op(*graph_, "Placeholder", {}, {{"dtype", dtype}, {"shape", shape}}, graph_->exact_name(name));
  });
}

Value GraphBuilder::constant(const Input& x, DType dtype) {
  return at_line(*graph_, x.where(), [&] {
    Value value = graph_->value(tensor_slot(*graph_, x, dtype));
    require(dtype == DType::invalid || dtype == value.dtype(), "the constant is {}, not {}", value.dtype(), dtype);
    return value;
  });
}

Value GraphBuilder::apply_op(std::string_view op, const Inputs& inputs, const Attributes& attributes, Where where) {
  return at_line(*graph_, where, [&] { return add_op(*graph_, op, inputs, attributes); });
}

Value GraphBuilder::group(const Values& nodes, Where where) {
  const BuildScope scope = control_dependencies(nodes, where);
  return apply_op("NoOp", {}, {}, where);
}

Value GraphBuilder::variable(std::string_view name, const Input& initial, bool trainable) {
  return at_line(*graph_, initial.where(), [&] {
    require(graph_->context().block == detail::root_block,
            "the variable {} cannot be made in a branch or a loop; make it before, and use it there",
            detail::quote(name));
    const auto* computed = detail::input_as<Value>(initial);
    const detail::OpId source = computed != nullptr ? graph_->op_of(*computed) : detail::none;
    require(source == detail::none || graph_->ops[source].controls.empty(),
            "the first value of {} was made under control_dependencies, which each new session would have to run",
            detail::quote(name));
    Value made = add_variable(*graph_, graph_->exact_name(name), initial);
    if (trainable && dtypes::floats.contains(made.dtype())) graph_->trainable.push_back(detail::ref_of(made).op);
    return made;
  });
}

GraphBuilder::Values GraphBuilder::trainable_variables() {
  Values variables;
  for (const std::string& name : detail::parts_of(graph_->base).trainable) {
    const Value variable = import_value(*graph_, name);
    if (dtypes::floats.contains(variable.dtype())) variables.push_back(variable);
  }
  for (const detail::OpId op : graph_->trainable) variables.push_back(graph_->value_of_op(op));
  return variables;
}

void GraphBuilder::set_seed(std::int64_t seed) { graph_->seed = seed; }

Value GraphBuilder::random_uniform(const Input& shape, DType dtype) {
  return at_line(*graph_, shape.where(),
                 [&] { return apply_op("StatelessRandomUniform", {shape, next_seed(*graph_)}, {{"dtype", dtype}}); });
}

Value GraphBuilder::random_normal(const Input& shape, DType dtype) {
  return at_line(*graph_, shape.where(),
                 [&] { return apply_op("StatelessRandomNormal", {shape, next_seed(*graph_)}, {{"dtype", dtype}}); });
}

Value GraphBuilder::glorot_uniform(const Shape& shape, DType dtype, Where where) {
  return at_line(*graph_, where, [&] {
    require(shape.rank() >= 2 && shape.size() > 0, "{} is not the shape of a matrix or a filter", shape);
    const Index fans = shape.size(0, shape.rank() - 2) * (shape[shape.rank() - 2] + shape.back());
    const double limit = std::sqrt(6.0 / static_cast<double>(fans));
    return random_uniform(shape.dims(), dtype) * (2 * limit) - limit;
  });
}

BuildScope GraphBuilder::name_scope(std::string_view name, Where where) {
  std::string prefix = at_line(*graph_, where, [&] { return graph_->checked_name(name) + '/'; });
  BuildScope scope = graph_->open_scope();
  graph_->context().prefix = std::move(prefix);
  return scope;
}

BuildScope GraphBuilder::device_scope(std::string_view device, Where where) {
  detail::DeviceName name = at_line(*graph_, where, [&] { return detail::DeviceName::parse(device); });
  name.complete_from(detail::DeviceName::parse(graph_->context().device));
  BuildScope scope = graph_->open_scope();
  graph_->context().device = to_string(name);
  return scope;
}

BuildScope GraphBuilder::control_dependencies(const Values& nodes, Where where) {
  std::vector<detail::OpId> controls = graph_->context().controls;
  at_line(*graph_, where, [&] {
    for (const Value& node : nodes) {
      const detail::OpId op = graph_->op_of(node);
      if (op == detail::none) continue;  // a loop's value is there from the start of the trip
      require(graph_->is_within(graph_->context().block, graph_->ops[op].block),
              "{} is inside a branch or a loop, and nothing outside can wait for it", detail::quote(node.name()));
      controls.push_back(op);
    }
  });
  BuildScope scope = graph_->open_scope();
  graph_->context().controls = std::move(controls);
  return scope;
}

GraphBuilder::Values GraphBuilder::cond(const Input& condition, const std::function<Values()>& if_true,
                                        const std::function<Values()>& if_false) {
  detail::BuilderGraph& graph = *graph_;
  return at_line(graph, condition.where(), [&] {
    const detail::SlotId selector = tensor_slot(graph, condition, DType::boolean);
    detail::require_condition(graph.value(selector));
    const detail::BlockId first = detail::trace_branch(graph, if_true);
    const detail::Slots outputs =
        close_conditional(graph, "If", selector, {detail::trace_branch(graph, if_false), first});
    return outputs.empty() ? Values{graph.value_of_op(graph.blocks[first].owner)} : detail::values_in(graph, outputs);
  });
}

GraphBuilder::Values GraphBuilder::while_loop(const Inputs& initial,
                                              const std::function<Value(const Values&)>& condition,
                                              const std::function<Values(const Values&)>& body, Where where) {
  detail::BuilderGraph& graph = *graph_;
  const auto trace_condition = [&](const detail::Slots& values) {
    const Value predicate = detail::in_user_code(graph, [&] { return condition(detail::values_in(graph, values)); });
    detail::require_condition(predicate);
    return detail::Slots{tensor_slot(graph, predicate)};
  };
  const auto trace_body = [&](const detail::Slots& values) {
    return detail::tensor_slots(graph,
                                detail::in_user_code(graph, [&] { return body(detail::values_in(graph, values)); }));
  };
  return at_line(graph, where, [&] {
    return detail::values_in(graph,
                             trace_loop(graph, detail::tensor_slots(graph, initial), trace_condition, trace_body));
  });
}

Value GraphBuilder::tensor(std::string_view name, Where where) {
  return at_line(*graph_, where, [&] {
    const Model& base = graph_->base;
    const detail::TensorName parts = detail::TensorName::parse(name);
    const std::optional<detail::OpId> own = graph_->find(parts.node);
    if (own && !graph_->ops[*own].is_loaded) {
      const Value node = graph_->value_of_op(*own);
      return parts.port == 0 ? node : node.output(parts.port);
    }
    Request names{.fetches = {std::string(name)}};
    if (const SignatureDef* signature = base.default_signature()) {
      const auto input = std::ranges::find(signature->inputs, name, &TensorInfo::key);
      if (input != signature->inputs.end()) return import_value(*graph_, input->tensor);
      names = detail::resolve_names(base, signature, names);
    }
    return import_value(*graph_, names.fetches[0]);
  });
}

GraphBuilder::Values GraphBuilder::call(const std::map<std::string, Value>& feeds,
                                        const std::vector<std::string>& fetches, std::string_view signature,
                                        Where where) {
  return at_line(*graph_, where, [&] {
    const Model& base = graph_->base;
    Request names{.fetches = fetches};
    for (const auto& feed : feeds) names.feeds.push_back(feed.first);
    names =
        detail::resolve_names(base, signature.empty() ? base.default_signature() : &base.signature(signature), names);
    std::map<std::string, detail::SlotId> fed;
    auto tensor = names.feeds.begin();
    for (const auto& feed : feeds) fed[*tensor++] = tensor_slot(*graph_, feed.second);
    return detail::values_in(*graph_, import_between(*graph_, fed, names.fetches));
  });
}

}  // namespace runnel
