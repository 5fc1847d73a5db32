#include "unavailable_resources.hpp"

#include "../graph/instantiate.hpp"
#include "../ir/dead_code.hpp"
#include "../ir/detached_function.hpp"
#include "../ir/lowering.hpp"
#include "../ir/runnable.hpp"

#include <algorithm>

namespace runnel::detail {
namespace {

/// Calls `visit` on the programs that a step runs itself: a loop's body, or a dataset's function.
void for_each_inner_program(const Step& step, FunctionRef<void(const Program&)> visit) {
  if (step.is<Step::Loop>()) visit(*step.body());
  if (step.operation->function) visit(step.operation->function->program());
}

/// Follows the handles of a program back to the resources that they can stand for.
class HandleSources {
 public:
  explicit HandleSources(const Program& program) : program_(&program), producers_(program.values.size()) {
    for (const Step& step : program.steps) {
      std::fill_n(producers_.begin() + step.first_output, step.output_count(), &step);
    }
  }

  const Step* producer(ValueId value) const { return producers_[value]; }

  /// The resources that the step could write. It may leave out those that an earlier call has returned.
  std::set<const Object*> written_by(const Step& step) {
    std::set<const Object*> resources;
    if (step.is<Step::Compute>() && step.op().only_reads) return resources;
    followed_.insert(&step);
    for (std::vector pending{&step}; !pending.empty();) {
      const Step& next = *pending.back();
      pending.pop_back();
      for_each_inner_program(next,
                             [&](const Program& inner) { resources.merge(UnavailableResources::written_by(inner)); });
      for (const ValueId input : next.inputs) {
        const Fact& fact = program_->values[input];
        if (fact.dtype == DType::resource && fact.value) resources.insert(handle_of(fact.value).get());
        const bool is_computed = dtypes::handles.contains(fact.dtype) && producer(input) != nullptr;
        if (is_computed && followed_.insert(producer(input)).second) pending.push_back(producer(input));
      }
    }
    return resources;
  }

 private:
  const Program* program_;
  std::vector<const Step*> producers_;
  std::set<const Step*> followed_;
};

/// One RestoreV2 reads a whole checkpoint, which may have tensors of dtypes that Runnel lacks. This blocks just those
/// outputs. Outputs are numbered in a row and cannot be removed, so each reads a tensor that can be read instead.
Blocker block_unreadable_outputs(Rewriter& rewriter, StepId id, std::map<ValueId, Blocker>& blocked) {
  const Program& program = rewriter.program();
  Step restore = rewriter.step(id);
  std::vector<DType>& types = restore.operation.edit().output_dtypes;
  const auto is_readable = [](DType dtype) { return dtypes::all.contains(dtype); };
  const auto lists_each = [&](ValueId input) {
    const Tensor& texts = program.values[input].value;
    return texts && texts.dtype() == DType::string && texts.size() == restore.output_count();
  };
  if (std::ranges::all_of(types, is_readable) || restore.inputs.size() != 3) return {};
  if (!lists_each(restore.inputs[1]) || !lists_each(restore.inputs[2])) return {};

  Tensor names = program.values[restore.inputs[1]].value.clone();
  Tensor slices = program.values[restore.inputs[2]].value.clone();
  const auto stand_in = static_cast<std::size_t>(std::ranges::find_if(types, is_readable) - types.begin());
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (is_readable(types[i])) continue;
    const std::string problem = detail::format("the checkpoint holds {} as {}, which is not implemented",
                                               quote(names.values<std::string>()[i]), types[i]);
    const ValueId output = restore.first_output + static_cast<ValueId>(i);
    blocked[output].error = std::make_shared<const Error>(Code::unimplemented, problem);
    if (stand_in == types.size()) continue;
    names.mutable_values<std::string>()[i] = names.values<std::string>()[stand_in];
    slices.mutable_values<std::string>()[i] = slices.values<std::string>()[stand_in];
    rewriter.facts()[output].dtype = types[i] = types[stand_in];
  }
  if (stand_in == types.size()) return blocked[restore.first_output];
  restore.operation.edit().attributes.set("dtypes", types);
  restore.inputs[1] = rewriter.add_constant(names);
  restore.inputs[2] = rewriter.add_constant(slices);
  rewriter.replace(id, std::move(restore));
  return {};
}

}  // namespace

void Blocker::add(const Blocker& other) {
  constexpr std::size_t most_ops = 32;  // each blocked value has a copy, so a file must not be able to make it long
  for (const auto& entry : other.missing_ops) {
    if (missing_ops.size() < most_ops) missing_ops.insert(entry);
  }
  if (error == nullptr) error = other.error;
}

struct UnavailableResources::Record {
  struct Resource {
    Blocker blocker;
    /// What a node that names it fails with.
    std::shared_ptr<const Error> error;
  };

  std::map<const Object*, Resource> resources;
  /// For each node that has become a failure step, the further causes of that. Nothing is added once the session has
  /// started, since the threads of its runs would race.
  std::map<std::string, Blocker> nodes;
  bool notes_nodes = true;
};

UnavailableResources::UnavailableResources(KernelStates& states, const KernelTable& kernels)
    : kernels_(&kernels), record_(std::make_shared<Record>()) {
  states.check_available = [record = record_](const Object& resource, const std::string& node) {
    const auto found = record->resources.find(&resource);
    if (found == record->resources.end()) return;
    if (record->notes_nodes) record->nodes[node].add(found->second.blocker);
    throw Error(*found->second.error);
  };
}

