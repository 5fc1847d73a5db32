#include <runnel/session/session.hpp>

#include "../plan/plan.hpp"

#include <algorithm>

namespace runnel::detail {

class SessionState {
 public:
  static constexpr std::size_t max_plans = 64;

  SessionState(Model model, KernelTable kernels, Options options, InstructionSet instructions)
      : model_(std::move(model)),
        kernels_(std::move(kernels)),
        options_(options),
        instructions_(instructions),
        resources_{.weights = model_.weights_} {}

  std::shared_ptr<Plan> plan_for(std::span<const Feed> feeds, std::span<const std::string> fetches,
                                 std::span<const std::string> targets) {
    const auto matches = [&](const Plan& plan) {
      const Request& request = plan.request();
      return std::ranges::equal(fetches, request.fetches) && std::ranges::equal(targets, request.targets) &&
             std::ranges::equal(feeds, request.feeds, {}, &Feed::name);
    };
    return plans_.get(matches, [&] {
      Request request{{}, {fetches.begin(), fetches.end()}, {targets.begin(), targets.end()}};
      for (const Feed& feed : feeds) request.feeds.push_back(feed.name);
      return std::make_shared<Plan>(model_.graph(), std::move(request), kernels_, options_, instructions_, resources_);
    });
  }

 private:
  Model model_;
  KernelTable kernels_;
  Options options_;
  InstructionSet instructions_;
  PlanResources resources_;
  RecentlyUsed<Plan> plans_{max_plans};
};

std::shared_ptr<SessionState> make_session_state(Model model, KernelTable kernels, Options options,
                                                 InstructionSet instructions) {
  return std::make_shared<SessionState>(std::move(model), std::move(kernels), options, instructions);
}

std::shared_ptr<Plan> plan_for(SessionState& state, std::span<const Feed> feeds, std::span<const std::string> fetches,
                               std::span<const std::string> targets) {
  return state.plan_for(feeds, fetches, targets);
}

}  // namespace runnel::detail
