#include "batch_independence.hpp"

#include "axis_labels.hpp"
#include "effects.hpp"
#include "refinement.hpp"

#include <algorithm>

namespace runnel::detail {
namespace {

/// How a value in a run on a whole batch follows from those in runs on its parts.
struct BatchRole {
  enum class Kind : std::uint8_t {
    shared,      ///< it is the same in all of them
    batched,     ///< it is theirs, joined along `axis`; the first axis of a list is the one that counts its items
    sizes,       ///< it holds integers, of which some grow with the size of the batch
    empty_list,  ///< it is a list that takes the role of the items that it will get
  };

  Kind kind = Kind::shared;
  Index axis = 0;
  /// The axis consists of so many blocks, each of which is joined by itself, as after SpaceToBatchND.
  Index blocks = 1;
  /// For sizes, the factor by which each grows when the batch is doubled.
  Dims growth{};

  bool is(Kind other) const { return kind == other; }

  /// For sizes that are a shape, the one axis that is proportional to the batch.
  std::optional<Index> growing_axis() const {
    const auto found = std::ranges::find(growth, 2);
    if (found == growth.end() || std::ranges::count(growth, 1) + 1 != std::ssize(growth)) return {};
    return found - growth.begin();
  }

  friend bool operator==(const BatchRole&, const BatchRole&) = default;
};

/// Gives each value of a program its role. A value has none if it mixes the examples, or if no rule knows its op.
class BatchAnalysis {
 public:
  using Role = std::optional<BatchRole>;
  using enum BatchRole::Kind;

  BatchAnalysis(const Program& program, std::span<const Fact> arguments, std::span<const Role> roles)
      : program_(&program), facts_(program.starting_facts(arguments)), roles_(facts_.size(), BatchRole()) {
    for (std::size_t i = 0; i < roles.size(); ++i) roles_[program.feeds[i].value] = roles[i];
  }

  /// Returns the first step whose result has no role, or null.
  const Step* run() {
    for (StepId id = 0; id < std::ssize(program_->steps); ++id) {
      const Step& step = program_->steps[id];
      refinement_.infer(id);
      // What inference knows without the sizes is the same for all of them.
      if (is_flag(facts_, step.guard, false) || step.is_folded(facts_)) continue;
      if (!follow(step)) return &step;
    }
    return nullptr;
  }

  const Role& role_of(ValueId value) const { return roles_[value]; }

 private:
  /// Sets the roles of a step's outputs. Returns false if they have none.
  bool follow(const Step& step) {
    inputs_.clear();
    for (const ValueId input : step.inputs) {
      if (!roles_[input]) return false;
      inputs_.push_back(*roles_[input]);
    }
    if (step.is<Step::Loop>()) return follow_loop(step);
    if (step.is<Step::Merge>()) return follow_merge(step);
    const bool all_are_shared = count(shared) == std::ssize(inputs_);
    // An effect would happen once for each part, which does no harm only to a check.
    if (access_of(step) == Access::writes) return all_are_shared && step.computes("Assert");
    if (all_are_shared && !step.computes("TensorListReserve")) return true;
    if (!step.is<Step::Compute>() || step.output_count() == 0) return false;

    const auto evaluate = [this](ValueId value) { refinement_.evaluate(value); };
    Inference op(step.operands(facts_, evaluate));
    if (count(batched) + count(empty_list) == 0 && follow_arithmetic(step, op)) return true;
    const Role role = result_role(step, op);
    // A model that fixes the size of its batch must go on refusing all others.
    if (role && role->is(batched) && role->axis < op.output_shape().rank() &&
        is_known(op.output_shape().dims()[role->axis]))
      return false;
    // The other outputs of a batch norm are statistics.
    const bool is_for_all = !computes_one_of(step, "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3");
    for (int i = 0; i < step.output_count(); ++i) roles_[step.first_output + i] = i == 0 || is_for_all ? role : Role();
    return role.has_value();
  }

  Role result_role(const Step& step, Inference& op) {
    if (step.op().is_built_in && step.op().name.starts_with("TensorList")) return through_list(step);
    if (count(empty_list) > 0) return {};
    if (step.computes("Shape")) return shape_role(op);
    if (step.computes("Reshape")) return through_reshape(op);
    const std::optional<AxisLabels> labels = axis_labels(step, op);
    Role role = labels ? along_labels(*labels, op) : Role();
    if (role && computes_one_of(step, "SpaceToBatchND BatchToSpaceND")) {
      const std::optional<Dims> block = op.integers(1);
      const bool splits = step.computes("SpaceToBatchND");
      if (!block || role->blocks != (splits ? 1 : Shape(*block).size())) return {};
      role->blocks = splits ? Shape(*block).size() : 1;
    }
    return role;
  }

