#pragma once

// Reads tf.train.Example messages. These functions are compiled in the library, since they need protozero. Each takes
// the row of the example in its batch, to name it in the InvalidArgument error for bytes that are no Example.

#include <runnel/core/dtype.hpp>
#include <runnel/core/shape.hpp>

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail {

/// A Feature message, whose values are not decoded yet. Its dtype is invalid if it is absent, or holds no list.
struct ExampleFeature {
  DType dtype = DType::invalid;
  std::string_view list;

  /// The floats themselves, which may not be aligned, if the list is one packed run of them as writers make it.
  std::optional<std::string_view> packed_floats(Index row) const;
  /// `T` is `float`, `Index` or `std::string`.
  template <class T>
  void append_to(std::vector<T>& values, Index row) const;
};

/// For each key that is wanted, its feature in each example of a batch.
using ExampleFeatures = std::map<std::string_view, std::vector<ExampleFeature>>;

/// Fills in one row of `found`. If the example has a key twice, the later feature counts.
void read_example_features(std::string_view example, Index row, ExampleFeatures& found);

/// The FeatureList messages of a SequenceExample, by their keys. Of two with one key, the later counts.
std::map<std::string_view, std::string_view> read_feature_lists(std::string_view example, Index row);
/// Appends the feature of each step of a FeatureList.
void append_feature_steps(std::string_view list, Index row, std::vector<ExampleFeature>& steps);

}  // namespace runnel::detail
