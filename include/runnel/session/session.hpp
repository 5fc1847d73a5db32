#pragma once

#include <runnel/core/tensor.hpp>
#include <runnel/detail/executors/engine.hpp>
#include <runnel/devices/cpu.hpp>
#include <runnel/executors/inline_executor.hpp>
#include <runnel/executors/request.hpp>
#include <runnel/executors/run_options.hpp>
#include <runnel/kernels/kernel_set.hpp>
#include <runnel/session/eager_op.hpp>
#include <runnel/session/model.hpp>
#include <runnel/session/partial_run.hpp>
#include <runnel/session/prepared_call.hpp>

#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace runnel {

class AnySession;

namespace detail {
class SessionState;
/// The one way into a session's private state. It fails if the session has been moved from.
const std::shared_ptr<SessionState>& state_of(const AnySession& session);
}  // namespace detail

struct DeviceInfo {
  std::string name;  ///< "/job:localhost/replica:0/task:0/device:CPU:0"
  std::string type;  ///< "CPU"
  // These two mean something only for a CPU.
  InstructionSet instruction_set;
  int thread_count;
};

/// What `AnySession::to_ir` is to print.
struct IrOptions {
  /// The name of the last pass to run; empty for all of them.
  std::string after{};
  /// One for each feed; or none, for those that the graph declares. The last passes run only if all sizes are known.
  std::vector<PartialShape> shapes{};
  std::string signature{};
};

/// All that a `Session` does, whatever its policies. A program that chooses those as it runs can move any session into
/// one. Several threads may call any of the members at once.
class AnySession {
 public:
  // A copy would have to either share or fork the state of stateful ops, and both would surprise.
  AnySession(const AnySession&) = delete;
  AnySession& operator=(const AnySession&) = delete;
  AnySession(AnySession&&) noexcept = default;
  AnySession& operator=(AnySession&&) noexcept = default;
  ~AnySession() = default;

  /// Computes the `fetches`, and runs the `targets`, from the `feeds`. Only the nodes that they need are looked at.
  /// A name is a key of the model's default signature, or else "node" or "node:index". Feeds are never written to, and
  /// each result is the caller's own.
  std::vector<Tensor> run(const std::vector<Feed>& feeds, const std::vector<std::string>& fetches,
                          const std::vector<std::string>& targets = {}, const RunOptions& options = {}) const;

  /// Runs a model that has one input and one output.
  Tensor run(const Tensor& input) const;

  /// As `run`, with the keys of another signature.
  std::vector<Tensor> call(std::string_view signature, const std::vector<Feed>& feeds,
                           const std::vector<std::string>& fetches, const std::vector<std::string>& targets = {},
                           const RunOptions& options = {}) const;

  /// All the outputs of a signature, by key.
  std::map<std::string, Tensor> call(std::string_view signature, const std::vector<Feed>& feeds) const;

  /// Plans, binds and allocates now all that runs of these names and shapes will need. The call has a workspace of its
  /// own, or else shares the given one.
  PreparedCall prepare(const CallSpec& spec) const;
  PreparedCall prepare(const CallSpec& spec, Workspace& workspace) const;

  /// Begins a run whose feeds and fetches come in stages.
  PartialRun partial_run(const Request& request, std::string_view signature = {}) const;

  /// Plans a node that is in no graph, for inputs of these dtypes. Its op may be one of the session's functions. Its
  /// name and its inputs are ignored.
  EagerOp eager_op(const Node& node, std::span<const DType> inputs, std::size_t output_count) const;

  /// Adds nodes and functions to this session's graph. The model, and its other sessions, stay as they are. A node's
  /// name must be new; a function may be there already, if it is the same.
  void extend(const Graph& more);

  /// Cancels the runs in progress, without waiting for them. All later ones fail with Cancelled.
  void close();

  std::vector<DeviceInfo> list_devices() const;

  /// What the request computes, as a frozen graph for `write_graph_def`: pruned, with calls inlined, and with constants
  /// and the variables' present values folded. Its inputs and outputs have the request's names, which are keys of
  /// `signature` or else as in `run`. It fails if the request writes a variable or needs a table.
  Graph optimized_graph(const Request& request, std::string_view signature = {}) const;

  /// The steps that this session would run for the request, in Graphviz's DOT language.
  std::string to_dot(const Request& request, std::string_view signature = {}) const;

  /// The planner's own form of the request, as text, after one of its passes or after them all. It is for people, and
  /// may change from release to release.
  std::string to_ir(const Request& request, const IrOptions& options = {}) const;

 protected:
  AnySession(Model model, detail::KernelTable kernels, detail::Engine engine, const Options& options);

 private:
  friend const std::shared_ptr<detail::SessionState>& detail::state_of(const AnySession& session);

  const std::shared_ptr<detail::SessionState>& state() const;

  std::shared_ptr<detail::SessionState> state_;
};

/// Runs a model. When it is made, it restores the model's variables and runs its init op. The first run of a set of
/// feeds and fetches plans it, and the first with a set of shapes binds the plan to them; later runs only compute.
/// With the default policies it uses the calling thread and starts none.
///
///     const Session session(load_model("model"));
///     const std::vector<Tensor> y = session.run({{"x", x}}, {"y"});
template <class Device = SingleThreadedCpu, class Executor = InlineExecutor, class Kernels = StandardKernels>
class Session : public AnySession {
 public:
  explicit Session(Model model, Device device = Device(), Executor executor = Executor(), const Options& options = {})
      : AnySession(std::move(model), detail::table_of<Kernels>(),
                   detail::Engine::of<Kernels>(std::move(device), std::move(executor), options), options) {}
  Session(Model model, const Options& options) : Session(std::move(model), Device(), Executor(), options) {}
};

}  // namespace runnel
