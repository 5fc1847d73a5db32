#pragma once

// The order of the operations here is TensorFlow's, since a last bit can move a result by a whole step.

#include <runnel/detail/kernels/lines.hpp>
#include <runnel/detail/kernels/measure_loops.hpp>
#include <runnel/detail/kernels/nudged_grid.hpp>
#include <runnel/detail/kernels/widest.hpp>
#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/detail/ops/dequantization.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/quantize.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>

namespace runnel {
namespace detail {

/// A tensor seen as the parts that each have a range of their own.
class QuantizedChannels {
 public:
  QuantizedChannels(const Shape& shape, std::optional<Index> given_axis) : size_(shape.size()), run_(size_) {
    if (!given_axis) return;
    const int axis = normalize_axis(*given_axis, shape.rank());
    count_ = shape[axis];
    run_ = shape.size(axis + 1, shape.rank());
  }

  Index count() const { return count_; }

  /// Calls `visit(position, count, channel)` for each stretch of elements that have one range.
  template <class Visit>
  void for_each_run(const Call& call, const Visit& visit) const {
    StopCheck stop = call.stop_check();
    for (Index at = 0; at < size_;) {
      for (Index channel = 0; channel < count_; ++channel) {
        stop.in_ranges(run_, [&](Index first, Index last) { visit(at + first, last - first, channel); });
        at += run_;
      }
    }
  }

  /// Calls `visit(position, channel)` for each element.
  template <class Visit>
  void for_each(const Call& call, const Visit& visit) const {
    for_each_run(call, [&](Index first, Index count, Index channel) {
      for (Index at = first; at < first + count; ++at) visit(at, channel);
    });
  }

 private:
  Index size_;
  Index run_;
  Index count_ = 1;
};

/// The least or the greatest number, for `fold_line`. Unlike Min and Max, it passes over NaN.
template <bool is_greatest>
struct RangeEnd {
  template <class T>
  static constexpr T identity() {
    return is_greatest ? -std::numeric_limits<T>::infinity() : std::numeric_limits<T>::infinity();
  }
  template <class T>
  static constexpr T combine(T end, T x) {
    return is_greatest ? std::max(end, x) : std::min(end, x);
  }
};

/// The multiples of the smallest step with which the integers from `first` to `last` stay within a range.
template <class T>
struct ScaledGrid {
  T min = 0;
  T max = 0;
  T per_unit = 0;
  T step = 0;

