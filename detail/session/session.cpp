#include <runnel/session/session.hpp>

#include "../io/meta_graph.hpp"
#include "../plan/export.hpp"
#include "../plan/lowering.hpp"
#include "../plan/obstacles.hpp"
#include "../plan/passes.hpp"
#include "../plan/plan.hpp"
#include "model_parts.hpp"
#include "names.hpp"

#include <algorithm>

namespace runnel::detail {

class SessionState {
 public:
  static constexpr std::size_t max_plans = 64;

  SessionState(Model model, KernelTable kernels, Options options, InstructionSet instructions)
      : model_(std::move(model)),
        default_signature_(model_.default_signature()),
        kernels_(std::move(kernels)),
        options_(options),
        instructions_(instructions),
        resources_{.weights = model_.parts().weights, .states = make_states(model_), .files = model_.parts().files} {}

  const Model& model() const { return model_; }

  void start(RunPlan run) const {
    const ModelParts& parts = model_.parts();
    if (parts.restore) {
      // Only here does the loaded checkpoint stand in for its files, so that a later restore sees what a save wrote.
      auto files = std::make_shared<Files>(*parts.files);
      files->checkpoint = parts.checkpoint;
      run_once(run, *parts.restore, Tensor::scalar(parts.checkpoint->prefix()), files,
               "restoring the model's variables");
    }
    if (parts.init) run_once(run, *parts.init, Tensor(), parts.files, "running the model's init op");
  }

  std::shared_ptr<Plan> plan_for(const SignatureDef* signature, std::span<const Feed> feeds,
                                 std::span<const std::string> fetches, std::span<const std::string> targets) {
    if (signature == nullptr) signature = default_signature_;
    const auto matches = [&](const NamedPlan& named) {
      return named.plan.is_current() && named.signature == signature &&
             std::ranges::equal(fetches, named.names.fetches) && std::ranges::equal(targets, named.names.targets) &&
             std::ranges::equal(feeds, named.names.feeds, {}, &Feed::name);
    };
    std::shared_ptr<NamedPlan> named = plans_.get(matches, [&] {
      Request names{{}, {fetches.begin(), fetches.end()}, {targets.begin(), targets.end()}};
      for (const Feed& feed : feeds) names.feeds.push_back(feed.name);
      return make_named_plan(signature, std::move(names));
    });
    Plan* const plan = &named->plan;
    return {std::move(named), plan};
  }

  Graph optimized_graph(std::string_view signature, const Request& names) const {
    Program program = lower_named(signature, names);
    refuse_obstacles(program, kernels_);
    simplify_for_export(program);
    return export_graph(program, names);
  }

  std::string drawing(std::string_view signature, const Request& names) const {
    Program program = lower_named(signature, names);
    if (options_.optimize) {
      simplify_for_export(program);
      fuse(program, instructions_);
    }
    return draw_program(program, names);
  }

  const Request& only_names() {
    const std::scoped_lock lock(only_names_mutex_);
    if (only_names_) return *only_names_;
    Request names = default_request(model_);
    require(names.feeds.size() == 1 && names.fetches.size() == 1,
            "a run needs names unless the model has one input and one output, but its inputs are {} and its outputs {}",
            quote_each(names.feeds), quote_each(names.fetches));
    return only_names_.emplace(std::move(names));
  }

 private:
  /// A plan under the names that the caller used, so that only its first run resolves them.
  struct NamedPlan {
    NamedPlan(const SessionState& state, const SignatureDef* its_signature, Request given, Request resolved)
        : signature(its_signature),
          names(std::move(given)),
          plan(state.model_.graph(), std::move(resolved), state.kernels_, state.options_, state.instructions_,
               state.resources_) {}

    const SignatureDef* signature;
    Request names;
    Plan plan;
  };

  Program lower_named(std::string_view key, const Request& names) const {
    const SignatureDef* signature = key.empty() ? default_signature_ : &model_.signature(key);
    Program program = lower(model_.graph(), resolve_names(model_, signature, names), kernels_, *resources_.states);
    prune(program);
    return program;
  }

  static std::shared_ptr<KernelStates> make_states(const Model& model) {
    if (!model.parts().checkpoint || model.parts().restore) return std::make_shared<KernelStates>();
    return std::make_shared<KernelStates>(
        [model](const std::string& variable) { return model.parts().saved_value(variable); });
  }

  std::shared_ptr<NamedPlan> make_named_plan(const SignatureDef* signature, Request names) const {
    Request resolved = resolve_names(model_, signature, names);
    try {
      return std::make_shared<NamedPlan>(*this, signature, std::move(names), std::move(resolved));
    } catch (const Error& error) {
      if (signature == nullptr) throw;
      rethrow_with_keys(error, *signature);
    }
  }

  /// Neither the plan nor its scratch is kept, and what runs once is not worth optimising.
  void run_once(RunPlan run, const Request& request, Tensor feed, std::shared_ptr<const Files> files,
                std::string_view purpose) const {
    try {
      const PlanResources resources{.states = resources_.states, .files = std::move(files)};
      run(std::make_shared<Plan>(model_.graph(), request, kernels_, Options{.optimize = false}, instructions_,
                                 resources),
          [&](std::size_t /*position*/) -> const Tensor& { return feed; });
    } catch (...) {
      rethrow_in(purpose);
    }
  }

  Model model_;
  const SignatureDef* default_signature_;
  KernelTable kernels_;
  Options options_;
  InstructionSet instructions_;
  PlanResources resources_;
  RecentlyUsed<NamedPlan> plans_{max_plans};
  std::mutex only_names_mutex_;
  std::optional<Request> only_names_;
};

std::shared_ptr<SessionState> make_session_state(Model model, KernelTable kernels, Options options,
                                                 InstructionSet instructions, RunPlan run) {
  auto state = std::make_shared<SessionState>(std::move(model), std::move(kernels), options, instructions);
  state->start(run);
  return state;
}

std::shared_ptr<Plan> plan_for(SessionState& state, const SignatureDef* signature, std::span<const Feed> feeds,
                               std::span<const std::string> fetches, std::span<const std::string> targets) {
  return state.plan_for(signature, feeds, fetches, targets);
}

Graph optimized_graph_of(const SessionState& state, std::string_view signature, const Request& names) {
  return state.optimized_graph(signature, names);
}

std::string drawing_of(const SessionState& state, std::string_view signature, const Request& names) {
  return state.drawing(signature, names);
}

const Model& model_of(const SessionState& state) { return state.model(); }

const Request& only_names(SessionState& state) { return state.only_names(); }

}  // namespace runnel::detail
