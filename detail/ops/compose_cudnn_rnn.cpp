// CudnnRNN and its later versions.
//
// The parameters are one vector. It has the matrices of each direction of each layer, first those for the input and
// then the recurrent ones, as [gates * units, features]. All the biases follow in the same order. An LSTM's gates are
// input, forget, candidate and output, and a GRU's are reset, update and candidate.

#include "expressions.hpp"

#include <runnel/ops/recurrent.hpp>

#include <optional>

namespace runnel::detail::composing {
namespace {

class CudnnStack {
 public:
  explicit CudnnStack(Composition& op)
      : op_(&op),
        mode_(op.choice("rnn_mode", {"lstm", "gru", "rnn_tanh", "rnn_relu"})),
        gates_(mode_ == "lstm" ? 4 : (mode_ == "gru" ? 3 : 1)),
        directions_(op.choice("direction", {"unidirectional", "bidirectional"}) == "bidirectional" ? 2 : 1),
        x_(time_major(of_rank(widened(op.input(0)), 3))) {
    const Expr h = time_major(of_rank(widened(op.input(1)), 3));
    const Expr batch = size_along(x_, 1);
    units_ = size_along(h, 2);
    layers_ = maximum(size_along(h, 0) / directions_, 1);
    const Amounts state_shape{layers_ * directions_, batch, units_};
    initial_.push_back(of_shape(h, "input_h, with its layers first,", state_shape));
    if (mode_ == "lstm") {
      const Expr c = time_major(of_rank(widened(op.input(2)), 3));
      initial_.push_back(of_shape(c, "input_c, with its layers first,", state_shape));
    }
    first_bias_ = first_matrix_of(layers_);
    parameters_ =
        of_shape(widened(op.input(3)), "params", {first_bias_ + layers_ * units_ * (directions_ * 2 * gates_)});
    if (op.inputs().size() > 4) take_lengths(of_shape(op.input(4), "sequence_lengths", {batch}));
  }

  /// Returns the output, the last h and, for an LSTM, the last c.
  Exprs results() const {
    // Only the shape of input_h tells how many layers there are, so all but the first are in a loop. The planner drops
    // the branch around that if it knows that there is only one.
    Exprs values = run_layer(op_->constant(Tensor::scalar(0)), op_->constant(Tensor::scalar(0)), x_);
    values = op_->change_if(less(1, layers_), values, [&] { return after_upper_layers(values); });
    for (Expr& value : values) value = time_major(value);
    return values;
  }

  const Expr& layers() const { return layers_; }

 private:
  /// Swaps the first two axes if the op has the batch first. So it also turns a result back.
  Expr time_major(const Expr& x) const { return op_->attribute<bool>("time_major") ? x : transposed(x, {1, 0, 2}); }

  void take_lengths(const Expr& lengths) {
    const Expr times = size_along(x_, 0);
    check(make("All", {both(at_most(0, lengths), at_most(lengths, times)), 0}),
          "sequence_lengths must be between 0 and the length of the input", {lengths, times});
    lengths_ = lengths;
  }

  /// How many elements the matrices of one direction of a layer have.
  Expr matrix_elements(const Expr& features) const { return (features + units_) * units_ * gates_; }

  /// Where the matrices of a layer above the first start.
  Expr first_matrix_of(const Expr& layer) const {
    return (matrix_elements(size_along(x_, 2)) + (layer - 1) * matrix_elements(units_ * directions_)) * directions_;
  }

  Exprs after_upper_layers(const Exprs& of_first) const {
    // The states have all their rows from the start, so that they keep their shape in the loop.
    Exprs values = initial_;
    values.insert(values.begin(), of_first[0]);
    const auto with_rows = [&](Exprs all, const Expr& layer, const Exprs& of_layer) {
      const Expr rows = reshaped(range_to(op_->constant(Tensor::scalar(directions_))) + layer * directions_, {-1, 1});
      all[0] = of_layer[0];
      for (std::size_t i = 1; i < all.size(); ++i) all[i] = make("TensorScatterUpdate", {all[i], rows, of_layer[i]});
      return all;
    };
    values = with_rows(values, op_->constant(Tensor::scalar(0)), of_first);
    return op_->repeat(layers_ - 1, values, [&](const Expr& trip, const Exprs& now) {
      const Expr layer = trip + 1;
      return with_rows(now, layer, run_layer(layer, first_matrix_of(layer), now[0]));
    });
  }

