// A recurrent layer cuts its input into a list, and multiplies one item by its weights in each trip. One tall product
// before the loop runs at the processor's peak instead, and leaves the cache to the recurrent weights.

#include "pipeline.hpp"

#include <runnel/detail/ops/dimensions.hpp>

#include <map>

namespace runnel::detail {
namespace {

/// Reads an item of a list directly from the tensor that the list was cut from.
struct TakeItem {
  static constexpr std::string_view name = HoistFromLoops::take_item;
  static constexpr std::string_view signature = "items: T, index: int32 -> item: T";
  static void infer(Inference& op) {
    op.shape(1, 0);
    const PartialShape& items = op.shape_of_rank_at_least(0, 1);
    if (items.has_rank()) op.set_output(erase_dim(items.dims(), 0));
  }
  static Launch bind(Binding& op) {
    internals(op).input_on_device(0);
    return
        [memory = internals(op).output_on_device(), count = op.shape(0)[0], dtype = op.dtype(0),
         size = op.output_shape().size(), bytes = op.output_shape().size() * size_of(op.dtype(0))](const Call& call) {
          const Index index = *call.input<std::int32_t>(1);
          require(index >= 0 && index < count, "the index {} is outside a list of {} items", index, count);
          copy_between(dtype, Address(call.input(0), memory) + index * bytes, {call.output(), memory}, size);
        };
  }
};

/// Views a stack of matrices as one tall matrix.
struct JoinItems {
  static constexpr std::string_view name = "_JoinItems";
  static constexpr std::string_view signature = "items: T -> rows: T";
  static void infer(Inference& op) {
    const PartialShape items = op.shape(0, 3);
    op.set_output({multiply_dims(items[0], items[1]), items[2]});
  }
  static Launch bind(Binding& op) { return op.view(); }
};

/// Views a tall matrix as a stack again, of as many matrices as `like` has.
struct SplitItems : JoinItems {
  static constexpr std::string_view name = "_SplitItems";
  static constexpr std::string_view signature = "rows: T, like: T -> items: T";
  static void infer(Inference& op) { op.set_output(with_dim(op.shape(1, 3).dims(), 2, op.shape(0, 2)[1])); }
};

/// Works on one loop, with the rewriters of the program around it and of its body.
class Hoister {
 public:
  Hoister(Rewriter& outer, StepId loop, Rewriter& body) : outer_(&outer), loop_(loop), body_(&body) {}

  void run() {
    const std::map<ValueId, ValueId> sequences = sequences_of_lists();
    std::map<ValueId, Item> items;
    std::map<ValueId, Product> products;
    for (const StepId id : body_->steps()) {
      const Step& step = body_->step(id);
      if (step.inputs.empty()) continue;
      const ValueId input = step.inputs[0];
      if (step.op().list_role == ListRole::reads_item && sequences.contains(input) &&
          is_sound(step, sequences.at(input))) {
        take_item(id, items[step.first_output] = {sequences.at(input), step.inputs[1]});
      } else if (items.contains(input) && maps_rows(id, items[input].sequence)) {
        const Item item = items[input];
        const ValueId rows = add_before_loop(step.operation->with(own_kernel<JoinItems>), {item.sequence});
        products[step.first_output] = {item, hoist(id, item, rows)};
      } else if (products.contains(input) && is_bias_of(id, input)) {
        hoist(id, products[input].operand, products[input].rows);
      }
    }
  }

 private:
  struct Item {
    ValueId sequence;  // a value of the program around the loop
    ValueId index;     // a value of the loop's body
  };

  struct Product {
    Item operand;
    ValueId rows;  // its results for all the items, as one tall matrix
  };

  /// For each list that the loop only reads, the tensor that it was cut from, if any.
  std::map<ValueId, ValueId> sequences_of_lists() const {
    const Program& body = body_->program();
    std::map<ValueId, ValueId> sequences;
    for (std::size_t i = body.carried; i < body.feeds.size(); ++i) {
      const StepId source = outer_->producer(outer_->step(loop_).inputs[i]);
      if (source == none || outer_->step(source).op().list_role != ListRole::cuts_tensor) continue;
      const ValueId sequence = outer_->step(source).inputs[0];
      if (outer_->fact(sequence).dtype != DType::variant) sequences[body.feeds[i].value] = sequence;
    }
    return sequences;
  }

