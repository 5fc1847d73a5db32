#pragma once

#include <runnel/detail/kernels/prefix_search.hpp>
#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/detail/ops/operand_tools.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/ctc.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace runnel {
namespace detail {

/// The logits of a CTC op, and the lengths of its sequences.
class LogitSequences {
 public:
  LogitSequences(const Evaluation& op, int lengths) : logits_(op.input(0)), lengths_(to_integers(op.input(lengths))) {
    for (const Index length : lengths_)
      require(length >= 0 && length <= logits_.shape()[0], "a length of {} is outside [0, {}]", length,
              logits_.shape()[0]);
  }

  Index count() const { return std::ssize(lengths_); }
  Index classes() const { return logits_.shape()[2]; }
  Index length(Index sequence) const { return lengths_[sequence]; }
  Index position(Index sequence, Index step) const { return (step * count() + sequence) * classes(); }

  std::vector<double> logits(Index sequence, Index step) const {
    return dispatch<complex_parts, std::vector<double>>(logits_.dtype(), [&]<class T>() {
      const std::span<const T> row = logits_.values<T>().subspan(position(sequence, step), classes());
      return std::vector<double>(row.begin(), row.end());
    });
  }

  /// The first of the likeliest classes, and its logit.
  std::pair<Index, double> best(Index sequence, Index step) const {
    return dispatch<complex_parts, std::pair<Index, double>>(logits_.dtype(), [&]<class T>() {
      const std::span<const T> row = logits_.values<T>().subspan(position(sequence, step), classes());
      T most = row[0];
      for (const T logit : row) most = std::max(most, logit);  // which needs no branch, unlike a search for its place
      return std::pair<Index, double>(is_nan(most) ? 0 : std::ranges::find(row, most) - row.begin(), most);
    });
  }

  std::vector<double> log_probabilities(Index sequence, Index step) const {
    std::vector<double> row = logits(sequence, step);
    const double most = std::ranges::max(row);
    double sum = 0;
    for (const double logit : row) sum += std::exp(logit - most);
    for (double& logit : row) logit -= most + std::log(sum);
    return row;
  }

 private:
  Tensor logits_;
  Dims lengths_;
};

inline void set_real(Tensor& tensor, Index position, double value) {
  dispatch<complex_parts>(tensor.dtype(),
                          [&]<class T>() { tensor.mutable_values<T>()[position] = static_cast<T>(value); });
}

inline void merge_repeats(Dims& labels) { labels.erase(std::unique(labels.begin(), labels.end()), labels.end()); }

/// `paths[i][j]` is the `i`th best path of the `j`th sequence.
inline std::vector<Tensor> decoded_outputs(const std::vector<std::vector<Dims>>& paths, const Tensor& scores) {
  std::vector<Tensor> outputs(3 * paths.size());
  for (std::size_t path = 0; path < paths.size(); ++path) {
    Dims indices;
    Dims values;
    Dims shape{0, 0};
    for (const Dims& labels : paths[path]) {
      for (Index i = 0; i < std::ssize(labels); ++i) indices.insert(indices.end(), {shape[0], i});
      values.insert(values.end(), labels.begin(), labels.end());
      shape = {shape[0] + 1, std::max(shape[1], std::ssize(labels))};
    }
    outputs[path] = index_tensor(DType::int64, {std::ssize(values), 2}, indices);
    outputs[paths.size() + path] = index_vector(DType::int64, values);
    outputs[2 * paths.size() + path] = index_vector(DType::int64, shape);
  }
  outputs.push_back(scores);
  return outputs;
}

/// The forward and backward sums over the alignments of one sequence. Its states are its labels, with a blank before
/// and after each.
class Alignments {
 public:
  Alignments(const Dims& labels, Index blank, bool merges) : blank_(blank), merges_(merges), states_{blank} {
    for (const Index label : labels) states_.insert(states_.end(), {label, blank});
  }

