#pragma once

// Ops that write into parts of a tensor or of a variable. Each has a `Rule`: the binary op that combines an element
// with its update, or `Replace`.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/ops/binary.hpp>
#include <runnel/ops/op.hpp>
#include <runnel/ops/slice.hpp>

#include <algorithm>

namespace runnel {
namespace detail {

struct Replace {
  static constexpr DTypeSet types = dtypes::all;
};

/// The rule that adds an update. For strings that is concatenation, and for booleans it is "or".
struct Accumulate : ops::Add {
  static constexpr DTypeSet types = dtypes::all - dtypes::quantized - dtypes::float8s;
};

template <class UpdateRule>
struct Updating {
  using Rule = UpdateRule;
  static constexpr DTypeSet types = Rule::types;
};

/// The base of the scatters in which each index names a row of a variable.
struct RowScatter {
  static constexpr bool stateful = true;
  static void infer(Inference& op) {
    const PartialShape& target = op.shape_of_rank_at_least(0, 1);
    const PartialShape& indices = op.shape(1);
    const PartialShape& updates = op.shape(2);
    if (!target.has_rank() || !indices.has_rank() || updates.rank() == 0) return;
    const PartialShape expected = join_dims(indices.dims(), erase_dim(target.dims(), 0));
    require(compatible(updates, expected), "the updates must be a scalar or have the shape {}, but have {}", expected,
            updates);
  }
};

template <class Rule>
struct RefScatter : RowScatter, Updating<Rule> {
  static constexpr std::string_view signature = "ref: Ref(T), indices: Tindices, updates: T -> output_ref: Ref(T)";
};

template <class Rule>
struct ResourceScatter : RowScatter, Updating<Rule> {
  static constexpr std::string_view signature = "resource: Variable(dtype), indices: Tindices, updates: dtype ->";
};

/// The base of the scatters in which the last axis of the indices holds a position along the first axes of the target.
struct NdScatter {
  static Attributes defaults() { return {{"bad_indices_policy", ""}}; }

  /// How many axes an index spans. A vector of indices names rows.
  static Index depth_of(const PartialShape& indices) { return indices.rank() > 1 ? indices.back() : 1; }

 protected:
  static void check(const PartialShape& target, const PartialShape& indices, const PartialShape& updates) {
    require(target.rank() != 0, "the target cannot be a scalar");
    if (!target.has_rank() || !indices.has_rank() || !is_known(depth_of(indices))) return;
    require(depth_of(indices) <= target.rank(), "indices of shape {} go deeper than a target of shape {}", indices,
            target);
    require(target.size() != 0 || (indices.size() <= 0 && updates.size() <= 0),
            "nothing can be written into a target of shape {}", target);
    const PartialShape expected = join_dims(slice_dims(indices.dims(), 0, std::max(indices.rank() - 1, 1)),
                                            slice_dims(target.dims(), depth_of(indices), target.rank()));
    require(compatible(updates, expected), "the updates must have the shape {}, but have {}", expected, updates);
  }
};

template <class Rule>
struct TensorScatter : NdScatter, Updating<Rule> {
  static constexpr std::string_view signature = "tensor: T, indices: Tindices, updates: T -> output: T";
  static void infer(Inference& op) {
    check(op.shape(0), op.shape_of_rank_at_least(1, 2), op.shape(2));
    op.set_output(op.shape(0));
  }
};

template <class Rule>
struct RefScatterNd : NdScatter, Updating<Rule> {
  static constexpr std::string_view signature = RefScatter<Rule>::signature;
  static constexpr bool stateful = true;
  static void infer(Inference& op) { check(op.shape(0), op.shape_of_rank_at_least(1, 1), op.shape(2)); }
};

template <class Rule>
struct ResourceScatterNd : RefScatterNd<Rule> {
  static constexpr std::string_view signature = "ref: Variable(T), indices: Tindices, updates: T ->";
};

/// The base of the ops that assign to a strided slice, as Python's `x[1:, ..., -1] = value` does.
struct SliceAssignment {
  static Attributes defaults() { return ops::StridedSlice::defaults(); }
  static void infer(Inference& op) {
    const auto spec = ops::StridedSlice::known_spec(op);
    if (!spec || !op.shape(4).has_rank()) return;
    const PartialShape slice = spec->output;
    if (!slice.is_complete() || slice.size() == 0) return;  // as in TensorFlow, an empty slice takes any value
    const std::optional<PartialShape> both = try_broadcast(value_dims(op.shape(4), slice.rank()), slice);
    require(both && compatible(*both, slice), "cannot assign {} to a slice of shape {}", op.shape(4), slice);
  }

