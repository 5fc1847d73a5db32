#include "hoist_from_loops.hpp"

#include <runnel/detail/ops/dimensions.hpp>

#include <map>

namespace runnel::detail {
namespace {

/// An item of a list, read from the tensor that the list was cut from.
struct TakeItem {
  static constexpr std::string_view name = "_TakeItem";
  static constexpr std::string_view signature = "items: T, index: int32 -> item: T";
  static void infer(Inference& op) {
    op.shape(1, 0);
    const PartialShape& items = op.shape_of_rank_at_least(0, 1);
    if (items.has_rank()) op.set_output(erase_dim(items.dims(), 0));
  }
  static Launch bind(Binding& op) {
    op.input_on_device(0);
    return
        [memory = op.output_on_device(), count = op.shape(0)[0], dtype = op.dtype(0), size = op.output_shape().size(),
         bytes = op.output_shape().size() * size_of(op.dtype(0))](const Call& call) {
          const Index index = *call.input<std::int32_t>(1);
          require(index >= 0 && index < count, "the index {} is outside a list of {} items", index, count);
          copy_between(dtype, Address(call.input(0), memory) + index * bytes, {call.output(), memory}, size);
        };
  }
};

/// Matrices as one tall matrix.
struct JoinItems {
  static constexpr std::string_view name = "_JoinItems";
  static constexpr std::string_view signature = "items: T -> rows: T";
  static void infer(Inference& op) {
    const PartialShape items = op.shape(0, 3);
    op.set_output({multiply_dims(items[0], items[1]), items[2]});
  }
  static Launch bind(Binding& op) { return op.view(); }
};

/// And back, into as many as `like` has.
struct SplitItems : JoinItems {
  static constexpr std::string_view name = "_SplitItems";
  static constexpr std::string_view signature = "rows: T, like: T -> items: T";
  static void infer(Inference& op) { op.set_output(with_dim(op.shape(1, 3).dims(), 2, op.shape(0, 2)[1])); }
};

class Hoister {
 public:
  explicit Hoister(Program& program) : program_(&program) {}

  void run() {
    for (Step& step : std::exchange(program_->steps, {})) {
      if (step.body) hoist_from(step);
      if (step.operation.definition().list_role == ListRole::cuts_tensor) cut_from_[step.first_output] = step.inputs[0];
      program_->steps.push_back(std::move(step));
    }
  }

 private:
  struct Item {
    ValueId sequence;  // outside the loop
    ValueId index;     // inside it
  };

  void hoist_from(Step& loop) {
    Program& body = *loop.body;
    std::map<ValueId, ValueId> sequences;  // of the body's lists
    for (std::size_t i = body.carried; i < body.feeds.size(); ++i) {
      if (cut_from_.contains(loop.inputs[i])) sequences[body.feeds[i].value] = cut_from_[loop.inputs[i]];
    }
    std::map<ValueId, Item> items;
    for (Step& step : body.steps) {
      if (step.inputs.empty()) continue;
      const ValueId input = step.inputs[0];
      if (step.operation.definition().list_role == ListRole::reads_item && sequences.contains(input) &&
          is_sound(step, body, sequences[input])) {
        take_item(loop, step, items[step.first_output] = {sequences[input], step.inputs[1]});
      } else if (items.contains(input) && maps_rows(step, body, items[input].sequence)) {
        take_item(loop, step, {map_all_items(loop, step, items[input].sequence), items[input].index});
      }
    }
  }

  /// Whether the step is known not to fail for its dtypes or shapes. Outside the loop it would fail with no trip made.
  bool is_sound(const Step& step, const Program& body, ValueId sequence) const {
    const Fact& result = body.values[step.first_output];
    return result.dtype == program_->values[sequence].dtype && result.shape.has_rank();
  }

  /// A step under a further condition may be rare, and so is left.
  bool maps_rows(const Step& step, Program& body, ValueId sequence) const {
    const auto keeps_rows = step.operation.definition().keeps_rows_apart;
    if (keeps_rows == nullptr || step.guard != body.goes_on() || !is_sound(step, body, sequence)) return false;
    const PartialShape& shape = program_->values[sequence].shape;
    const auto is_weight = [&](ValueId value) { return body.values[value].is_constant; };
    return shape.rank() == 3 && is_known(shape[2]) &&
           std::all_of(step.inputs.begin() + 1, step.inputs.end(), is_weight) &&
           keeps_rows(NodeView(step.operands(body.values)));
  }

  /// Adds the step before the loop, for all the items at once.
  ValueId map_all_items(const Step& loop, const Step& step, ValueId sequence) {
    const std::string& name = step.operation.name;
    const std::vector<DType>& dtypes = step.operation.output_dtypes;
    Step whole = step;
    whole.inputs[0] = add(loop, {{&own_kernel<JoinItems>, name, {}, dtypes}, {sequence}});
    for (ValueId& weight : std::span(whole.inputs).subspan(1)) weight = program_->add_value(loop.body->values[weight]);
    const ValueId rows = add(loop, std::move(whole));
    return add(loop, {{&own_kernel<SplitItems>, name, {}, dtypes}, {rows, sequence}});
  }

  ValueId add(const Step& loop, Step step) {
    step.first_output = program_->add_value({step.operation.output_dtypes[0]});
    step.guard = loop.guard;
    step.pinned = false;
    step.operation.infer(step.operands(program_->values));
    return program_->steps.emplace_back(std::move(step)).first_output;
  }

  /// Passes the sequence to the loop, and has the step take its item from there.
  void take_item(Step& loop, Step& step, Item item) const {
    const Fact& sequence = program_->values[item.sequence];
    const ValueId inside = loop.body->add_value({sequence.dtype, plain(sequence.shape)});
    loop.inputs.push_back(item.sequence);
    loop.body->feeds.push_back({"", inside, PartialShape::unknown()});
    step.operation = {.kernel = &own_kernel<TakeItem>,
                      .name = step.operation.name,
                      .attributes = {},
                      .output_dtypes = step.operation.output_dtypes,
                      .assignment = step.operation.assignment};
    step.inputs = {inside, item.index};
  }

  Program* program_;
  std::map<ValueId, ValueId> cut_from_;  // for a list, its tensor
};

}  // namespace

void hoist_from_loops(Program& program) {
  program.inside_out([](Program& part) { Hoister(part).run(); });
}

}  // namespace runnel::detail
