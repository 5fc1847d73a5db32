#pragma once

// Ops that scale values by statistics of their neighbours.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/ops/op.hpp>

namespace runnel {
namespace detail {

struct RowNormalization {
  static constexpr DTypeSet types = dtypes::floats;
  static void infer(Inference& op) { op.set_output(op.shape_of_rank_at_least(0, 1)); }
};

struct BatchNormalization {
  static constexpr DTypeSet types = dtypes::halves | DTypeSet{DType::float32};
  static Attributes defaults() {
    return {{"epsilon", 0.0001F}, {"exponential_avg_factor", 1.0F}, {"data_format", "NHWC"}, {"is_training", true}};
  }

  static bool channels_first(const NodeView& op) {
    return choice(op, "data_format", {"NHWC", "NCHW", "NDHWC", "NCDHW"}).starts_with("NC");
  }
  /// In training, the old mean and variance matter only to a moving average, and may be empty without one.
  static bool reads_statistics(const NodeView& op) {
    return !op.attribute<bool>("is_training") || op.attribute<float>("exponential_avg_factor") != 1;
  }
  static void check_statistics_type(const Inference& op) {
    require(op.dtype(3) == DType::float32, "the statistics must be float32, but are {}", op.dtype(3));
  }
  static void infer(Inference& op) {
    check_statistics_type(op);
    const PartialShape& x = op.shape(0);
    require(!x.has_rank() || x.rank() == 4 || x.rank() == 5, "x must have rank 4 or 5, but its shape is {}", x);
    const int axis = channels_first(op) ? 1 : x.rank() - 1;
    Index channels = x.has_rank() ? x[axis] : unknown_dim;
    for (int input = 1; input <= 4; ++input) {
      const PartialShape vector = op.shape(input, 1);
      if (input > 2 && !reads_statistics(op)) continue;
      require(compatible(vector[0], channels), "input {} has the shape {}, but there are {} channels", input, vector,
              channels);
      channels = merge_dims(channels, vector[0]);
    }
    if (x.has_rank()) op.set_output(with_dim(x.dims(), axis, channels));
    for (int output = 1; output <= 4; ++output) op.set_output(output, {channels});
    if (op.output_count() > 5) op.set_output(5, {});
  }
  /// As in TensorFlow, a given mean and variance count as constants.
  static void gradient(auto& op) {
    for (int output = 1; output < op.output_count(); ++output) {
      if (op.has_dy(output)) fail(Code::unimplemented, "its statistics have no gradient");
    }
    const bool is_training = op.template attribute<bool>("is_training");
    const Attributes attributes{{"epsilon", op.template attribute<float>("epsilon")},
                                {"data_format", op.template attribute<std::string>("data_format")},
                                {"is_training", is_training}};
    const auto mean = is_training ? op.output(3) : op.input(3);
    const auto variance = is_training ? op.output(4) : op.input(4);
    // The gradient op has the same version suffix. That of V3 takes one more input, which is the node's extra output.
    const std::string grad = std::string(op.type()).insert(std::string_view("FusedBatchNorm").size(), "Grad");
    const auto dx = op.output_count() > 5
                        ? op.make(grad, {op.dy(), op.input(0), op.input(1), mean, variance, op.output(5)}, attributes)
                        : op.make(grad, {op.dy(), op.input(0), op.input(1), mean, variance}, attributes);
    for (const int input : {0, 1, 2}) op.pass(input, dx.output(input));
  }
};

}  // namespace detail

namespace ops {

struct Softmax : detail::RowNormalization {
  static constexpr std::string_view name = "Softmax";
  static constexpr std::string_view signature = "logits: T -> softmax: T";
  static void gradient(auto& op) { op.pass(0, (op.dy() - reduce_sum(op.dy() * op.output(), -1, true)) * op.output()); }
};

struct LogSoftmax : detail::RowNormalization {
  static constexpr std::string_view name = "LogSoftmax";
  static constexpr std::string_view signature = "logits: T -> logsoftmax: T";
  static void gradient(auto& op) { op.pass(0, op.dy() - reduce_sum(op.dy(), -1, true) * exp(op.output())); }
};

struct LRN {
  static constexpr std::string_view name = "LRN";
  static constexpr std::string_view signature = "input: T -> output: T";
  static constexpr DTypeSet types = detail::BatchNormalization::types;
  static Attributes defaults() { return {{"depth_radius", 5}, {"bias", 1.0F}, {"alpha", 1.0F}, {"beta", 0.5F}}; }
  static void infer(Inference& op) {
    require(op.attribute<Index>("depth_radius") >= 0, "depth_radius cannot be negative");
    op.set_output(op.shape(0, 4));
  }
  static void gradient(auto& op) {
    op.pass(0, op.make("LRNGrad", {op.dy(), op.input(), op.output()}, op.attributes()));
  }
};

struct FusedBatchNorm : detail::BatchNormalization {
  static constexpr std::string_view name = "FusedBatchNorm";
  static constexpr std::string_view signature =
      "x: T, scale: T, offset: T, mean: T, variance: T -> y: T, batch_mean: T, batch_variance: T, "
      "reserve_space_1: T, reserve_space_2: T";
  static constexpr DTypeSet types = {DType::float32};
};

struct FusedBatchNormV2 : detail::BatchNormalization {
  static constexpr std::string_view name = "FusedBatchNormV2";
  static constexpr std::string_view signature =
      "x: T, scale: U, offset: U, mean: U, variance: U -> y: T, batch_mean: U, batch_variance: U, "
      "reserve_space_1: U, reserve_space_2: U";
};

struct FusedBatchNormV3 : detail::BatchNormalization {
  static constexpr std::string_view name = "FusedBatchNormV3";
  static constexpr std::string_view signature =
      "x: T, scale: U, offset: U, mean: U, variance: U -> y: T, batch_mean: U, batch_variance: U, "
      "reserve_space_1: U, reserve_space_2: U, reserve_space_3: U";
};

/// The batch norm of the oldest graphs.
struct BatchNormWithGlobalNormalization {
  static constexpr std::string_view name = "BatchNormWithGlobalNormalization";
  static constexpr std::string_view signature = "t: T, m: T, v: T, beta: T, gamma: T -> result: T";
  static constexpr DTypeSet types = dtypes::floats;
  static void infer(Inference& op) {
    const PartialShape x = op.shape(0, 4);
    for (int input = 1; input <= 4; ++input) {
      require(compatible(op.shape(input, 1)[0], x[3]), "input {} has the shape {}, but there are {} channels", input,
              op.shape(input), x[3]);
    }
    op.set_output(x);
  }
  static void gradient(auto& op) {
    const bool scales = op.template attribute<bool>("scale_after_normalization");
    const auto per_deviation = rsqrt(op.input(2) + op.template attribute<float>("variance_epsilon"));
    const auto gain = scales ? per_deviation * op.input(4) : per_deviation;
    const auto to_offset = reduce_sum(op.dy(), Dims{0, 1, 2});
    const auto to_gain = reduce_sum(op.dy() * (op.input(0) - op.input(1)), Dims{0, 1, 2});
    op.pass(0, op.dy() * gain);
    op.pass(1, -to_offset * gain);
    op.pass(2, -0.5 * to_gain * gain * square(per_deviation));
    op.pass(3, to_offset);
    op.pass(4, scales ? to_gain * per_deviation : zeros_like(to_gain));
  }
};

}  // namespace ops

namespace detail {
using NormalizeOps = OpList<ops::Softmax, ops::LogSoftmax, ops::LRN, ops::FusedBatchNorm, ops::FusedBatchNormV2,
                            ops::FusedBatchNormV3, ops::BatchNormWithGlobalNormalization>;
}  // namespace detail
}  // namespace runnel
