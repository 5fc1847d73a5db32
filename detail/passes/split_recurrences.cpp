// A trip of a small recurrent layer takes a few microseconds. Threads that share its product spend much of that on
// meeting, and leave the gates to one of them. If each takes some rows of the batch through all the trips, they meet
// once. This pass proves that a loop keeps its rows apart, and makes its body fit any of them; the scheduler cuts it.

#include "../ir/axis_labels.hpp"
#include "../ir/loop_parts.hpp"
#include "../kernels/recurrent_rows.hpp"
#include "pipeline.hpp"

#include <algorithm>
#include <map>

namespace runnel::detail {
namespace {

/// Works on one loop, with the rewriters of the program around it and of its body.
class RecurrenceSplitter {
 public:
  RecurrenceSplitter(Rewriter& outer, StepId loop, Rewriter& body)
      : outer_(&outer), loop_(loop), body_(&body), has_rows_(body.facts().size()) {}

  void run(const BindEnvironment& environment) {
    find_states();
    if (state_ == none || (is_known(batch()) && count_loop_parts(batch(), environment) == 1)) return;
    if (!std::ranges::all_of(body_->steps(), [this](StepId id) { return follow(id); })) return;
    // Each thread reads all the weights in every trip, so they must stay in its cache.
    constexpr std::size_t most_weight_bytes = std::size_t{1} << 20U;
    if (weight_bytes_ > 0 && weight_bytes_ <= most_weight_bytes && hands_rows_on()) rewrite();
  }

 private:
  const Program& body() const { return body_->program(); }
  const Fact& argument(int feed) const { return outer_->fact(outer_->step(loop_).inputs[feed]); }
  Index batch() const { return argument(state_).shape[0]; }

  /// The position of a value among the body's feeds, or `none`.
  int feed_of(ValueId value) const {
    const auto feed = std::ranges::find(body().feeds, value, &Program::Input::value);
    return feed != body().feeds.end() ? static_cast<int>(feed - body().feeds.begin()) : none;
  }

  static bool is_float_matrix(const Fact& fact) {
    return fact.dtype == DType::float32 && fact.shape.rank() == 2 && fact.shape[1] > 0;
  }

  /// The first carried matrix tells the batch, and the states are all those with as many rows.
  void find_states() {
    for (int i = 0; i < static_cast<int>(body().carried); ++i) {
      const ValueId feed = body().feeds[i].value;
      if (!is_float_matrix(argument(i)) || !is_float_matrix(body_->fact(feed))) continue;
      if (state_ == none) state_ = i;
      has_rows_[feed] = argument(i).shape[0] == batch();
    }
  }

  /// Notes which results of a step have a row for each example. Returns false if the step cannot run in parts.
  bool follow(StepId id) {
    const Step& step = body_->step(id);
    if (step.computes("TensorListSetItem")) return follow_write(id);
    if (step.is<Step::Compute>() && step.op().name == HoistFromLoops::take_item && reads_batch(step)) {
      reads_.push_back(id);
      return has_rows_[step.first_output] = true;
    }
    if (std::ranges::none_of(step.inputs, [this](ValueId input) -> bool { return has_rows_[input]; }))
      return step.is_pure() || step.is<Step::Branch>();
    if (!keeps_rows_apart(id)) return false;
    std::fill_n(has_rows_.begin() + step.first_output, step.output_count(), true);
    if (!step.computes("MatMul")) return true;
    const Fact& weights = body_->fact(step.inputs[1]);
    if (weights.is_constant) weight_bytes_ += weights.value.byte_size();
    return weights.is_constant;
  }

  bool reads_batch(const Step& step) const {
    const int feed = feed_of(step.inputs[0]);
    if (feed == none) return false;
    const PartialShape& items = argument(feed).shape;
    return items.rank() == 3 && items[1] == batch() && body_->fact(step.first_output).shape.rank() == 2 &&
           !has_rows_[step.inputs[1]];
  }

  /// It takes only ops that give a row the same bits among any number of others.
  bool keeps_rows_apart(StepId id) const {
    const Step& step = body_->step(id);
    if (!step.is_pure()) return false;
    const bool is_float_product = step.computes("MatMul") && is_float_matrix(body_->fact(step.first_output));
    if (!is_float_product && step.operation->kernel->formula == nullptr && !computes_one_of(step, "ConcatV2 Tile"))
      return false;
    Inference op = body_->inference(id);
    std::optional<AxisLabels> labels = axis_labels(step, op);
    if (!labels || labels->output.size() != 2 || labels->output[0] == AxisLabels::no_label) return false;
    labels->inputs.resize(step.inputs.size());
    for (int i = 0; i < op.input_count(); ++i) {
      const Dims& own = labels->inputs[i];
      const auto axis = static_cast<int>(std::ranges::find(own, labels->output[0]) - own.begin());
      const bool has_axis = axis < std::ssize(own);
      if (has_rows_[step.inputs[i]] ? !has_axis || axis != 0 : has_axis && op.shape(i)[axis] != 1) return false;
    }
    return true;
  }

