#pragma once

// The order of the operations here is TensorFlow's, since a last bit can move a result by a whole step.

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

  /// Calls `visit(position, channel)` for each element.
  template <class Visit>
  void for_each(const Call& call, const Visit& visit) const {
    StopCheck stop = call.stop_check();

    for (Index at = 0; at < size_;) {
      for (Index channel = 0; channel < count_; ++channel) {
        stop.for_each(run_, [&](Index i) { visit(at + i, channel); });
        at += run_;
      }
    }
  }

 private:
  Index size_;
  Index run_;
  Index count_ = 1;
};

/// Evenly spaced values, moved so that 0 is one of them.
class NudgedGrid {
 public:
  NudgedGrid(float min, float max, float first, float last) {
    if (min == 0 && max == 0) return;
    step_ = (max - min) / (last - first);
    per_unit_ = (last - first) / (max - min);
    const float zero = std::round(smaller(larger(first - min / step_, first), last));
    min_ = (first - zero) * step_;
    max_ = (last - zero) * step_;
    zero_ = std::floor(-min_ * per_unit_ + 0.5F);
  }

  float nearest(float x) const {
    return std::floor((larger(smaller(x, max_), min_) - min_) * per_unit_ - zero_ + 0.5F) * step_;
  }

 private:
  float step_ = 0;
  float per_unit_ = 0;
  float min_ = 0;
  float max_ = 0;
  float zero_ = 0;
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
    std::optional<detail::NudgedGrid> fixed;
    if (op.input_count() == 1) fixed.emplace(op.attribute<float>("min"), op.attribute<float>("max"), first, last);
    return [=, room = op.scratch<detail::NudgedGrid>(channels.count())](const Call& call) {
      detail::NudgedGrid* grids = call[room];
      for (Index c = 0; c < channels.count(); ++c) {
        grids[c] = fixed ? *fixed : detail::NudgedGrid(call.input<float>(1)[c], call.input<float>(2)[c], first, last);
      }
      channels.for_each(call, [grids, x = call.input<float>(0), y = call.output<float>()](Index at, Index c) {
        y[at] = grids[c].nearest(x[at]);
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
    return [=, room = op.scratch<detail::ScaledGrid<T>>(channels.count())](const Call& call) {
      detail::ScaledGrid<T>* grids = call[room];
      const T* x = call.input<T>(0);
      for (Index c = 0; c < channels.count(); ++c) {
        constexpr T infinity = std::numeric_limits<T>::infinity();
        grids[c] = {has_range ? call.input<T>(1)[c] : infinity, has_range ? call.input<T>(2)[c] : -infinity};
        require(!has_range || grids[c].min <= grids[c].max, "the range from {} to {} is empty", grids[c].min,
                grids[c].max);
      }
      if (!has_range) {
        channels.for_each(call, [&](Index at, Index c) {
          grids[c] = {std::min(grids[c].min, x[at]), std::max(grids[c].max, x[at])};
        });
      }
      for (Index c = 0; c < channels.count(); ++c) grids[c].fit(first, last);
      channels.for_each(call, [&](Index at, Index c) {
        const detail::ScaledGrid<T>& grid = grids[c];
        const T steps =
            (has_range ? detail::larger(detail::smaller(x[at], grid.max), grid.min) : x[at]) * grid.per_unit;
        call.output<T>()[at] = (rounds_up ? std::floor(steps + T{0.5}) : std::rint(steps)) * grid.step;
      });
    };
  }
};

}  // namespace runnel
