// The fused recurrent layers, as the loops that Keras writes for them. Their states are variables, which last
// from run to run as in LiteRT. A quantised layer keeps them as integers, and multiplies those; only its gates are real
// numbers.

#include "dense_weights.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace runnel::detail::tflite {
namespace {

/// A recurrent cell in one direction. Its states are inputs of the operator, and the first is also its output.
struct Cell {
  DenseWeights input_weights;  // whose product is computed for all steps at once
  DenseWeights recurrent_weights;
  Output bias;
  std::vector<int> states;
  /// Gives the real numbers of the new states, from the sum of those three terms and the old states after the first.
  std::function<Outputs(Emitter&, const Output& sums, const Outputs& other_states)> step;
};

Output plus_if_any(Emitter& emit, const Output& x, const Output& y) { return y ? emit.add("AddV2", {x, y}) : x; }

Output clipped(Emitter& emit, const Output& x, float bound) {
  return bound > 0 ? emit.with_number("Minimum", emit.with_number("Maximum", x, -bound), bound) : x;
}

/// Unlike `Translation::real`, it dequantises an int32 bias too.
Output parameter(const Translation& op, int position) {
  if (!op.has(position) || !op.input_entry(position).quantization || op.input_entry(position).is_quantized())
    return op.real(position);
  return dequantized_weights(op.emit, op.input(position), op.input_entry(position).quantization, 0, 1);
}

/// The weights of one direction of an LSTM. Each array is for the input, forget, cell and output gates.
struct Lstm {
  bool has_input_gate;
  std::array<Output, 4> peepholes;
  std::array<Output, 4> norm_scales;
  std::array<Output, 4> norm_biases;
  Output projection;
  Output projection_bias;
  std::uint8_t activation;
  float cell_clip;
  float projection_clip;

  Output finish_gate(Emitter& emit, int gate, Output sum, const Output& cell) const {
    if (peepholes[gate]) sum = emit.add("AddV2", {sum, emit.add("Mul", {cell, peepholes[gate]})});
    if (norm_scales[gate]) {
      const Output centred = emit.add("Sub", {sum, emit.reduce("Mean", sum, 1, true)});
      const Output variance = emit.reduce("Mean", emit.add("Square", {centred}), 1, true);
      const Output normal = emit.add("Mul", {centred, emit.add("Rsqrt", {emit.with_number("AddV2", variance, 1e-8)})});
      sum = plus_if_any(emit, emit.add("Mul", {normal, norm_scales[gate]}), norm_biases[gate]);
    }
    return gate == 2 ? activated(emit, sum, activation) : emit.add("Sigmoid", {sum});
  }

