#pragma once

// Turns the features of a batch of Examples into tensors, for the ParseExample ops and for `data::parse_example`.

#include <runnel/core/stop_check.hpp>
#include <runnel/detail/kernels/example_message.hpp>
#include <runnel/detail/ops/operand_tools.hpp>
#include <runnel/ops/example.hpp>

#include <algorithm>
#include <span>
#include <string_view>
#include <vector>

namespace runnel::detail {

template <class Text>
ExampleFeatures find_example_features(std::span<const Text> examples, std::span<const Text> keys, StopCheck stop = {}) {
  ExampleFeatures found;
  for (const Text& key : keys) found[key].resize(examples.size());
  for (Index row = 0; row < std::ssize(examples); ++row) {
    stop.after(std::ssize(examples[row]) + 1);
    read_example_features(examples[row], row, found);
  }
  return found;
}

/// The values of one feature in all the examples.
struct ExampleColumn {
  std::string_view key;
  std::span<const ExampleFeature> features;
  Tensor values;
  Dims splits{0};
  Index longest = 0;

  template <class Lazy = void>
  ExampleColumn(std::string_view name, std::span<const ExampleFeature> found, DType dtype)
      : key(name), features(found) {
    dispatch<ExampleLayout::value_types>(dtype, [&]<class T>() {
      std::vector<T> all;
      for (Index row = 0; row < rows(); ++row) {
        const ExampleFeature& feature = features[row];
        if (feature.dtype != DType::invalid && feature.dtype != dtype) {
          fail(Code::invalid_argument, "the feature {} of example {} must be {}, but is {}", quote(key), row, dtype,
               feature.dtype);
        }
        feature.append_to(all, row);
        splits.push_back(std::ssize(all));
        longest = std::max(longest, length(row));
      }
      values = Tensor::uninitialized(dtype, {std::ssize(all)});
      std::ranges::move(all, values.mutable_values<T>().begin());
    });
  }

  Index rows() const { return std::ssize(features); }
  Index length(Index row) const { return splits[row + 1] - splits[row]; }
};

inline void copy_example_values(const Tensor& from, Index first, Index count, Tensor& to, Index position) {
  if (count == 0) return;
  const auto bytes = static_cast<Index>(size_of(from.dtype()));
  copy_elements(from.dtype(), static_cast<const std::byte*>(from.data()) + first * bytes,
                static_cast<std::byte*>(to.mutable_data()) + position * bytes, count);
}

inline Tensor fixed_feature(const ExampleColumn& column, const Shape& batch, const Shape& shape, const Tensor& fallback,
                            const MemoryBudget& budget = {}) {
  for (Index row = 0; row < column.rows(); ++row) {
    if (column.features[row].dtype == DType::invalid) {
      require(fallback.size() > 0, "example {} lacks the feature {}, which has no default", row, quote(column.key));
    } else {
      require(column.length(row) == shape.size(), "the feature {} of example {} has {} values, but its shape is {}",
              quote(column.key), row, column.length(row), shape);
    }
  }
  Tensor result = budget.zeros(fallback.dtype(), join_dims(batch.dims(), shape.dims()));
  budget.check_array(result.size(), longest_text(fallback));
  for (Index row = 0; row < column.rows(); ++row) {
    const bool found = column.features[row].dtype != DType::invalid;
    copy_example_values(found ? column.values : fallback, found ? column.splits[row] : 0, shape.size(), result,
                        row * shape.size());
  }
  return result;
}

inline Tensor padded_feature(const ExampleColumn& column, const Shape& batch, const Shape& item, const Tensor& padding,
                             const MemoryBudget& budget = {}) {
  for (Index row = 0; row < column.rows(); ++row) {
    require(item.size() == 0 ? column.length(row) == 0 : column.length(row) % item.size() == 0,
            "the feature {} of example {} has {} values, which do not fill items of shape {}", quote(column.key), row,
            column.length(row), item);
  }
  const Index items = column.longest / std::max<Index>(item.size(), 1);
  Tensor result = budget.zeros(padding.dtype(), join_dims(batch.dims(), insert_dim(item.dims(), 0, items)));
  budget.check_array(result.size(), longest_text(padding));
  for (Index row = 0; row < column.rows(); ++row) {
    copy_example_values(column.values, column.splits[row], column.length(row), result, row * column.longest);
    for (Index i = column.length(row); i < column.longest; ++i) {
      copy_example_values(padding, 0, 1, result, row * column.longest + i);
    }
  }
  return result;
}

}  // namespace runnel::detail
