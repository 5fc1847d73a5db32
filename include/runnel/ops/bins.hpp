#pragma once

// Ops that divide a range into bins, find the bins of values, and count them.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/detail/ops/operand_checks.hpp>
#include <runnel/ops/op.hpp>

#include <algorithm>
#include <vector>

namespace runnel {
namespace detail {

inline constexpr DTypeSet bin_types = dtypes::indices | DTypeSet{DType::float32, DType::float64};

struct Counting {
  static constexpr DTypeSet types = bin_types;

 protected:
  static Index bins(Inference& op) {
    const PartialShape& weights = op.shape(2);
    require(weights.size() <= 0 || compatible(weights, op.shape(0)),
            "the weights must be empty or have the shape {}, but have {}", op.shape(0), weights);
    op.shape(1, 0);
    return size_input(op, 1, "size");
  }
};

/// The base of LowerBound and UpperBound. Each has `is_left_of(bound, value)`, and its result is the number of bounds
/// for which that holds.
struct SortedSearch {
  static constexpr std::string_view signature = "sorted_inputs: T, values: T -> output: out_type";
  static constexpr DTypeSet types = dtypes::reals;
  static Attributes defaults() { return {{"out_type", DType::int32}}; }
  static void infer(Inference& op) {
    const PartialShape sorted = op.shape(0, 2);
    const PartialShape values = op.shape(1, 2);
    require(compatible(sorted[0], values[0]), "{} and {} must have as many rows", sorted, values);
    op.set_output(values);
  }
};

}  // namespace detail

namespace ops {

struct Bincount : detail::Counting {
  static constexpr std::string_view name = "Bincount";
  static constexpr std::string_view signature = "arr: int32, size: int32, weights: T -> bins: T";
  static bool only_marks(const detail::NodeView& /*op*/) { return false; }
  static void infer(Inference& op) { op.set_output({bins(op)}); }
};

struct DenseBincount : detail::Counting {
  static constexpr std::string_view name = "DenseBincount";
  static constexpr std::string_view signature = "input: Tidx, size: Tidx, weights: T -> output: T";
  static Attributes defaults() { return {{"binary_output", false}}; }
  static bool only_marks(const detail::NodeView& op) { return op.attribute<bool>("binary_output"); }
  static void infer(Inference& op) {
    const PartialShape& input = op.shape(0);
    require(input.rank() <= 2, "the input's rank must be at most 2, but its shape is {}", input);
    const Index size = bins(op);
    if (input.has_rank()) op.set_output(input.rank() == 2 ? Dims{input[0], size} : Dims{size});
  }
};

struct Bucketize {
  static constexpr std::string_view name = "Bucketize";
  static constexpr std::string_view signature = "input: T -> output: int32";
  static constexpr DTypeSet types = detail::bin_types;
  static void infer(Inference& op) {
    require(std::ranges::is_sorted(op.attribute<std::vector<float>>("boundaries")), "the boundaries must be sorted");
    op.set_output(op.shape(0));
  }
};

struct LowerBound : detail::SortedSearch {
  static constexpr std::string_view name = "LowerBound";
  template <class T>
  static bool is_left_of(T bound, T value) {
    return bound < value;
  }
};

struct UpperBound : detail::SortedSearch {
  static constexpr std::string_view name = "UpperBound";
  template <class T>
  static bool is_left_of(T bound, T value) {
    return !(value < bound);
  }
};

struct LinSpace {
  static constexpr std::string_view name = "LinSpace";
  static constexpr std::string_view signature = "start: T, stop: T, num: Tidx -> output: T";
  static constexpr DTypeSet types = dtypes::floats;
  static void infer(Inference& op) {
    detail::require_scalar_inputs(op, {0, 1, 2});
    const Index count = detail::size_input(op, 2, "num");
    require(count != 0, "num must be positive");
    op.set_output({count});
  }
};

}  // namespace ops

namespace detail {
using BinOps =
    OpList<ops::Bincount, ops::DenseBincount, ops::Bucketize, ops::LowerBound, ops::UpperBound, ops::LinSpace>;
}  // namespace detail
}  // namespace runnel
