#pragma once

// Losses, norms and measures of accuracy.

#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/detail/ops/gradient_tools.hpp>
#include <runnel/ops/op.hpp>
#include <runnel/ops/reduce.hpp>

#include <cmath>
#include <limits>

namespace runnel {
namespace detail {

/// The shape of the logits in input 0, which must have a row for each label in input 1.
inline PartialShape checked_logits_shape(Inference& op) {
  const PartialShape scores = op.shape(0, 2);
  const PartialShape labels = op.shape(1, 1);
  require(compatible(scores[0], labels[0]), "labels of shape {} do not fit scores of shape {}", labels, scores);
  return {merge_dims(labels[0], scores[0]), scores[1]};
}

/// The gradient rule of a cross entropy. The op's output 1 is already the gradient of its loss, and a gradient flows
/// back into that output only in a second derivative.
void pass_to_logits(auto& op) {
  op.pass_summed(0, expand_dims(op.dy(0), -1) * op.output(1));
  if (!op.has_dy(1)) return;
  const auto shares = softmax(broadcast_to(op.input(0), shape_of(op.output(1))));
  op.pass_summed(0, (op.dy(1) - reduce_sum(op.dy(1) * shares, -1, true)) * shares);
}

}  // namespace detail

namespace ops {

struct SoftmaxCrossEntropyWithLogits {
  static constexpr std::string_view name = "SoftmaxCrossEntropyWithLogits";
  static constexpr std::string_view signature = "features: T, labels: T -> loss: T, backprop: T";
  static constexpr DTypeSet types = dtypes::floats;
  static void infer(Inference& op) {
    PartialShape both = detail::broadcast(op.shape(0), op.shape(1));
    if (!both.has_rank()) both = PartialShape::of_rank(2);
    require(both.rank() == 2, "the logits {} and the labels {} must broadcast to a matrix", op.shape(0), op.shape(1));
    op.set_output(0, {both[0]});
    op.set_output(1, both);
  }
  /// As in TensorFlow, each row of labels is taken to add up to 1.
  static void gradient(auto& op) {
    detail::pass_to_logits(op);
    if (!op.needs(1)) return;
    const auto logits = broadcast_to(op.input(0), shape_of(op.output(1)));
    op.pass_summed(1, -expand_dims(op.dy(0), -1) * log_softmax(logits) - op.dy(1));
  }
};

struct SparseSoftmaxCrossEntropyWithLogits {
  static constexpr std::string_view name = "SparseSoftmaxCrossEntropyWithLogits";
  static constexpr std::string_view signature = "features: T, labels: Tlabels -> loss: T, backprop: T";
  static constexpr DTypeSet types = dtypes::floats;
  static void infer(Inference& op) {
    const PartialShape logits = detail::checked_logits_shape(op);
    require(logits[1] != 0, "there must be at least one class");
    op.set_output(0, {logits[0]});
    op.set_output(1, logits);
  }
  static void gradient(auto& op) { detail::pass_to_logits(op); }
};

struct InTopK {
  static constexpr std::string_view name = "InTopK";
  static constexpr std::string_view signature = "predictions: float32, targets: T -> precision: bool";
  static constexpr DTypeSet types = dtypes::indices;
  static void infer(Inference& op) { op.set_output({detail::checked_logits_shape(op)[0]}); }
};

struct InTopKV2 : InTopK {
  static constexpr std::string_view name = "InTopKV2";
  static constexpr std::string_view signature = "predictions: float32, targets: T, k: T -> precision: bool";
  static void infer(Inference& op) {
    op.shape(2, 0);
    InTopK::infer(op);
  }
};

struct L2Loss {
  static constexpr std::string_view name = "L2Loss";
  static constexpr std::string_view signature = "t: T -> output: T";
  static constexpr DTypeSet types = dtypes::floats;
  static void infer(Inference& op) { op.set_output({}); }
  static void gradient(auto& op) { op.pass(0, op.input() * op.dy()); }
};

struct EuclideanNorm {
  static constexpr std::string_view name = "EuclideanNorm";
  static constexpr std::string_view signature = detail::AxisFold::signature;
  static constexpr DTypeSet types = dtypes::numbers;
  static Attributes defaults() { return detail::AxisFold::defaults(); }
  static void infer(Inference& op) { detail::AxisFold::infer(op); }
  static void gradient(auto& op) {
    op.pass(0,
            op.input() * detail::AxisFold::with_kept_dims(op, detail::without_imaginary_part(op.dy()) / op.output()));
  }
};

struct CumulativeLogsumexp : detail::Scan {
  static constexpr std::string_view name = "CumulativeLogsumexp";
  static constexpr DTypeSet types = dtypes::floats;
  template <class T>
  static T identity() {
    return detail::lowest<T>();
  }
  template <class T>
  static T combine(T x, T y) {
    const T top = detail::larger(x, y);
    return detail::is_infinite(top) ? top : top + std::log1p(std::exp(detail::smaller(x, y) - top));
  }
  /// The sums are of logarithms, so that nothing overflows. The positive and the negative gradients each have their
  /// own.
  static void gradient(auto& op) {
    const Attributes against{{"exclusive", op.template attribute<bool>("exclusive")},
                             {"reverse", !op.template attribute<bool>("reverse")}};
    const auto through = [&](const auto& dy) {
      const auto terms = where(dy > 0, log(dy) - op.output(), -std::numeric_limits<double>::infinity());
      return exp(op.input() + op.make(name, {terms, op.input(1)}, against));
    };
    op.pass(0, through(op.dy()) - through(-op.dy()));
  }
};

}  // namespace ops

namespace detail {
using LossOps = OpList<ops::SoftmaxCrossEntropyWithLogits, ops::SparseSoftmaxCrossEntropyWithLogits, ops::InTopK,
                       ops::InTopKV2, ops::L2Loss, ops::EuclideanNorm, ops::CumulativeLogsumexp>;
}  // namespace detail
}  // namespace runnel