  /// The parts can share a list that starts empty, that this step alone writes, and that is only stacked afterwards.
  bool follow_write(StepId id) {
    const Step& step = body_->step(id);
    const ValueId list = step.inputs[0];
    const int feed = feed_of(list);
    if (feed == none || feed >= static_cast<int>(body().carried) || body().next_values()[feed] != step.first_output ||
        body_->uses().count(step.first_output) != 1 || step.guard != body().goes_on() ||
        step.operation->attributes.get<bool>("resize_if_index_out_of_bounds") || has_rows_[step.inputs[1]] ||
        !has_rows_[step.inputs[2]] || !is_float_matrix(body_->fact(step.inputs[2])))
      return false;
    const Step& loop = outer_->step(loop_);
    const auto exit = std::ranges::find(body().exits(), list);
    if (exit == body().exits().end() || body_->uses().count(list) != 2) return false;
    const StepId reader = outer_->only_user(loop.first_output + static_cast<int>(exit - body().exits().begin()));
    writes_[feed] = id;
    return outer_->producer(loop.inputs[feed], "TensorListReserve") != nullptr && reader != none &&
           outer_->step(reader).computes("TensorListStack");
  }

  /// Whether the states, and only they, get values with rows for the next trip, and no other such value leaves.
  bool hands_rows_on() const {
    for (std::size_t i = 0; i < body().carried; ++i) {
      if (has_rows_[body().feeds[i].value] != has_rows_[body().next_values()[i]]) return false;
    }
    return std::ranges::all_of(body().exits(),
                               [this](ValueId exit) { return !has_rows_[exit] || feed_of(exit) != none; });
  }

  void rewrite() {
    const Index rows = body_->new_symbol();
    for (ValueId value = 0; value < std::ssize(has_rows_); ++value) {
      if (has_rows_[value]) body_->facts()[value].shape = PartialShape{rows, body_->fact(value).shape[1]};
    }
    std::vector<Program::Input> feeds = body().feeds;
    for (Program::Input& feed : feeds) {
      if (has_rows_[feed.value]) feed.share = Program::Share::rows;
    }
    const ValueId first_row = body_->add_value({DType::int64, {}});
    feeds.push_back({"", first_row, PartialShape::unknown(), Program::Share::first_row});
    body_->set_interface(std::move(feeds), body().fetches, body().carried);

    Step loop = outer_->step(loop_);
    loop.inputs.push_back(outer_->add_constant(Tensor::scalar(Index{0})));
    for (const StepId id : reads_) replace_in_body(id, own_cpu_kernel<TakeRows>, first_row, body().feeds[state_].value);
    for (const auto& [feed, id] : writes_) {
      const ValueId item = body_->step(id).inputs[2];
      loop.inputs[feed] = outer_->emit(loop_, own_cpu_kernel<ZeroItems>, {loop.inputs[feed], loop.inputs[state_]},
                                       {{"width", body_->fact(item).shape[1]}}, DType::variant);
      replace_in_body(id, own_cpu_kernel<PutRows>, first_row, item);
    }
    outer_->replace(loop_, std::move(loop));
  }

  /// The step keeps its first two inputs, which are a sequence and an index.
  void replace_in_body(StepId id, const KernelEntry& kernel, ValueId first_row, ValueId matrix) {
    Step step = body_->step(id);
    step.operation = step.operation->with(kernel);
    step.inputs = {step.inputs[0], step.inputs[1], first_row, matrix};
    body_->replace(id, std::move(step));
  }

  Rewriter* outer_;
  StepId loop_;
  Rewriter* body_;
  std::vector<bool> has_rows_;  // for each value of the body, whether it is a matrix with a row for each example
  int state_ = none;            // the first feed that has rows
  std::vector<StepId> reads_;
  std::map<int, StepId> writes_;  // by the feed that is their list
  std::size_t weight_bytes_ = 0;
};

}  // namespace

void SplitRecurrences::run(Rewriter& rewriter, const PassContext& context) {
  if (context.environment.threads < 2 || context.environment.devices != nullptr) return;
  for (const StepId id : rewriter.steps()) {
    // A loop under a guard may have failed its inference, and then nothing is proved of its shapes.
    if (!rewriter.step(id).is<Step::Loop>() || rewriter.step(id).guard != none) continue;
    rewriter.rewrite_body(id, [&](Rewriter& body) { RecurrenceSplitter(rewriter, id, body).run(context.environment); });
  }
}

}  // namespace runnel::detail
