#pragma once

// Elementwise ops whose operands follow rules of their own.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/detail/ops/window.hpp>
#include <runnel/ops/op.hpp>

namespace runnel {
namespace ops {

struct AddN {
  static constexpr std::string_view name = "AddN";
  static constexpr std::string_view signature = "inputs: N*T -> sum: T";
  static constexpr DTypeSet types = dtypes::numbers | DTypeSet{DType::variant};
  static void infer(Inference& op) {
    require(op.input_count() > 0, "it needs at least one input");
    PartialShape shape = op.shape(0);
    for (int i = 1; i < op.input_count(); ++i) shape = detail::merge_shapes(shape, op.shape(i));
    op.set_output(shape);
    if (op.dtype(0) == DType::variant) detail::internals(op).set_list(0, summed_lists(op));
  }
  static void gradient(auto& op) {
    for (int i = 0; i < op.input_count(); ++i) op.pass(i, op.dy());
  }

 private:
  static detail::ListFact summed_lists(const Inference& op) {
    detail::ListFact sum = detail::internals(op).list(0);
    for (int i = 1; i < op.input_count(); ++i) {
      const detail::ListFact term = detail::internals(op).list(i);
      require(compatible(sum.length, term.length), "a list of {} items cannot be added to one of {}", term.length,
              sum.length);
      sum.length = detail::merge_dims(sum.length, term.length);
      sum.declared = detail::merge_shapes(sum.declared, term.declared);
      if (term.items) sum.items = detail::either_shape(sum.items.value_or(*term.items), *term.items);
    }
    return sum;
  }
};

struct BiasAdd {
  static constexpr std::string_view name = "BiasAdd";
  static constexpr std::string_view signature = "value: T, bias: T -> output: T";
  static constexpr DTypeSet types = dtypes::numbers;
  static Attributes defaults() { return {{"data_format", "NHWC"}}; }

  static int channel_axis(const detail::NodeView& op, int rank) { return detail::channels_first(op) ? 1 : rank - 1; }
  static void infer(Inference& op) {
    const PartialShape& value = op.shape_of_rank_at_least(0, 2);
    const PartialShape bias = op.shape(1, 1);
    if (!value.has_rank()) return;
    const int axis = channel_axis(op, value.rank());
    require(compatible(value[axis], bias[0]), "a bias of shape {} does not fit axis {} of {}", bias, axis, value);
    op.set_output(detail::with_dim(value.dims(), axis, detail::merge_dims(value[axis], bias[0])));
  }
  static void gradient(auto& op) {
    op.pass(0, op.dy());
    op.pass(1, op.make("BiasAddGrad", {op.dy()}, op.attributes()));
  }
};

struct BiasAddV1 : BiasAdd {
  static constexpr std::string_view name = "BiasAddV1";
};

struct ClipByValue {
  static constexpr std::string_view name = "ClipByValue";
  static constexpr std::string_view signature = "t: T, clip_value_min: T, clip_value_max: T -> output: T";
  static constexpr DTypeSet types = dtypes::numbers;
  static void infer(Inference& op) {
    for (const int bound : {1, 2}) {
      require(op.shape(bound).rank() == 0 || compatible(op.shape(bound), op.shape(0)),
              "a bound must be a scalar or have the shape {}, but has {}", op.shape(0), op.shape(bound));
    }
    op.set_output(op.shape(0));
  }
  static void gradient(auto& op) {
    const auto is_low = op.input(0) < op.input(1);
    const auto is_high = op.input(0) > op.input(2);
    op.pass(0, where(op.make("LogicalOr", {is_low, is_high}), 0, op.dy()));
    op.pass_summed(1, where(is_low, op.dy(), 0));
    op.pass_summed(2, where(is_high, op.dy(), 0));
  }
};

struct Select {
  static constexpr std::string_view name = "Select";
  static constexpr std::string_view signature = "condition: bool, t: T, e: T -> output: T";
  static void infer(Inference& op) {
    const PartialShape& condition = op.shape(0);
    const PartialShape values = detail::merge_shapes(op.shape(1), op.shape(2));
    const bool picks_rows = condition.rank() == 1 && values.rank() > 1 && compatible(condition[0], values[0]);
    require(condition.rank() == 0 || picks_rows || compatible(condition, values),
            "a condition of shape {} cannot choose between values of shape {}", condition, values);
    op.set_output(values);
  }
  static void gradient(auto& op) {
    const auto zeros = zeros_like(op.dy());
    op.pass_summed(1, op.make(op.type(), {op.input(0), op.dy(), zeros}));
    op.pass_summed(2, op.make(op.type(), {op.input(0), zeros, op.dy()}));
  }
};

struct SelectV2 : Select {
  static constexpr std::string_view name = "SelectV2";
  static void infer(Inference& op) {
    op.set_output(detail::broadcast(op.shape(0), detail::broadcast(op.shape(1), op.shape(2))));
  }
};

}  // namespace ops

namespace detail {
using CombineOps = OpList<ops::AddN, ops::BiasAdd, ops::BiasAddV1, ops::ClipByValue, ops::Select, ops::SelectV2>;
}  // namespace detail
}  // namespace runnel