  /// As in NumPy, the value may have more axes than the slice if they lead and have the size 1.
  static Dims value_dims(const PartialShape& value, int slice_rank) {
    int first = 0;
    while (value.rank() - first > slice_rank && compatible(value[first], 1)) ++first;
    return slice_dims(value.dims(), first, value.rank());
  }
};

/// The gradient rule of TensorScatterMax and TensorScatterMin. The values that tie for a result share its gradient.
void pass_to_scattered_extremes(auto& op) {
  const auto at_indices = [&](const auto& x) { return op.make("GatherNd", {x, op.input(1)}); };
  const auto is_kept = cast(equal(op.input(0), op.output()), op.dy().dtype());
  const auto is_taken = cast(equal(op.input(2), at_indices(op.output())), op.dy().dtype());
  const auto share = op.dy() / op.make("TensorScatterAdd", {is_kept, op.input(1), is_taken});
  op.pass(0, share * is_kept);
  op.pass(2, at_indices(share) * is_taken);
}

}  // namespace detail

namespace ops {

struct ScatterNd : detail::NdScatter, detail::Updating<detail::Accumulate> {
  static constexpr std::string_view name = "ScatterNd";
  static constexpr std::string_view signature = "indices: Tindices, updates: T, shape: Tindices -> output: T";
  static void infer(Inference& op) {
    op.shape(2, 1);
    op.set_output(op.shape_from_tensor(2));
    check(op.output_shape(), op.shape_of_rank_at_least(0, 2), op.shape(1));
  }
  static void gradient(auto& op) { op.pass(1, op.make("GatherNd", {op.dy(), op.input(0)})); }
};

struct TensorScatterUpdate : detail::TensorScatter<detail::Replace> {
  static constexpr std::string_view name = "TensorScatterUpdate";
  static void gradient(auto& op) {
    op.pass(0, op.make(name, {op.dy(), op.input(1), zeros_like(op.input(2))}));
    op.pass(2, op.make("GatherNd", {op.dy(), op.input(1)}));
  }
};

struct TensorScatterAdd : detail::TensorScatter<detail::Accumulate> {
  static constexpr std::string_view name = "TensorScatterAdd";
  static void gradient(auto& op) {
    op.pass(0, op.dy());
    op.pass(2, op.make("GatherNd", {op.dy(), op.input(1)}));
  }
};

struct TensorScatterSub : detail::TensorScatter<Sub> {
  static constexpr std::string_view name = "TensorScatterSub";
  static void gradient(auto& op) {
    op.pass(0, op.dy());
    op.pass(2, -op.make("GatherNd", {op.dy(), op.input(1)}));
  }
};

struct TensorScatterMin : detail::TensorScatter<Minimum> {
  static constexpr std::string_view name = "TensorScatterMin";
  static void gradient(auto& op) { detail::pass_to_scattered_extremes(op); }
};

struct TensorScatterMax : detail::TensorScatter<Maximum> {
  static constexpr std::string_view name = "TensorScatterMax";
  static void gradient(auto& op) { detail::pass_to_scattered_extremes(op); }
};

struct TensorStridedSliceUpdate : detail::SliceAssignment {
  static constexpr std::string_view name = "TensorStridedSliceUpdate";
  static constexpr std::string_view signature =
      "input: T, begin: Index, end: Index, strides: Index, value: T -> output: T";
  static void infer(Inference& op) {
    SliceAssignment::infer(op);
    op.set_output(op.shape(0));
  }
  static void gradient(auto& op) {
    const auto begin = op.input(1);
    const auto end = op.input(2);
    const auto strides = op.input(3);
    op.pass(0, op.make(name, {op.dy(), begin, end, strides, zeros_like(op.input(4))}, op.attributes()));
    op.pass_summed(4, op.make("StridedSlice", {op.dy(), begin, end, strides}, op.attributes()));
  }
};

}  // namespace ops

namespace detail {
using ScatterOps = OpList<ops::ScatterNd, ops::TensorScatterUpdate, ops::TensorScatterAdd, ops::TensorScatterSub,
                          ops::TensorScatterMin, ops::TensorScatterMax, ops::TensorStridedSliceUpdate>;
}  // namespace detail
}  // namespace runnel