  /// Returns the output of a layer, and its last states with a row for each direction.
  Exprs run_layer(const Expr& layer, const Expr& first_matrix, const Expr& x) const {
    std::vector<Exprs> parts(1 + initial_.size());
    for (int direction = 0; direction < directions_; ++direction) {
      const auto turned = [&](const Expr& sequence) { return direction == 0 ? sequence : backwards(sequence); };
      const Scanned last = run_direction(layer * directions_ + direction,
                                         first_matrix + matrix_elements(size_along(x, 2)) * direction, turned(x));
      parts[0].push_back(turned(last.outputs[0]));
      for (std::size_t i = 0; i < last.states.size(); ++i)
        parts[i + 1].push_back(make("ExpandDims", {last.states[i], 0}));
    }
    Exprs values;
    for (const Exprs& some : parts) values.push_back(joined(some, values.empty() ? 2 : 0));
    return values;
  }

  Expr backwards(const Expr& sequence) const {
    if (!lengths_) return make("ReverseV2", {sequence, vector_of(*op_, {0})});
    return make("ReverseSequence", {sequence, *lengths_}, {{"seq_dim", 0}, {"batch_dim", 1}});
  }

  /// `row` counts the directions of all layers.
  Scanned run_direction(const Expr& row, const Expr& first_matrix, const Expr& x) const {
    const Expr width = units_ * gates_;
    const Expr features = size_along(x, 2);
    const auto matrix = [&](const Expr& first, const Expr& depth) {
      return transposed(reshaped(rows_of(parameters_, 1, first, width * depth), {width, depth}), {1, 0});
    };
    const auto bias = [&](int which) {
      return rows_of(parameters_, 1, first_bias_ + (row * 2 + which) * width, width);
    };
    const Expr projections = make("BiasAdd", {make("BatchMatMulV2", {x, matrix(first_matrix, features)}), bias(0)});
    const Expr recurrent_weights = matrix(first_matrix + width * features, units_);
    const Expr recurrent_bias = bias(1);
    Exprs states;
    for (const Expr& all : initial_) states.push_back(make("GatherV2", {all, row, 0}));
    return scan(
        projections, size_along(x_, 0), states, 1, [&](const Expr& time, const Expr& projection, const Exprs& old) {
          const Expr recurrence = make("BiasAdd", {make("MatMul", {old[0], recurrent_weights}), recurrent_bias});
          return within_lengths(time, old, next_states(projection, recurrence, old));
        });
  }

  Exprs next_states(const Expr& projection, const Expr& recurrence, const Exprs& old) const {
    const auto sigmoid = [](const Expr& x) { return make("Sigmoid", {x}); };
    const auto tanh = [](const Expr& x) { return make("Tanh", {x}); };
    if (mode_ == "lstm") {
      const Exprs sums = split_evenly(projection + recurrence, 4, 1);
      const Expr c = sigmoid(sums[1]) * old[1] + sigmoid(sums[0]) * tanh(sums[2]);
      return {sigmoid(sums[3]) * tanh(c), c};
    }
    if (mode_ == "gru") {
      const Exprs of_x = split_evenly(projection, 3, 1);
      const Exprs of_h = split_evenly(recurrence, 3, 1);
      const Expr candidate = tanh(of_x[2] + sigmoid(of_x[0] + of_h[0]) * of_h[2]);
      return {candidate + sigmoid(of_x[1] + of_h[1]) * (old[0] - candidate)};
    }
    return {make(mode_ == "rnn_tanh" ? "Tanh" : "Relu", {projection + recurrence})};
  }

  /// After its end, a sequence keeps its states and gives zeros.
  Scanned within_lengths(const Expr& time, const Exprs& old, Exprs next) const {
    if (!lengths_) return {next, {next[0]}};
    const Expr goes_on = make("ExpandDims", {less(time, *lengths_), 1});
    const Expr output = select(goes_on, next[0], 0);
    for (std::size_t i = 0; i < next.size(); ++i) next[i] = select(goes_on, next[i], old[i]);
    return {next, {output}};
  }

  Composition* op_;
  std::string mode_;
  int gates_;
  int directions_;
  Expr x_;
  Expr units_;
  Expr layers_;
  Exprs initial_;  // h, and for an LSTM c
  Expr first_bias_;
  Expr parameters_;
  std::optional<Expr> lengths_;
};

}  // namespace
}  // namespace runnel::detail::composing

namespace runnel::ops {

void CudnnRNN::compose(detail::Composition& op) {
  using namespace detail::composing;
  op.choice("input_mode", {"linear_input"});
  if (op.attribute<Index>("num_proj") != 0) fail(Code::unimplemented, "a projection (num_proj) is not implemented");
  const CudnnStack stack(op);
  if (op.attribute<bool>("is_training") && op.attribute<float>("dropout") != 0)
    check(equal(stack.layers(), 1), "dropout between layers is not implemented");
  Exprs outputs = stack.results();
  const std::vector<DType>& dtypes = op.output_dtypes();
  if (outputs.size() == 2) outputs.push_back(op.constant(Tensor(dtypes[2], {})));
  while (outputs.size() < dtypes.size()) outputs.push_back(op.constant(Tensor(dtypes[outputs.size()], {0})));
  set_narrowed_outputs(op, outputs);
}

}  // namespace runnel::ops
