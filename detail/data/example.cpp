#include <runnel/data/example.hpp>

#include <runnel/detail/kernels/example_columns.hpp>

#include <algorithm>
#include <vector>

namespace runnel::detail {
namespace {

Tensor typed_feature(const data::Feature& feature, std::span<const ExampleFeature> found) {
  const auto& [key, dtype, shape, fallback] = feature;
  const bool varies = ExampleLayout::is_padded(shape);
  if (!ExampleLayout::value_types.contains(dtype) || !shape.has_rank() ||
      !std::ranges::all_of(std::span(shape.dims()).subspan(varies ? 1 : 0), is_known)) {
    fail(Code::invalid_argument,
         "the feature {} cannot be {} {}: it must be float32, int64 or string, and only its first dimension may be "
         "unknown",
         quote(key), dtype, shape);
  }
  if (fallback && (fallback.dtype() != dtype || PartialShape(fallback.shape()) != shape)) {
    fail(Code::invalid_argument, "the feature {} is {} {}, and cannot have a fallback of {} {}", quote(key), dtype,
         shape, fallback.dtype(), fallback.shape());
  }
  const ExampleColumn column(key, found, dtype);
  return varies ? padded_feature(column, {}, erase_dim(shape.dims(), 0), Tensor(dtype, {}))
                : fixed_feature(column, {}, shape.dims(), fallback ? fallback : Tensor(dtype, {0}));
}

}  // namespace

void parse_example(std::string_view bytes, std::span<const data::Feature* const> features, std::span<Tensor> results) {
  std::vector<std::string_view> keys;
  for (const data::Feature* feature : features) keys.emplace_back(feature->key);
  const ExampleFeatures found = find_example_features<std::string_view>({&bytes, 1}, keys);
  for (std::size_t i = 0; i < features.size(); ++i) results[i] = typed_feature(*features[i], found.at(keys[i]));
}

}  // namespace runnel::detail
