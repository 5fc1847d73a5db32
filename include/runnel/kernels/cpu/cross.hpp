#pragma once

// Crosses: for each row of a batch, all the combinations of one feature from each column.

#include <runnel/detail/ops/operand_tools.hpp>
#include <runnel/detail/text/hashes.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/ragged.hpp>
#include <runnel/ops/sparse.hpp>

#include <algorithm>
#include <limits>
#include <numeric>
#include <string>
#include <vector>

namespace runnel {
namespace detail {

/// A matrix, sparse, ragged or dense, of the features of a batch.
class FeatureColumn {
 public:
  FeatureColumn(const Tensor& dense, const MemoryBudget& budget) : FeatureColumn(dense, dense.shape()[0], budget) {
    for (Index row = 0; row <= rows(); ++row) splits_[row] = row * dense.shape()[1];
  }
  FeatureColumn(const Tensor& indices, const Tensor& values, const Tensor& shape, const MemoryBudget& budget)
      : FeatureColumn(values, shape.values<Index>()[0], budget) {
    for (Index entry = 0, previous = 0; entry < values.size(); ++entry) {
      const Index row = indices.values<Index>()[2 * entry];
      require(row >= previous && row < rows(), "entry {} is in row {}, but rows must be in order and below {}", entry,
              row, rows());
      ++splits_[row + 1];
      previous = row;
    }
    std::partial_sum(splits_.begin(), splits_.end(), splits_.begin());
  }
  FeatureColumn(const Tensor& values, const Tensor& row_splits, const MemoryBudget& budget)
      : FeatureColumn(values, row_splits.size() - 1, budget) {
    splits_ = checked_row_splits(row_splits, values.size());
  }

  Index rows() const { return std::ssize(splits_) - 1; }
  Index count(Index row) const { return splits_[row + 1] - splits_[row]; }

  std::string text(Index row, Index feature) const {
    const Index at = splits_[row] + feature;
    return values_.dtype() == DType::string ? values_.values<std::string>()[at]
                                            : std::to_string(values_.values<Index>()[at]);
  }
  std::uint64_t fingerprint(Index row, Index feature) const {
    const Index at = splits_[row] + feature;
    return values_.dtype() == DType::string ? farm_fingerprint(values_.values<std::string>()[at])
                                            : values_.values<Index>()[at];
  }
  /// What SparseCrossHashed hashes. Of an integer, TensorFlow takes only the low four bytes.
  std::string_view bytes(Index row, Index feature) const {
    const Index at = splits_[row] + feature;
    if (values_.dtype() == DType::string) return values_.values<std::string>()[at];
    return {static_cast<const char*>(values_.data()) + at * sizeof(Index), sizeof(std::int32_t)};
  }

 private:
  FeatureColumn(Tensor values, Index rows, const MemoryBudget& budget) : values_(std::move(values)) {
    require(values_.dtype() == DType::string || values_.dtype() == DType::int64, "cannot cross {}", values_.dtype());
    require(rows >= 0, "a batch cannot have {} rows", rows);
    budget.check_array(rows, sizeof(Index));
    reservation_ = budget.reserve(rows * sizeof(Index));
    splits_.resize(rows + 1);
  }

  Tensor values_;
  Dims splits_;
  Reservation reservation_;
};

inline std::vector<FeatureColumn> feature_columns(const Evaluation& op) {
  const auto sparse = static_cast<int>(op.attribute<Index>("N"));
  const auto dense = static_cast<int>(op.attribute<std::vector<DType>>("dense_types").size());
  std::vector<FeatureColumn> columns;
  columns.reserve(sparse + dense);
  for (int i = 0; i < sparse; ++i)
    columns.emplace_back(op.input(i), op.input(sparse + i), op.input(2 * sparse + i), internals(op).budget());
  for (int i = 0; i < dense; ++i) columns.emplace_back(op.input(3 * sparse + i), internals(op).budget());
  return columns;
}

class Crosses {
 public:
  /// Gives the hash of a cross so far, with one more feature of a row.
  using AddToHash = FunctionRef<std::uint64_t(std::uint64_t hash, std::size_t column, Index row, Index feature)>;

  Crosses(const Evaluation& op, const std::vector<FeatureColumn>& columns) : op_(op), columns_(columns) {
    const Index rows = columns.empty() ? 0 : columns[0].rows();
    for (const FeatureColumn& column : columns)
      require(column.rows() == rows, "cannot cross batches of {} and {} rows", rows, column.rows());
    for (Index row = 0; row < rows; ++row) {
      Index count = 1;
      for (const FeatureColumn& column : columns) count = multiply_dims(count, column.count(row));
      splits_.push_back(add_dims(splits_.back(), count));
    }
    for (int input = 0; input < op.input_count(); ++input) longest_ += longest_text(op.input(input));
  }

  const Dims& row_splits() const { return splits_; }

  Tensor joined(std::string_view separator) const {
    Tensor texts = internals(op_).budget().zeros(DType::string, {splits_.back()});
    internals(op_).budget().check_array(texts.size(), longest_ + separator.size() * columns_.size() + 1);
    for_each_feature(
        [&, all = texts.mutable_values<std::string>()](Index cross, std::size_t column, Index row, Index feature) {
          if (column > 0) all[cross] += separator;
          all[cross] += columns_[column].text(row, feature);
        });
    return texts;
  }

