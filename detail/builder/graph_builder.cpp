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

Slots tensor_slots(Blueprint& blueprint, const Inputs& inputs) {
  Slots slots;
  slots.reserve(inputs.size());
  for (const Input& input : inputs) slots.push_back(tensor_slot(blueprint, input));
  return slots;
}

std::vector<Value> values_in(Blueprint& blueprint, const Slots& slots) {
  std::vector<Value> values;
  values.reserve(slots.size());
  for (const SlotId slot : slots) values.push_back(blueprint.value(slot));
  return values;
}

/// An error in a user's function has a line of its own, which follows that of the branch or the loop.
template <class Build>
auto in_user_code(Blueprint& blueprint, const Build& build) {
  const BuildScope scope(blueprint.shared_from_this());
  blueprint.context().caller.reset();
  return build();
}

/// Its effects happen whether or not it returns them.
BlockId trace_branch(Blueprint& blueprint, const std::function<std::vector<Value>()>& branch) {
  const BlockId block = open_block(blueprint);
  const BuildScope scope = blueprint.enter(block);
  const std::vector<Value> results = in_user_code(blueprint, branch);
  if (!std::ranges::all_of(results, [](const Value& result) { return result.wire().slot == none; })) {
    blueprint.blocks[block].results = tensor_slots(blueprint, results);
    return block;
  }
  for (const Value& node : results) {
    require(blueprint.ops[blueprint.op_of(node)].block == block,
            "{} was not made in the branch, so it is no part of it", quote(node.name()));
  }
  return block;
}

