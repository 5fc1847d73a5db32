#pragma once

// The beam search of CTC, over a tree of prefixes. Probabilities are logarithms.

#include <runnel/core/shape.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <span>
#include <utility>
#include <vector>

namespace runnel::detail {

inline constexpr double log_of_zero = -std::numeric_limits<double>::infinity();

inline double log_add(double a, double b) {
  if (a == log_of_zero || b == log_of_zero) return a == log_of_zero ? b : a;
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

class PrefixSearch {
 public:
  /// At most, for each prefix that has been in the beam.
  static constexpr std::size_t bytes_of_a_prefix = 256;

  explicit PrefixSearch(Index width) : width_(width) {}

  Index prefix_count() const { return std::ssize(prefixes_); }

  /// Takes one step's probabilities, of which the last is the blank's.
  void advance(std::span<const double> classes) {
    const std::vector<Index> former = best();
    for (const Index id : former) prefixes_[id].before = prefixes_[id].now;
    for (const Index id : former) {
      Prefix& prefix = prefixes_[id];
      double in_label = prefix.now.in_label;
      if (id != root && prefixes_[prefix.parent].is_in_beam)
        in_label = log_add(in_label, leading(prefix.parent, prefix.label));
      prefix.now = {prefix.before.total() + classes.back(),
                    id == root ? log_of_zero : in_label + classes[prefix.label]};
    }
    std::ranges::make_heap(beam_, is_likelier());
    for (const Index id : former) {
      if (!would_enter(prefixes_[id].before.total())) continue;
      for (Index label = 0; label + 1 < std::ssize(classes); ++label) extend(id, label, classes[label]);
    }
  }

  /// The prefixes in the beam, the likeliest first.
  std::vector<Index> best() const {
    std::vector<Index> sorted = beam_;
    std::ranges::sort(sorted, is_likelier());
    return sorted;
  }

  double probability_of(Index id) const { return prefixes_[id].now.total(); }

  Dims labels_of(Index id) const {
    Dims labels;
    for (; id != root; id = prefixes_[id].parent) labels.push_back(prefixes_[id].label);
    return {labels.rbegin(), labels.rend()};
  }

 private:
  static constexpr Index root = 0;

  /// Of the paths that give a prefix, by whether they end in a blank or in its last label.
  struct Probability {
    double in_blank = log_of_zero;
    double in_label = log_of_zero;

    /// A NaN counts as impossible, so that prefixes can be sorted.
    double total() const {
      const double sum = log_add(in_blank, in_label);
      return std::isnan(sum) ? log_of_zero : sum;
    }
  };

  struct Prefix {
    Index parent;
    Index label;
    Probability now{};
    Probability before{};
    bool is_in_beam = false;
  };

  struct IsLikelier {
    const PrefixSearch* search;

    bool operator()(Index a, Index b) const {
      return std::pair(search->probability_of(a), b) > std::pair(search->probability_of(b), a);
    }
  };

  IsLikelier is_likelier() const { return {this}; }

  /// That of the paths after which `label` starts a new one. A repeated label needs a blank before it.
  double leading(Index id, Index label) const {
    const Prefix& prefix = prefixes_[id];
    return label == prefix.label ? prefix.before.in_blank : prefix.before.total();
  }

  bool would_enter(double probability) const {
    return probability > log_of_zero && (std::ssize(beam_) < width_ || probability > probability_of(beam_.front()));
  }

  void extend(Index parent, Index label, double of_label) {
    const auto known = children_.find({parent, label});
    if (known != children_.end() && prefixes_[known->second].is_in_beam) return;
    const double probability = leading(parent, label) + of_label;
    if (!would_enter(probability)) {
      // As in TensorFlow, a prefix that has just been pushed out of the beam, and is refused again, does not grow.
      if (known != children_.end()) prefixes_[known->second].before = {};
      return;
    }
    if (std::ssize(beam_) == width_) {
      std::ranges::pop_heap(beam_, is_likelier());
      prefixes_[beam_.back()].is_in_beam = false;
      beam_.pop_back();
    }
    const auto [child, is_new] = children_.try_emplace({parent, label}, prefix_count());
    if (is_new) prefixes_.push_back({parent, label});
    prefixes_[child->second].now = {log_of_zero, probability};
    prefixes_[child->second].is_in_beam = true;
    beam_.push_back(child->second);
    std::ranges::push_heap(beam_, is_likelier());
  }

  Index width_;
  std::vector<Prefix> prefixes_{{root, -1, {0, log_of_zero}, {}, true}};
  std::map<std::pair<Index, Index>, Index> children_;  // by their parents and labels
  std::vector<Index> beam_{root};                      // a heap, with the least likely in front
};

}  // namespace runnel::detail
