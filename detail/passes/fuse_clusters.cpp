#include "fuse_clusters.hpp"

#include "../devices/device_set.hpp"
#include "../kernels/cluster_loop.hpp"
#include "cluster_search.hpp"
#include "optional_passes.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace runnel::detail {
namespace {

/// The formulas of a group's steps as one.
struct JoinedFormula {
  Cluster cluster;
  std::vector<ValueId> inputs{};
  std::vector<int> reads{};  // of each input

  /// A value that is needed outside the group, and the term that has its elements.
  struct Result {
    ValueId value;
    int term;
  };
  std::vector<Result> results{};

  JoinedFormula(const Program& program, StepGroup& group, const StepGroups& found) : cluster{{}, group.domain} {
    for (StepGroup::Member& member : group.members) append(program.steps[member.id], member.formula, found);
    std::vector<int>& outputs = cluster.formula.outputs;
    for (const auto [value, term] : results) {
      if (!cluster.formula.terms[term].is_given() && std::ranges::count(outputs, term) == 0) outputs.push_back(term);
    }
  }

 private:
  void append(const Step& step, Formula& formula, const StepGroups& found) {
    std::vector<int> numbers(formula.terms.size());
    // A slice that nothing reads is left out.
    for (std::size_t i = 0; i < formula.outputs.size(); ++i) {
      if (found.uses[step.first_output + i] == 0) numbers[formula.outputs[i]] = Term::absent;
    }
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      if (numbers[i] == Term::absent) continue;
      Term& term = formula.terms[i];
      for (int* argument : {&term.x, &term.y}) {
        if (*argument != Term::absent) *argument = numbers[*argument];
      }
      numbers[i] = term.kind == Term::Kind::input ? read(step.inputs[term.position], std::move(term.shape))
                                                  : cluster.formula.add(std::move(term));
    }
    for (int i = 0; i < std::ssize(formula.outputs); ++i) {
      const ValueId value = step.first_output + i;
      int term = terms_[value] = numbers[formula.outputs[i]];
      if (found.outside_uses[value] == 0) continue;
      while (cluster.formula.terms[term].kind == Term::Kind::reshape) term = cluster.formula.terms[term].x;
      results.push_back({value, term});
    }
  }

  int read(ValueId value, Shape shape) {
    Formula& formula = cluster.formula;
    if (const auto own = terms_.find(value); own != terms_.end()) {
      const int term = own->second;
      return formula.terms[term].shape == shape ? term : formula.add({Term::Kind::reshape, std::move(shape), term});
    }
    const auto position = std::ranges::find(inputs, value) - inputs.begin();
    if (position == std::ssize(inputs)) {
      inputs.push_back(value);
      reads.push_back(0);
    }
    ++reads[position];
    return formula.input(static_cast<int>(position), std::move(shape));
  }

  std::unordered_map<ValueId, int> terms_{};
};

class ClusterFuser {
 public:
  ClusterFuser(const Program& program, std::vector<Fact>& facts, const std::vector<bool>& settled,
               std::vector<bool>& live, const BindEnvironment& environment)
      : program_(&program),
        facts_(&facts),
        live_(&live),
        environment_(environment),
        found_(find_groups(program, facts, settled, live, environment)),
        product_of_(facts.size(), none) {
    for (StepId id = 0; id < std::ssize(live); ++id) {
      const Step& step = program.steps[id];
      const bool may_take =
          live[id] && settled[id] && step.is_pure() && step.operation.kernel->takes_epilogue != nullptr;
      if (may_take && !step.operation.epilogue.map) product_of_[step.first_output] = id;
    }
  }

  std::vector<std::unique_ptr<FusedStep>> run() {
    std::vector<std::unique_ptr<FusedStep>> steps;
    for (StepGroup& group : found_.groups) {
      if (std::unique_ptr<FusedStep> fused = fuse(group)) steps.push_back(std::move(fused));
    }
    return steps;
  }

 private:
  std::unique_ptr<FusedStep> fuse(StepGroup& group) {
    JoinedFormula joined(*program_, group, found_);
    const Step& first = program_->steps[group.members.front().id];
    const std::vector<Term>& terms = joined.cluster.formula.terms;
    const auto computed = std::ranges::count_if(terms, &Term::computes);
    const StepId product = is_on_accelerator(first) ? none : product_before(joined, first);
    // One function alone has as good a kernel of its own.
    if (computed == 0 ||
        (computed == 1 && product == none && std::ranges::count(terms, Term::Kind::slice, &Term::kind) == 0)) {
      return nullptr;
    }

    auto fused =
        std::make_unique<FusedStep>(FusedStep{group.members.back().id,
                                              program_->steps[product == none ? group.members.front().id : product],
                                              *first.operation.kernel,
                                              {}});
    if (!(product == none ? stand_alone(joined, *fused) : follow_product(joined, *fused))) return nullptr;
    if (product != none) (*live_)[product] = false;
    for (const StepGroup::Member& member : group.members) {
      const Step& step = program_->steps[member.id];
      (*live_)[member.id] = false;
      fused->step.pinned = fused->step.pinned || step.pinned;
      if (product != none || &step != &first) fused->step.absorbed.push_back(step.node());
    }
    return fused;
  }

