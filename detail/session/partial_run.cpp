#include <runnel/session/partial_run.hpp>

#include "../executors/run.hpp"
#include "names.hpp"
#include "session_state.hpp"

#include <runnel/executors/graph_executor.hpp>

#include <algorithm>
#include <map>
#include <set>

namespace runnel {
namespace detail {

/// The program of a whole request, run in parts. To each part, the feeds and the results of earlier parts are
/// constants. It is not optimised, since merging and fusing would blur which step works for which node.
class PartialRunState {
 public:
  /// The feeds and the fetches of one call, by their positions in the request, and the steps that it runs.
  struct Stage {
    std::map<std::size_t, Tensor> feeds{};
    std::vector<std::size_t> fetches{};
    std::vector<bool> steps{};
  };

  PartialRunState(std::shared_ptr<SessionState> session, const Request& names, std::string_view signature)
      : session_(std::move(session)),
        signature_(session_->signature(signature)),
        program_(session_->runnable_program(signature_, names)),
        model_(session_->extended_model()),
        names_(names),
        request_(resolve_names(model_, signature_, names)),
        is_fed_(names.feeds.size()),
        is_fetched_(names.fetches.size()),
        has_run_(program_.steps.size()) {
    for (std::size_t i = 0; !session_->checks_feed_shapes() && i < program_.feeds.size(); ++i)
      redeclare_feed(program_, i, PartialShape::unknown());
  }

  /// Checks one call and finds its steps. It changes nothing, so that a mistake leaves the run usable.
  Stage plan(const std::vector<Feed>& feeds, const std::vector<std::string>& fetches) const {
    session_->check_open();
    Request asked{{}, fetches};
    for (const Feed& feed : feeds) asked.feeds.push_back(feed.name);
    const Request resolved = resolve_names(model_, signature_, asked);
    Stage stage;
    std::vector<bool> is_fed = is_fed_;
    for (std::size_t i = 0; i < feeds.size(); ++i) {
      const std::size_t position = use(request_.feeds, is_fed, resolved.feeds[i], "feed " + quote(feeds[i].name));
      check_feed(program_, position, feed_fact(program_, position, feeds[i].value));
      stage.feeds[position] = copied_to(nullptr, feeds[i].value);
    }
    std::vector<bool> is_fetched = is_fetched_;
    std::set<std::size_t> nodes;
    for (std::size_t i = 0; i < fetches.size(); ++i) {
      stage.fetches.push_back(use(request_.fetches, is_fetched, resolved.fetches[i], "fetch " + quote(fetches[i])));
      if (const std::optional<std::size_t> missing = add_upstream(resolved.fetches[i], is_fed, nodes)) {
        fail(Code::invalid_argument, "the fetch {} needs the feed {}, which has not been given", quote(fetches[i]),
             quote(names_.feeds[*missing]));
      }
    }
    for (const std::string& target : request_.targets) {
      std::set<std::size_t> more = nodes;
      if (!add_upstream('^' + std::string(TensorName::parse(target).node), is_fed, more)) nodes = std::move(more);
    }
    stage.steps = steps_for(nodes, stage.fetches, is_fed);
    return stage;
  }

  std::vector<Tensor> run(const Stage& stage, const RunOptions& options) {
    for (const auto& [position, tensor] : stage.feeds) {
      program_.values[program_.feeds[position].value] = Fact::of(tensor, true);
      is_fed_[position] = true;
    }
    for (const std::size_t position : stage.fetches) is_fetched_[position] = true;
    run_steps(stage.steps, options);
    std::vector<Tensor> results;
    results.reserve(stage.fetches.size());
    for (const std::size_t position : stage.fetches) {
      results.push_back(program_.values[program_.fetches[position]].value.clone());
    }
    return results;
  }

  bool is_complete() const { return std::ranges::count(is_fed_, false) + std::ranges::count(is_fetched_, false) == 0; }

 private:
  static bool is_same_tensor(const TensorName& a, const TensorName& b) { return a.node == b.node && a.port == b.port; }

  /// Finds an unused position of the name, and marks it.
  static std::size_t use(const std::vector<std::string>& declared, std::vector<bool>& used, const std::string& name,
                         const std::string& what) {
    bool is_declared = false;
    for (std::size_t i = 0; i < declared.size(); ++i) {
      if (!is_same_tensor(TensorName::parse(declared[i]), TensorName::parse(name))) continue;
      is_declared = true;
      if (used[i]) continue;
      used[i] = true;
      return i;
    }
    fail(Code::invalid_argument,
         is_declared ? "the {} has been used already" : "the {} is not one of this partial run's", what);
  }

  /// The position of the feed that replaces this edge, if any. Feeding a placeholder also satisfies the control edges
  /// from it.
  std::optional<std::size_t> feed_at(const TensorName& edge, const Node& source) const {
    const bool follows_feed = edge.port == TensorName::control && source.op.starts_with("Placeholder");
    for (std::size_t i = 0; i < request_.feeds.size(); ++i) {
      if (is_same_tensor(TensorName::parse(request_.feeds[i]), {edge.node, follows_feed ? 0 : edge.port})) return i;
    }
    return std::nullopt;
  }

