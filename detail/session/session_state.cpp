#include "session_state.hpp"

#include "../executors/run.hpp"

#include "model_parts.hpp"
#include "names.hpp"

#include <runnel/executors/graph_executor.hpp>
#include <runnel/graph/function.hpp>
#include <runnel/io/graph_def.hpp>

namespace runnel::detail {
namespace {

std::shared_ptr<KernelStates> make_states(const Model& model, const Options& options) {
  const MemoryBudget budget(options.limits.value_or(parts_of(model).limits), parts_of(model).tensor_bytes);
  if (!parts_of(model).checkpoint || parts_of(model).restore) return std::make_shared<KernelStates>(budget);
  return std::make_shared<KernelStates>(budget, [model](const std::string& variable) {
    return parts_of(model).read_saved(model.graph(), *parts_of(model).checkpoint, variable);
  });
}

std::string serialized(const Function& function) {
  Graph library;
  library.add_function(function);
  return serialize_graph_def(library);
}

void check_additions(const Graph& graph, const Graph& more) {
  require(graph.nodes().empty() || more.nodes().empty() || more.producer_version() == graph.producer_version(),
          "the new nodes have the producer version {}, but the session's graph has {}", more.producer_version(),
          graph.producer_version());
  for (const Node& node : more.nodes())
    require(graph.find(node.name) == nullptr, "the session's graph has a node {} already", quote(node.name));
  for (const auto& [name, function] : more.functions()) {
    const Function* known = graph.find_function(name);
    require(known == nullptr || known == function.get() || serialized(*known) == serialized(*function),
            "the session's graph has another function of the name {}", quote(name));
  }
}

/// If memory runs out, the graph gains no node. It may gain functions, which can be added again.
void add_to_graph(Graph& graph, const Graph& more) {
  for (const auto& [name, function] : more.functions()) {
    if (graph.find_function(name) == nullptr) graph.share_function(function);
  }
  const std::size_t count = graph.nodes().size();
  if (count == 0) graph.set_producer_version(more.producer_version());
  try {
    for (const Node& node : more.nodes()) graph.add(node);
  } catch (...) {
    graph.truncate(count);
    throw;
  }
}

/// The declared shape, less the sizes that the given one contradicts.
PartialShape widened_to(const PartialShape& declared, const Shape& given) {
  if (!declared.has_rank()) return declared;
  Dims dims(given.rank(), unknown_dim);
  for (int axis = 0; declared.rank() == given.rank() && axis < given.rank(); ++axis) {
    if (declared[axis] == given[axis]) dims[axis] = given[axis];
  }
  return dims;
}

}  // namespace

SessionState::SessionState(Model model, KernelTable kernels, Engine engine, const Options& options)
    : model_(std::move(model)),
      default_signature_(model_.default_signature()),
      kernels_(std::move(kernels)),
      optimizes_(options.optimize),
      checks_feed_shapes_(options.checks_feed_shapes),
      resources_(PlanResources::of(std::move(engine), options, make_states(model_, options))) {
  const ModelParts& parts = parts_of(model_);
  resources_.weights = parts.weights;
  resources_.files = parts.files;
  if (parts.start != nullptr) parts.start(*this);
  if (!parts.initializers.empty()) {
    run_once({{}, {}, parts.initializers}, Tensor(), parts.files, "initialising the variables");
  }
}

// Neither the plan nor its scratch is kept, and what runs once is not worth optimising.
void SessionState::run_once(const Request& request, const Tensor& feed, std::shared_ptr<const Files> files,
                            std::string_view purpose, ProgramEdit edit) const {
  try {
    Plan plan(detail::runnable_program(model_.graph(), request, kernels_, resources_, edit), false,
              {.engine = resources_.engine,
               .states = resources_.states,
               .files = std::move(files),
               .limits = resources_.limits});
    run_plan(plan, {&feed, request.feeds.size()}, {});
  } catch (...) {
    rethrow_in(purpose);
  }
}

Model SessionState::extended_model() const {
  const std::scoped_lock lock(mutex_);
  if (extended_ == nullptr) return model_;
  ++*readers_;
  return model_of({extended_.get(), [parts = extended_, readers = readers_](const ModelParts*) { --*readers; }});
}

void SessionState::check_open() const { RunControl{limits(), {}}.check_cancelled(); }

Program SessionState::runnable_program(const SignatureDef* signature, const Request& names) const {
  const Model model = extended_model();
  require(!model.graph().nodes().empty(), "the session's graph has no node");
  const Request resolved = resolve_names(model, signature, names);
  try {
    return detail::runnable_program(model.graph(), resolved, kernels_, resources_);
  } catch (const Error& error) {
    if (signature == nullptr) throw;
    rethrow_with_keys(error, *signature);
  }
}

Program SessionState::program_for(const SignatureDef* signature, const Request& names,
                                  std::span<const Feed> feeds) const {
  Program program = runnable_program(signature, names);
  for (std::size_t i = 0; !checks_feed_shapes_ && i < feeds.size(); ++i) {
    if (feeds[i].value) redeclare_feed(program, i, widened_to(program.feeds[i].declared_shape, feeds[i].value.shape()));
  }
  return program;
}

void redeclare_feed(Program& program, std::size_t position, const PartialShape& shape) {
  Program::Input& feed = program.feeds[position];
  program.values[feed.value].shape = feed.declared_shape = shape;
}

// The cached plans stay valid, since nodes are only added and none that they use can change. The graph is copied only
// the first time, and while a planner or a partial run is reading it.
void SessionState::extend(const Graph& more) {
  check_open();
  const std::scoped_lock lock(mutex_);
  const ModelParts& present = extended_ != nullptr ? *extended_ : parts_of(model_);
  check_additions(present.graph, more);
  if (extended_ == nullptr || *readers_ > 0) {
    auto readers = std::make_shared<std::atomic<int>>(0);
    extended_ = std::make_shared<ModelParts>(present);
    readers_ = std::move(readers);
  }
  add_to_graph(extended_->graph, more);
}

const Request& SessionState::only_names() {
  const std::scoped_lock lock(mutex_);
  if (only_names_) return *only_names_;
  return only_names_.emplace(detail::only_names(extended_ != nullptr ? model_of(extended_) : model_));
}

std::shared_ptr<SessionState::NamedPlan> SessionState::new_plan(const SignatureDef* signature,
                                                                std::span<const Feed> feeds,
                                                                std::span<const std::string> fetches,
                                                                std::span<const std::string> targets,
                                                                const RunControl* run) {
  const Activity activity(run != nullptr ? run->trace : nullptr, "plan", TraceCategory::planning);
  plans_.drop_if([](const NamedPlan& old) { return !old.plan.is_current(); });  // with the weights that they hold
  Request names{{}, {fetches.begin(), fetches.end()}, {targets.begin(), targets.end()}};
  for (const Feed& feed : feeds) names.feeds.push_back(feed.name);
  if (run == nullptr) return std::make_shared<NamedPlan>(*this, signature, std::move(names), feeds, StopCheck());
  const RunControl folding = run->for_folding();
  return std::make_shared<NamedPlan>(*this, signature, std::move(names), feeds, StopCheck::of(folding));
}

}  // namespace runnel::detail
