#pragma once

#include <runnel/detail/core/loop_nest.hpp>
#include <runnel/detail/kernels/index_input.hpp>
#include <runnel/detail/kernels/lines.hpp>
#include <runnel/detail/kernels/measure_loops.hpp>
#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/kernels/cpu/cast.hpp>
#include <runnel/kernels/cpu/reduce.hpp>
#include <runnel/kernels/cpu/unary.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/loss.hpp>

#include <algorithm>
#include <cmath>
#include <complex>
#include <concepts>
#include <numeric>
#include <span>

namespace runnel {
namespace detail {

/// The softmax of a row, and what it takes to give any class's negative logarithm without underflow.
template <class T>
class RowSoftmax {
 public:
  /// Writes the softmax of `logits` to `shares`, which may be the same memory.
  RowSoftmax(UnaryLoop exp, const T* logits, T* shares, Index count) : top_(fold_line<ops::Max, T>(logits, count)) {
    std::transform(logits, logits + count, shares, [this](T logit) { return logit - top_; });
    exp({shares, shares, count});
    const T total = fold_line<Summing, T>(shares, count);
    std::transform(shares, shares + count, shares, [total](T power) { return power / total; });
    log_total_ = std::log(total);
  }

  T surprise(T logit) const { return log_total_ - (logit - top_); }

 private:
  T top_;
  T log_total_;
};

/// Whether fewer than `k` of the scores are above this one, and all are finite.
inline bool ranks_within(std::span<const float> scores, float own, Index k) {
  constexpr std::size_t part = 256;  // has no branch, so that it is vectorised
  Index above = 0;
  for (std::size_t first = 0; first < scores.size() && above < k; first += part) {
    int higher = 0;
    int unusable = 0;
    for (const float score : scores.subspan(first, std::min(part, scores.size() - first))) {
      higher += int{score > own};
      unusable += int{is_nan(score * 0)};
    }
    if (unusable > 0) return false;
    above += higher;
  }
  return above < k;
}

template <class T>
double square_of_size(T x) {
  return std::norm(static_cast<std::conditional_t<Complex<T>, std::complex<double>, double>>(x));
}

template <class T>
SquareSumLoop<T> square_sum_for([[maybe_unused]] InstructionSet instructions) {
  if constexpr (std::floating_point<T>) {
    return vector_square_sum<T>(instructions);
  } else {
    return [](const T* x, Index count) {
      return std::accumulate(x, x + count, 0.0, [](double total, T next) { return total + square_of_size(next); });
    };
  }
}

}  // namespace detail

template <>
struct Kernel<ops::SoftmaxCrossEntropyWithLogits, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    const Index rows = op.output_shape(1)[0];
    const Index classes = op.output_shape(1)[1];
    const Dims logit_strides = detail::broadcast_strides(op.shape(0).dims(), 2);
    const Dims label_strides = detail::broadcast_strides(op.shape(1).dims(), 2);
    return op.dispatch<ops::SoftmaxCrossEntropyWithLogits::types>([&]<class T>() {
      return [=, exp = detail::unary_loop<ops::Exp, T>(op.instruction_set())](const Call& call) {
        StopCheck stop = call.stop_check();
        for (Index row = 0; row < rows; ++row, stop.after(classes)) {
          const T* logits = call.input<T>(0) + row * logit_strides[0];
          const T* labels = call.input<T>(1) + row * label_strides[0];
          T* gradient = call.output<T>(1) + row * classes;
          for (Index c = 0; c < classes; ++c) gradient[c] = logits[c * logit_strides[1]];
          const detail::RowSoftmax<T> softmax(exp, gradient, gradient, classes);
          double loss = 0;
          for (Index c = 0; c < classes; ++c) {
            loss += labels[c * label_strides[1]] * softmax.surprise(logits[c * logit_strides[1]]);
            gradient[c] -= labels[c * label_strides[1]];
          }
          call.output<T>(0)[row] = static_cast<T>(loss);
        }
      };
    });
  }
};