  /// Whether the step is known not to fail for its dtypes or shapes. Outside the loop it would fail even in a run that
  /// makes no trip.
  bool is_sound(const Step& step, ValueId sequence) const {
    const Fact& result = body_->fact(step.first_output);
    return result.dtype == outer_->fact(sequence).dtype && result.shape.has_rank();
  }

  /// Whether running the step once on all the items gives the results of all its iterations. A step under a further
  /// condition may seldom run, and so is not hoisted.
  bool maps_rows(StepId id, ValueId sequence) const {
    const Step& step = body_->step(id);
    if (step.op().keeps_rows_apart == nullptr || step.guard != body_->program().goes_on()) return false;
    const PartialShape& shape = outer_->fact(sequence).shape;
    const auto is_weight = [&](ValueId value) { return body_->fact(value).is_constant; };
    return is_sound(step, sequence) && shape.rank() == 3 && is_known(shape[2]) &&
           std::all_of(step.inputs.begin() + 1, step.inputs.end(), is_weight) &&
           step.op().keeps_rows_apart(body_->inference(id));
  }

  /// Before the loop, such a step costs nothing, since it becomes the epilogue of the product.
  bool is_bias_of(StepId id, ValueId product) const {
    const Step& step = body_->step(id);
    return step.computes("BiasAdd") && step.guard == body_->program().goes_on() && body_->only_user(product) == id &&
           body_->fact(step.inputs[1]).is_constant && body_->fact(step.first_output).shape.has_rank();
  }

  /// Adds the step before the loop, for the `rows` of all the items at once, and returns its result there.
  ValueId hoist(StepId id, Item item, ValueId rows) {
    const Step& step = body_->step(id);
    const Operation& operation = *step.operation;
    std::vector<ValueId> inputs{rows};
    for (const ValueId weight : std::span(step.inputs).subspan(1))
      inputs.push_back(outer_->add_value(body_->fact(weight)));
    const ValueId result = add_before_loop(operation, std::move(inputs));
    take_item(id, {add_before_loop(operation.with(own_kernel<SplitItems>), {result, item.sequence}), item.index});
    return result;
  }

  ValueId add_before_loop(Operation operation, std::vector<ValueId> inputs) {
    const StepId id = outer_->insert(
        loop_, {.operation = std::move(operation), .inputs = std::move(inputs), .guard = outer_->step(loop_).guard});
    outer_->infer(id);
    return outer_->step(id).first_output;
  }

  /// Passes the sequence to the loop, and has the step take its item from there.
  void take_item(StepId id, Item item) {
    const Fact& sequence = outer_->fact(item.sequence);
    const ValueId inside = body_->add_value({sequence.dtype, plain(sequence.shape)});
    const Program& body = body_->program();
    std::vector<Program::Input> feeds = body.feeds;
    feeds.push_back({"", inside, PartialShape::unknown()});
    body_->set_interface(std::move(feeds), body.fetches, body.carried);
    Step loop = outer_->step(loop_);
    loop.inputs.push_back(item.sequence);
    outer_->replace(loop_, std::move(loop));

    Step taking = body_->step(id);
    taking.operation = taking.operation->with(own_kernel<TakeItem>);
    taking.inputs = {inside, item.index};
    body_->replace(id, std::move(taking));
  }

  Rewriter* outer_;
  StepId loop_;
  Rewriter* body_;
};

}  // namespace

void HoistFromLoops::run(Rewriter& rewriter, const PassContext& /*context*/) {
  for (const StepId id : rewriter.steps()) {
    if (!rewriter.step(id).is<Step::Loop>()) continue;
    rewriter.rewrite_body(id, [&](Rewriter& body) { Hoister(rewriter, id, body).run(); });
  }
}

}  // namespace runnel::detail