  /// A step with an epilogue, whose result only this cluster reads, and can turn into its own in place; or none.
  StepId product_before(const JoinedFormula& joined, const Step& first) const {
    const auto& [formula, domain] = joined.cluster;
    const auto is_passed_on = [&](const JoinedFormula::Result& result) { return result.term != formula.outputs[0]; };
    if (domain.needs_whole_rows || formula.outputs.size() != 1 || std::ranges::any_of(joined.results, is_passed_on))
      return none;
    StepId latest = none;
    for (std::size_t i = 0; i < joined.inputs.size(); ++i) {
      const ValueId input = joined.inputs[i];
      const StepId id = product_of_[input];
      if (id == none || found_.uses[input] != joined.reads[i] || (*facts_)[input].shape.size() != domain.size) continue;
      const Step& step = program_->steps[id];
      Inference inference(step.operands(*facts_));
      if (step.guard == first.guard && step.device() == first.device() &&
          step.operation.kernel->takes_epilogue(inference))
        latest = std::max(latest, id);
    }
    return latest;
  }

  bool is_on_accelerator(const Step& step) const {
    return environment_.devices != nullptr && (*environment_.devices)[step.device()].accelerator != nullptr;
  }

  void take_constants(Cluster& cluster, const Step& step, Index below_size) const {
    for (Term& term : cluster.formula.terms) {
      if (term.kind != Term::Kind::input || term.position == ClusterLoop::own_result) continue;
      const Tensor& known = (*facts_)[step.inputs[term.position]].value;
      if (!known || known.size() >= below_size) continue;
      term.kind = Term::Kind::constant;
      term.value = known;
    }
  }

  /// For the CPU in any case, which is the fallback. An accelerator gets only scalars as constants, so that layers
  /// which differ in their weights share their code.
  bool compile(JoinedFormula& joined, Step& step) const {
    if (is_on_accelerator(step)) {
      take_constants(joined.cluster, step, 2);
      step.operation.epilogue.cluster = std::make_shared<const Cluster>(joined.cluster);
    }
    take_constants(joined.cluster, step, ClusterLoop::longest_ragged_row);
    step.operation.epilogue.map =
        ClusterLoop::compile(joined.cluster, static_cast<int>(step.inputs.size()), environment_.instructions);
    return step.operation.epilogue.map != nullptr;
  }

  /// The step keeps the name and the op of its first node. A step's outputs are numbered in a row, so they are new.
  bool stand_alone(JoinedFormula& joined, FusedStep& fused) {
    const Formula& formula = joined.cluster.formula;
    Step& step = fused.step;
    step.inputs = joined.inputs;
    if (!compile(joined, step)) return false;
    fused.kernel.bind = &ClusterLoop::bind;
    fused.kernel.serves_every_device = false;
    step.operation.kernel = &fused.kernel;
    step.operation.output_dtypes.assign(formula.outputs.size(), DType::float32);
    step.first_output = static_cast<ValueId>(facts_->size());
    for (const int term : formula.outputs) facts_->push_back({DType::float32, formula.terms[term].shape});
    for (const auto [value, term] : joined.results) {
      const auto output = static_cast<int>(std::ranges::find(formula.outputs, term) - formula.outputs.begin());
      const bool is_input = formula.terms[term].is_given();
      fused.aliases.push_back(
          {value, is_input ? joined.inputs[formula.terms[term].position] : step.first_output + output});
    }
    return true;
  }

  bool follow_product(JoinedFormula& joined, FusedStep& fused) const {
    Step& step = fused.step;
    std::vector<Index> positions;
    for (const ValueId input : joined.inputs) {
      positions.push_back(input == step.first_output ? ClusterLoop::own_result : std::ssize(step.inputs));
      if (input != step.first_output) step.inputs.push_back(input);
    }
    for (Term& term : joined.cluster.formula.terms) {
      if (term.kind == Term::Kind::input) term.position = positions[term.position];
    }
    for (const auto [value, term] : joined.results) fused.aliases.push_back({value, step.first_output});
    return compile(joined, step);
  }

  const Program* program_;
  std::vector<Fact>* facts_;
  std::vector<bool>* live_;
  BindEnvironment environment_;
  StepGroups found_;
  std::vector<StepId> product_of_;  // for each value, the step that computes it, if that may take an epilogue
};

}  // namespace

std::vector<std::unique_ptr<FusedStep>> fuse_clusters(const Program& program, std::vector<Fact>& facts,
                                                      const std::vector<bool>& settled, std::vector<bool>& live,
                                                      const BindEnvironment& environment) {
  return ClusterFuser(program, facts, settled, live, environment).run();
}

const ClusterPass cluster_pass{&fuse_clusters, &chain_line_kernels};

}  // namespace runnel::detail
