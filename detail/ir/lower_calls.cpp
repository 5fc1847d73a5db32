// How `Lowering` inlines functions.

#include "../graph/instantiate.hpp"
#include "dead_code.hpp"
#include "detached_function.hpp"
#include "lowering.hpp"

#include <algorithm>
#include <iterator>

namespace runnel::detail {
namespace {

void match_dtypes(ProgramBuilder& builder, std::span<const Operand> operands, std::span<const DType> expected,
                  const Function::Argument& argument) {
  require(operands.size() == expected.size(), "{} takes {} tensors, but gets {}", quote(argument.name), expected.size(),
          operands.size());
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const DType dtype = builder.dtype(operands[i]);
    require(same_storage(dtype, expected[i]) || dtype == DType::invalid, "{} must be {}, but is {}",
            quote(argument.name), expected[i], dtype);
    builder.learn_dtype(operands[i], expected[i]);
  }
}

/// Runs `action`, and names the function in its errors.
template <class Action>
auto in_function(const Function& function, const std::string& prefix, const Action& action) {
  try {
    return action();
  } catch (...) {
    rethrow_in(detail::format("function {} (called as {})", quote(function.name), quote(prefix)));
  }
}

}  // namespace

Lowering::Lowering(LoweringContext& context, const Function& function, Attributes attributes, std::string prefix,
                   Scope scope, DeviceRequestId caller)
    : context_(&context),
      graph_(&function.body),
      function_(&function),
      call_attributes_(std::move(attributes)),
      prefix_(std::move(prefix)),
      scope_(scope),
      nodes_(graph_->nodes().size()) {
  if (context.observers.colocation != nullptr)
    first_request_ = context.observers.colocation->add_nodes(*graph_, prefix_, caller);
}

std::vector<Operand> Lowering::build_functional(Site& site) {
  try {
    site.read_references();
    if (site.kernel != nullptr) match_signature(site);
  } catch (...) {
    rethrow_from(site.id);
  }
  if (site.kernel == nullptr) {
    const FunctionName callee{node(site.id).op, std::make_shared<const Attributes>(site.attributes)};
    return call(site, callee, site.inputs, site.scope, site.name, &nodes_[site.id].output_names);
  }
  if (steers(site.kernel->op.role)) return build_control(site);
  return call(site, function_attribute<FunctionName>(site, "f"), site.inputs, site.scope, site.name);
}

/// Returns the function that a node calls, and the attributes of this call. It also checks the call against the limits
/// on nodes and on nesting.
std::pair<const Function*, Attributes> Lowering::find_callee(const Site& site, const FunctionName& callee) const {
  const Function* function = nullptr;
  try {
    function = &function_of(*context_->graph, callee);
  } catch (...) {
    rethrow_from(site.id);
  }
  // Each of the function's steps will hold a copy of its name and of the caller's, so long names count as more nodes.
  const std::size_t weight = 1 + (function->name.size() + site.name.size()) / LoweringContext::bytes_of_a_node;
  context_->count_nodes((function->body.nodes().size() + 1) * weight);
  if (std::ssize(context_->inlining) == context_->limits().nested_calls) {
    refuse_past("nested_calls", context_->inlining.size(), "the depth of the call of " + quote(callee.name));
  }
  return {function, instantiate_call(*function, callee, call_attributes_)};
}

/// Lowers the function that an attribute of the node names, as a program of its own. Returns null if no attribute names
/// one.
std::shared_ptr<DetachedFunction> Lowering::detach_function(const Site& site) const {
  const auto names_function = [](const auto& entry) { return std::holds_alternative<FunctionName>(entry.second); };
  const auto named = std::ranges::find_if(site.attributes, names_function);
  if (named == site.attributes.end()) return nullptr;
  const auto [function, attributes] = find_callee(site, std::get<FunctionName>(named->second));
  require(std::ranges::count(context_->inlining, function) == 0, "its function {} leads back to it",
          quote(function->name));

  Program program{.passes = PassSet(*context_->kernels)};
  ProgramBuilder builder(program);
  LoweringContext context{context_->graph, context_->kernels, context_->states, context_->purpose, &program};
  context.observers.note_kernel = context_->observers.note_kernel;
  context.inlining = context_->inlining;
  context.counted_nodes = context_->counted_nodes;
  std::vector<Operand> arguments;
  for (const Function::Argument& argument : function->arguments) {
    for (const DType dtype : dtypes_of(argument, attributes)) {
      context.count_nodes(1 + (site.name.size() + argument.name.size()) / LoweringContext::bytes_of_a_node);
      arguments.push_back(builder.argument({}, dtype));
      program.feeds.back().name = site.name + '/' + argument.name;
    }
  }
  Lowering lowering(context, *function, attributes, site.name + '/', {&builder}, none);
  lowering.take_arguments(arguments);
  for (const Operand& result : lowering.lower_body()) program.fetches.push_back(result.value);
  context_->counted_nodes = context.counted_nodes;
  require(!program.fetches.empty(), "its function {} has no result", quote(function->name));
  eliminate_dead_code(program);
  std::ranges::copy(program.variables, std::back_inserter(context_->program->variables));
  return std::make_shared<DetachedFunction>(function->name, std::move(program));
}