template <>
struct Kernel<ops::SparseSoftmaxCrossEntropyWithLogits, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    const detail::IndexInput labels(op, 1);
    const Index classes = op.shape(0)[1];
    return op.dispatch<ops::SparseSoftmaxCrossEntropyWithLogits::types>([&]<class T>() {
      return [=, exp = detail::unary_loop<ops::Exp, T>(op.instruction_set())](const Call& call) {
        StopCheck stop = call.stop_check();
        for (Index row = 0; row < labels.size(); ++row, stop.after(classes)) {
          const Index label = labels(call, row);
          require(label >= 0 && label < classes, "the label {} is outside [0, {})", label, classes);
          const T* logits = call.input<T>(0) + row * classes;
          T* gradient = call.output<T>(1) + row * classes;
          call.output<T>(0)[row] = detail::RowSoftmax<T>(exp, logits, gradient, classes).surprise(logits[label]);
          gradient[label] -= 1;
        }
      };
    });
  }
};

/// A target that is no class, or a row with a score that is not finite, counts as a miss.
template <std::derived_from<ops::InTopK> Op>
struct Kernel<Op, Cpu> {
  static Launch bind(Binding& op) {
    const Index k = op.input_count() > 2 ? op.integer(2) : op.attribute<Index>("k");
    return [k, targets = detail::IndexInput(op, 1), classes = op.shape(0)[1]](const Call& call) {
      StopCheck stop = call.stop_check();
      for (Index row = 0; row < targets.size(); ++row, stop.after(classes)) {
        const float* scores = call.input<float>(0) + row * classes;
        const Index target = targets(call, row);
        call.output<bool>()[row] =
            target >= 0 && target < classes && detail::ranks_within({scores, scores + classes}, scores[target], k);
      }
    };
  }
};

template <>
struct Kernel<ops::L2Loss, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return op.dispatch<ops::L2Loss::types>([&]<class T>() {
      return [size = op.shape(0).size(), sum = detail::square_sum_for<T>(op.instruction_set())](const Call& call) {
        double total = 0;
        call.stop_check().in_ranges(
            size, [&](Index first, Index last) { total += sum(call.input<T>(0) + first, last - first); });
        *call.output<T>() = static_cast<T>(total / 2);
      };
    });
  }
};

template <>
struct Kernel<ops::EuclideanNorm, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    const Index results = op.output_shape().size();
    const detail::LoopNest<2> nest = detail::reduction_nest(op);
    const Scratch<double> totals = op.scratch<double>(results);
    return op.dispatch<ops::EuclideanNorm::types>([&]<class T>() {
      return [=, sum = detail::square_sum_for<T>(op.instruction_set()),
              instructions = op.instruction_set()](const Call& call) {
        std::fill_n(call[totals], results, 0);
        StopCheck stop = call.stop_check();
        if (nest.columns.strides[1] == 0) {
          nest.for_each_row([&](const detail::LoopNest<2>::Offsets& at) {
            stop.in_ranges(nest.columns.size, [&](Index first, Index last) {
              call[totals][at[1]] += sum(call.input<T>(0) + at[0] + first, last - first);
            });
          });
        } else {
          detail::run_widest_for<T>(instructions, [&] {
            for (Index block = 0; block < nest.blocks(); ++block) {
              const auto [first, result] = nest.block_start(block);
              detail::fold_columns<detail::Summing>(call.input<T>(0) + first, nest.rows.size, nest.columns.size,
                                                    call[totals] + result, stop,
                                                    [](T x) { return detail::square_of_size(x); });
            }
          });
        }
        std::transform(call[totals], call[totals] + results, call.output<T>(),
                       [](double total) { return detail::convert<T>(std::sqrt(total)); });
      };
    });
  }
};

}  // namespace runnel
