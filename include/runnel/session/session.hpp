#pragma once

#include <runnel/core/tensor.hpp>
#include <runnel/devices/cpu.hpp>
#include <runnel/executors/graph_executor.hpp>
#include <runnel/executors/inline_executor.hpp>
#include <runnel/executors/request.hpp>
#include <runnel/kernels/kernel_set.hpp>
#include <runnel/session/model.hpp>

#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace runnel {
namespace detail {

class SessionState;

using RunPlan = FunctionRef<void(std::shared_ptr<Plan>, FeedAt)>;

/// It has `run` the model's restore op and its init op.
std::shared_ptr<SessionState> make_session_state(Model model, KernelTable kernels, Options options,
                                                 InstructionSet instructions, RunPlan run);

/// The plan for these names: a recent one, or a new one. A null signature is the default one.
std::shared_ptr<Plan> plan_for(SessionState& state, const SignatureDef* signature, std::span<const Feed> feeds,
                               std::span<const std::string> fetches, std::span<const std::string> targets);

Graph optimized_graph_of(const SessionState& state, std::string_view signature, const Request& names);
std::string drawing_of(const SessionState& state, std::string_view signature, const Request& names);

const Model& model_of(const SessionState& state);

/// The model's one input and one output. Fails if it has other numbers of them.
const Request& only_names(SessionState& state);

}  // namespace detail

/// Runs a model. When it is made, it restores the model's variables and runs its init op. The first run of a set of
/// feeds and fetches plans it, and the first with a set of shapes binds the plan to them; later runs only compute.
/// With the default policies it uses the calling thread and starts none.
///
///     const Session session(load_model("model"));
///     const std::vector<Tensor> y = session.run({{"x", x}}, {"y"});
template <class Device = SingleThreadedCpu, class Executor = InlineExecutor, class Kernels = StandardKernels>
class Session {
 public:
  explicit Session(Model model, Device device = Device(), Executor executor = Executor(), Options options = {})
      : engine_{std::move(device), std::move(executor)},
        state_(detail::make_session_state(std::move(model), detail::table_of<Kernels>(), options,
                                          detail::instruction_set_of(engine_.device),
                                          [this](std::shared_ptr<detail::Plan> plan, detail::FeedAt feeds) {
                                            engine_.run(std::move(plan), feeds);
                                          })) {}
  Session(Model model, Options options) : Session(std::move(model), Device(), Executor(), options) {}

  // A copy would have to either share or fork the state of stateful ops, and both would surprise.
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  Session(Session&&) noexcept = default;
  Session& operator=(Session&&) noexcept = default;
  ~Session() = default;

  /// Computes the `fetches`, and runs the `targets`, from the `feeds`. Only the nodes that they need are looked at.
  /// A name is a key of the model's default signature, or else "node" or "node:index". Feeds are never written to, and
  /// each result is the caller's own. Several threads may call it at once.
  std::vector<Tensor> run(const std::vector<Feed>& feeds, const std::vector<std::string>& fetches,
                          const std::vector<std::string>& targets = {}) const {
    return run_named(nullptr, feeds, fetches, targets);
  }

  /// Runs a model that has one input and one output.
  Tensor run(const Tensor& input) const {
    const Request& names = detail::only_names(*state_);
    const Feed feed{names.feeds.front(), input};
    return run_named(nullptr, {&feed, 1}, names.fetches, {}).front();
  }

  /// As `run`, with the keys of another signature.
  std::vector<Tensor> call(std::string_view signature, const std::vector<Feed>& feeds,
                           const std::vector<std::string>& fetches,
                           const std::vector<std::string>& targets = {}) const {
    return run_named(&detail::model_of(*state_).signature(signature), feeds, fetches, targets);
  }

  /// All the outputs of a signature, by key.
  std::map<std::string, Tensor> call(std::string_view signature, const std::vector<Feed>& feeds) const {
    std::vector<std::string> keys;
    for (const TensorInfo& output : detail::model_of(*state_).signature(signature).outputs) keys.push_back(output.key);
    std::vector<Tensor> values = call(signature, feeds, keys);
    std::map<std::string, Tensor> outputs;
    for (std::size_t i = 0; i < keys.size(); ++i) outputs.emplace(std::move(keys[i]), std::move(values[i]));
    return outputs;
  }

  /// What the request computes, as a frozen graph for `write_graph_def`: pruned, with calls inlined, and with constants
  /// and the variables' present values folded. Its inputs and outputs have the request's names, which are keys of
  /// `signature` or else as in `run`. It fails if the request writes a variable or needs a table.
  Graph optimized_graph(const Request& request, std::string_view signature = {}) const {
    return detail::optimized_graph_of(*state_, signature, request);
  }

  /// The steps that this session would run for the request, in Graphviz's DOT language.
  std::string to_dot(const Request& request, std::string_view signature = {}) const {
    return detail::drawing_of(*state_, signature, request);
  }

 private:
  std::vector<Tensor> run_named(const SignatureDef* signature, std::span<const Feed> feeds,
                                std::span<const std::string> fetches, std::span<const std::string> targets) const {
    return engine_.run(detail::plan_for(*state_, signature, feeds, fetches, targets),
                       [&feeds](std::size_t i) -> const Tensor& { return feeds[i].value; });
  }

  detail::Engine<Device, Executor> engine_;
  std::shared_ptr<detail::SessionState> state_;
};

}  // namespace runnel