  /// Returns the loss, and turns each step's log probabilities into the gradient of its logits.
  double differentiate(std::vector<std::vector<double>>& steps, StopCheck& stop) {
    const std::vector<std::vector<double>> forward = arrivals(steps, stop);
    std::ranges::reverse(states_);
    std::ranges::reverse(steps);
    const std::vector<std::vector<double>> backward = arrivals(steps, stop);
    std::ranges::reverse(states_);
    std::ranges::reverse(steps);

    const auto through = [&](std::size_t step, std::size_t state) {
      return forward[step][state] + steps[step][states_[state]] + backward.rbegin()[step].rbegin()[state];
    };
    double total = log_of_zero;
    for (std::size_t state = 0; state < states_.size(); ++state) total = log_add(total, through(0, state));
    for (std::size_t step = 0; step < steps.size(); ++step) {
      std::vector<double> gradient(steps[step].size());
      std::ranges::transform(steps[step], gradient.begin(), [](double logarithm) { return std::exp(logarithm); });
      for (std::size_t state = 0; state < states_.size() && total != log_of_zero; ++state)
        gradient[states_[state]] -= std::exp(through(step, state) - total);
      steps[step] = std::move(gradient);
    }
    return -total;
  }

 private:
  /// For each step and state, the log probability of all the steps before that lead there.
  std::vector<std::vector<double>> arrivals(const std::vector<std::vector<double>>& steps, StopCheck& stop) const {
    std::vector sums(steps.size(), std::vector(states_.size(), log_of_zero));
    std::fill_n(sums[0].begin(), std::min<std::size_t>(states_.size(), 2), 0);
    for (std::size_t step = 1; step < steps.size(); ++step, stop.after(std::ssize(states_))) {
      const auto from = [&](std::size_t state) { return sums[step - 1][state] + steps[step - 1][states_[state]]; };
      for (std::size_t state = 0; state < states_.size(); ++state) {
        const bool is_blank = states_[state] == blank_;
        double sum = merges_ || is_blank ? from(state) : log_of_zero;
        if (state >= 1) sum = log_add(sum, from(state - 1));
        if (state >= 2 && !is_blank && (!merges_ || states_[state] != states_[state - 2]))
          sum = log_add(sum, from(state - 2));
        sums[step][state] = sum;
      }
    }
    return sums;
  }

  Index blank_;
  bool merges_;
  Dims states_;
};

}  // namespace detail

template <>
struct Kernel<ops::CTCGreedyDecoder, Cpu> {
  template <class Lazy = void>
  static std::vector<Tensor> compute(const Evaluation& op) {
    const detail::LogitSequences sequences(op, 1);
    const auto given = op.attribute<Index>("blank_index");
    require(given >= -sequences.classes() && given < sequences.classes(), "blank_index is {}, but there are {} classes",
            given, sequences.classes());
    const Index blank = given < 0 ? given + sequences.classes() : given;
    Tensor scores(op.output_dtype(3), {sequences.count(), 1});
    std::vector<Dims> decoded(sequences.count());
    StopCheck stop = op.stop_check();
    for (Index i = 0; i < sequences.count(); ++i) {
      double score = 0;
      for (Index step = 0; step < sequences.length(i); ++step, stop.after(sequences.classes())) {
        const auto [label, logit] = sequences.best(i, step);
        decoded[i].push_back(label);
        score -= logit;
      }
      if (op.attribute<bool>("merge_repeated")) detail::merge_repeats(decoded[i]);
      std::erase(decoded[i], blank);
      detail::set_real(scores, i, score);
    }
    return detail::decoded_outputs({decoded}, scores);
  }
};

