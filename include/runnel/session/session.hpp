#pragma once

#include <runnel/core/tensor.hpp>
#include <runnel/devices/cpu.hpp>
#include <runnel/executors/graph_executor.hpp>
#include <runnel/executors/inline_executor.hpp>
#include <runnel/executors/request.hpp>
#include <runnel/kernels/kernel_set.hpp>
#include <runnel/session/model.hpp>

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace runnel {
namespace detail {

std::shared_ptr<SessionState> make_session_state(Model model, KernelTable kernels, Options options,
                                                 InstructionSet instructions);

/// The plan for these names: a recent one, or a new one.
std::shared_ptr<Plan> plan_for(SessionState& state, std::span<const Feed> feeds, std::span<const std::string> fetches,
                               std::span<const std::string> targets);

}  // namespace detail

/// Runs a model. The first run of a set of feeds and fetches plans it, and the first with a set of shapes binds the
/// plan to them; later runs only compute. With the default policies it uses the calling thread and starts none.
///
///     const Session session(load_model("model.pb"));
///     const std::vector<Tensor> y = session.run({{"x", x}}, {"y"});
template <class Device = SingleThreadedCpu, class Executor = InlineExecutor, class Kernels = StandardKernels>
class Session {
 public:
  explicit Session(Model model, Device device = Device(), Executor executor = Executor(), Options options = {})
      : engine_{std::move(device), std::move(executor)},
        state_(detail::make_session_state(std::move(model), detail::table_of<Kernels>(), options,
                                          detail::instruction_set_of(engine_.device))) {}
  Session(Model model, Options options) : Session(std::move(model), Device(), Executor(), options) {}

  // A copy would have to either share or fork the state of stateful ops, and both would surprise.
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  Session(Session&&) noexcept = default;
  Session& operator=(Session&&) noexcept = default;
  ~Session() = default;

  /// Computes the `fetches`, and runs the `targets`, from the `feeds`. Only the nodes that they need are looked at.
  /// Feeds are never written to, and each result is the caller's own. Several threads may call it at once.
  std::vector<Tensor> run(const std::vector<Feed>& feeds, const std::vector<std::string>& fetches,
                          const std::vector<std::string>& targets = {}) const {
    return engine_.run(detail::plan_for(*state_, feeds, fetches, targets),
                       [&feeds](std::size_t i) -> const Tensor& { return feeds[i].value; });
  }

 private:
  detail::Engine<Device, Executor> engine_;
  std::shared_ptr<detail::SessionState> state_;
};

}  // namespace runnel
