#pragma once

#include <runnel/kernels/cpu/sparse.hpp>
#include <runnel/ops/sets.hpp>

#include <algorithm>
#include <compare>
#include <concepts>
#include <numeric>
#include <span>
#include <string>
#include <vector>

namespace runnel {
namespace detail {

/// An element of one of an op's two operands, with the position of its group.
struct GroupMember {
  Index group;
  const void* value;
  bool is_second;
};

/// Compares two elements, so that the code around it is compiled once for all dtypes.
using CompareElements = std::partial_ordering (*)(const void*, const void*);

template <class T>
std::partial_ordering compare_elements(const void* a, const void* b) {
  const T& x = *static_cast<const T*>(a);
  const T& y = *static_cast<const T*>(b);
  if constexpr (Complex<T>) {
    return x == y ? std::partial_ordering::equivalent : std::partial_ordering::unordered;
  } else if constexpr (HalfPrecision<T>) {
    return static_cast<float>(x) <=> static_cast<float>(y);
  } else {
    return x <=> y;
  }
}

template <DTypeSet types>
CompareElements element_comparison(DType dtype) {
  return dispatch<types, CompareElements>(dtype, []<class T>() { return &compare_elements<T>; });
}

inline Shape shape_of_groups(const Shape& shape) { return erase_dim(shape.dims(), shape.rank() - 1); }

/// The elements of the operands of an op, which are added one operand after the other.
class GroupedElements {
 public:
  explicit GroupedElements(const Evaluation& op) : op_(op), held_(internals(op).budget()) {}

  /// Returns the shape of the groups.
  Shape add_dense(int input) {
    const Shape& shape = op_.input(input).shape();
    add(op_.input(input), input > 0, [&](Index i) { return i / shape.back(); });
    return shape_of_groups(shape);
  }

  /// Takes the sparse tensor in the three inputs from `first` on to have this shape.
  Shape add_sparse(int first, const Shape& shape, bool must_be_ordered) {
    const IndexOperand indices(DType::int64, op_.input(first).data());
    Index previous = -1;
    add(op_.input(first + 1), first > 0, [&](Index entry) {
      const Index position = dense_position(indices, entry, shape);
      require(!must_be_ordered || position > previous,
              "entry {} is repeated or out of order; SparseReorder sorts entries", entry);
      previous = position;
      return position / shape.back();
    });
    return shape_of_groups(shape);
  }

  Shape add_sets(int input, bool is_dense) {
    if (is_dense) return add_dense(input);
    return add_sparse(input, to_integers(op_.input(input + 2)), op_.attribute<bool>("validate_indices"));
  }

  /// Visits the members of each group in turn, or with `compare` those of each value in each group. They keep the order
  /// in which they were added.
  void for_each_run(CompareElements compare, FunctionRef<void(std::span<const GroupMember>)> visit) {
    StopCheck stop = op_.stop_check();
    const auto is_before = [&](const GroupMember& a, const GroupMember& b) {
      stop.after();
      return a.group != b.group ? a.group < b.group : compare != nullptr && std::is_lt(compare(a.value, b.value));
    };
    std::stable_sort(members_.begin(), members_.end(), is_before);
    for (auto first = members_.begin(); first != members_.end();) {
      const auto last =
          std::find_if(first + 1, members_.end(), [&](const GroupMember& next) { return is_before(*first, next); });
      visit({first, last});
      first = last;
    }
  }

 private:
  void add(const Tensor& values, bool is_second, FunctionRef<Index(Index)> group_of) {
    held_.add(checked_bytes(values.size(), 3 * sizeof(GroupMember)));  // with room to sort them, and for the results
    members_.reserve(members_.size() + values.size());
    const auto* const start = static_cast<const std::byte*>(values.data());
    const std::size_t bytes = size_of(values.dtype());
    op_.stop_check().for_each(values.size(),
                              [&](Index i) { members_.push_back({group_of(i), start + i * bytes, is_second}); });
  }

