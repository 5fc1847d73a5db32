#include "cluster_search.hpp"

#include "../devices/device_set.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace runnel::detail {
namespace {

/// A step joins the groups that compute its inputs, and so unites them. A group is closed as soon as any other step
/// reads from it, so no path can leave a group and come back.
class GroupSearch {
 public:
  GroupSearch(Rewriter& rewriter, const PassContext& context, SampleSizes* samples)
      : rewriter_(&rewriter),
        context_(&context),
        samples_(samples),
        facts_(samples != nullptr ? samples->facts() : rewriter.facts()),
        group_of_(facts_.size(), none) {}

  StepGroups run() {
    const std::vector<StepId> steps = rewriter_->steps();
    count_uses(steps);
    found_.is_undecided.resize(steps.size());
    found_.has_undecided_user.resize(facts_.size());
    for (const StepId id : steps) {
      // A step that reads only a shape is gone once the sizes are known, and then no longer stands in a group's way.
      found_.is_undecided[id] = samples_ != nullptr && rewriter_->step(id).op().known_elements != nullptr &&
                                rewriter_->step(id).output_count() > 0 &&
                                dtypes::indices.contains(facts_[rewriter_->step(id).first_output].dtype);
      if (add(id)) continue;
      for (const ValueId input : rewriter_->step(id).inputs) {
        close(input);
        if (found_.is_undecided[id]) found_.has_undecided_user[input] = true;
      }
    }
    for (Growing& growing : groups_) {
      if (growing.group.members.empty()) continue;
      std::ranges::sort(growing.group.members, {}, &StepGroup::Member::id);
      found_.groups.push_back(std::move(growing.group));
    }
    std::ranges::sort(found_.groups, {}, [](const StepGroup& group) { return group.members.back().id; });
    return std::move(found_);
  }

 private:
  /// A group's load limits its size, since all its operands are in memory at once and each needs an entry in a table.
  static constexpr int max_load = 64;
  static constexpr int load_of_a_large_input = 8;
  static constexpr Index large_size = 1 << 14;

  struct Growing {
    StepGroup group;
    const Step* first;  // all members have this step's guard and device
    std::vector<ValueId> inputs{};
    int load = 0;  // counts the inputs, and the results that later steps will read
    int merged_into = none;
    bool is_open = true;
  };

  /// A pinned step must run, so its result counts as needed.
  void count_uses(const std::vector<StepId>& steps) {
    std::vector<int>& uses = found_.uses;
    uses.resize(facts_.size());
    for (ValueId value = 0; value < std::ssize(uses); ++value) uses[value] = rewriter_->uses().count(value);
    for (const StepId id : steps) {
      const Step& step = rewriter_->step(id);
      if (step.pinned && step.output_count() > 0 && step.is_pure()) ++uses[step.first_output];
    }
    found_.outside_uses = uses;
  }

  /// Returns the open group that computes a value, or `none`.
  int source(ValueId value) {
    int& group = group_of_[value];
    while (group != none && groups_[group].merged_into != none) group = groups_[group].merged_into;
    return group != none && groups_[group].is_open ? group : none;
  }

  void close(ValueId value) {
    if (const int group = source(value); group != none) groups_[group].is_open = false;
  }

  /// A view computes nothing, so it matters to a group only if there is something to fuse on both of its sides.
  bool may_link_groups(const Step& view) const {
    const auto kernel_of = [this](StepId id) { return rewriter_->step(id).operation->kernel; };
    const auto has_formula = [&](StepId id) { return id != none && kernel_of(id)->formula != nullptr; };
    const StepId source = rewriter_->producer(view.inputs[0]);
    return (has_formula(source) || (source != none && kernel_of(source)->takes_epilogue != nullptr)) &&
           std::ranges::any_of(rewriter_->uses().of(view.first_output), has_formula, &Use::step);
  }

  /// A comparison of integers stays a step of its own, where the rules of shapes and loops can see it.
  bool has_formula_types(const Step& step) const {
    const std::vector<DType>& results = step.operation->output_dtypes;
    const DTypeSet types = context_->is_on_cpu(step) ? Formula::types : Formula::types | dtypes::halves;
    const auto is_computed = [&](DType dtype) { return types.contains(dtype); };
    if (results.empty() || !std::ranges::all_of(results, is_computed)) return false;
    return !step.op().is_elementwise || is_computed(facts_[step.inputs[0]].dtype);
  }

  Formula formula_of(StepId id) {
    const Step& step = rewriter_->step(id);
    if (!step.is_static() || !step.is_pure() || step.operation->kernel->formula == nullptr ||
        step.inputs.size() > max_load)
      return {};
    if (!has_formula_types(step)) return {};
    if (samples_ != nullptr && !samples_->proves(step)) {
      found_.is_undecided[id] = !step.op().is_view || may_link_groups(step);
      return {};
    }
    const auto has_shape = [this](ValueId value) { return facts_[value].shape.is_complete(); };
    const auto has_elements = [](const Fact& fact) { return fact.shape.size() > 0; };
    if (!std::ranges::all_of(step.inputs, has_shape) || !std::ranges::all_of(step.outputs(facts_), has_elements))
      return {};
    Formula formula = formula_on_device(step);
    for (const Term& term : formula.terms) {
      if (term.kind == Term::Kind::input && !has_elements(facts_[step.inputs[term.position]])) return {};
    }
    for (auto output = step.first_output + std::ssize(formula.outputs); output < step.end_output(); ++output) {
      if (found_.uses[output] > 0) return {};
    }
    return formula;
  }

