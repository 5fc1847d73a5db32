#pragma once

#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/statistics.hpp>

#include <algorithm>
#include <cstdint>

namespace runnel {

template <>
struct Kernel<ops::NthElement, Cpu> {
  template <DTypeSet types = ops::NthElement::types>
  static Launch bind(Binding& op) {
    const Index length = op.shape(0).back();
    const Index n = op.attribute<bool>("reverse") ? length - 1 - op.integer(1) : op.integer(1);
    return op.dispatch<types>([&]<class T>() {
      return [length, n, rows = op.output_shape().size(), scratch = op.scratch<T>(length)](const Call& call) {
        T* const row = call[scratch];
        StopCheck stop = call.stop_check();
        for (Index i = 0; i < rows; ++i, stop.after(length)) {
          std::copy_n(call.input<T>(0) + i * length, length, row);
          // A NaN has no order, so those go last.
          T* const end = std::partition(row, row + length, [](T value) { return !detail::is_nan(value); });
          if (row + n < end) std::nth_element(row, row + n, end);
          call.output<T>()[i] = row[n];
        }
      };
    });
  }
};

template <>
struct Kernel<ops::HistogramFixedWidth, Cpu> {
  template <DTypeSet types = ops::HistogramFixedWidth::types>
  static Launch bind(Binding& op) {
    return op.dispatch<types>([&]<class T>() {
      return dispatch<dtypes::indices, Launch>(op.output_dtype(), [&]<class Count>() {
        return [size = op.shape(0).size(), bins = op.output_shape()[0]](const Call& call) {
          const T low = call.input<T>(1)[0];
          const T high = call.input<T>(1)[1];
          require(low < high, "the range must rise, but is from {} to {}", low, high);
          const auto last = static_cast<double>(bins - 1);
          const double step = static_cast<double>(high) / (last + 1) - static_cast<double>(low) / (last + 1);
          call.stop_check().fill(call.output<Count>(), bins, Count{});
          call.stop_check().for_each(size, [&](Index i) {
            const double bin = (static_cast<double>(call.input<T>(0)[i]) - static_cast<double>(low)) / step;
            require(!detail::is_nan(bin), "a value of {} has no bin", call.input<T>(0)[i]);
            ++call.output<Count>()[static_cast<Index>(std::clamp(bin, 0.0, last))];
          });
        };
      });
    });
  }
};

}  // namespace runnel
