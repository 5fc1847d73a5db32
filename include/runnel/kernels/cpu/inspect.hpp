#pragma once

#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/inspect.hpp>
#include <runnel/ops/view.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <concepts>
#include <string>
#include <vector>

namespace runnel {
namespace detail {

/// A kernel whose integer outputs were settled when it was bound.
template <class Lazy = void>
Launch write_integers(const Binding& op, std::vector<Dims> outputs) {
  return dispatch<dtypes::indices, Launch>(op.output_dtype(), [&]<class T>() {
    return [outputs = std::move(outputs)](const Call& call) {
      for (int i = 0; i < std::ssize(outputs); ++i) {
        std::ranges::transform(outputs[i], call.output<T>(i), [](Index value) { return static_cast<T>(value); });
      }
    };
  });
}

}  // namespace detail

template <std::derived_from<detail::ShapeQuery> Op>
struct Kernel<Op, Cpu> : detail::ServesEveryDevice {
  static Launch bind(Binding& op) {
    std::vector<Dims> answers;
    for (int i = 0; i < op.input_count(); ++i) {
      Op::elements_of(answers.emplace_back(Op::answer(op.shape(i))), op.output_dtype());  // checks that they fit
      op.leave_unread(i);
    }
    return detail::write_integers(op, std::move(answers));
  }
};

template <>
struct Kernel<ops::BroadcastArgs, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return detail::write_integers(op, {detail::broadcast(op.integers(0), op.integers(1)).dims()});
  }
};

template <>
struct Kernel<ops::CheckNumerics, Cpu> {
  template <class Lazy = void>
  static Launch bind(Binding& op) {
    return op.dispatch<ops::CheckNumerics::types>([&]<class T>() {
      return [count = op.shape(0).size(), message = op.attribute<std::string>("message")](const Call& call) {
        const T* values = call.input<T>(0);
        const T* bad = std::find_if_not(values, values + count, [](T x) { return detail::is_finite(x); });
        if (bad != values + count) {
          fail(Code::invalid_argument, "{}: element {} is {}", detail::quote(message), bad - values, *bad);
        }
        std::copy_n(values, count, call.output<T>());
      };
    });
  }
};

template <>
struct Kernel<ops::Timestamp, Cpu> {
  static Launch bind(Binding& /*op*/) {
    return [](const Call& call) {
      *call.output<double>() =
          std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
    };
  }
};

template <>
struct Kernel<ops::Assert, Cpu> {
  static Launch bind(Binding& op) {
    std::vector<std::pair<DType, Shape>> data;
    for (int i = 1; i < op.input_count(); ++i) data.emplace_back(op.dtype(i), op.shape(i));
    return [data, most = op.attribute<Index>("summarize")](const Call& call) {
      if (*call.input<bool>(0)) return;
      std::string shown;
      for (int i = 0; i < std::ssize(data); ++i) {
        const auto& [dtype, shape] = data[i];
        const Index count = most < 0 ? shape.size() : std::min(most, shape.size());
        shown += ' ' + to_string(Tensor::borrow(dtype, {count}, call.input(i + 1)));
      }
      fail(Code::invalid_argument, "assertion failed:{}", shown);
    };
  }
};

}  // namespace runnel