  Outputs operator()(Emitter& emit, const Output& all, const Outputs& other_states) const {
    const Index count = has_input_gate ? 4 : 3;
    const Output& old_cell = other_states[0];
    const Outputs sums =
        emit.add_many("Split", {emit.integer(1), all}, {{"num_split", count}}, std::vector<Port>(count, {all.dtype}));
    const auto gate = [&](int number, const Output& cell) {
      return finish_gate(emit, number, sums[number + count - 4], cell);
    };
    const Output forget = gate(1, old_cell);
    const Output input = has_input_gate ? gate(0, old_cell) : emit.add("Sub", {emit.number(1), forget});
    const Output kept = emit.add("Mul", {forget, old_cell});
    const Output cell = clipped(emit, emit.add("AddV2", {kept, emit.add("Mul", {input, gate(2, {})})}), cell_clip);
    const Output output = emit.add("Mul", {gate(3, cell), activated(emit, cell, activation)});
    if (!projection) return {output, cell};
    const Output projected = emit.add("MatMul", {output, projection}, {{"transpose_b", true}});
    return {clipped(emit, plus_if_any(emit, projected, projection_bias), projection_clip), cell};
  }
};

/// Its 17 weights are the inputs from `first` on. Its two states start at `state`, and its four norms, if any, at
/// `norms`.
Cell lstm_cell(const Translation& op, int first, int state, std::optional<int> norms) {
  const bool has_input_gate = op.has(first);
  const auto gates_from = [&](int position) {
    std::vector<int> positions(has_input_gate ? 4 : 3);
    std::iota(positions.begin(), positions.end(), position + (has_input_gate ? 0 : 1));
    return positions;
  };
  Lstm lstm{has_input_gate,
            {op.real(first + 8), op.real(first + 9), {}, op.real(first + 10)},
            {},
            {},
            op.real(first + 15),
            parameter(op, first + 16),
            op.activation(0),
            op.options.scalar<float>(1),
            op.options.scalar<float>(2)};
  const bool has_norms = norms && op.has(*norms + 1);
  for (int gate = 0; has_norms && gate < 4; ++gate) {
    lstm.norm_scales[gate] = op.real(*norms + gate);
    lstm.norm_biases[gate] = parameter(op, first + 11 + gate);
  }
  Outputs biases;
  for (const int position : gates_from(first + 11)) biases.push_back(parameter(op, position));
  return {{op, gates_from(first), 0},
          {op, gates_from(first + 4), state},
          has_norms ? Output() : op.emit.concat(biases, 0),
          {state, state + 1},
          lstm};
}

/// Its inputs from `first` on are its weights, its recurrent weights, its bias and its state.
Cell simple_cell(const Translation& op, int first, std::uint8_t activation) {
  return {{op, {first}, 0},
          {op, {first + 1}, first + 3},
          parameter(op, first + 2),
          {first + 3},
          [activation](Emitter& emit, const Output& sums, const Outputs& /*others*/) {
            return Outputs{activated(emit, sums, activation)};
          }};
}

Outputs read_states(const Translation& op, const Cell& cell) {
  Outputs states;
  for (const int position : cell.states) states.push_back(op.input(position));
  return states;
}

void write_states(const Translation& op, const Cell& cell, std::span<const Output> states) {
  for (std::size_t i = 0; i < cell.states.size(); ++i) op.assign(cell.states[i], states[i]);
}

Output input_term(const Translation& op, const Cell& cell, const Output& input) {
  return plus_if_any(op.emit, cell.input_weights.multiply(op.emit, input, true), cell.bias);
}

/// It takes and gives the states as they are stored.
Outputs next_states(const Translation& op, const Cell& cell, Emitter& emit, const Output& term,
                    std::span<const Output> states) {
  Outputs others;
  for (std::size_t i = 1; i < states.size(); ++i)
    others.push_back(dequantized(emit, states[i], op.input_entry(cell.states[i])));
  Outputs next = cell.step(emit, emit.add("AddV2", {term, cell.recurrent_weights.multiply(emit, states[0])}), others);
  for (std::size_t i = 0; i < next.size(); ++i) next[i] = quantized(emit, next[i], op.input_entry(cell.states[i]));
  return next;
}

/// A value of the first state, as the operator's output at this position is stored.
Output as_output(const Translation& op, const Cell& cell, const Output& state, int position) {
  return requantized(op.emit, state, op.input_entry(cell.states[0]), op.output_entry(position));
}

void run_one_step(const Translation& op, const Cell& cell) {
  const Outputs states = next_states(op, cell, op.emit, input_term(op, cell, op.input(0)), read_states(op, cell));
  write_states(op, cell, states);
  op.set(as_output(op, cell, states[0], 0));
}

/// Runs the cell along the first axis of `sequence`, and returns its outputs.
Output scan(const Translation& op, const Cell& cell, const Output& sequence) {
  Emitter& emit = op.emit;
  const Attributes of_floats{{"element_dtype", DType::float32}};
  const std::string name = detail::format("recurrence_{}", op.scope.model.loops++);
  const Output any_shape = emit.integer(-1);
  const Output items =
      emit.add("TensorListFromTensor", {input_term(op, cell, sequence), any_shape}, {}, DType::variant);
  const Output steps = emit.add("GatherV2", {emit.shape_of(sequence), emit.integer(0), emit.integer(0)});
  const Outputs first_states = read_states(op, cell);
  const Output state_shape = emit.shape_of(first_states[0]);
  const Attributes of_states{{"element_dtype", first_states[0].dtype}};

  // The loop's variables are the step, the number of steps, the list of outputs, the states, and what the body
  // captures.
  Outputs initial{emit.integer(0), steps,
                  emit.add("TensorListReserve", {state_shape, steps}, of_states, DType::variant)};
  initial.insert(initial.end(), first_states.begin(), first_states.end());
  Emitter body = Emitter::of_function(emit, name + "_body");
  body.scope = "cell";
  Outputs next;
  for (const Output& variable : initial) next.push_back(body.add_argument(variable.dtype));
  const Output term = body.add("TensorListGetItem", {items, next[0], body.integer(-1)}, of_floats, DType::float32);
  std::ranges::copy(next_states(op, cell, body, term, std::span(next).subspan(3)), next.begin() + 3);
  next[2] = body.add("TensorListSetItem", {next[2], next[0], next[3]});
  next[0] = body.with_number("AddV2", next[0], 1);
  for (Outputs* variables : {&initial, &next})
    variables->insert(variables->end(), body.captured().begin(), body.captured().end());

  Emitter condition = Emitter::of_function(emit, name + "_condition");
  condition.scope = "condition";
  Outputs arguments;
  std::vector<Port> ports;
  for (const Output& variable : initial) {
    arguments.push_back(condition.add_argument(variable.dtype));
    ports.push_back({variable.dtype});
  }
  const Output goes_on = condition.add("Less", {arguments[0], arguments[1]}, {}, DType::boolean);
  const Outputs last =
      emit.add_many("While", initial, {{"cond", condition.finish({goes_on})}, {"body", body.finish(next)}}, ports);
  write_states(op, cell, std::span(last).subspan(3));
  return emit.add("TensorListStack", {last[2], state_shape}, of_states, first_states[0].dtype);
}

Output run_sequence(const Translation& op, const Cell& cell, bool is_time_major, bool is_backwards = false,
                    int position = 0) {
  Emitter& emit = op.emit;
  const auto swapped = [&](const Output& x) { return is_time_major ? x : emit.transpose(x, {1, 0, 2}); };
  const auto reversed = [&](const Output& x) {
    return is_backwards ? emit.add("ReverseV2", {x, emit.integers({0})}) : x;
  };
  return as_output(op, cell, swapped(reversed(scan(op, cell, reversed(swapped(op.input(0)))))), position);
}

void run_both_ways(const Translation& op, const Cell& forwards, const Cell& backwards, bool is_time_major,
                   bool merges) {
  const Outputs results{run_sequence(op, forwards, is_time_major),
                        run_sequence(op, backwards, is_time_major, true, merges ? 0 : 1)};
  if (merges) return op.set(op.emit.concat(results, 2));
  for (const int i : {0, 1}) op.set(results[i], i);
}

/// Each filter keeps its latest activations, and a unit adds up `rank` filters over that time.
void svdf(const Translation& op) {
  Emitter& emit = op.emit;
  const Dims& time = op.input_entry(2).traced_dims;
  const Index rank = op.options.integer(0);
  require(time.size() == 2 && rank > 0 && time[0] % rank == 0, "its time weights {} do not fit the rank {}", time,
          rank);
  const TensorEntry& state = op.input_entry(4);
  const Output old = emit.reshape(op.input(4), {-1, time[0], time[1]});
  const Output latest =
      quantized(emit, emit.reshape(DenseWeights(op, {1}, 0).multiply(emit, op.input(0)), {-1, time[0], 1}), state);
  const Output memory =
      emit.concat({emit.add("Slice", {old, emit.integers({0, 0, 1}), emit.integers({-1, -1, -1})}), latest}, 2);
  op.assign(4, emit.reshape(memory, state.traced_dims));
  const Output weighted = emit.add("Mul", {dequantized(emit, memory, state), op.real(2)});
  const Output sums = emit.reduce("Sum", emit.reshape(weighted, {-1, time[0] / rank, rank * time[1]}), 2, false);
  // LiteRT's kernel on integers ignores the activation.
  op.set_real(plus_if_any(emit, sums, parameter(op, 3)), op.input_entry(0).is_quantized() ? 0 : op.activation(1));
}

}  // namespace

