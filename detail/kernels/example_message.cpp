#include <runnel/detail/kernels/example_message.hpp>

#include "../formats/protobuf/message.hpp"

#include <runnel/core/function_ref.hpp>

#include <array>
#include <cstdint>

namespace runnel::detail {
namespace {

/// Field 1 holds the features of an Example, the map of a Features or a FeatureLists message, the steps of a
/// FeatureList, and the values of a list.
constexpr std::uint32_t example_contents = 1;

ExampleFeature read_feature_message(std::string_view bytes) {
  constexpr std::array kinds = {DType::string, DType::float32, DType::int64};  // fields 1 to 3
  ExampleFeature feature;
  for (Message message(bytes); message.next();) {
    if (message.field() <= kinds.size()) {
      feature = {kinds[message.field() - 1], message.bytes()};
    } else {
      message.skip();
    }
  }
  return feature;
}

/// Bytes that are no Example are a wrong argument, and not a damaged file.
void read_example_bytes(Index row, FunctionRef<void()> read) {
  try {
    read();
  } catch (const protozero::exception& problem) {
    fail(Code::invalid_argument, "example {} is not a serialised Example: {}", row, problem.what());
  } catch (const Error& problem) {
    if (problem.code() != Code::data_loss) throw;
    fail(Code::invalid_argument, "example {} is not a serialised Example: a field has the wrong wire type", row);
  }
}

}  // namespace

std::optional<std::string_view> ExampleFeature::packed_floats(Index row) const {
  std::optional<std::string_view> floats;
  read_example_bytes(row, [&] {
    protozero::pbf_reader reader(list.data(), list.size());
    if (!reader.next() || reader.tag() != example_contents ||
        reader.wire_type() != protozero::pbf_wire_type::length_delimited)
      return;
    const protozero::data_view run = reader.get_view();
    if (dtype == DType::float32 && run.size() % sizeof(float) == 0 && !reader.next())
      floats.emplace(run.data(), run.size());
  });
  return floats;
}

template <class T>
void ExampleFeature::append_to(std::vector<T>& values, Index row) const {
  read_example_bytes(row, [&] {
    for (Message message(list); message.next();) {
      if (message.field() != example_contents) {
        message.skip();
      } else if constexpr (std::same_as<T, std::string>) {
        values.emplace_back(message.bytes());
      } else {
        message.append_numbers(values);
      }
    }
  });
}

template void ExampleFeature::append_to(std::vector<float>& values, Index row) const;
template void ExampleFeature::append_to(std::vector<Index>& values, Index row) const;
template void ExampleFeature::append_to(std::vector<std::string>& values, Index row) const;

void read_example_features(std::string_view example, Index row, ExampleFeatures& found) {
  read_example_bytes(row, [&] {
    for (const std::string_view features : repeated_field(example, example_contents)) {
      for (const std::string_view bytes : repeated_field(features, example_contents)) {
        const MapEntry entry(bytes);
        const auto wanted = found.find(entry.key);
        if (wanted != found.end()) wanted->second[row] = read_feature_message(entry.value);
      }
    }
  });
}

std::map<std::string_view, std::string_view> read_feature_lists(std::string_view example, Index row) {
  constexpr std::uint32_t feature_lists = 2;
  std::map<std::string_view, std::string_view> found;
  read_example_bytes(row, [&] {
    for (const std::string_view lists : repeated_field(example, feature_lists)) {
      for (const std::string_view bytes : repeated_field(lists, example_contents)) {
        const MapEntry entry(bytes);
        found[entry.key] = entry.value;
      }
    }
  });
  return found;
}

void append_feature_steps(std::string_view list, Index row, std::vector<ExampleFeature>& steps) {
  read_example_bytes(row, [&] {
    for (const std::string_view step : repeated_field(list, example_contents))
      steps.push_back(read_feature_message(step));
  });
}

}  // namespace runnel::detail
