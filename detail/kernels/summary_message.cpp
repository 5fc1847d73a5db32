#include <runnel/detail/kernels/summary_message.hpp>

#include "../formats/protobuf/message.hpp"
#include "../formats/tensorflow/summary.hpp"

#include <bit>
#include <cstdint>

namespace runnel::detail {

std::string scalar_summary_message(std::string_view tag, float value) { return encode_scalar_summary(tag, value); }

std::string histogram_summary_message(std::string_view tag, const SummaryHistogram& histogram) {
  constexpr FieldsOf field{Proto::histogram};
  MessageWriter writer;
  // Protobuf leaves out a field whose bits are all zero.
  const auto add = [&](std::uint32_t number, double value) {
    if (std::bit_cast<std::uint64_t>(value) != 0) writer.real(number, value);
  };
  add(field("min"), histogram.min);
  add(field("max"), histogram.max);
  add(field("num"), histogram.count);
  add(field("sum"), histogram.sum);
  add(field("sum_squares"), histogram.sum_of_squares);
  writer.reals(field("bucket_limit"), histogram.bucket_limits).reals(field("bucket"), histogram.bucket_counts);
  return encode_summary(tagged_value(tag).bytes(summary_field("histo"), writer.finish()).finish());
}

std::vector<SummaryValue> read_summary_values(std::string_view message) try {
  std::vector<SummaryValue> values;
  for (const std::string_view value : repeated_field(message, summary_values)) {
    values.push_back({bytes_field(value, summary_field("tag")), value});
  }
  return values;
} catch (const protozero::exception& problem) {
  fail(Code::invalid_argument, "an input is not a Summary message: {}", problem.what());
}

std::string summary_message(std::span<const SummaryValue> values) {
  MessageWriter writer;
  for (const SummaryValue& value : values) writer.bytes(summary_values, value.message);
  return writer.finish();
}

}  // namespace runnel::detail