std::vector<TensorInfo> tensor_infos(const Blueprint& blueprint, const std::map<std::string, Value>& values) {
  std::vector<TensorInfo> infos;
  for (const auto& [key, value] : values) {
    blueprint.slot_of(value);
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

BuildScope::BuildScope(std::shared_ptr<detail::Blueprint> blueprint)
    : blueprint_(std::move(blueprint)), depth_(blueprint_->contexts.size()) {
  blueprint_->contexts.push_back(blueprint_->context());
}

BuildScope::~BuildScope() {
  while (blueprint_ && blueprint_->contexts.size() > depth_) blueprint_->contexts.pop_back();
}

GraphBuilder::GraphBuilder(Model model, detail::KernelTable kernels, detail::GradientTable gradients)
    : blueprint_(std::make_shared<detail::Blueprint>(std::move(model), std::move(kernels), std::move(gradients))) {}

Model GraphBuilder::model() const { return detail::emit_model(*blueprint_); }

void GraphBuilder::add_signature(const std::string& key, const std::map<std::string, Value>& inputs,
                                 const std::map<std::string, Value>& outputs) {
  blueprint_->signatures.push_back(
      {key, detail::tensor_infos(*blueprint_, inputs), detail::tensor_infos(*blueprint_, outputs)});
}

Value GraphBuilder::input(std::string_view name, DType dtype, const PartialShape& shape, Where where) {
  return at_line(*blueprint_, where, [&] {
    require(blueprint_->context().block == detail::root_block, "an input cannot be made in a branch or a loop");
    require(detail::plain(shape) == shape, "an unknown dimension is -1, but the shape is {}", shape.dims());
    const BuildScope scope = blueprint_->enter(detail::root_block);
    return add_op(*blueprint_, "Placeholder", {}, {{"dtype", dtype}, {"shape", shape}}, blueprint_->exact_name(name));
  });
}

Value GraphBuilder::constant(const Input& x, DType dtype) {
  return at_line(*blueprint_, x.where(), [&] {
    Value value = blueprint_->value(tensor_slot(*blueprint_, x, dtype));
    require(dtype == DType::invalid || dtype == value.dtype(), "the constant is {}, not {}", value.dtype(), dtype);
    return value;
  });
}

Value GraphBuilder::apply_op(std::string_view op, const Inputs& inputs, const Attributes& attributes, Where where) {
  return at_line(*blueprint_, where, [&] { return add_op(*blueprint_, op, inputs, attributes); });
}

Value GraphBuilder::group(const Values& nodes, Where where) {
  const BuildScope scope = control_dependencies(nodes, where);
  return apply_op("NoOp", {}, {}, where);
}

Value GraphBuilder::variable(std::string_view name, const Input& initial, bool trainable) {
  return at_line(*blueprint_, initial.where(), [&] {
    require(blueprint_->context().block == detail::root_block,
            "the variable {} cannot be made in a branch or a loop; make it before, and use it there",
            detail::quote(name));
    const auto* computed = initial.as<Value>();
    const detail::OpId source = computed != nullptr ? blueprint_->op_of(*computed) : detail::none;
    require(source == detail::none || blueprint_->ops[source].controls.empty(),
            "the first value of {} was made under control_dependencies, which each new session would have to run",
            detail::quote(name));
    Value made = add_variable(*blueprint_, blueprint_->exact_name(name), initial);
    if (trainable && dtypes::floats.contains(made.dtype())) blueprint_->trainable.push_back(made.wire().op);
    return made;
  });
}

GraphBuilder::Values GraphBuilder::trainable_variables() {
  Values variables;
  for (const std::string& name : detail::parts_of(blueprint_->base).trainable) {
    const Value variable = import_value(*blueprint_, name);
    if (dtypes::floats.contains(variable.dtype())) variables.push_back(variable);
  }
  for (const detail::OpId op : blueprint_->trainable) variables.push_back(blueprint_->value_of_op(op));
  return variables;
}

void GraphBuilder::set_seed(std::int64_t seed) { blueprint_->seed = seed; }

Value GraphBuilder::random_uniform(const Input& shape, DType dtype) {
  return at_line(*blueprint_, shape.where(), [&] {
    return apply_op("StatelessRandomUniform", {shape, next_seed(*blueprint_)}, {{"dtype", dtype}});
  });
}

Value GraphBuilder::random_normal(const Input& shape, DType dtype) {
  return at_line(*blueprint_, shape.where(), [&] {
    return apply_op("StatelessRandomNormal", {shape, next_seed(*blueprint_)}, {{"dtype", dtype}});
  });
}

Value GraphBuilder::glorot_uniform(const Shape& shape, DType dtype, Where where) {
  return at_line(*blueprint_, where, [&] {
    require(shape.rank() >= 2 && shape.size() > 0, "{} is not the shape of a matrix or a filter", shape);
    const Index fans = shape.size(0, shape.rank() - 2) * (shape[shape.rank() - 2] + shape.back());
    const double limit = std::sqrt(6.0 / static_cast<double>(fans));
    return random_uniform(shape.dims(), dtype) * (2 * limit) - limit;
  });
}

BuildScope GraphBuilder::name_scope(std::string_view name, Where where) {
  std::string prefix = at_line(*blueprint_, where, [&] { return blueprint_->checked_name(name) + '/'; });
  BuildScope scope(blueprint_);
  blueprint_->context().prefix = std::move(prefix);
  return scope;
}

BuildScope GraphBuilder::device_scope(std::string_view device, Where where) {
  detail::DeviceName name = at_line(*blueprint_, where, [&] { return detail::DeviceName::parse(device); });
  name.complete_from(detail::DeviceName::parse(blueprint_->context().device));
  BuildScope scope(blueprint_);
  blueprint_->context().device = to_string(name);
  return scope;
}

BuildScope GraphBuilder::control_dependencies(const Values& nodes, Where where) {
  std::vector<detail::OpId> controls = blueprint_->context().controls;
  at_line(*blueprint_, where, [&] {
    for (const Value& node : nodes) {
      const detail::OpId op = blueprint_->op_of(node);
      if (op == detail::none) continue;  // a loop's value is there from the start of the trip
      require(blueprint_->is_within(blueprint_->context().block, blueprint_->ops[op].block),
              "{} is inside a branch or a loop, and nothing outside can wait for it", detail::quote(node.name()));
      controls.push_back(op);
    }
  });
  BuildScope scope(blueprint_);
  blueprint_->context().controls = std::move(controls);
  return scope;
}

GraphBuilder::Values GraphBuilder::cond(const Input& condition, const std::function<Values()>& if_true,
                                        const std::function<Values()>& if_false) {
  detail::Blueprint& blueprint = *blueprint_;
  return at_line(blueprint, condition.where(), [&] {
    const detail::SlotId selector = tensor_slot(blueprint, condition, DType::boolean);
    detail::require_condition(blueprint.value(selector));
    const detail::BlockId first = detail::trace_branch(blueprint, if_true);
    const detail::Slots outputs =
        close_conditional(blueprint, "If", selector, {detail::trace_branch(blueprint, if_false), first});
    return outputs.empty() ? Values{blueprint.value_of_op(blueprint.blocks[first].owner)}
                           : detail::values_in(blueprint, outputs);
  });
}

GraphBuilder::Values GraphBuilder::while_loop(const Inputs& initial,
                                              const std::function<Value(const Values&)>& condition,
                                              const std::function<Values(const Values&)>& body, Where where) {
  detail::Blueprint& blueprint = *blueprint_;
  const auto trace_condition = [&](const detail::Slots& values) {
    const Value goes_on =
        detail::in_user_code(blueprint, [&] { return condition(detail::values_in(blueprint, values)); });
    detail::require_condition(goes_on);
    return detail::Slots{tensor_slot(blueprint, goes_on)};
  };
  const auto trace_body = [&](const detail::Slots& values) {
    return detail::tensor_slots(
        blueprint, detail::in_user_code(blueprint, [&] { return body(detail::values_in(blueprint, values)); }));
  };
  return at_line(blueprint, where, [&] {
    return detail::values_in(
        blueprint, trace_loop(blueprint, detail::tensor_slots(blueprint, initial), trace_condition, trace_body));
  });
}

Value GraphBuilder::tensor(std::string_view name, Where where) {
  return at_line(*blueprint_, where, [&] {
    const Model& base = blueprint_->base;
    const detail::TensorName parts = detail::TensorName::parse(name);
    const std::optional<detail::OpId> own = blueprint_->find(parts.node);
    if (own && !blueprint_->ops[*own].is_loaded) {
      const Value node = blueprint_->value_of_op(*own);
      return parts.port == 0 ? node : node.output(parts.port);
    }
    Request names{.fetches = {std::string(name)}};
    if (const SignatureDef* signature = base.default_signature()) {
      const auto input = std::ranges::find(signature->inputs, name, &TensorInfo::key);
      if (input != signature->inputs.end()) return import_value(*blueprint_, input->tensor);
      names = detail::resolve_names(base, signature, names);
    }
    return import_value(*blueprint_, names.fetches[0]);
  });
}

GraphBuilder::Values GraphBuilder::call(const std::map<std::string, Value>& feeds,
                                        const std::vector<std::string>& fetches, std::string_view signature,
                                        Where where) {
  return at_line(*blueprint_, where, [&] {
    const Model& base = blueprint_->base;
    Request names{.fetches = fetches};
    for (const auto& feed : feeds) names.feeds.push_back(feed.first);
    names =
        detail::resolve_names(base, signature.empty() ? base.default_signature() : &base.signature(signature), names);
    std::map<std::string, detail::SlotId> fed;
    auto tensor = names.feeds.begin();
    for (const auto& feed : feeds) fed[*tensor++] = tensor_slot(*blueprint_, feed.second);
    return detail::values_in(*blueprint_, import_between(*blueprint_, fed, names.fetches));
  });
}

}  // namespace runnel
