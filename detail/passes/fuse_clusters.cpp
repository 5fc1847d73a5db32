// A cluster is a run of elementwise steps, with the reshapes, slices and row-wise functions among them. The sizes are
// real by now, so every step has passed its own shape rule, and arithmetic on shapes is out of the way.

#include "../kernels/cluster_loop.hpp"
#include "cluster_search.hpp"
#include "pipeline.hpp"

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

  JoinedFormula(const Rewriter& rewriter, StepGroup& group, const StepGroups& found) : cluster{{}, group.domain} {
    for (StepGroup::Member& member : group.members) append(rewriter.step(member.id), member.formula, found);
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

/// The CPU's kernel of `ClusterOp`.
constexpr KernelEntry cluster_on_cpu{OpDefinition::of<ClusterOp>(), &ClusterLoop::bind};

/// A result of a cluster, under the shape that a reshape in the cluster has given it.
struct ReshapedResult : SizedOp {
  static constexpr std::string_view name = "_Reshape";
  static Launch bind(Binding& op) { return op.view(); }
};

class ClusterFuser {
 public:
  ClusterFuser(Rewriter& rewriter, const PassContext& context)
      : rewriter_(&rewriter), context_(&context), found_(find_groups(rewriter, context)) {}

  void run() {
    for (StepGroup& group : found_.groups) fuse(group);
    // Only now, since the groups know the values by their old numbers.
    for (const Alias& alias : aliases_) replace(alias);
  }

 private:
  /// A value that a member gave, and the one that has its elements now.
  struct Alias {
    ValueId value;
    ValueId source;
    StepId fused;
  };

  void fuse(StepGroup& group) {
    JoinedFormula joined(*rewriter_, group, found_);
    const StepId first = group.members.front().id;
    const std::vector<Term>& terms = joined.cluster.formula.terms;
    const auto computed = std::ranges::count_if(terms, &Term::computes);
    const StepId product = context_->is_on_cpu(rewriter_->step(first)) ? product_before(joined, first) : none;
    // One function alone has as good a kernel of its own.
    const bool has_slices = std::ranges::count(terms, Term::Kind::slice, &Term::kind) > 0;
    if (computed == 0 || (computed == 1 && product == none && !has_slices)) return;

    Fusion fusion = product == none ? standing_alone(joined, first) : following(product, joined);
    if (!compile(joined.cluster, fusion)) return;
    for (const StepGroup::Member& member : group.members) fusion.members.push_back(member.id);
    const Formula& formula = joined.cluster.formula;
    const StepId id = rewriter_->fuse(std::move(fusion));
    const ValueId first_output = rewriter_->step(id).first_output;
    for (int i = 0; product == none && i < std::ssize(formula.outputs); ++i) {
      rewriter_->facts()[first_output + i].shape = formula.terms[formula.outputs[i]].shape;
    }
    for (const auto [value, term] : joined.results) {
      const auto output = static_cast<int>(std::ranges::find(formula.outputs, term) - formula.outputs.begin());
      const bool is_input = formula.terms[term].is_given();
      aliases_.push_back({value, is_input ? joined.inputs[formula.terms[term].position] : first_output + output, id});
    }
  }

  /// A step with an epilogue, whose result only this cluster reads, and can turn into its own in place; or none.
  StepId product_before(const JoinedFormula& joined, StepId first) const {
    const auto& [formula, domain] = joined.cluster;
    const auto is_passed_on = [&](const JoinedFormula::Result& result) { return result.term != formula.outputs[0]; };
    if (domain.needs_whole_rows || formula.outputs.size() != 1 || std::ranges::any_of(joined.results, is_passed_on))
      return none;
    StepId latest = none;
    for (std::size_t i = 0; i < joined.inputs.size(); ++i) {
      const ValueId input = joined.inputs[i];
      const StepId id = rewriter_->producer(input);
      if (!rewriter_->can_fuse(id, first) || found_.uses[input] != joined.reads[i]) continue;
      const Step& step = rewriter_->step(id);
      const auto takes_epilogue = step.operation->kernel->takes_epilogue;
      if (takes_epilogue == nullptr || !step.is_static() || rewriter_->fact(input).shape.size() != domain.size)
        continue;
      Inference inference = rewriter_->inference(id);
      if (takes_epilogue(inference)) latest = std::max(latest, id);
    }
    return latest;
  }

  Fusion standing_alone(const JoinedFormula& joined, StepId first) const {
    const Formula& formula = joined.cluster.formula;
    Fusion fusion{{}, first, rewriter_->step(first).operation->fused_as(cluster_on_cpu), joined.inputs, none};
    std::vector<PartialShape> shapes;
    for (const int term : formula.outputs) shapes.emplace_back(formula.terms[term].shape);
    fusion.operation.output_dtypes.assign(shapes.size(), Formula::dtype);
    fusion.operation.attributes.set(SizedOp::shapes_attribute, std::move(shapes));
    return fusion;
  }

  /// The cluster's other inputs follow the product's own, and its formula is renumbered to match.
  Fusion following(StepId product, JoinedFormula& joined) const {
    const Step& step = rewriter_->step(product);
    Fusion fusion{{product}, product, *step.operation, step.inputs, step.first_output};
    std::vector<Index> positions;
    for (const ValueId input : joined.inputs) {
      positions.push_back(input == step.first_output ? ClusterLoop::own_result : std::ssize(fusion.inputs));
      if (input != step.first_output) fusion.inputs.push_back(input);
    }
    for (Term& term : joined.cluster.formula.terms) {
      if (term.kind == Term::Kind::input) term.position = positions[term.position];
    }
    return fusion;
  }

  void take_constants(Cluster& cluster, std::span<const ValueId> inputs, Index below_size) const {
    for (Term& term : cluster.formula.terms) {
      if (term.kind != Term::Kind::input || term.position == ClusterLoop::own_result) continue;
      const Tensor& known = rewriter_->fact(inputs[term.position]).value;
      if (!known || known.size() >= below_size) continue;
      term.kind = Term::Kind::constant;
      term.value = known;
    }
  }

  /// The CPU's loop is made in any case, since the CPU is every device's fallback. An accelerator gets only scalars as
  /// constants, so that layers which differ in their weights share their code.
  bool compile(Cluster& cluster, Fusion& fusion) const {
    Epilogue& epilogue = fusion.operation.epilogue;
    if (!context_->is_on_cpu(rewriter_->step(fusion.lead))) {
      take_constants(cluster, fusion.inputs, 2);
      epilogue.cluster = std::make_shared<const Cluster>(cluster);
    }
    take_constants(cluster, fusion.inputs, ClusterLoop::longest_ragged_row);
    epilogue.map =
        ClusterLoop::compile(cluster, static_cast<int>(fusion.inputs.size()), context_->environment.instructions);
    return epilogue.map != nullptr;
  }

  void replace(const Alias& alias) {
    ValueId source = alias.source;
    while (replaced_.contains(source)) source = replaced_[source];
    const PartialShape shape = rewriter_->fact(alias.value).shape;
    if (rewriter_->fact(source).shape == shape) {
      rewriter_->replace_uses(alias.value, replaced_[alias.value] = source);
      return;
    }
    const Step& fused = rewriter_->step(alias.fused);
    const Attributes attributes{{SizedOp::shapes_attribute, std::vector{shape}}};
    rewriter_->insert(rewriter_->next(alias.fused),
                      {.operation = fused.operation->with(own_kernel<ReshapedResult>, attributes, {Formula::dtype}),
                       .inputs = {source},
                       .first_output = alias.value,
                       .guard = fused.guard});
  }

  Rewriter* rewriter_;
  const PassContext* context_;
  StepGroups found_;
  std::vector<Alias> aliases_;
  std::unordered_map<ValueId, ValueId> replaced_;
};

}  // namespace

void FuseClusters::run(Rewriter& rewriter, const PassContext& context) { ClusterFuser(rewriter, context).run(); }

}  // namespace runnel::detail