UnavailableResources::~UnavailableResources() { record_->notes_nodes = false; }

void UnavailableResources::add(const std::set<const Object*>& resources, const Blocker& blocker) {
  for (const Object* object : resources) {
    Record::Resource& resource = record_->resources[object];
    resource.blocker.add(blocker);
    MissingOps ops;
    for (const auto& [op, node] : resource.blocker.missing_ops) ops[op] = {node};
    const Error cause = ops.empty() ? *resource.blocker.error
                                    : Error(Code::unimplemented, "that needs " + describe_missing_ops(ops, *kernels_));
    resource.error = std::make_shared<const Error>(
        cause.code(), detail::format("the model could not restore or initialise it: {}", cause.message()));
  }
}

std::shared_ptr<const Error> UnavailableResources::error_of(const Object* resource) const {
  const auto found = record_->resources.find(resource);
  return found != record_->resources.end() ? found->second.error : nullptr;
}

/// Why a step that is sure to run will fail, apart from its inputs.
Blocker UnavailableResources::own_blocker(const Step& step) const {
  Blocker blocker;
  if (step.is<Step::Fail>()) {
    const Failure& failure = *step.failure();
    const auto noted = record_->nodes.find(step.operation->name);
    if (failure.cause == Failure::Cause::missing_op) blocker.missing_ops[failure.subject] = step.operation->name;
    if (failure.cause == Failure::Cause::other) {
      blocker = noted != record_->nodes.end() ? noted->second : Blocker{.error = failure.error};
    }
  }
  for_each_inner_program(step, [&](const Program& inner) {
    for (const Step& part : inner.steps) {
      if (part.guard == none || (step.is<Step::Loop>() && part.guard == inner.goes_on()))
        blocker.add(own_blocker(part));
    }
  });
  return blocker;
}

void UnavailableResources::skip_blocked_steps(Program& program) {
  Rewriter::apply(program, [this](Rewriter& rewriter) { erase_blocked_steps(rewriter); });
  eliminate_dead_code(program);
}

void UnavailableResources::erase_blocked_steps(Rewriter& rewriter) {
  const Program& program = rewriter.program();
  HandleSources sources(program);
  std::map<ValueId, Blocker> blocked;
  const auto blocker_of = [&](ValueId value) {
    if (const auto found = blocked.find(value); found != blocked.end()) return found->second;
    if (value == none || program.values[value].dtype != DType::resource || !program.values[value].value)
      return Blocker();
    const auto found = record_->resources.find(handle_of(program.values[value].value).get());
    return found != record_->resources.end() ? found->second.blocker : Blocker();
  };
  for (const StepId id : rewriter.steps()) {
    const Step& step = rewriter.step(id);
    // A failure in a branch is left to the run, which may not take that branch.
    Blocker blocker = step.guard == none ? own_blocker(step) : blocker_of(step.guard);
    for (const ValueId input : step.inputs) blocker.add(blocker_of(input));
    if (!blocker && step.is<Step::Compute>() && step.op().name == "RestoreV2") {
      blocker = block_unreadable_outputs(rewriter, id, blocked);
    }
    if (!blocker) continue;
    rewriter.erase(id);
    for (ValueId output = step.first_output; output < step.end_output(); ++output) blocked[output].add(blocker);
    add(sources.written_by(step), blocker);
    // A resource whose own op is missing has no object, but whoever asks what it lacks must hear of these ops too.
    for (const ValueId input : step.inputs) {
      const Step* source = sources.producer(input);
      if (source != nullptr && source->is<Step::Fail>() && source->failure()->cause == Failure::Cause::missing_op) {
        record_->nodes[source->operation->name].add(blocker);
      }
    }
  }
}

std::set<const Object*> UnavailableResources::written_by(const Program& program) {
  HandleSources sources(program);
  std::set<const Object*> resources;
  for (const Step& step : program.steps) resources.merge(sources.written_by(step));
  return resources;
}

std::set<std::string> UnavailableResources::missing_ops_with(const Program& program) const {
  std::set<std::string> ops;
  for (std::string& op : missing_ops_of(program)) ops.insert(std::move(op));
  for (const Step& step : program.steps) {
    for_each_inner_program(step, [&](const Program& inner) { ops.merge(missing_ops_with(inner)); });
    const auto noted = record_->nodes.find(step.operation->name);
    if (!step.is<Step::Fail>() || noted == record_->nodes.end()) continue;
    for (const auto& entry : noted->second.missing_ops) ops.insert(entry.first);
  }
  return ops;
}

Handle find_resource(const Node& node, const Graph& graph, const KernelTable& kernels, KernelStates& states) {
  const KernelEntry* kernel = kernels.find(node.op);
  if (kernel == nullptr || kernel->op.role != Role::resource) return nullptr;
  if (is_anonymous_variable(node.op, node.attributes)) return nullptr;
  const Attributes attributes = instantiate_node(kernel->op.default_attributes(), node);
  try {
    return resource_of(kernel->op, node.name, with_constant_inputs(attributes, node, graph), graph, states);
  } catch (const Error& error) {
    if (error.code() == Code::unimplemented) return nullptr;
    rethrow_in(describe_node(node.name, node.op));
  }
}

}  // namespace runnel::detail
