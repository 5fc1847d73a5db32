#pragma once

// Ops that make a tensor from a description of it.

#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/ops/op.hpp>

#include <cmath>
#include <cstdint>
#include <limits>

namespace runnel {
namespace ops {

struct Fill {
  static constexpr std::string_view name = "Fill";
  static constexpr std::string_view signature = "dims: index_type, value: T -> output: T";
  static void infer(Inference& op) {
    require(op.shape(1).rank() <= 1 && compatible(op.shape(1).size(), 1),
            "the value must be a scalar, but its shape is {}", op.shape(1));
    op.set_output(op.shape_from_tensor(0));
  }
  static void gradient(auto& op) { op.pass(1, reshape(reduce_sum(op.dy()), shape_of(op.input(1)))); }
};

struct ZerosLike {
  static constexpr std::string_view name = "ZerosLike";
  static constexpr std::string_view signature = "x: T -> y: T";
  static constexpr DTypeSet types = dtypes::all | DTypeSet{DType::variant};
  static constexpr bool stops_gradient = true;
  static void infer(Inference& op) {
    op.set_output(op.shape(0));
    if (op.dtype(0) == DType::variant) detail::internals(op).set_list(0, detail::internals(op).list(0));
  }
};

struct OnesLike : ZerosLike {
  static constexpr std::string_view name = "OnesLike";
  static constexpr DTypeSet types = dtypes::numbers | dtypes::booleans;
};

struct Range {
  static constexpr std::string_view name = "Range";
  static constexpr std::string_view signature = "start: Tidx, limit: Tidx, delta: Tidx -> output: Tidx";
  static constexpr DTypeSet types = dtypes::floats | dtypes::indices;
  static void infer(Inference& op) {
    for (const int i : {0, 1, 2}) {
      require(op.shape(i).rank() <= 1 && compatible(op.shape(i).size(), 1),
              "input {} must be a scalar, but its shape is {}", i, op.shape(i));
    }
    op.set_output({unknown_dim});
    const Tensor* start = op.value(0);
    const Tensor* limit = op.value(1);
    const Tensor* delta = op.value(2);
    if (start == nullptr || limit == nullptr || delta == nullptr) return;
    op.set_output({dispatch<types, Index>(op.dtype(0), [&]<class T>() {
      const auto number = [](const Tensor* scalar) { return static_cast<detail::Computed<T>>(scalar->item<T>()); };
      return count<T>(number(start), number(limit), number(delta));
    })});
  }
  static void gradient(auto& op) {
    const auto steps = cast(op.make(name, {0, element_count(op.dy()), 1}), op.dy().dtype());
    op.pass(0, reshape(reduce_sum(op.dy()), shape_of(op.input(0))));
    op.pass(2, reshape(reduce_sum(op.dy() * steps), shape_of(op.input(2))));
  }

 private:
  template <class T, class Number>
  static Index count(Number start, Number limit, Number delta) {
    require(delta != 0, "the delta cannot be 0");
    require(delta > 0 ? start <= limit : start >= limit, "a delta of {} never leads from {} to {}", delta, start,
            limit);
    const auto checked = [&](auto steps) {
      require(steps < static_cast<decltype(steps)>(Index{1} << 62U), "from {} to {} by {} is too long", start, limit,
              delta);
      return static_cast<Index>(steps);
    };
    if constexpr (std::integral<T>) {
      const auto [low, high] = std::minmax(start, limit);
      const std::uint64_t distance = static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low);
      const auto step = static_cast<std::uint64_t>(delta);
      return checked(detail::ceil_div(distance, delta > 0 ? step : -step));
    } else {
      return checked(std::ceil(std::abs(detail::rounded_to<T>(detail::rounded_to<T>(limit - start) / delta))));
    }
  }
};

struct OneHot {
  static constexpr std::string_view name = "OneHot";
  static constexpr std::string_view signature = "indices: TI, depth: int32, on_value: T, off_value: T -> output: T";
  static Attributes defaults() { return {{"axis", -1}}; }

  static int depth_axis(const detail::NodeView& op, int output_rank) {
    const auto axis = op.attribute<Index>("axis");
    require(axis >= -1, "the axis cannot be {}", axis);
    return detail::normalize_axis(axis, output_rank);
  }
  static void infer(Inference& op) {
    for (const int scalar : {1, 2, 3}) op.shape(scalar, 0);
    const std::optional<Index> depth = op.integer(1);
    require(depth.value_or(0) >= 0, "the depth cannot be {}", depth.value_or(0));
    const PartialShape& indices = op.shape(0);
    if (!indices.has_rank()) return;
    op.set_output(detail::insert_dim(indices.dims(), depth_axis(op, indices.rank() + 1), depth.value_or(unknown_dim)));
  }
  static void gradient(auto& op) {
    const auto is_on = op.make(name, {op.input(0), op.input(1), 1, 0}, op.attributes());
    op.pass(2, reduce_sum(op.dy() * is_on));
    op.pass(3, reduce_sum(op.dy() * (1 - is_on)));
  }
};

struct Where {
  static constexpr std::string_view name = "Where";
  static constexpr std::string_view signature = "input: T -> index: int64";
  static constexpr DTypeSet types = dtypes::numbers | dtypes::booleans;

  template <class T>
  static bool is_true(T value) {
    if constexpr (detail::HalfPrecision<T>) {
      return static_cast<float>(value) != 0;
    } else {
      return value != T{};
    }
  }
  static void infer(Inference& op) {
    const Tensor* input = op.value(0);
    const auto count = [input]<class T>() {
      // Compilers vectorise the loads of bytes, but not those of `bool`.
      using Element = std::conditional_t<std::same_as<T, bool>, std::uint8_t, T>;
      const auto* values = static_cast<const Element*>(input->data());
      return std::count_if(values, values + input->size(), [](Element value) { return is_true(value); });
    };
    op.set_output({input != nullptr ? dispatch<types, Index>(op.dtype(0), count) : unknown_dim, op.shape(0).rank()});
  }
};

}  // namespace ops

namespace detail {
using GenerateOps = OpList<ops::Fill, ops::ZerosLike, ops::OnesLike, ops::Range, ops::OneHot, ops::Where>;
}  // namespace detail
}  // namespace runnel