  Formula formula_on_device(const Step& step) const {
    const KernelEntry& own = *step.operation->kernel;
    const InstructionSet instructions = context_->environment.instructions;
    Inference inference(step.operands(facts_));
    if (context_->is_on_cpu(step)) return own.formula(inference, instructions);
    const DeviceSet& devices = *context_->environment.devices;
    const KernelEntry* kernel = devices.cluster_kernel(step.device());
    if (kernel == nullptr) return {};
    if (kernel->device_formula != nullptr) {
      return kernel->device_formula(devices[step.device()].accelerator->stream(), own, step.operands(facts_),
                                    instructions);
    }
    Formula formula = own.formula(inference, instructions);
    const auto is_float32 = [](const Term& term) { return term.dtype == DType::float32; };
    return std::ranges::all_of(formula.terms, is_float32) ? formula : Formula();
  }

  /// Closes the groups whose values a formula broadcasts, unless that only spreads a value along its own row.
  void close_broadcast_sources(const Step& step, const Formula& formula) {
    for (const Term& term : formula.terms) {
      if (!term.broadcasts()) continue;
      for (const int argument : term.arguments()) {
        if (argument == Term::absent) continue;
        const Term& operand = formula.terms[argument];
        if (operand.kind != Term::Kind::input || operand.shape.size() == term.shape.size()) continue;
        const int group = source(step.inputs[operand.position]);
        if (group == none) continue;
        const Domain& domain = groups_[group].group.domain;
        const Index rows = domain.rows();
        const bool is_per_row = domain.needs_whole_rows && operand.shape.size() == rows &&
                                (rows == 1 || (broadcast_cuts(operand.shape, term.shape) == Dims{rows} &&
                                               repeats_last(operand.shape, term.shape)));
        groups_[group].is_open = is_per_row;
      }
    }
  }

  /// Whether an operand repeats along the last axis of a result that is longer than 1.
  static bool repeats_last(const Shape& operand, const Shape& result) {
    int back = 1;
    while (result[result.rank() - back] == 1) ++back;
    return back > operand.rank() || operand[operand.rank() - back] == 1;
  }

  /// Returns whether the step is now in a group.
  bool add(StepId id) {
    const Step& step = rewriter_->step(id);
    Formula formula = formula_of(id);
    std::optional<Domain> domain = formula.outputs.empty() ? std::nullopt : Domain::of(formula);
    if (!domain) return false;
    close_broadcast_sources(step, formula);

    std::vector<int> joined;
    int total_load = static_cast<int>(step.inputs.size()) + step.output_count();
    for (const ValueId input : step.inputs) {
      const int group = source(input);
      if (group == none || std::ranges::count(joined, group) > 0) continue;
      Growing& other = groups_[group];
      std::optional<Domain> both = domain->joined(other.group.domain);
      other.is_open = both && other.first->guard == step.guard && other.first->device() == step.device() &&
                      total_load + other.load <= max_load;
      if (!other.is_open) continue;
      domain = std::move(both);
      total_load += other.load;
      joined.push_back(group);
    }
    const int group = unite(joined, step);
    groups_[group].group.domain = *std::move(domain);
    enter(group, id, std::move(formula));
    return true;
  }

  /// Merges the groups, or starts a new one if there are none. The smaller move into the largest, which keeps the sweep
  /// nearly linear.
  int unite(const std::vector<int>& groups, const Step& step) {
    if (groups.empty()) {
      groups_.push_back({{}, &step});
      return static_cast<int>(groups_.size()) - 1;
    }
    const int largest = std::ranges::max(groups, {}, [this](int group) { return groups_[group].group.members.size(); });
    for (const int group : groups) {
      if (group == largest) continue;
      Growing& from = groups_[group];
      Growing& to = groups_[largest];
      std::ranges::move(from.group.members, std::back_inserter(to.group.members));
      from.group.members = std::vector<StepGroup::Member>();
      to.load += from.load;
      for (const ValueId input : from.inputs) {
        to.load -= load_of(input);
        add_input(to, input);
      }
      from.merged_into = largest;
    }
    return largest;
  }

  int load_of(ValueId input) const {
    return !facts_[input].value && facts_[input].shape.size() >= large_size ? load_of_a_large_input : 1;
  }

  void add_input(Growing& growing, ValueId input) const {
    if (std::ranges::count(growing.inputs, input) > 0) return;
    growing.inputs.push_back(input);
    growing.load += load_of(input);
  }

  void enter(int group, StepId id, Formula formula) {
    const Step& step = rewriter_->step(id);
    Growing& growing = groups_[group];
    for (const ValueId input : step.inputs) {
      if (source(input) != group) {
        add_input(growing, input);
      } else if (--found_.outside_uses[input] == 0) {
        --growing.load;
      }
    }
    for (ValueId output = step.first_output; output < step.end_output(); ++output) {
      group_of_[output] = group;
      if (found_.uses[output] > 0) ++growing.load;
    }
    growing.group.members.push_back({id, std::move(formula)});
  }

  const Rewriter* rewriter_;
  const PassContext* context_;
  SampleSizes* samples_;
  std::span<Fact> facts_;
  std::vector<int> group_of_;
  std::vector<Growing> groups_;
  StepGroups found_;
};

}  // namespace

StepGroups find_groups(Rewriter& rewriter, const PassContext& context, SampleSizes* samples) {
  return GroupSearch(rewriter, context, samples).run();
}

}  // namespace runnel::detail