template <>
struct Kernel<ops::CTCBeamSearchDecoder, Cpu> {
  template <class Lazy = void>
  static std::vector<Tensor> compute(const Evaluation& op) {
    const detail::LogitSequences sequences(op, 1);
    const auto count = op.attribute<Index>("top_paths");
    Tensor scores = detail::uninitialized_result(op, op.input(0).dtype(), {sequences.count(), count});
    std::vector<std::vector<Dims>> paths(count);
    StopCheck stop = op.stop_check();
    for (Index i = 0; i < sequences.count(); ++i) {
      detail::PrefixSearch search(op.attribute<Index>("beam_width"));
      for (Index step = 0; step < sequences.length(i); ++step) {
        const Index most_new = std::min(search.prefix_count(), op.attribute<Index>("beam_width")) * sequences.classes();
        detail::internals(op).budget().check_array(search.prefix_count() + most_new, search.bytes_of_a_prefix);
        search.advance(sequences.log_probabilities(i, step));
        stop.after(most_new);
      }
      const std::vector<Index> best = search.best();
      require(std::ssize(best) >= count, "top_paths is {}, but sequence {} has only {}", count, i, best.size());
      for (Index path = 0; path < count; ++path) {
        Dims& labels = paths[path].emplace_back(search.labels_of(best[path]));
        if (op.attribute<bool>("merge_repeated")) detail::merge_repeats(labels);
        detail::set_real(scores, i * count + path, search.probability_of(best[path]));
      }
    }
    return detail::decoded_outputs(paths, scores);
  }
};

template <>
struct Kernel<ops::CTCLoss, Cpu> {
  template <class Lazy = void>
  static std::vector<Tensor> compute(const Evaluation& op) {
    const detail::LogitSequences sequences(op, 3);
    std::vector<Dims> all_labels = labels_of(op, sequences);
    const detail::MemoryBudget& budget = detail::internals(op).budget();
    Tensor losses(op.output_dtype(), {sequences.count()});
    Tensor gradient = budget.zeros(op.output_dtype(), op.input(0).shape());
    StopCheck stop = op.stop_check();
    for (Index i = 0; i < sequences.count(); ++i) {
      Dims& labels = all_labels[i];
      const Index length = sequences.length(i);
      const bool is_too_long = std::ssize(labels) > length;
      if (is_too_long && op.attribute<bool>("ignore_longer_outputs_than_inputs")) continue;
      require(!is_too_long, "sequence {} has {} labels, but only {} steps", i, labels.size(), length);
      if (length == 0) continue;
      if (op.attribute<bool>("preprocess_collapse_repeated")) detail::merge_repeats(labels);
      const detail::Reservation working =
          budget.reserve_array(length, sizeof(double) * (sequences.classes() + 4 * labels.size() + 2));
      std::vector<std::vector<double>> steps(length);
      for (Index step = 0; step < length; ++step) steps[step] = sequences.log_probabilities(i, step);
      detail::Alignments alignments(labels, sequences.classes() - 1, op.attribute<bool>("ctc_merge_repeated"));
      detail::set_real(losses, i, alignments.differentiate(steps, stop));
      for (Index step = 0; step < length; ++step) {
        for (Index c = 0; c < sequences.classes(); ++c)
          detail::set_real(gradient, sequences.position(i, step) + c, steps[step][c]);
      }
    }
    return {losses, gradient};
  }

 private:
  /// Labels from the blank's number on may pad the end of a sequence.
  static std::vector<Dims> labels_of(const Evaluation& op, const detail::LogitSequences& sequences) {
    const std::span<const Index> indices = op.input(1).values<Index>();
    const std::span<const std::int32_t> values = op.input(2).values<std::int32_t>();
    std::vector<Dims> all(sequences.count());
    std::pair<Index, Index> last{-1, 0};
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::pair at(indices[2 * i], indices[2 * i + 1]);
      require(at > last && at.first >= 0 && at.first < sequences.count() && at.second >= 0,
              "the index [{}, {}] of a label is out of order or out of range", at.first, at.second);
      all[at.first].push_back(values[i]);
      last = at;
    }
    const auto is_label = [&](Index label) { return label < sequences.classes() - 1; };
    for (Dims& labels : all) {
      require(!labels.empty(), "sequence {} has no labels", &labels - all.data());
      require(
          std::ranges::is_partitioned(labels, is_label) && std::ranges::none_of(labels, [](Index x) { return x < 0; }),
          "the labels {} must be in [0, {})", labels, sequences.classes() - 1);
      labels.erase(std::ranges::partition_point(labels, is_label), labels.end());
    }
    return all;
  }
};

}  // namespace runnel
