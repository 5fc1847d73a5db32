// A cluster is a run of elementwise steps, with the reshapes, slices and row-wise functions among them. Most are formed
// once for a plan, on sample sizes. One is left until the sizes are known if those could make it larger, or rule it
// out.

#include "../kernels/symbolic_cluster.hpp"
#include "joined_formula.hpp"
#include "pipeline.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace runnel::detail {
namespace {

/// The CPU's kernel of `ClusterOp`.
constexpr KernelEntry cluster_on_cpu{OpDefinition::of<ClusterOp>(), &ClusterLoop::bind};

/// A result of a cluster, under the shape that a reshape in the cluster has given it.
struct ReshapedResult : FusedOp {
  static constexpr std::string_view name = "_Reshape";
  static Launch bind(Binding& op) { return op.view(); }
};

class ClusterFuser {
 public:
  ClusterFuser(Rewriter& rewriter, const PassContext& context, SampleSizes* samples)
      : rewriter_(&rewriter), context_(&context), samples_(samples), found_(find_groups(rewriter, context, samples)) {}

  void run() {
    std::erase_if(found_.groups, [this](const StepGroup& group) { return borders_on_undecided(group); });
    for (StepGroup& group : found_.groups) fuse(group);
    // Uses are redirected only after all groups are fused, since the groups know the values by their old numbers.
    for (const Alias& alias : aliases_) replace(alias);
  }

 private:
  /// Says that `value`, which a member of a cluster computed, is now found in `source`.
  struct Alias {
    ValueId value;
    ValueId source;
    StepId fused;
  };

  /// Returns a value's shape as the formulas see it: with primes for symbols, if the sizes are not known yet.
  const PartialShape& sample_shape(ValueId value) const {
    return (samples_ != nullptr ? samples_->facts()[value] : rewriter_->fact(value)).shape;
  }

  bool borders_on_undecided(const StepGroup& group) const {
    if (samples_ == nullptr) return false;
    const auto is_undecided = [this](StepId id) { return id != none && found_.is_undecided[id]; };

    for (const StepGroup::Member& member : group.members) {
      const Step& step = rewriter_->step(member.id);
      for (const ValueId input : step.inputs) {
        const StepId source = rewriter_->producer(input);
        const bool is_product = source != none && rewriter_->step(source).operation->kernel->takes_epilogue != nullptr;
        if (is_undecided(source) || (is_product && found_.has_undecided_user[input])) return true;
      }
      for (ValueId output = step.first_output; output < step.end_output(); ++output) {
        if (found_.has_undecided_user[output]) return true;
      }
    }
    return false;
  }

  void fuse(StepGroup& group) {
    JoinedFormula joined(*rewriter_, group, found_);
    const StepId first = group.members.front().id;
    const std::vector<Term>& terms = joined.cluster.formula.terms;
    const auto computed = std::ranges::count_if(terms, &Term::computes);
    const StepId product = context_->is_on_cpu(rewriter_->step(first)) ? product_before(joined, first) : none;
    // A single function gains nothing from a cluster, since its own kernel is as fast.
    const bool has_slices = std::ranges::count(terms, Term::Kind::slice, &Term::kind) > 0;
    if (computed == 0 || (computed == 1 && product == none && !has_slices)) return;
    // In half precision, one function has a second term that rounds its result.
    if (group.members.size() == 1 && dtypes::halves.contains(rewriter_->step(first).operation->output_dtypes[0]))
      return;

    Fusion fusion = product == none ? standing_alone(joined, first) : following(product, joined);
    if (!(has_symbols(joined) ? defer(joined, fusion) : compile(joined.cluster, fusion))) return;
    for (const StepGroup::Member& member : group.members) fusion.members.push_back(member.id);
    const Formula& formula = joined.cluster.formula;
    const StepId id = rewriter_->fuse(std::move(fusion));
    if (product == none) rewriter_->infer(id);
    const ValueId first_output = rewriter_->step(id).first_output;
    for (const auto [value, term] : joined.results) {
      const auto output = static_cast<int>(std::ranges::find(formula.outputs, term) - formula.outputs.begin());
      const bool is_input = formula.terms[term].is_given();
      aliases_.push_back({value, is_input ? joined.inputs[formula.terms[term].position] : first_output + output, id});
    }
  }

  /// Returns a step that can run the cluster as its epilogue, or `none`. Only the cluster may read that step's result,
  /// and it must be able to overwrite the result in place.
  StepId product_before(const JoinedFormula& joined, StepId first) const {
    const auto& [formula, domain] = joined.cluster;
    const auto is_passed_on = [&](const JoinedFormula::Result& result) { return result.term != formula.outputs[0]; };
    if (domain.needs_whole_rows || formula.outputs.size() != 1 || std::ranges::any_of(joined.results, is_passed_on))
      return none;
    if (formula.terms[formula.outputs[0]].dtype != Epilogue::dtype) return none;
    StepId latest = none;
    for (std::size_t i = 0; i < joined.inputs.size(); ++i) {
      const ValueId input = joined.inputs[i];
      const StepId id = rewriter_->producer(input);
      if (!rewriter_->can_fuse(id, first) || found_.uses[input] != joined.reads[i]) continue;
      const Step& step = rewriter_->step(id);
      const auto takes_epilogue = step.operation->kernel->takes_epilogue;
      if (takes_epilogue == nullptr || !step.is_static() || step.operation->has_map()) continue;
      if (sample_shape(input).size() != domain.size || rewriter_->fact(input).dtype != Epilogue::dtype) continue;
      Inference inference = rewriter_->inference(id);
      if (takes_epilogue(inference)) latest = std::max(latest, id);
    }
    return latest;
  }

