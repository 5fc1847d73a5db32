#pragma once

#include <runnel/detail/kernels/lines.hpp>
#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/search.hpp>

#include <algorithm>
#include <concepts>
#include <limits>
#include <numeric>
#include <span>
#include <utility>

namespace runnel {
namespace detail {

using PositionStore = void (*)(void* positions, Index at, Index position);

/// Writes positions along an axis of `length` in whichever integer type the node asks for.
template <class Lazy = void>
PositionStore position_store(DType dtype, Index length) {
  return dispatch<dtypes::integers, PositionStore>(dtype, [&]<class T>() {
    require(std::in_range<T>(length - 1), "the positions along an axis of {} do not fit in {}", length, dtype);
    return [](void* positions, Index at, Index position) { static_cast<T*>(positions)[at] = static_cast<T>(position); };
  });
}

}  // namespace detail

template <std::derived_from<detail::ArgExtreme> Op>
struct Kernel<Op, Cpu> {
  template <DTypeSet types = Op::types>
  static Launch bind(Binding& op) {
    const detail::Lines lines(op.shape(0), op.integer(1));
    const detail::PositionStore store = detail::position_store(op.output_dtype(), lines.length);
    return op.dispatch<types>([&]<class T>() {
      return [=](const Call& call) {
        StopCheck stop = call.stop_check();
        for (Index line = 0; line < lines.count; ++line) {
          const T* x = call.input<T>(0) + lines.start(line);
          T best = Op::template worst<T>();
          Index position = 0;
          stop.for_each(lines.length, [&](Index i) {
            if (!Op::beats(x[i * lines.stride], best)) return;
            best = x[i * lines.stride];
            position = i;
          });
          store(call.output(), line, position);
        }
      };
    });
  }
};

template <>
struct Kernel<ops::TopKV2, Cpu> {
  template <DTypeSet types = ops::TopKV2::types>
  static Launch bind(Binding& op) {
    const detail::Lines lines(op.shape(0), -1);
    const Index k = op.output_shape().back();
    const detail::PositionStore store = detail::position_store(op.output_dtype(1), lines.length);
    const Scratch<Index> positions = op.scratch<Index>(k);
    return op.dispatch<types>([&]<class T>() {
      return [=](const Call& call) {
        Index* order = call[positions];
        StopCheck stop = call.stop_check();
        for (Index line = 0; line < lines.count; ++line) {
          const T* x = call.input<T>(0) + lines.start(line);
          find_best(x, lines.length, std::span(order, k), stop);
          for (Index i = 0; i < k; ++i) {
            call.output<T>(0)[line * k + i] = x[order[i]];
            store(call.output(1), line * k + i, order[i]);
          }
        }
      };
    });
  }

 private:
  /// Keeps the best so far in a heap, whose top is the worst of them. Most elements fall at one comparison with that.
  template <class T>
  static void find_best(const T* x, Index length, std::span<Index> best, StopCheck& stop) {
    const auto before = [&](Index a, Index b) {
      stop.after();
      return ranks_before(x, a, b);
    };
    const Index k = std::ssize(best);
    stop.for_each(k, [best](Index i) { best[i] = i; });
    std::make_heap(best.begin(), best.end(), before);
    stop.in_ranges(length - k, [&](Index first, Index last) {
      T worst = x[best.front()];
      for (Index i = k + first; i < k + last; ++i) {
        if (x[i] <= worst || !before(i, best.front())) continue;
        std::pop_heap(best.begin(), best.end(), before);
        best.back() = i;
        std::push_heap(best.begin(), best.end(), before);
        worst = x[best.front()];
      }
    });
    std::sort_heap(best.begin(), best.end(), before);
  }

  /// A total order: NaN first, then from the largest down, and equals by position.
  template <class T>
  static bool ranks_before(const T* x, Index a, Index b) {
    if (x[a] > x[b] || x[a] < x[b]) return x[a] > x[b];
    return detail::is_nan(x[a]) == detail::is_nan(x[b]) ? a < b : detail::is_nan(x[a]);
  }
};

template <>
struct Kernel<ops::TopK, Cpu> : Kernel<ops::TopKV2, Cpu> {};

}  // namespace runnel