void add_recurrent_layers(Translators& translators) {
  using Op = const Translation&;
  translators.insert({
      {"LSTM",
       [](Op op) {
         if (op.options.flag(3)) refuse_form("the basic kernel");
         run_one_step(op, lstm_cell(op, 1, 18, 20));
       }},
      {"UNIDIRECTIONAL_SEQUENCE_LSTM",
       [](Op op) {
         if (op.options.flag(5)) refuse_form("diagonal recurrent weights");
         op.set(run_sequence(op, lstm_cell(op, 1, 18, 20), op.options.flag(3)));
       }},
      {"BIDIRECTIONAL_SEQUENCE_LSTM",
       [](Op op) {
         if (op.has(39)) refuse_form("an auxiliary input");
         run_both_ways(op, lstm_cell(op, 1, 35, {}), lstm_cell(op, 18, 37, {}), op.options.flag(4, true),
                       op.options.flag(3));
       }},
      {"RNN", [](Op op) { run_one_step(op, simple_cell(op, 1, op.activation(0))); }},
      {"UNIDIRECTIONAL_SEQUENCE_RNN",
       [](Op op) { op.set(run_sequence(op, simple_cell(op, 1, op.activation(1)), op.options.flag(0))); }},
      {"BIDIRECTIONAL_SEQUENCE_RNN",
       [](Op op) {
         if (op.has(9)) refuse_form("an auxiliary input");
         run_both_ways(op, simple_cell(op, 1, op.activation(1)), simple_cell(op, 5, op.activation(1)),
                       op.options.flag(0), op.options.flag(2));
       }},
      {"SVDF", &svdf},
  });
}

}  // namespace runnel::detail::tflite
