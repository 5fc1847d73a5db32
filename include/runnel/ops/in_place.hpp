#pragma once

// The ops with which TensorFlow fills a tensor row by row. There they write to their input; here they give a new value,
// which takes the input's memory if nothing else needs that.

#include <runnel/detail/ops/operand_checks.hpp>
#include <runnel/ops/binary.hpp>
#include <runnel/ops/scatter.hpp>
#include <runnel/ops/view.hpp>

namespace runnel {
namespace detail {

struct UpdatesRows {};

/// The numbers of the rows wrap around.
template <class CombiningRule>
struct RowUpdate : UpdatesRows {
  using Rule = CombiningRule;
  static constexpr std::string_view signature = "x: T, i: int32, v: T -> y: T";
  static void infer(Inference& op) {
    const PartialShape& x = op.shape_of_rank_at_least(0, 1);
    const Index count = op.shape(1, 1)[0];
    if (x.has_rank()) merge_shapes(with_dim(x.dims(), 0, count), op.shape(2));
    op.set_output(x);
  }
};

}  // namespace detail

namespace ops {

/// It always gives zeros.
struct Empty {
  static constexpr std::string_view name = "Empty";
  static constexpr std::string_view signature = "shape: int32 -> output: dtype";
  static void infer(Inference& op) {
    detail::require_type_among(op, "dtype", dtypes::all);
    op.shape(0, 1);
    op.set_output(op.shape_from_tensor(0));
  }
};

struct DeepCopy : detail::PassThrough {
  static constexpr std::string_view name = "DeepCopy";
  static constexpr std::string_view signature = "x: T -> y: T";
};

struct InplaceUpdate : detail::RowUpdate<detail::Replace> {
  static constexpr std::string_view name = "InplaceUpdate";
};

struct InplaceAdd : detail::RowUpdate<AddV2> {
  static constexpr std::string_view name = "InplaceAdd";
  static constexpr DTypeSet types = dtypes::numbers;
};

struct InplaceSub : detail::RowUpdate<Sub> {
  static constexpr std::string_view name = "InplaceSub";
  static constexpr DTypeSet types = dtypes::numbers;
};

/// Each input is one row.
struct ParallelConcat {
  static constexpr std::string_view name = "ParallelConcat";
  static constexpr std::string_view signature = "values: N*T -> output: T";
  static void infer(Inference& op) {
    const PartialShape shape = detail::plain(op.attribute<PartialShape>("shape"));
    require(shape.is_complete() && shape.rank() > 0 && shape[0] == op.input_count(),
            "the shape must be known, with a row for each of the {} inputs, but is {}", op.input_count(), shape);
    for (int i = 0; i < op.input_count(); ++i) detail::merge_shapes(detail::with_dim(shape.dims(), 0, 1), op.shape(i));
    op.set_output(shape);
  }
};

}  // namespace ops

namespace detail {
using InPlaceOps =
    OpList<ops::Empty, ops::DeepCopy, ops::InplaceUpdate, ops::InplaceAdd, ops::InplaceSub, ops::ParallelConcat>;
}  // namespace detail
}  // namespace runnel
