#pragma once

// Turns the features of a batch of Examples into tensors, for the ParseExample ops and for `data::parse_example`.

#include <runnel/core/function_ref.hpp>
#include <runnel/core/stop_check.hpp>
#include <runnel/detail/kernels/example_message.hpp>
#include <runnel/detail/ops/operand_tools.hpp>
#include <runnel/ops/example.hpp>

#include <algorithm>
#include <optional>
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

  /// Makes an uninitialised vector of so many floats.
  using MakeFloats = FunctionRef<Tensor(Index)>;

  template <class Lazy = void>
  ExampleColumn(
      std::string_view name, std::span<const ExampleFeature> found, DType dtype,
      MakeFloats make_floats = [](Index count) { return Tensor::uninitialized(DType::float32, {count}); })
      : key(name), features(found) {
    if (dtype == DType::float32 && copy_packed_floats(make_floats)) return;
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

 private:
  /// Writes the values straight to their tensor, if every example has them in one piece.
  bool copy_packed_floats(MakeFloats make_floats) {
    std::vector<std::string_view> runs;
    runs.reserve(features.size());
    for (Index row = 0; row < rows(); ++row) {
      const std::optional<std::string_view> run = features[row].packed_floats(row);
      if (!run) return false;
      runs.push_back(*run);
    }
    for (const std::string_view run : runs) {
      const auto count = static_cast<Index>(run.size() / sizeof(float));
      splits.push_back(splits.back() + count);
      longest = std::max(longest, count);
    }
    values = make_floats(splits.back());
    auto* next = static_cast<char*>(values.mutable_data());
    for (const std::string_view run : runs) next += run.copy(next, run.size());
    return true;
  }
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
  const Shape whole = join_dims(batch.dims(), shape.dims());
  if (column.values.size() == whole.size()) return column.values.reshaped(whole);
  Tensor result = budget.zeros(fallback.dtype(), whole);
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