  const Evaluation& op_;
  Reservation held_;
  std::vector<GroupMember> members_;
};

/// A sparse tensor of members that are in the order of their groups.
inline std::vector<Tensor> sparse_sets(const Evaluation& op, const std::vector<GroupMember>& members,
                                       const Shape& groups) {
  const Index rank = groups.rank() + 1;
  Tensor indices = uninitialized_result(op, DType::int64, {std::ssize(members), rank});
  Tensor values = uninitialized_result(op, op.output_dtype(1), {std::ssize(members)});
  const SliceCopy copy(values.dtype(), 1);
  Index widest = 0;
  for (Index entry = 0, column = 0; entry < std::ssize(members); ++entry) {
    column = entry > 0 && members[entry - 1].group == members[entry].group ? column + 1 : 0;
    widest = std::max(widest, column + 1);
    const std::span<Index> coordinates = indices.mutable_values<Index>().subspan(entry * rank, rank);
    coordinates.back() = column;
    Index group = members[entry].group;
    for (int axis = groups.rank(); axis-- > 0; group /= groups[axis]) coordinates[axis] = group % groups[axis];
    copy(members[entry].value, 0, values.mutable_data(), entry);
  }
  return {indices, values, index_vector(DType::int64, join_dims(groups.dims(), {widest}))};
}

template <class Lazy = void>
std::vector<Tensor> combine_sets(const Evaluation& op, int dense_operands, int second_input) {
  auto operation = op.attribute<std::string>("set_operation");
  for (char& letter : operation)
    letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  const bool keeps_first = operation == "a-b" || operation == "union";
  const bool keeps_second = operation == "b-a" || operation == "union";
  const bool keeps_common = operation == "intersection" || operation == "union";
  require(keeps_first || keeps_second || keeps_common,
          "set_operation must be a-b, b-a, intersection or union, but is {}", quote(operation));

  GroupedElements elements(op);
  const Shape groups = elements.add_sets(0, dense_operands > 0);
  const Shape other_groups = elements.add_sets(second_input, dense_operands > 1);
  require(groups == other_groups, "cannot combine {} sets with {} sets", groups, other_groups);
  std::vector<GroupMember> kept;
  elements.for_each_run(element_comparison<OnSets::types>(op.output_dtype(1)), [&](std::span<const GroupMember> equal) {
    const bool is_common = equal.front().is_second != equal.back().is_second;
    if (is_common ? keeps_common : (equal[0].is_second ? keeps_second : keeps_first)) kept.push_back(equal[0]);
  });
  return sparse_sets(op, kept, groups);
}

inline Index levenshtein_distance(std::span<const GroupMember> from, std::span<const GroupMember> to,
                                  CompareElements compare, StopCheck& stop) {
  Dims distances(to.size() + 1);  // from the members of `from` so far, to each start of `to`
  std::iota(distances.begin(), distances.end(), 0);
  for (const GroupMember& member : from) {
    Index diagonal = distances[0]++;
    for (std::size_t i = 0; i < to.size(); ++i) {
      const Index replaced = diagonal + (std::is_eq(compare(member.value, to[i].value)) ? 0 : 1);
      diagonal = distances[i + 1];
      distances[i + 1] = std::min({replaced, diagonal + 1, distances[i] + 1});
    }
    stop.after(std::ssize(distances));
  }
  return distances.back();
}

}  // namespace detail

template <class Op>
  requires std::derived_from<Op, detail::SetOperation<Op::dense>>
struct Kernel<Op, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) {
    return detail::combine_sets(op, Op::dense, Op::second_input);
  }
};

template <>
struct Kernel<ops::SetSize, Cpu> {
  template <class Lazy = void>
  static std::vector<Tensor> compute(const Evaluation& op) {
    using namespace detail;
    GroupedElements elements(op);
    Tensor sizes = internals(op).budget().zeros(DType::int32, elements.add_sets(0, false));
    elements.for_each_run(
        element_comparison<OnSets::types>(op.input(1).dtype()),
        [&](std::span<const GroupMember> equal) { ++sizes.mutable_values<std::int32_t>()[equal[0].group]; });
    return {sizes};
  }
};

template <>
struct Kernel<ops::EditDistance, Cpu> {
  template <class Lazy = void>
  static std::vector<Tensor> compute(const Evaluation& op) {
    using namespace detail;
    Dims dims = Shape(to_integers(op.input(2))).dims();
    std::ranges::transform(dims, Shape(to_integers(op.input(5))).dims(), dims.begin(),
                           [](Index a, Index b) { return std::max(a, b); });
    GroupedElements elements(op);
    elements.add_sparse(0, dims, false);
    Tensor distances = internals(op).budget().zeros(DType::float32, elements.add_sparse(3, dims, false));
    const CompareElements compare = element_comparison<dtypes::all>(op.input(1).dtype());
    const bool normalizes = op.attribute<bool>("normalize");
    StopCheck stop = op.stop_check();
    elements.for_each_run(nullptr, [&](std::span<const GroupMember> both) {
      const auto truth = both.last(std::ranges::count(both, true, &GroupMember::is_second));
      const auto distance =
          static_cast<float>(levenshtein_distance(both.first(both.size() - truth.size()), truth, compare, stop));
      distances.mutable_values<float>()[both[0].group] =
          normalizes ? distance / static_cast<float>(truth.size()) : distance;
    });
    return {distances};
  }
};

}  // namespace runnel