  Index count(BatchRole::Kind kind) const { return std::ranges::count(inputs_, kind, &BatchRole::kind); }

  Role shape_role(Inference& op) const {
    if (inputs_[0].is(sizes)) return BatchRole();
    if (!op.shape(0).has_rank()) return {};
    BatchRole role{.kind = sizes, .growth = Dims(op.shape(0).rank(), 1)};
    role.growth[inputs_[0].axis] = 2;
    return role;
  }

  /// An op that only moves or multiplies sizes does the same to their factors of growth, so its own kernel can tell
  /// those of its result.
  bool follow_arithmetic(const Step& step, Inference& op) {
    int size_inputs = 0;
    if (computes_one_of(step, "Cast ExpandDims GatherV2 Identity Prod Reshape Slice Squeeze StridedSlice Unpack"))
      size_inputs = 1;
    if (computes_one_of(step, "ConcatV2 Mul Pack"))
      size_inputs = op.input_count() - (step.computes("ConcatV2") ? 1 : 0);
    if (size_inputs == 0 || !could_be_shape(op.output_dtype(), op.output_shape())) return false;
    std::vector<Fact> operands(op.input_count());
    for (int i = 0; i < op.input_count(); ++i) {
      if (i >= size_inputs) {
        if (op.value(i) == nullptr) return false;
        operands[i] = Fact::of(*op.value(i));
        continue;
      }
      if (!could_be_shape(op.dtype(i), op.shape(i))) return false;
      SymbolicElements factors(op.shape(i).size(), {1});
      for (std::size_t at = 0; at < inputs_[i].growth.size(); ++at) factors[at].value = inputs_[i].growth[at];
      operands[i] = {op.dtype(i), op.shape(i)};
      operands[i].set_elements(std::move(factors));
    }
    const std::vector<Tensor> results =
        run_operation(*step.operation, std::move(operands), {.device = CpuRef::calling_thread()}, {}, max_buffer_bytes);
    std::ranges::transform(results, roles_.begin() + step.first_output, role_of_sizes);
    return true;
  }

  static BatchRole role_of_sizes(const Tensor& factors) {
    Dims growth = to_integers(factors);
    if (std::ranges::count(growth, 1) == std::ssize(growth)) return {};
    return {.kind = sizes, .growth = std::move(growth)};
  }

  /// The examples stay apart if the axes before the batch keep their sizes.
  Role through_reshape(Inference& op) const {
    if (!inputs_[0].is(batched) || inputs_[0].blocks != 1 || inputs_[1].is(batched)) return {};
    std::optional<Index> axis = inputs_[1].growing_axis();
    if (inputs_[1].is(shared)) {
      const Elements target = op.elements(1);
      if (const auto rest = std::ranges::find(target, -1); rest != target.end()) axis = rest - target.begin();
    }
    if (!axis || !op.shape(0).has_rank() || !op.output_shape().has_rank()) return {};
    const auto before = [](const PartialShape& shape, Index end) {
      Dims dims(shape.dims().begin(), shape.dims().begin() + end);
      std::erase(dims, 1);
      return dims;
    };
    if (before(op.shape(0), inputs_[0].axis) != before(op.output_shape(), *axis)) return {};
    return BatchRole{batched, *axis};
  }