std::vector<Operand> Lowering::call(const Site& site, const FunctionName& callee, std::span<const Operand> arguments,
                                    const Scope& scope, const std::string& name, OutputNames* output_names) {
  const auto found = find_callee(site, callee);
  const Function* const function = found.first;
  const Attributes& attributes = found.second;
  Lowering inner(*context_, *function, attributes, name + '/', scope, device_request(site.id));
  std::vector<DType> result_dtypes;
  in_function(*function, name, [&] {
    inner.take_arguments(arguments);
    for (const Function::Result& result : function->results) {
      const std::vector<DType> some = dtypes_of(result.argument, attributes);
      context_->count_ports(some.size());
      result_dtypes.insert(result_dtypes.end(), some.begin(), some.end());
      if (output_names != nullptr) output_names->add(result.argument.name, some.size());
    }
  });
  if (std::ranges::find(context_->inlining, function) == context_->inlining.end()) return inner.lower_body();

  if (std::ranges::any_of(arguments, &Operand::failed)) {
    return std::vector(result_dtypes.size(), scope.builder->fail(name, {}, arguments, scope.guard));
  }
  Step step{.operation = Operation{&kernel_entry<ops::PartitionedCall, Cpu>, function->name, {}, result_dtypes},
            .pinned = true,
            .kind = Step::Recursion{&inner.as_program(arguments, device_request(site.id))}};
  return scope.builder->add(std::move(step), arguments, scope.guard);
}

/// Lowers the function as a program of its own, which all its recursive calls with these dtypes share.
const Program& Lowering::as_program(std::span<const Operand> arguments, DeviceRequestId caller) const {
  std::vector<DType> dtypes;
  for (const Operand& argument : arguments) dtypes.push_back(scope_.builder->dtype(argument));
  const Program*& known = context_->callees[{function_, dtypes}];
  if (known != nullptr) return *known;
  Program& program = *context_->program->callees.emplace_back(std::make_unique<Program>());
  known = &program;

  ProgramBuilder builder(program);
  std::vector<Operand> own;
  own.reserve(dtypes.size());
  for (const DType dtype : dtypes) own.push_back(builder.argument({}, dtype));
  Lowering lowering(*context_, *function_, call_attributes_, function_->name + '/', {&builder}, caller);
  lowering.take_arguments(own);
  for (const Operand& result : lowering.lower_body()) program.fetches.push_back(result.value);
  return program;
}

void Lowering::take_arguments(std::span<const Operand> arguments) {
  for (const Function::Argument& argument : function_->arguments) {
    const std::vector<DType> dtypes = dtypes_of(argument, call_attributes_);
    const std::span<const Operand> taken = arguments.first(std::min(dtypes.size(), arguments.size()));
    match_dtypes(*scope_.builder, taken, dtypes, argument);
    nodes_.push_back({.is_done = true, .outputs = {taken.begin(), taken.end()}});
    arguments = arguments.subspan(taken.size());
  }
  require(arguments.empty(), "it gets {} arguments too many", arguments.size());
}

std::vector<Operand> Lowering::lower_body() {
  const std::string name = prefix_.substr(0, prefix_.size() - 1);
  std::vector<Edge> roots;
  in_function(*function_, name, [&] {
    for (const Function::Result& result : function_->results) {
      require(!result.source.starts_with('^'), "the result {} is a control edge", quote(result.argument.name));
      roots.push_back(resolve_in_function(result.source));
    }
    for (const std::string& target : function_->targets) {
      roots.push_back({resolve(target, "target").node, TensorName::control});
    }
  });
  // As in TensorFlow, whatever has an effect runs, needed or not. What these lead to is pruned if it has none.
  std::vector<NodeId> effects;
  for (NodeId id = 0; id < graph_->nodes().size(); ++id) {
    const Role kind = role(id);
    const bool calls = kind == Role::call || kind == Role::conditional || kind == Role::loop;
    if (calls || (kernel_of(id) != nullptr && kernel_of(id)->op.stateful)) effects.push_back(id);
  }

  context_->inlining.push_back(function_);
  lower_edges(roots, effects);
  context_->inlining.pop_back();

  return in_function(*function_, name, [&] {
    ProgramBuilder& builder = *scope_.builder;
    std::vector<Operand> results;
    for (std::size_t i = 0; i < function_->results.size(); ++i) {
      const Function::Argument& declared = function_->results[i].argument;
      const std::vector<Operand> some = operands_of(roots[i], scope_);
      match_dtypes(builder, some, dtypes_of(declared, call_attributes_), declared);
      for (const Operand& operand : some) {
        const Operand result = builder.read(name, operand, scope_.guard);
        builder.require_live(result, scope_.guard, "the result " + quote(prefix_ + declared.name));
        results.push_back(result.under(scope_.guard));
      }
    }
    for (const Edge& target : std::span(roots).subspan(function_->results.size())) pin(target, builder);
    return results;
  });
}

}  // namespace runnel::detail
