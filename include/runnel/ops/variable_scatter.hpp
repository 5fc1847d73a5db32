#pragma once

// Ops that change parts of a variable in place.

#include <runnel/ops/op.hpp>
#include <runnel/ops/scatter.hpp>

namespace runnel {
namespace ops {

struct ScatterUpdate : detail::RefScatter<detail::Replace> {
  static constexpr std::string_view name = "ScatterUpdate";
};

struct ScatterAdd : detail::RefScatter<detail::Accumulate> {
  static constexpr std::string_view name = "ScatterAdd";
};

struct ScatterSub : detail::RefScatter<Sub> {
  static constexpr std::string_view name = "ScatterSub";
};

struct ScatterMul : detail::RefScatter<Mul> {
  static constexpr std::string_view name = "ScatterMul";
};

struct ScatterDiv : detail::RefScatter<Div> {
  static constexpr std::string_view name = "ScatterDiv";
};

struct ScatterMin : detail::RefScatter<Minimum> {
  static constexpr std::string_view name = "ScatterMin";
};

struct ScatterMax : detail::RefScatter<Maximum> {
  static constexpr std::string_view name = "ScatterMax";
};

struct ResourceScatterUpdate : detail::ResourceScatter<detail::Replace> {
  static constexpr std::string_view name = "ResourceScatterUpdate";
};

struct ResourceScatterAdd : detail::ResourceScatter<detail::Accumulate> {
  static constexpr std::string_view name = "ResourceScatterAdd";
};

struct ResourceScatterSub : detail::ResourceScatter<Sub> {
  static constexpr std::string_view name = "ResourceScatterSub";
};

struct ResourceScatterMul : detail::ResourceScatter<Mul> {
  static constexpr std::string_view name = "ResourceScatterMul";
};

struct ResourceScatterDiv : detail::ResourceScatter<Div> {
  static constexpr std::string_view name = "ResourceScatterDiv";
};

struct ResourceScatterMin : detail::ResourceScatter<Minimum> {
  static constexpr std::string_view name = "ResourceScatterMin";
};

struct ResourceScatterMax : detail::ResourceScatter<Maximum> {
  static constexpr std::string_view name = "ResourceScatterMax";
};

struct ScatterNdUpdate : detail::RefScatterNd<detail::Replace> {
  static constexpr std::string_view name = "ScatterNdUpdate";
};

struct ScatterNdAdd : detail::RefScatterNd<detail::Accumulate> {
  static constexpr std::string_view name = "ScatterNdAdd";
};

struct ScatterNdSub : detail::RefScatterNd<Sub> {
  static constexpr std::string_view name = "ScatterNdSub";
};

struct ScatterNdMin : detail::RefScatterNd<Minimum> {
  static constexpr std::string_view name = "ScatterNdMin";
};

struct ScatterNdMax : detail::RefScatterNd<Maximum> {
  static constexpr std::string_view name = "ScatterNdMax";
};

struct ResourceScatterNdUpdate : detail::ResourceScatterNd<detail::Replace> {
  static constexpr std::string_view name = "ResourceScatterNdUpdate";
};

struct ResourceScatterNdAdd : detail::ResourceScatterNd<detail::Accumulate> {
  static constexpr std::string_view name = "ResourceScatterNdAdd";
};

struct ResourceScatterNdSub : detail::ResourceScatterNd<Sub> {
  static constexpr std::string_view name = "ResourceScatterNdSub";
};

struct ResourceScatterNdMin : detail::ResourceScatterNd<Minimum> {
  static constexpr std::string_view name = "ResourceScatterNdMin";
};

struct ResourceScatterNdMax : detail::ResourceScatterNd<Maximum> {
  static constexpr std::string_view name = "ResourceScatterNdMax";
};

struct StridedSliceAssign : detail::SliceAssignment {
  static constexpr std::string_view name = "StridedSliceAssign";
  static constexpr std::string_view signature =
      "ref: Ref(T), begin: Index, end: Index, strides: Index, value: T -> output_ref: Ref(T)";
  static constexpr bool stateful = true;
};

struct ResourceStridedSliceAssign : StridedSliceAssign {
  static constexpr std::string_view name = "ResourceStridedSliceAssign";
  static constexpr std::string_view signature =
      "ref: Variable(T), begin: Index, end: Index, strides: Index, value: T ->";
};

}  // namespace ops

namespace detail {
using VariableScatterOps =
    OpList<ops::ScatterUpdate, ops::ScatterAdd, ops::ScatterSub, ops::ScatterMul, ops::ScatterDiv, ops::ScatterMin,
           ops::ScatterMax, ops::ResourceScatterUpdate, ops::ResourceScatterAdd, ops::ResourceScatterSub,
           ops::ResourceScatterMul, ops::ResourceScatterDiv, ops::ResourceScatterMin, ops::ResourceScatterMax,
           ops::ScatterNdUpdate, ops::ScatterNdAdd, ops::ScatterNdSub, ops::ScatterNdMin, ops::ScatterNdMax,
           ops::ResourceScatterNdUpdate, ops::ResourceScatterNdAdd, ops::ResourceScatterNdSub,
           ops::ResourceScatterNdMin, ops::ResourceScatterNdMax, ops::StridedSliceAssign,
           ops::ResourceStridedSliceAssign>;
}  // namespace detail
}  // namespace runnel