  /// The batch must have one label, which the output has too, and along which every other input is broadcast.
  Role along_labels(AxisLabels labels, Inference& op) const {
    labels.inputs.resize(inputs_.size());
    Dims found;  // the label of the batch, and then its blocks
    for (int i = 0; i < op.input_count(); ++i) {
      const BatchRole& input = inputs_[i];
      if (input.is(shared)) {
        if (i == labels.sizes_input && !labels.sizes_are_factors) return {};
        continue;
      }
      const std::optional<Index> axis = input.is(sizes) ? input.growing_axis() : input.axis;
      const Dims& its = input.is(sizes) ? labels.output : labels.inputs[i];
      if (input.is(sizes) != (i == labels.sizes_input) || !axis || *axis >= std::ssize(its)) return {};
      const Dims own{its[*axis], input.blocks};
      if (std::ranges::count(its, own[0]) != 1 || (!found.empty() && found != own)) return {};
      found = own;
    }
    if (found[0] == AxisLabels::no_label || std::ranges::count(labels.output, found[0]) != 1) return {};
    for (int i = 0; i < op.input_count(); ++i) {
      for (int axis = 0; inputs_[i].is(shared) && axis < std::ssize(labels.inputs[i]); ++axis) {
        if (labels.inputs[i][axis] == found[0] && op.shape(i)[axis] != 1) return {};
      }
    }
    return BatchRole{batched, std::ranges::find(labels.output, found[0]) - labels.output.begin(), found[1]};
  }

  /// The shape of the items, which these ops also take, is only checked, or gives the shape of zeros.
  Role through_list(const Step& step) const {
    const auto moved = [](BatchRole role, Index by) -> Role {
      if (role.is(batched)) role.axis += by;
      return role.is(shared) || role.is(batched) ? Role(role) : Role();
    };
    if (step.computes("TensorListReserve")) return inputs_[1].is(shared) ? Role(BatchRole{empty_list}) : Role();
    if (step.computes("TensorListFromTensor")) return inputs_[0].axis > 0 ? moved(inputs_[0], 0) : Role();
    if (step.computes("TensorListStack")) return inputs_[0].is(batched) ? moved(inputs_[0], 0) : Role();
    if (inputs_.size() < 3 || !inputs_[1].is(shared)) return {};
    if (step.computes("TensorListGetItem")) return inputs_[0].is(batched) ? moved(inputs_[0], -1) : Role();
    if (!step.computes("TensorListSetItem")) return {};
    Role list = moved(inputs_[2], 1);
    return inputs_[0].is(empty_list) || inputs_[0] == list ? list : Role();
  }

  /// All flags are shared, since a branch on anything else has no role.
  bool follow_merge(const Step& step) {
    Role merged;
    for (std::size_t i = 0; i < step.merged_values().size(); ++i) {
      if (is_flag(facts_, step.merged_flags()[i], false)) continue;
      if (merged && *merged != inputs_[i]) return false;
      merged = inputs_[i];
    }
    roles_[step.first_output] = merged.value_or(BatchRole());
    return true;
  }

  /// A trip must leave the roles of the carried values as they were, except that it may fill an empty list.
  bool follow_loop(const Step& step) {
    const LoopFacts* loop = refinement_.loop_facts(step);
    if (loop == nullptr) return false;
    const Program& body = *step.body();
    std::vector<Role> arguments(inputs_.begin(), inputs_.end());
    while (true) {
      BatchAnalysis trip(body, loop->arguments, arguments);
      if (trip.run() != nullptr) return false;
      bool is_settled = true;
      for (std::size_t i = 0; i < body.carried; ++i) {
        const Role& next = trip.role_of(body.next_values()[i]);
        if (next == arguments[i]) continue;
        if (arguments[i] != BatchRole{empty_list}) return false;
        arguments[i] = next;
        is_settled = false;
      }
      if (!is_settled) continue;
      for (int i = 0; i < step.output_count(); ++i) roles_[step.first_output + i] = trip.role_of(body.exits()[i]);
      return true;
    }
  }

  const Program* program_;
  std::vector<Fact> facts_;
  Refinement refinement_{*program_, facts_};
  std::vector<Role> roles_;
  std::vector<BatchRole> inputs_;  // those of the step that is being followed
};

}  // namespace

std::optional<std::string> find_batch_coupling(const Program& program, std::span<const Fact> feeds,
                                               const std::vector<bool>& has_batch) {
  const BatchRole along_first_axis{BatchRole::Kind::batched};
  std::vector<BatchAnalysis::Role> roles(feeds.size());
  for (std::size_t i = 0; i < roles.size(); ++i) roles[i] = has_batch[i] ? along_first_axis : BatchRole();
  BatchAnalysis analysis(program, feeds, roles);
  if (const Step* step = analysis.run()) return "the " + step->operation->description();
  for (std::size_t i = 0; i < program.fetches.size(); ++i) {
    if (analysis.role_of(program.fetches[i]) != along_first_axis) return detail::format("fetch {}", i);
  }
  return std::nullopt;
}

}  // namespace runnel::detail