  /// Adds the nodes that an edge needs, unless it meets a feed that has not been given, which it then returns.
  std::optional<std::size_t> add_upstream(const std::string& name, const std::vector<bool>& is_fed,
                                          std::set<std::size_t>& nodes) const {
    const Graph& graph = model_.graph();
    for (std::vector<std::string_view> pending{name}; !pending.empty();) {
      const TensorName edge = TensorName::parse(pending.back());
      pending.pop_back();
      require(graph.find(edge.node) != nullptr, "the input {} names no node of the graph", quote(edge.node));
      const Node& source = *graph.find(edge.node);
      if (const std::optional<std::size_t> feed = feed_at(edge, source)) {
        if (!is_fed[*feed]) return feed;
      } else if (nodes.insert(&source - graph.nodes().data()).second) {
        pending.insert(pending.end(), source.inputs.begin(), source.inputs.end());
      }
    }
    return std::nullopt;
  }

  /// Marks the steps of one stage: those of the `nodes` that read or write state, those that compute the fetches, and
  /// all that these need.
  std::vector<bool> steps_for(const std::set<std::size_t>& nodes, const std::vector<std::size_t>& fetches,
                              const std::vector<bool>& is_fed) const {
    std::vector<bool> needed(program_.values.size());
    for (const std::size_t position : fetches) needed[program_.fetches[position]] = true;
    std::vector<bool> chosen(program_.steps.size());
    for (std::size_t id = chosen.size(); id-- > 0;) {
      const Step& step = program_.steps[id];
      bool is_wanted = nodes.contains(step.origin) && (step.pinned || access_of(step) != Access::pure);
      for (ValueId output = step.first_output; output < step.end_output(); ++output) is_wanted |= needed[output];
      chosen[id] = is_wanted && !has_run_[id];
      if (chosen[id]) mark_inputs(step, needed);
    }
    for (std::size_t i = 0; i < is_fed.size(); ++i) {
      require(is_fed[i] || !needed[program_.feeds[i].value], "a loop needs the feed {}, which has not been given",
              quote(names_.feeds[i]));
    }
    return chosen;
  }

  static void mark_inputs(const Step& step, std::vector<bool>& marks) {
    for (const ValueId input : step.inputs) marks[input] = true;
    if (step.guard != none) marks[step.guard] = true;
  }

  void run_steps(const std::vector<bool>& chosen, RunOptions options) {
    options.results_on = nullptr;  // they are constants of the next stage
    Program part{.values = program_.values, .passes = program_.passes};
    std::vector<bool> needed_later(part.values.size());
    for (const ValueId fetch : program_.fetches) needed_later[fetch] = true;
    for (std::size_t id = 0; id < chosen.size(); ++id) {
      if (chosen[id]) part.steps.push_back(program_.steps[id]);
      has_run_[id] = has_run_[id] || chosen[id];
      if (!has_run_[id]) mark_inputs(program_.steps[id], needed_later);
    }
    for (const Step& step : part.steps) {
      for (ValueId output = step.first_output; output < step.end_output(); ++output) {
        if (needed_later[output]) part.fetches.push_back(output);
      }
    }
    const DeviceTurn turn(session_->resources().engine.devices());
    Plan plan(std::move(part), false, session_->resources());
    const std::vector<Tensor> results = run_plan(plan, {}, options);
    for (std::size_t i = 0; i < results.size(); ++i) {
      // A branch that was not taken leaves no tensor.
      if (results[i]) program_.values[plan.program().fetches[i]] = Fact::of(results[i], true);
    }
  }

  std::shared_ptr<SessionState> session_;
  const SignatureDef* signature_;
  Program program_;
  Model model_;
  Request names_;
  Request request_;  // with keys resolved
  std::vector<bool> is_fed_;
  std::vector<bool> is_fetched_;
  std::vector<bool> has_run_;  // of each step
};

}  // namespace detail

PartialRun AnySession::partial_run(const Request& request, std::string_view signature) const {
  state()->check_open();
  return PartialRun(std::make_unique<detail::PartialRunState>(state(), request, signature));
}

PartialRun::PartialRun(std::unique_ptr<detail::PartialRunState> state) : state_(std::move(state)) {}
PartialRun::PartialRun(PartialRun&& other) noexcept = default;
PartialRun& PartialRun::operator=(PartialRun&& other) noexcept = default;
PartialRun::~PartialRun() = default;

std::vector<Tensor> PartialRun::run(const std::vector<Feed>& feeds, const std::vector<std::string>& fetches,
                                    const RunOptions& options) {
  require(!has_ended(), "the partial run has ended: all its feeds and fetches were used, or a node failed");
  const detail::PartialRunState::Stage stage = state_->plan(feeds, fetches);
  std::unique_ptr<detail::PartialRunState> running = std::move(state_);  // so that a failure ends it
  std::vector<Tensor> results = running->run(stage, options);
  if (!running->is_complete()) state_ = std::move(running);
  return results;
}

}  // namespace runnel
