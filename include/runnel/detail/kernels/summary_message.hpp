#pragma once

// Reads and writes TensorFlow's Summary messages. These functions are compiled in the library, since they need
// protozero.

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail {

struct SummaryHistogram {
  double min = 0;
  double max = 0;
  double count = 0;
  double sum = 0;
  double sum_of_squares = 0;
  std::vector<double> bucket_limits{};  // the upper end of each bucket
  std::vector<double> bucket_counts{};
};

/// One value of a Summary, as views of the bytes that it was read from.
struct SummaryValue {
  std::string_view tag;
  std::string_view message;
};

// Each of these two gives a Summary of one value. Two messages, one after the other, are a Summary of both values.
std::string scalar_summary_message(std::string_view tag, float value);
std::string histogram_summary_message(std::string_view tag, const SummaryHistogram& histogram);

std::vector<SummaryValue> read_summary_values(std::string_view message);
std::string summary_message(std::span<const SummaryValue> values);

}  // namespace runnel::detail