  Fusion standing_alone(const JoinedFormula& joined, StepId first) const {
    const Formula& formula = joined.cluster.formula;
    Fusion fusion{{}, first, rewriter_->step(first).operation->fused_as(cluster_on_cpu), joined.inputs, none};
    fusion.operation.output_dtypes.clear();
    std::vector<PartialShape> shapes;
    const std::vector<SymbolicCluster::Symbol> symbols = symbols_of(joined.inputs);
    for (const int term : formula.outputs) {
      Dims dims = formula.terms[term].shape.dims();
      for (const auto& [prime, input, axis] : symbols)
        std::ranges::replace(dims, prime, FusedOp::size_of_input(input, axis));
      shapes.emplace_back(std::move(dims));
      const ValueId result = std::ranges::find(joined.results, term, &JoinedFormula::Result::term)->value;
      fusion.operation.output_dtypes.push_back(rewriter_->fact(result).dtype);
    }
    fusion.operation.attributes.set(FusedOp::shapes_attribute, std::move(shapes));
    return fusion;
  }

  /// Makes the cluster the epilogue of `product`. The cluster's other inputs follow the product's own, and its formula
  /// is renumbered to match.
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

  bool has_symbols(const JoinedFormula& joined) const { return !symbols_of(joined.inputs).empty(); }

  /// Where each symbol first appears in the shapes of these values.
  std::vector<SymbolicCluster::Symbol> symbols_of(std::span<const ValueId> ports) const {
    std::vector<SymbolicCluster::Symbol> symbols;
    for (int port = 0; samples_ != nullptr && port < std::ssize(ports); ++port) {
      const PartialShape& shape = rewriter_->fact(ports[port]).shape;
      for (int axis = 0; axis < shape.rank() && sample_shape(ports[port]).is_complete(); ++axis) {
        if (is_known(shape[axis])) continue;
        const Index prime = samples_->prime_of(shape[axis]);
        if (std::ranges::count(symbols, prime, &SymbolicCluster::Symbol::prime) == 0)
          symbols.push_back({prime, port, axis});
      }
    }
    return symbols;
  }

  /// Puts off compiling the loop until the step is bound to real sizes. Returns whether that is sure to work for all
  /// sizes.
  bool defer(JoinedFormula& joined, Fusion& fusion) const {
    const bool follows_product = fusion.first_output != none;
    // A reshaped result would need a step that computes its shape.
    const auto is_reshaped = [&](const JoinedFormula::Result& result) {
      const Term& term = joined.cluster.formula.terms[result.term];
      return term.is_given() ||
             sample_shape(result.value) != (follows_product ? sample_shape(fusion.first_output) : term.shape);
    };
    // An accelerator may have to compile code for the cluster, which must not happen in the middle of a run.
    if (!context_->is_on_cpu(rewriter_->step(fusion.lead)) || std::ranges::any_of(joined.results, is_reshaped))
      return false;
    std::vector<ValueId> ports = fusion.inputs;
    if (follows_product) ports.push_back(fusion.first_output);
    // Whole rows are never tiled, so their weights stay inputs, and all the norms of a model can share one loop.
    take_constants(joined.cluster, fusion.inputs,
                   joined.cluster.domain.needs_whole_rows ? 2 : ClusterLoop::longest_ragged_row);
    const SymbolicCluster symbolic(joined.cluster, symbols_of(ports));
    fusion.operation.make_map = symbolic;
    fusion.operation.map_key = symbolic.key();
    return symbolic.suits_all_sizes();
  }

  void take_constants(Cluster& cluster, std::span<const ValueId> inputs, Index below_size) const {
    for (Term& term : cluster.formula.terms) {
      if (term.kind != Term::Kind::input || term.position == ClusterLoop::own_result) continue;
      const Tensor& known = rewriter_->fact(inputs[term.position]).value;
      if (!known || known.size() >= below_size || known.dtype() != term.dtype) continue;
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
    epilogue.map = ClusterLoop::compile(cluster, static_cast<int>(fusion.inputs.size()));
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
    const Attributes attributes{{FusedOp::shapes_attribute, std::vector{shape}}};
    rewriter_->insert(
        rewriter_->next(alias.fused),
        {.operation = fused.operation->with(own_kernel<ReshapedResult>, attributes, {rewriter_->fact(source).dtype}),
         .inputs = {source},
         .first_output = alias.value,
         .guard = fused.guard});
  }

  Rewriter* rewriter_;
  const PassContext* context_;
  SampleSizes* samples_;  // null once the sizes are known
  StepGroups found_;
  std::vector<Alias> aliases_;
  std::unordered_map<ValueId, ValueId> replaced_;
};

}  // namespace

void FuseClusters::run(Rewriter& rewriter, const PassContext& context) {
  SampleSizes samples(rewriter.program());
  ClusterFuser(rewriter, context, &samples).run();
}

void FuseSizedClusters::run(Rewriter& rewriter, const PassContext& context) {
  ClusterFuser(rewriter, context, nullptr).run();
}

}  // namespace runnel::detail