  /// With 0 `buckets`, there are as many as an int64 can number.
  Tensor hashed(Index buckets, AddToHash add) const {
    Tensor hashes = internals(op_).budget().zeros(DType::int64, {splits_.back()});
    const std::span<Index> all = hashes.mutable_values<Index>();
    for_each_feature([&](Index cross, std::size_t column, Index row, Index feature) {
      all[cross] = static_cast<Index>(add(all[cross], column, row, feature));
    });
    const std::uint64_t divisor = buckets > 0 ? buckets : std::numeric_limits<Index>::max();
    for (Index& hash : all) hash = static_cast<Index>(static_cast<std::uint64_t>(hash) % divisor);
    return hashes;
  }

  /// The crosses as the attributes of SparseCross or RaggedCross ask for them.
  Tensor of_dtype(DType dtype) const {
    if (dtype == DType::string) return joined("_X_");
    const std::uint64_t key = op_.attribute<Index>("hash_key");
    return hashed(op_.attribute<Index>("num_buckets"),
                  [&](std::uint64_t hash, std::size_t column, Index row, Index feature) {
                    return chain_fingerprints(column == 0 ? key : hash, columns_[column].fingerprint(row, feature));
                  });
  }

  std::vector<Tensor> as_sparse(const Tensor& values) const {
    Tensor indices = uninitialized_result(op_, DType::int64, {splits_.back(), 2});
    Index* next = indices.mutable_values<Index>().data();
    Index widest = 0;
    for (Index row = 0; row < rows(); ++row) {
      widest = std::max(widest, count(row));
      for (Index number = 0; number < count(row); ++number) next = std::ranges::copy(std::array{row, number}, next).out;
    }
    return {indices, values, Tensor::of<Index>({2}, {rows(), widest})};
  }

 private:
  Index rows() const { return std::ssize(splits_) - 1; }
  Index count(Index row) const { return splits_[row + 1] - splits_[row]; }

  /// Visits one feature of each column for one cross after another. The last column varies fastest.
  template <class Visit>
  void for_each_feature(const Visit& visit) const {
    StopCheck stop = op_.stop_check();
    for (Index row = 0; row < rows(); ++row) {
      for (Index number = 0; number < count(row); ++number) {
        Index combinations = count(row);
        for (std::size_t column = 0; column < columns_.size(); ++column) {
          combinations /= columns_[column].count(row);
          visit(splits_[row] + number, column, row, number / combinations % columns_[column].count(row));
        }
        stop.after(static_cast<Index>(columns_.size() + longest_));
      }
    }
  }

  const Evaluation& op_;
  const std::vector<FeatureColumn>& columns_;
  Dims splits_{0};
  std::size_t longest_ = 0;  // the most text that the features of one cross can have
};

}  // namespace detail

template <>
struct Kernel<ops::SparseCross, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const std::vector<detail::FeatureColumn> columns = detail::feature_columns(op);
    const detail::Crosses crosses(op, columns);
    return crosses.as_sparse(crosses.of_dtype(op.output_dtype(1)));
  }
};

template <>
struct Kernel<ops::SparseCrossV2, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const std::vector<detail::FeatureColumn> columns = detail::feature_columns(op);
    const detail::Crosses crosses(op, columns);
    return crosses.as_sparse(crosses.joined(op.input(op.input_count() - 1).item<std::string>()));
  }
};

template <>
struct Kernel<ops::SparseCrossHashed, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    using namespace detail;
    const std::vector<FeatureColumn> columns = feature_columns(op);
    const auto sparse = static_cast<std::size_t>(op.attribute<Index>("N"));
    const bool is_strong = op.input(op.input_count() - 2).item<bool>();
    const auto salt = op.input(op.input_count() - 1).values<Index>();
    const auto add = [&](std::uint64_t hash, std::size_t column, Index row, Index feature) {
      const std::string_view bytes = columns[column].bytes(row, feature);
      const std::uint64_t own =
          is_strong ? sip_hash(bytes, salt[0], salt[1])
                    : (column < sparse ? farm_fingerprint(bytes) : columns[column].fingerprint(row, feature));
      return column == 0 ? own : chain_fingerprints(hash, own);
    };
    const Crosses crosses(op, columns);
    return crosses.as_sparse(crosses.hashed(op.input(op.input_count() - 3).item<Index>(), add));
  }
};

template <>
struct Kernel<ops::RaggedCross, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    const detail::MemoryBudget budget = detail::internals(op).budget();
    std::vector<detail::FeatureColumn> columns;
    for (const std::vector<int>& at : ops::RaggedCross::column_inputs(op)) {
      if (at.size() == 1) columns.emplace_back(op.input(at[0]), budget);
      if (at.size() == 2) columns.emplace_back(op.input(at[0]), op.input(at[1]), budget);
      if (at.size() == 3) columns.emplace_back(op.input(at[0]), op.input(at[1]), op.input(at[2]), budget);
    }
    const detail::Crosses crosses(op, columns);
    return {crosses.of_dtype(op.output_dtype(0)), detail::index_vector(op.output_dtype(1), crosses.row_splits())};
  }
};

}  // namespace runnel
