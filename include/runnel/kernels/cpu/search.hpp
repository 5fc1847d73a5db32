#pragma once

#include <runnel/detail/kernels/lines.hpp>
#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/search.hpp>

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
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

/// An element of a line, as a number that sorts as TopK ranks: NaN first, then from the largest down.
struct RankedElement {
  std::uint64_t rank;
  Index position;

  template <class T>
  static RankedElement of(T x, Index position) {
    constexpr std::uint64_t sign = std::uint64_t{1} << 63U;
    if constexpr (std::floating_point<T>) {
      const auto bits = std::bit_cast<std::uint64_t>(x == 0 ? 0.0 : double{x});
      return {is_nan(x) ? 0 : (bits < sign ? ~bits ^ sign : bits), position};
    } else {
      return {~static_cast<std::uint64_t>(x) ^ (std::is_signed_v<T> ? sign : 0), position};
    }
  }

  /// Equals go by their positions.
  bool operator<(const RankedElement& other) const {
    return rank != other.rank ? rank < other.rank : position < other.position;
  }
};

/// Puts the best `k` candidates first, in order if `sorts`, and otherwise with the worst of them last.
inline void keep_best(std::span<RankedElement> candidates, Index k, bool sorts, StopCheck& stop) {
  const auto before = [&](const RankedElement& a, const RankedElement& b) {
    stop.after();
    return a < b;
  };
  if (k < std::ssize(candidates) || !sorts)
    std::nth_element(candidates.begin(), candidates.begin() + k - 1, candidates.end(), before);
  if (sorts) std::sort(candidates.begin(), candidates.begin() + k, before);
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
          // As a search for the next better element, this compiles to a branch that is seldom taken. As one loop with
          // a choice, it would make each element wait for the comparison before it.
          stop.in_ranges(lines.length, [&, stride = lines.stride](Index i, Index last) {
            for (;; ++i) {
              while (i < last && !Op::beats(x[i * stride], best)) ++i;
              if (i == last) return;
              best = x[i * stride];
              position = i;
            }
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
    const Index room = std::min(k + std::max<Index>(k, 4), lines.length);
    const auto scratch = op.scratch<detail::RankedElement>(room);
    return op.dispatch<types>([&]<class T>() {
      return [=](const Call& call) {
        const std::span candidates(call[scratch], room);
        StopCheck stop = call.stop_check();
        for (Index line = 0; line < lines.count; ++line) {
          const T* x = call.input<T>(0) + lines.start(line);
          find_best(x, lines.length, k, candidates, stop);
          for (Index i = 0; i < k; ++i) {
            call.output<T>(0)[line * k + i] = x[candidates[i].position];
            store(call.output(1), line * k + i, candidates[i].position);
          }
        }
      };
    });
  }

 private:
  /// Collects candidates, and drops all but the best `k` whenever there is no room for more. Most elements then fall at
  /// one comparison with the worst of those.
  template <class T>
  static void find_best(const T* x, Index length, Index k, std::span<detail::RankedElement> candidates,
                        StopCheck& stop) {
    Index count = std::ssize(candidates);
    stop.for_each(count, [&](Index i) { candidates[i] = detail::RankedElement::of(x[i], i); });
    for (Index i = count; i < length;) {
      detail::keep_best(candidates.first(count), k, false, stop);
      const T worst = x[candidates[k - 1].position];
      const Index first = i;
      const Index last = std::min(length, i + std::max(k, StopCheck::interval));
      for (count = k; count < std::ssize(candidates); ++i) {
        i = std::find_if_not(x + i, x + last, [worst](T value) { return value <= worst; }) - x;
        if (i == last) break;
        candidates[count++] = detail::RankedElement::of(x[i], i);
      }
      stop.after(i - first);
    }
    detail::keep_best(candidates.first(count), k, true, stop);
  }
};

template <>
struct Kernel<ops::TopK, Cpu> : Kernel<ops::TopKV2, Cpu> {};

}  // namespace runnel