  void fit(T first, T last) {
    const auto per_unit_for = [](T integer, T end) {
      return integer * end > 0 ? integer / end : std::numeric_limits<T>::max();
    };
    per_unit = std::min(per_unit_for(first, min), per_unit_for(last, max));
    if (per_unit < per_unit_for(last, max)) {
      step = min / first;
      max = last * step;
    } else {
      step = max / last;
      min = first * step;
    }
  }
};

}  // namespace detail

template <std::derived_from<detail::FakeQuantization> Op>
struct Kernel<Op, Cpu> {
  static Launch bind(Binding& op) {
    const detail::QuantizedChannels channels(op.shape(0), Op::axis(op));
    const float first = op.attribute<bool>("narrow_range") ? 1 : 0;
    const float last = std::ldexp(1.0F, Op::bits(op)) - 1;
    std::optional<detail::GridRounding<float>> fixed;
    if (op.input_count() == 1)
      fixed = detail::nudged_grid(op.attribute<float>("min"), op.attribute<float>("max"), first, last);
    return [=, room = op.scratch<detail::GridRounding<float>>(channels.count()),
            round = detail::vector_grid_rounding<float>(op.instruction_set())](const Call& call) {
      detail::GridRounding<float>* grids = call[room];
      for (Index c = 0; c < channels.count(); ++c) {
        grids[c] = fixed ? *fixed : detail::nudged_grid(call.input<float>(1)[c], call.input<float>(2)[c], first, last);
      }
      channels.for_each_run(call, [&](Index at, Index count, Index c) {
        round(grids[c], call.input<float>(0) + at, call.output<float>() + at, count);
      });
    };
  }
};

template <>
struct Kernel<ops::Dequantize, Cpu> {
  static Launch bind(Binding& op) {
    const detail::QuantizedChannels channels(op.shape(0), ops::Dequantize::axis(op));
    const std::string mode = detail::choice(op, "mode", {"MIN_COMBINED", "MIN_FIRST", "SCALED"});
    const bool is_narrow = op.attribute<bool>("narrow_range");
    const bool gives_floats = op.output_dtype() == DType::float32;
    const auto room = op.scratch<detail::Dequantization>(channels.count());
    return op.dispatch<ops::Dequantize::types>([&]<class T>() {
      return [=](const Call& call) {
        detail::Dequantization* lines = call[room];
        for (Index c = 0; c < channels.count(); ++c) {
          lines[c] =
              detail::Dequantization::of(mode, is_narrow, std::numeric_limits<T>::min(), std::numeric_limits<T>::max(),
                                         call.input<float>(1)[c], call.input<float>(2)[c]);
        }
        channels.for_each(call, [&](Index at, Index c) {
          const float value =
              (static_cast<float>(call.input<T>(0)[at]) + lines[c].before) * lines[c].scale + lines[c].after;
          if (gives_floats) {
            call.output<float>()[at] = value;
          } else {
            call.output<BFloat16>()[at] = BFloat16(value);
          }
        });
      };
    });
  }
};

template <std::derived_from<ops::QuantizeAndDequantizeV2> Op>
struct Kernel<Op, Cpu> {
  static Launch bind(Binding& op) {
    return op.dispatch<Op::types>([&]<class T>() { return bind_type<T>(op); });
  }

 private:
  template <class T>
  static Launch bind_type(Binding& op) {
    const detail::QuantizedChannels channels(op.shape(0), Op::axis(op));
    const bool bits_are_input = op.input_count() > 3;
    const bool is_signed = op.attribute<bool>("signed_input");
    const Index bits = bits_are_input ? op.integer(3) : op.attribute<Index>("num_bits");
    const Index limit = Index{1} << (is_signed ? bits - 1 : bits);
    const auto first = static_cast<T>(is_signed ? Index{op.attribute<bool>("narrow_range")} - limit : 0);
    const auto last = static_cast<T>(limit - 1);
    const bool has_range = op.attribute<bool>("range_given");
    const bool rounds_up =
        !bits_are_input && detail::choice(op, "round_mode", {"HALF_TO_EVEN", "HALF_UP"}) == "HALF_UP";
    return [=, room = op.scratch<detail::ScaledGrid<T>>(channels.count()), instructions = op.instruction_set(),
            round = detail::vector_grid_rounding<T>(op.instruction_set())](const Call& call) {
      detail::ScaledGrid<T>* grids = call[room];
      const T* x = call.input<T>(0);
      constexpr T infinity = std::numeric_limits<T>::infinity();
      for (Index c = 0; c < channels.count(); ++c) {
        grids[c] = {has_range ? call.input<T>(1)[c] : infinity, has_range ? call.input<T>(2)[c] : -infinity};
        require(!has_range || grids[c].min <= grids[c].max, "the range from {} to {} is empty", grids[c].min,
                grids[c].max);
      }
      if (!has_range) {
        channels.for_each_run(call, [&](Index at, Index count, Index c) {
          detail::run_widest(instructions, [&] {
            grids[c] = {std::min(grids[c].min, detail::fold_line<detail::RangeEnd<false>, T>(x + at, count)),
                        std::max(grids[c].max, detail::fold_line<detail::RangeEnd<true>, T>(x + at, count))};
          });
        });
      }
      for (Index c = 0; c < channels.count(); ++c) grids[c].fit(first, last);
      channels.for_each_run(call, [&](Index at, Index count, Index c) {
        const auto [min, max, per_unit, step] = grids[c];
        round({has_range ? min : -infinity, has_range ? max : infinity, per_unit, step, rounds_up}, x + at,
              call.output<T>() + at, count);
      });
    };
  }
};

}  // namespace runnel
