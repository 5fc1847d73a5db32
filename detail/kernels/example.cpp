#include <runnel/data/example.hpp>
#include <runnel/kernels/cpu/example.hpp>

#include "../formats/protobuf/message.hpp"
#include "operand_tools.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace runnel {
namespace detail {
namespace {

/// The field of an Example that holds its features, of those that holds the map, and of a list that holds its values.
constexpr std::uint32_t example_contents = 1;

/// A Feature message. Its dtype is invalid if it holds no list, or is not there.
struct ExampleFeature {
  DType dtype = DType::invalid;
  std::string_view list;

  static ExampleFeature of(std::string_view bytes) {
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

  template <class T>
  void append_to(std::vector<T>& values) const {
    for (Message message(list); message.next();) {
      if (message.field() != example_contents) {
        message.skip();
      } else if constexpr (std::same_as<T, std::string>) {
        values.emplace_back(message.bytes());
      } else {
        message.append_numbers(values);
      }
    }
  }
};

/// Bytes that are no Example are a wrong argument, and not a damaged file.
void read_example_bytes(Index example, FunctionRef<void()> read) {
  try {
    read();
  } catch (const protozero::exception& problem) {
    fail(Code::invalid_argument, "example {} is not a serialised Example: {}", example, problem.what());
  } catch (const Error& problem) {
    if (problem.code() != Code::data_loss) throw;
    fail(Code::invalid_argument, "example {} is not a serialised Example: a field has the wrong wire type", example);
  }
}

/// The values of one feature in all the examples.
struct ExampleColumn {
  std::string_view key;
  std::span<const ExampleFeature> features;
  Tensor values;
  Dims splits{0};
  Index longest = 0;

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
        read_example_bytes(row, [&] { feature.append_to(all); });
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

void copy_example_values(const Tensor& from, Index first, Index count, Tensor& to, Index position) {
  if (count == 0) return;
  const auto bytes = static_cast<Index>(size_of(from.dtype()));
  copy_elements(from.dtype(), static_cast<const std::byte*>(from.data()) + first * bytes,
                static_cast<std::byte*>(to.mutable_data()) + position * bytes, count);
}

Tensor fixed_feature(const ExampleColumn& column, const Shape& batch, const Shape& shape, const Tensor& fallback,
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

Tensor padded_feature(const ExampleColumn& column, const Shape& batch, const Shape& item, const Tensor& padding,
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

Tensor sparse_feature_indices(const ExampleColumn& column, const Shape& batch) {
  Tensor indices(DType::int64, {column.values.size(), batch.rank() + 1});
  auto next = indices.mutable_values<Index>().begin();
  for (Index row = 0; row < column.rows(); ++row) {
    for (Index i = 0; i < column.length(row); ++i) {
      if (batch.rank() == 1) *next++ = row;
      *next++ = i;
    }
  }
  return indices;
}

using ExampleFeatures = std::map<std::string_view, std::vector<ExampleFeature>>;

/// For each key, its feature in each example. Of two under one key, the later counts.
template <class Text>
ExampleFeatures find_example_features(std::span<const Text> examples, std::span<const Text> keys, StopCheck stop = {}) {
  ExampleFeatures found;
  for (const Text& key : keys) found[key].resize(examples.size());
  for (Index row = 0; row < std::ssize(examples); ++row) {
    stop.after(std::ssize(examples[row]) + 1);
    read_example_bytes(row, [&] {
      for (const std::string_view features : repeated_field(examples[row], example_contents)) {
        for (const std::string_view bytes : repeated_field(features, example_contents)) {
          const MapEntry entry(bytes);
          const auto wanted = found.find(entry.key);
          if (wanted != found.end()) wanted->second[row] = ExampleFeature::of(entry.value);
        }
      }
    });
  }
  return found;
}

/// The keys are those of the sparse features, then the dense ones, then the ragged ones.
std::vector<Tensor> parse_examples(const Evaluation& op, const ExampleLayout& layout,
                                   const std::vector<std::string>& keys) {
  const Shape& batch = op.input(0).shape();

  op.budget().check_array(multiply_dims(batch.size(), std::ssize(keys)), sizeof(ExampleFeature));
  const ExampleFeatures found =
      find_example_features<std::string>(op.input(0).values<std::string>(), keys, op.stop_check());
  auto key = keys.begin();
  const auto next_column = [&](int output) {
    op.stop_check().now();
    const std::string& name = *key++;
    ExampleColumn column(name, found.at(name), op.output_dtype(output));
    op.budget().count(column.values);
    return column;
  };
  std::vector<Tensor> outputs(op.output_count());
  for (int i = 0; i < layout.sparse; ++i) {
    const ExampleColumn column = next_column(layout.sparse + i);
    outputs[i] = sparse_feature_indices(column, batch);
    outputs[layout.sparse + i] = column.values;
    outputs[2 * layout.sparse + i] = index_vector(DType::int64, join_dims(batch.dims(), {column.longest}));
  }
  int output = 3 * layout.sparse;
  for (int i = 0; i < layout.dense; ++i, ++output) {
    const Dims& dims = layout.dense_shapes[i].dims();
    const Tensor& fallback = op.input(layout.first_default + i);
    outputs[output] = ExampleLayout::is_padded(dims)
                          ? padded_feature(next_column(output), batch, erase_dim(dims, 0), fallback, op.budget())
                          : fixed_feature(next_column(output), batch, dims, fallback, op.budget());
  }
  for (int i = 0; i < layout.ragged; ++i, ++output) {
    const ExampleColumn column = next_column(output);
    outputs[output] = column.values;
    outputs[output + layout.ragged] = index_vector(op.output_dtype(output + layout.ragged), column.splits);
  }
  return outputs;
}

/// For the ops whose keys are the inputs between the names and the defaults.
std::vector<Tensor> parse_examples(const Evaluation& op, const ExampleLayout& layout) {
  std::vector<std::string> keys;
  for (int input = 2; input < layout.first_default; ++input) {
    for (const std::string& key : op.input(input).values<std::string>()) keys.push_back(key);
  }
  return parse_examples(op, layout, keys);
}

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

}  // namespace detail

std::vector<Tensor> Kernel<ops::ParseExample, Cpu>::compute(const Evaluation& op) {
  return detail::parse_examples(op, detail::ExampleLayout(op, false));
}

std::vector<Tensor> Kernel<ops::ParseExampleV2, Cpu>::compute(const Evaluation& op) {
  return detail::parse_examples(op, detail::ExampleLayout(op, true));
}

std::vector<Tensor> Kernel<ops::ParseSingleExample, Cpu>::compute(const Evaluation& op) {
  auto keys = op.attribute<std::vector<std::string>>("sparse_keys");
  for (const std::string& key : op.attribute<std::vector<std::string>>("dense_keys")) keys.push_back(key);
  return detail::parse_examples(op, detail::ExampleLayout(op, false), keys);
}

}  // namespace runnel
