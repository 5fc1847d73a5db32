#pragma once

#include "../executors/plan.hpp"

#include <runnel/session/session.hpp>

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace runnel::detail {

/// All that a session holds. Its prepared calls, partial runs and asynchronous runs share it.
class SessionState {
 public:
  static constexpr std::size_t max_plans = 64;

  /// Runs the model's restore op, its init op and its initialisers.
  SessionState(Model model, KernelTable kernels, Engine engine, const Options& options);

  /// The model as it was given, without what `extend` has added.
  const Model& model() const { return model_; }
  Model extended_model() const;
  const KernelTable& kernels() const { return kernels_; }
  const PlanResources& resources() const { return resources_; }
  RunLimits& limits() const { return *resources_.limits; }
  /// Fails with Cancelled if the session is closed.
  void check_open() const;

  /// The signature of this key. For an empty key it is the default signature, or null if there is none.
  const SignatureDef* signature(std::string_view key) const {
    return key.empty() ? default_signature_ : &model_.signature(key);
  }

  /// A cached plan for these names, or a new one. If `run` is given, planning appears in its trace, and is stopped with
  /// it.
  std::shared_ptr<Plan> plan_for(const SignatureDef* signature, std::span<const Feed> feeds,
                                 std::span<const std::string> fetches, std::span<const std::string> targets,
                                 const RunControl* run = nullptr);
  std::vector<Tensor> run(const SignatureDef* signature, std::span<const Feed> feeds,
                          std::span<const std::string> fetches, std::span<const std::string> targets,
                          const RunOptions& options, std::optional<Deadline> deadline = {});
  Program runnable_program(const SignatureDef* signature, const Request& names) const;
  /// Plans and runs a request once, as a session does to restore and initialise its model. The request has one feed at
  /// most, and an error starts with the `purpose`.
  void run_once(const Request& request, const Tensor& feed, std::shared_ptr<const Files> files,
                std::string_view purpose, ProgramEdit edit = {}) const;

  void extend(const Graph& more);
  bool optimizes() const { return optimizes_; }
  bool checks_feed_shapes() const { return checks_feed_shapes_; }
  /// A number that no other eager op of the session has, so that its node has states of its own.
  std::size_t new_eager_number() { return eager_count_++; }

  /// The model's one input and one output. Fails if it has other numbers of them.
  const Request& only_names();

 private:
  /// A plan under the names that the caller used, so that only its first run resolves them.
  struct NamedPlan {
    NamedPlan(const SessionState& state, const SignatureDef* its_signature, Request given, std::span<const Feed> feeds,
              StopCheck stop)
        : signature(its_signature),
          names(std::move(given)),
          plan(state.program_for(signature, names, feeds), state.optimizes_, state.resources_, stop) {}

    const SignatureDef* signature;
    Request names;
    Plan plan;
  };

  Program program_for(const SignatureDef* signature, const Request& names, std::span<const Feed> feeds) const;
  std::shared_ptr<NamedPlan> new_plan(const SignatureDef* signature, std::span<const Feed> feeds,
                                      std::span<const std::string> fetches, std::span<const std::string> targets,
                                      const RunControl* run);

  Model model_;
  const SignatureDef* default_signature_;
  KernelTable kernels_;
  bool optimizes_;
  bool checks_feed_shapes_;
  PlanResources resources_;
  RecentlyUsed<NamedPlan> plans_{max_plans};

  std::atomic<std::size_t> eager_count_ = 0;

  mutable std::mutex mutex_;  // guards the members below
  /// Null until the first `extend`.
  std::shared_ptr<ModelParts> extended_;
  /// How many of the models that `extended_model` has given out still read that.
  std::shared_ptr<std::atomic<int>> readers_ = std::make_shared<std::atomic<int>>(0);
  std::optional<Request> only_names_;
};

/// Has a feed of a program that has not been optimised yet accept this shape in place of the declared one.
void redeclare_feed(Program& program, std::size_t position, const PartialShape& shape);

}  // namespace runnel::detail
