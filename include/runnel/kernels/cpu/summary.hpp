#pragma once

#include <runnel/detail/kernels/summary_message.hpp>
#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/summary.hpp>

#include <algorithm>
#include <limits>
#include <set>
#include <string>
#include <vector>

namespace runnel {
namespace detail {

template <class Lazy = void>
std::vector<double> summarised_numbers(const Tensor& tensor) {
  std::vector<double> numbers;
  numbers.reserve(tensor.size());
  dispatch<dtypes::reals>(tensor.dtype(), [&]<class T>() {
    for (const T value : tensor.values<T>()) numbers.push_back(static_cast<double>(Computed<T>(value)));
  });
  return numbers;
}

/// The limits that TensorFlow uses: on each side of zero, they grow by a tenth from 1e-12 to 1e20.
template <class Lazy = void>
std::vector<double> histogram_bucket_limits() {
  std::vector<double> limits{0, std::numeric_limits<double>::lowest(), std::numeric_limits<double>::max()};
  for (double limit = 1e-12; limit < 1e20; limit *= 1.1) limits.insert(limits.end(), {-limit, limit});
  std::ranges::sort(limits);
  return limits;
}

template <class Lazy = void>
SummaryHistogram histogram_of(const std::vector<double>& numbers) {
  const std::vector<double> limits = histogram_bucket_limits();
  std::vector<double> counts(limits.size());
  SummaryHistogram histogram{.min = limits.back(), .max = limits.front(), .count = static_cast<double>(numbers.size())};
  for (const double number : numbers) {
    require(detail::is_finite(number), "a histogram cannot hold {}", number);
    ++counts[std::upper_bound(limits.begin(), limits.end() - 1, number) - limits.begin()];
    histogram.min = std::min(histogram.min, number);
    histogram.max = std::max(histogram.max, number);
    histogram.sum += number;
    histogram.sum_of_squares += number * number;
  }
  for (std::size_t i = 0; i < limits.size(); ++i) {
    if (counts[i] == 0 && i + 1 < limits.size() && counts[i + 1] == 0) continue;  // empty neighbours are one bucket
    histogram.bucket_limits.push_back(limits[i]);
    histogram.bucket_counts.push_back(counts[i]);
  }
  return histogram;
}

}  // namespace detail

template <>
struct Kernel<ops::ScalarSummary, Cpu> {
  template <class Lazy = void>
  static std::vector<Tensor> compute(const Evaluation& op) {
    const std::vector<double> numbers = detail::summarised_numbers(op.input(1));
    std::string summary;
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      summary += detail::scalar_summary_message(op.input(0).values<std::string>()[i], static_cast<float>(numbers[i]));
    }
    return {Tensor::scalar(summary)};
  }
};

template <>
struct Kernel<ops::HistogramSummary, Cpu> {
  template <class Lazy = void>
  static std::vector<Tensor> compute(const Evaluation& op) {
    const detail::SummaryHistogram histogram = detail::histogram_of(detail::summarised_numbers(op.input(1)));
    return {Tensor::scalar(detail::histogram_summary_message(op.input(0).item<std::string>(), histogram))};
  }
};

template <>
struct Kernel<ops::MergeSummary, Cpu> {
  template <class Lazy = void>
  static std::vector<Tensor> compute(const Evaluation& op) {
    std::vector<detail::SummaryValue> merged;
    std::set<std::string_view> tags;
    std::size_t bytes = 0;
    for (int input = 0; input < op.input_count(); ++input) {
      detail::internals(op).budget().check_array(bytes += detail::bytes_held_by(op.input(input)), 1);
      for (const std::string& summary : op.input(input).values<std::string>()) {
        for (const detail::SummaryValue& value : detail::read_summary_values(summary)) {
          require(value.tag.empty() || tags.insert(value.tag).second, "two summaries have the tag {}",
                  detail::quote(value.tag));
          merged.push_back(value);
        }
      }
    }
    return {Tensor::scalar(detail::summary_message(merged))};
  }
};

}  // namespace runnel
