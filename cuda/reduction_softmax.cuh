#pragma once

// The kernels of softmax and of the losses.

#include "index_check.hpp"
#include "reduction_folds.cuh"

#include <runnel/ops/loss.hpp>
#include <runnel/ops/normalize.hpp>

#include <cmath>

namespace runnel {
namespace detail::nvidia {

/// What turns a row's logits into shares. All members of a group make it together.
struct RowPowers {
  float top = ops::Max::identity<float>();
  float total = 0;

  template <class Group, class LogitAt>
  __device__ RowPowers(Group group, Index length, const LogitAt& logit_at) {
    for (Index i = group.rank(); i < length; i += Group::size) top = larger(top, logit_at(i));
    top = group.reduce(top, CombineAs<ops::Max>());
    for (Index i = group.rank(); i < length; i += Group::size) total += std::exp(logit_at(i) - top);
    total = group.reduce(total, CombineAs<ops::Sum>());
  }

  __device__ float share(float logit) const { return std::exp(logit - top) / total; }
  __device__ float log_share(float logit) const { return (logit - top) - std::log(total); }
};

/// Each element is read and written by one thread only, so `y` may be `x`.
struct SoftmaxRow {
  Source x;
  Target y;
  Index length;
  bool takes_log;

  template <class Group>
  __device__ void operator()(Group group, Index row) const {
    const auto logit_at = [&](Index i) { return x.at<float>(row * length + i); };
    const RowPowers powers(group, length, logit_at);
    for (Index i = group.rank(); i < length; i += Group::size)
      y.set(row * length + i, takes_log ? powers.log_share(logit_at(i)) : powers.share(logit_at(i)));
  }
};

struct CrossEntropyRow {
  Source logits;
  Source labels;
  Target losses;
  Target gradient;
  Index classes;
  Walk<2> walk;  // over the logits and the labels, which are broadcast

  template <class Group>
  __device__ void operator()(Group group, Index row) const {
    const auto logit_at = [&](Index i) { return logits.at<float>(walk(row * classes + i)[0]); };
    const RowPowers powers(group, classes, logit_at);
    double loss = 0;
    for (Index i = group.rank(); i < classes; i += Group::size) {
      const auto label = labels.at<float>(walk(row * classes + i)[1]);
      loss -= label * powers.log_share(logit_at(i));
      gradient.set(row * classes + i, powers.share(logit_at(i)) - label);
    }
    loss = group.reduce(loss, CombineAs<ops::Sum>());
    if (group.rank() == 0) losses.set(row, loss);
  }
};

struct SparseCrossEntropyRow {
  Source logits;
  Source labels;
  Target losses;
  Target gradient;
  Index classes;
  IndexCheck check;

  template <class Group>
  __device__ void operator()(Group group, Index row) const {
    const auto logit_at = [&](Index i) { return logits.at<float>(row * classes + i); };
    const RowPowers powers(group, classes, logit_at);
    const auto label = labels.at<std::int64_t>(row);
    for (Index i = group.rank(); i < classes; i += Group::size)
      gradient.set(row * classes + i, powers.share(logit_at(i)) - (i == label ? 1.0F : 0.0F));
    if (group.rank() != 0) return;
    const bool is_class = label >= 0 && label < classes;
    if (!is_class) check.report(label);
    losses.set(row, is_class ? 0 - powers.log_share(logit_at(label)) : 0);
  }
};

struct SquareTerm {
  Source x;

  __device__ double operator()(Index position, Index /*result*/) const {
    const auto value = x.at<double>(position);
    return value * value;
  }
};

template <class Op>
struct SoftmaxKernel {
  static Launch bind(Binding& op) {
    const DType dtype = op.dtype(0);
    if (!float_types.contains(dtype)) return op.decline();
    op.may_overwrite(0);
    const Index length = op.shape(0).back();
    return [dtype, length, rows = op.shape(0).size() / length, &stream = op.stream<GpuStream>()](const Call& call) {
      for_each_group(
          stream, rows, is_long(length),
          SoftmaxRow{{call.input(0), dtype}, {call.output(), dtype}, length, std::same_as<Op, ops::LogSoftmax>});
    };
  }
};

}  // namespace detail::nvidia

template <std::derived_from<detail::RowNormalization> Op>
struct Kernel<Op, cuda::Gpu> : detail::nvidia::SoftmaxKernel<Op> {};

template <>
struct Kernel<ops::SoftmaxCrossEntropyWithLogits, cuda::Gpu> {
  static Launch bind(Binding& op) {
    using namespace detail::nvidia;
    const DType dtype = op.dtype(0);
    const Shape both = op.output_shape(1);
    if (!float_types.contains(dtype) || both.size() == 0) return op.decline();
    return [dtype, both, walk = Walk<2>::broadcasting(both.dims(), {op.shape(0).dims(), op.shape(1).dims()}).value(),
            &stream = op.stream<GpuStream>()](const Call& call) {
      const CrossEntropyRow body{{call.input(0), dtype},
                                 {call.input(1), dtype},
                                 {call.output(0), dtype},
                                 {call.output(1), dtype},
                                 both[1],
                                 walk};
      for_each_group(stream, both[0], is_long(both[1]), body);
    };
  }
};

template <>
struct Kernel<ops::SparseSoftmaxCrossEntropyWithLogits, cuda::Gpu> {
  static Launch bind(Binding& op) {
    using namespace detail::nvidia;
    const DType dtype = op.dtype(0);
    const Shape shape = op.shape(0);
    if (!float_types.contains(dtype) || !dtypes::indices.contains(op.dtype(1))) return op.decline();
    return [dtype, shape, index_dtype = op.dtype(1), check = IndexCheck::of(op, "label", shape[1]),
            &stream = op.stream<GpuStream>()](const Call& call) {
      const SparseCrossEntropyRow body{{call.input(0), dtype},
                                       {call.input(1), index_dtype},
                                       {call.output(0), dtype},
                                       {call.output(1), dtype},
                                       shape[1],
                                       check};
      for_each_group(stream, shape[0], is_long(shape[1]), body);
    };
  }
};

template <>
struct Kernel<ops::L2Loss, cuda::Gpu> {
  static Launch bind(Binding& op) {
    using namespace detail::nvidia;
    const DType dtype = op.dtype(0);
    if (!float_types.contains(dtype)) return op.decline();
    return [dtype, sum = Folding<ops::Sum, double>(op, FoldLayout::of({op.shape(0).size()}, {true}).value())](
               const Call& call) { sum(call, SquareTerm{{call.input(0), dtype}}, {call.output(), dtype}, 2); };
  }
};

}  // namespace runnel
