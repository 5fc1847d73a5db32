// A session's plans in forms that people and other tools read. They come from the pipeline that its runs use.

#include <runnel/session/session.hpp>

#include "../ir/effects.hpp"
#include "../ir/export.hpp"
#include "../ir/printer.hpp"
#include "../ir/runnable.hpp"
#include "../schedule/specialization.hpp"
#include "names.hpp"
#include "session_state.hpp"

#include <algorithm>
#include <mutex>

namespace runnel {
namespace detail {
namespace {

/// A program that is planned only to be looked at, and so leaves no trace in the session.
class InspectedProgram {
 public:
  /// The steps are placed only if `places` is set, since a graph can be drawn and exported even where it cannot run.
  InspectedProgram(const SessionState& session, const Request& names, std::string_view signature, bool places,
                   void (*after_node)(const LoweredSite&) = nullptr)
      : resources_(session.resources()),
        turn_(resources_.engine.devices()),
        cache_(resources_.weights, resources_.states),
        colocation_(resources_.engine.devices()),
        environment_(resources_.environment(cache_, session.optimizes())) {
    if (!places) environment_.devices = nullptr;
    const Model model = session.extended_model();
    program = lower(model.graph(), resolve_names(model, session.signature(signature), names), session.kernels(),
                    *resources_.states, {.colocation = colocation(), .after_node = after_node});
  }

  void optimize_anyway() { environment_.optimizes = true; }

  void run(PassStage first, PassStage last, std::string_view last_pass = {}) {
    // Which variables the program writes is known only after the stage `effects`.
    if (first <= PassStage::effects && last > PassStage::effects) {
      run(first, PassStage::effects);
      return run(PassStage::simplify, last, last_pass);
    }
    const WrittenVariables written = written_variables(program);
    const auto present_value = [&](Variable& variable) {
      const std::scoped_lock lock(variable);
      if (written.contains(&variable) || !variable.is_initialized()) return Tensor();
      return is_frozen(variable.value()) ? variable.value() : copied_to(nullptr, variable.value());
    };
    run_passes(program, first, last,
               {.passes = &program.passes,
                .environment = environment_,
                .last_pass = last_pass,
                .colocation = colocation(),
                .fold_variable = present_value});
  }

  std::string print_specialized(std::span<const Fact> feeds, std::string_view last_pass) const {
    BindEnvironment environment = environment_;
    environment.passes = &program.passes;
    return print_program(
        Specialization(program, feeds, environment, {}, {resources_.overlaps_steps(), last_pass}).program());
  }

  Program program;

 private:
  Colocation* colocation() { return environment_.devices != nullptr ? &colocation_ : nullptr; }

  PlanResources resources_;
  DeviceTurn turn_;
  WeightCache cache_;
  Colocation colocation_;
  BindEnvironment environment_;
};

const Pass& pass_named(const KernelTable& kernels, std::string_view name) {
  std::vector<std::string_view> names;
  for (const Pass* pass : kernels.passes()) {
    if (pass->name == name) return *pass;
    names.push_back(pass->name);
  }
  fail(Code::not_found, "the session has no pass {}; its passes are {}", quote(name), join(names));
}

/// The shapes that the options give, or else those that the graph declares.
std::vector<Fact> feed_facts(const Program& program, const IrOptions& options) {
  require(options.shapes.empty() || options.shapes.size() == program.feeds.size(),
          "there are {} shapes for {} feeds; give one for each, or none", options.shapes.size(), program.feeds.size());
  std::vector<Fact> facts;
  for (std::size_t i = 0; i < program.feeds.size(); ++i) {
    const Program::Input& feed = program.feeds[i];
    facts.push_back(
        {program.values[feed.value].dtype, options.shapes.empty() ? feed.declared_shape : options.shapes[i]});
    check_feed(program, i, facts.back());
  }
  return facts;
}

}  // namespace
}  // namespace detail

using detail::PassStage;

Graph AnySession::optimized_graph(const Request& request, std::string_view signature) const {
  detail::InspectedProgram inspected(*state(), request, signature, false, &detail::mark_custom_gradient);
  // So that the weights are those of one training step.
  const detail::StepGate::Pass alone(state()->limits().gate, detail::StepGate::Mode::alone);
  inspected.run(PassStage::prune, PassStage::prune);
  check_runnable(inspected.program, state()->kernels());
  inspected.optimize_anyway();
  inspected.run(PassStage::effects, PassStage::simplify);
  return export_graph(inspected.program, request);
}

std::string AnySession::to_dot(const Request& request, std::string_view signature) const {
  detail::InspectedProgram inspected(*state(), request, signature, false);
  inspected.run(PassStage::prune, PassStage::prune);
  inspected.run(PassStage::effects, PassStage::fuse);
  return draw_program(inspected.program, request);
}

std::string AnySession::to_ir(const Request& request, const IrOptions& options) const {
  const PassStage last =
      options.after.empty() ? PassStage::specialize : detail::pass_named(state()->kernels(), options.after).stage;
  detail::InspectedProgram inspected(*state(), request, options.signature, true);
  const std::vector<detail::Fact> feeds = detail::feed_facts(inspected.program, options);
  inspected.run(PassStage::prune, PassStage::prune);
  inspected.run(PassStage::place, std::min(last, PassStage::order), options.after);
  if (last != PassStage::specialize) return print_program(inspected.program);

  const auto lacks_sizes = [](const detail::Fact& feed) { return !feed.shape.is_complete(); };
  const auto open = std::ranges::find_if(feeds, lacks_sizes);
  if (open == feeds.end()) return inspected.print_specialized(feeds, options.after);
  require(options.after.empty(), "the pass {} needs the sizes of the feeds, but {} is {}; give their shapes",
          detail::quote(options.after), detail::quote(request.feeds[open - feeds.begin()]), open->shape);
  return print_program(inspected.program);
}

}  // namespace runnel
