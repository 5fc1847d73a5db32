#pragma once

// The kernels of elementwise ops whose operands follow rules of their own.

#include "elementwise_functions.cuh"

#include <runnel/ops/combine.hpp>

#include <algorithm>
#include <array>

namespace runnel {
namespace detail::nvidia {

template <class Number>
struct AddSome {
  static constexpr int most = 8;

  std::array<Source, most> terms;
  int count;
  Target sum;

  __device__ void operator()(Index i) const {
    Number total = terms[0].template at<Number>(i);
    for (int term = 1; term < count; ++term) total = ops::AddV2::apply(total, terms[term].template at<Number>(i));
    sum.set(i, total);
  }
};

template <class Number>
struct Clip {
  Source x;
  Source low;
  Source high;
  Index low_step;
  Index high_step;
  Target y;

  __device__ void operator()(Index i) const {
    const Number capped = ops::Minimum::apply(x.at<Number>(i), high.at<Number>(i * high_step));
    y.set(i, ops::Maximum::apply(capped, low.at<Number>(i * low_step)));
  }
};

struct AddNKernel {
  static Launch bind(Binding& op) {
    if (op.input_count() == 1) return op.view();
    return bind_as_number<ops::AddN::types>(op, op.dtype(0), [&]<class Number>() { return sum<Number>(op); });
  }

 private:
  /// The total passes from one launch to the next unrounded.
  template <class Number>
  static Launch sum(Binding& op) {
    using Add = AddSome<Number>;
    const Index size = op.output_shape().size();
    const int count = op.input_count();
    return [size, count, dtype = op.dtype(0), so_far = op.scratch<Number>(count > Add::most ? size : 0),
            &stream = op.stream<GpuStream>()](const Call& call) {
      Add add{{}, 0, {call[so_far], dtype_of<Number>}};
      for (int input = 0; input < count; ++input) {
        if (add.count == Add::most) {
          for_each(stream, size, add);
          add.terms[0] = {add.sum.data, add.sum.dtype};
          add.count = 1;
        }
        add.terms[add.count++] = {call.input(input), dtype};
      }
      add.sum = {call.output(), dtype};
      for_each(stream, size, add);
    };
  }
};

template <class Op>
struct BiasAddKernel {
  static Launch bind(Binding& op) {
    const int rank = op.shape(0).rank();
    return bind_binary_function<ops::AddV2>(op, with_dim(Dims(rank, 1), Op::channel_axis(op, rank), op.shape(1)[0]));
  }
};

struct ClipKernel {
  static Launch bind(Binding& op) {
    const DType dtype = op.dtype(0);
    const auto step = [&](int input) -> Index { return op.shape(input).rank() == 0 ? 0 : 1; };
    return bind_as_number<ops::ClipByValue::types>(op, dtype, [&]<class Number>() -> Launch {
      op.may_overwrite(0);
      return [dtype, size = op.shape(0).size(), low_step = step(1), high_step = step(2),
              &stream = op.stream<GpuStream>()](const Call& call) {
        const auto input = [&](int position) { return Source{call.input(position), dtype}; };
        for_each(stream, size, Clip<Number>{input(0), input(1), input(2), low_step, high_step, {call.output(), dtype}});
      };
    });
  }
};

}  // namespace detail::nvidia

template <>
struct Kernel<ops::AddN, cuda::Gpu> : detail::nvidia::AddNKernel {};

template <std::derived_from<ops::BiasAdd> Op>
struct Kernel<Op, cuda::Gpu> : detail::nvidia::BiasAddKernel<Op> {};

template <>
struct Kernel<ops::ClipByValue, cuda::Gpu> : detail::nvidia::ClipKernel {};

}  // namespace runnel
