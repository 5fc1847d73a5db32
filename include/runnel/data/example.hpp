#pragma once

// tf.train.Example, the message that most records hold.

#include <runnel/core/tensor.hpp>

#include <array>
#include <concepts>
#include <span>
#include <string>
#include <string_view>

namespace runnel {
namespace data {

/// What to read from an Example.
struct Feature {
  std::string key;
  /// float32, int64 or string.
  DType dtype = DType::invalid;
  /// If the first dimension is `unknown_dim`, it is as long as the feature is.
  PartialShape shape{};
  /// For an Example that lacks a feature of fixed shape. Without it, that is an error.
  Tensor fallback{};
};

}  // namespace data

namespace detail {
void parse_example(std::string_view bytes, std::span<const data::Feature* const> features, std::span<Tensor> results);
}  // namespace detail

namespace data {

/// A tensor for each feature.
///
///     const auto [pixels, label] = parse_example(record, Feature{"pixels", DType::float32, {28, 28}},
///                                                Feature{"label", DType::int64});
template <std::same_as<Feature>... Features>
std::array<Tensor, sizeof...(Features)> parse_example(std::string_view bytes, const Features&... features) {
  const std::array<const Feature*, sizeof...(Features)> wanted{&features...};
  std::array<Tensor, sizeof...(Features)> results;
  detail::parse_example(bytes, wanted, results);
  return results;
}

}  // namespace data
}  // namespace runnel
