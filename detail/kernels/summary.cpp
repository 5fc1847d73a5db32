#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/kernels/cpu/summary.hpp>

#include "../formats/protobuf/message.hpp"
#include "../formats/tensorflow/summary.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <set>

namespace runnel {
namespace detail {
namespace {

std::vector<double> summarised_numbers(const Tensor& tensor) {
  std::vector<double> numbers;
  numbers.reserve(tensor.size());
  dispatch<dtypes::reals>(tensor.dtype(), [&]<class T>() {
    for (const T value : tensor.values<T>()) numbers.push_back(static_cast<double>(Computed<T>(value)));
  });
  return numbers;
}

/// TensorFlow's: on each side of zero, they grow by a tenth from 1e-12 to 1e20.
std::vector<double> bucket_limits() {
  std::vector<double> limits{0, std::numeric_limits<double>::lowest(), std::numeric_limits<double>::max()};
  for (double limit = 1e-12; limit < 1e20; limit *= 1.1) limits.insert(limits.end(), {-limit, limit});
  std::ranges::sort(limits);
  return limits;
}

std::string encode_histogram(const std::vector<double>& numbers) {
  const std::vector<double> limits = bucket_limits();
  std::vector<double> counts(limits.size());
  double least = limits.back();
  double most = limits.front();
  double sum = 0;
  double squares = 0;
  for (const double number : numbers) {
    require(detail::is_finite(number), "a histogram cannot hold {}", number);
    ++counts[std::upper_bound(limits.begin(), limits.end() - 1, number) - limits.begin()];
    least = std::min(least, number);
    most = std::max(most, number);
    sum += number;
    squares += number * number;
  }

  std::vector<double> kept_limits;
  std::vector<double> kept_counts;
  for (std::size_t i = 0; i < limits.size(); ++i) {
    if (counts[i] == 0 && i + 1 < limits.size() && counts[i + 1] == 0) continue;  // empty neighbours are one bucket
    kept_limits.push_back(limits[i]);
    kept_counts.push_back(counts[i]);
  }

  constexpr FieldsOf field{Proto::histogram};
  MessageWriter writer;
  const auto add = [&](std::uint32_t number, double value) {
    if (std::bit_cast<std::uint64_t>(value) != 0) writer.real(number, value);
  };
  add(field("min"), least);
  add(field("max"), most);
  add(field("num"), static_cast<double>(numbers.size()));
  add(field("sum"), sum);
  add(field("sum_squares"), squares);
  return writer.reals(field("bucket_limit"), kept_limits).reals(field("bucket"), kept_counts).finish();
}

}  // namespace
}  // namespace detail

std::vector<Tensor> Kernel<ops::ScalarSummary, Cpu>::compute(const Evaluation& op) {
  using namespace detail;
  const std::vector<double> numbers = summarised_numbers(op.input(1));
  std::string summary;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    summary += encode_scalar_summary(op.input(0).values<std::string>()[i], static_cast<float>(numbers[i]));
  }
  return {Tensor::scalar(summary)};
}

std::vector<Tensor> Kernel<ops::HistogramSummary, Cpu>::compute(const Evaluation& op) {
  using namespace detail;
  MessageWriter value = tagged_value(op.input(0).item<std::string>());
  value.bytes(summary_field("histo"), encode_histogram(summarised_numbers(op.input(1))));
  return {Tensor::scalar(encode_summary(value.finish()))};
}

std::vector<Tensor> Kernel<ops::MergeSummary, Cpu>::compute(const Evaluation& op) try {
  using namespace detail;
  MessageWriter merged;
  std::set<std::string_view> tags;
  std::size_t bytes = 0;
  for (int input = 0; input < op.input_count(); ++input) {
    op.budget().check_array(bytes += bytes_held_by(op.input(input)), 1);
    for (const std::string& summary : op.input(input).values<std::string>()) {
      for (const std::string_view value : repeated_field(summary, summary_values)) {
        const std::string_view tag = bytes_field(value, summary_field("tag"));
        require(tag.empty() || tags.insert(tag).second, "two summaries have the tag {}", quote(tag));
        merged.bytes(summary_values, value);
      }
    }
  }
  return {Tensor::scalar(merged.finish())};
} catch (const protozero::exception& problem) {
  fail(Code::invalid_argument, "an input is not a Summary message: {}", problem.what());
}

}  // namespace runnel
