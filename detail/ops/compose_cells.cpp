// The LSTM and GRU cells of <runnel/ops/recurrent.hpp>.

#include "expressions.hpp"

#include <runnel/ops/recurrent.hpp>

namespace runnel::detail::composing {
namespace {

/// The operands of an LSTM, from `x` on, with their shapes checked.
class BlockCell {
 public:
  enum class Gates : std::uint8_t { icfo, ifco };

  /// `x` has the rank 2, or 3 if it is a sequence.
  BlockCell(Composition& op, int rank, Gates gates) : op_(&op), gates_(gates) {
    const auto input = [&](std::size_t position) { return widened(op.input(position + op.inputs().size() - 8)); };
    x = of_rank(input(0), rank);
    const Expr features = size_along(x, rank - 1);
    const Expr units = size_along(of_rank(input(1), 2), 1);
    cs_prev = of_shape(input(1), "cs_prev", {size_along(x, rank - 2), units});
    h_prev = of_shape(input(2), "h_prev", {size_along(x, rank - 2), units});
    const Expr w = of_shape(input(3), "w", {features + units, units * 4});
    input_weights_ = rows_of(w, 2, 0, features);
    recurrent_weights_ = rows_of(w, 2, features, units);
    for (const char* name : {"wci", "wcf", "wco"})
      peepholes_.push_back(of_shape(input(4 + peepholes_.size()), name, {units}));
    bias_ = of_shape(input(7), "b", {units * 4});
  }

  /// The part of the gates that does not depend on the state, for one step or for many.
  Expr projected(const Expr& inputs) const {
    return make("BiasAdd", {make("BatchMatMulV2", {inputs, input_weights_}), bias_});
  }

  /// Returns i, cs, f, o, ci, co and h.
  Exprs step(const Expr& projection, const Expr& old_cs, const Expr& old_h) const {
    const Exprs sums = split_evenly(projection + make("MatMul", {old_h, recurrent_weights_}), 4, 1);
    const auto gate = [&](const Expr& sum, const Expr& cell, std::size_t peephole) {
      return make("Sigmoid", {op_->attribute<bool>("use_peephole") ? sum + cell * peepholes_[peephole] : sum});
    };
    const bool is_icfo = gates_ == Gates::icfo;
    const Expr i = gate(sums[0], old_cs, 0);
    const Expr f = gate(is_icfo ? sums[2] + op_->attribute<float>("forget_bias") : sums[1], old_cs, 1);
    const Expr ci = make("Tanh", {sums[is_icfo ? 1 : 2]});
    Expr cs = ci * i + old_cs * f;
    if (const auto clip = op_->attribute<float>("cell_clip"); clip > 0) cs = clamped(cs, -clip, clip);
    const Expr o = gate(sums[3], cs, 2);
    const Expr co = make("Tanh", {cs});
    return {i, cs, f, o, ci, co, co * o};
  }

  Expr x;
  Expr cs_prev;
  Expr h_prev;

 private:
  const Composition* op_;
  Gates gates_;
  Expr input_weights_;
  Expr recurrent_weights_;
  Exprs peepholes_;
  Expr bias_;
};

void compose_block_lstm(Composition& op, BlockCell::Gates gates) {
  const BlockCell cell(op, 3, gates);
  const Expr times = size_along(cell.x, 0);
  const Expr wanted = of_rank(op.input(0), 0);
  check(both(at_most(0, wanted), at_most(wanted, cast(times, DType::int64))),
        "seq_len_max must be between 0 and the length of x", {wanted, times});
  const Expr length = cast(wanted, DType::int32);

  const auto step = [&](const Expr& /*time*/, const Expr& projection, const Exprs& states) {
    const Exprs outputs = cell.step(projection, states[0], states[1]);
    return Scanned{{outputs[1], outputs[6]}, outputs};
  };
  Exprs outputs =
      scan(cell.projected(rows_of(cell.x, 3, 0, length)), length, {cell.cs_prev, cell.h_prev}, 7, step).outputs;
  const Expr paddings = reshaped(vector_of(op, {0, times - length, 0, 0, 0, 0}), {3, 2});
  for (Expr& output : outputs) output = make("Pad", {output, paddings});
  set_narrowed_outputs(op, outputs);
}

}  // namespace
}  // namespace runnel::detail::composing

namespace runnel::ops {

void LSTMBlockCell::compose(detail::Composition& op) {
  using namespace detail::composing;
  const BlockCell cell(op, 2, BlockCell::Gates::icfo);
  set_narrowed_outputs(op, cell.step(cell.projected(cell.x), cell.cs_prev, cell.h_prev));
}

void BlockLSTM::compose(detail::Composition& op) {
  using namespace detail::composing;
  compose_block_lstm(op, BlockCell::Gates::icfo);
}

void BlockLSTMV2::compose(detail::Composition& op) {
  using namespace detail::composing;
  compose_block_lstm(op, BlockCell::Gates::ifco);
}

void GRUBlockCell::compose(detail::Composition& op) {
  using namespace detail::composing;
  const auto input = [&](std::size_t position) { return widened(op.input(position)); };
  const Expr x = of_rank(input(0), 2);
  const Expr old_h = of_rank(input(1), 2);
  const Expr units = size_along(old_h, 1);
  const auto dense = [&](const Expr& state, const Expr& weights, const Expr& bias) {
    return make("BiasAdd", {make("MatMul", {joined({x, state}, 1), weights}), bias});
  };
  const Exprs gates =
      split_evenly(make("Sigmoid", {dense(old_h, input(2), of_shape(input(4), "b_ru", {units * 2}))}), 2, 1);
  const Expr c = make("Tanh", {dense(old_h * gates[0], input(3), of_shape(input(5), "b_c", {units}))});
  set_narrowed_outputs(op, {gates[0], gates[1], c, gates[1] * (old_h - c) + c});
}

}  // namespace runnel::ops
