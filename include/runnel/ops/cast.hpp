#pragma once

// Changes of element type.

#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/ops/op.hpp>

#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace runnel {
namespace detail {

/// C++ leaves NaN and numbers out of range undefined. This gives what TensorFlow gets from x86.
template <std::integral To, std::floating_point From>
constexpr To float_to_integer(From x) {
  using Via = std::conditional_t<(sizeof(To) < 4 || std::same_as<To, std::int32_t>), std::int32_t, std::int64_t>;
  constexpr Via lowest = std::numeric_limits<Via>::lowest();
  constexpr From limit = -static_cast<From>(lowest);
  if constexpr (std::same_as<To, std::uint64_t>) {
    if (x >= limit && x < 2 * limit) return static_cast<To>(x);
  }
  return static_cast<To>(static_cast<Via>(std::abs(x) < limit ? x : -limit));
}

template <class To, class From>
constexpr To convert(From x) {
  if constexpr (HalfPrecision<From>) {
    return convert<To>(static_cast<float>(x));
  } else if constexpr (Complex<From> && Complex<To>) {
    return To(x);
  } else if constexpr (Complex<From>) {
    return convert<To>(x.real());
  } else if constexpr (Complex<To>) {
    return To(static_cast<typename To::value_type>(x));
  } else if constexpr (HalfPrecision<To>) {
    return To(static_cast<float>(x));
  } else if constexpr (std::floating_point<From> && std::integral<To> && !std::same_as<To, bool>) {
    return float_to_integer<To>(x);
  } else {
    return static_cast<To>(x);
  }
}

}  // namespace detail

namespace ops {

struct Cast : detail::KeepsShape, detail::KnowsElements {
  using passes = detail::PassList<detail::FoldWeights>;
  static constexpr std::string_view name = "Cast";
  static constexpr std::string_view signature = "x: SrcT -> y: DstT";
  static Attributes defaults() { return {{"Truncate", false}}; }

  static detail::SymbolicElements known_elements(Inference& op, int /*output*/) {
    if (!dtypes::indices.contains(op.dtype(0))) return {};
    detail::SymbolicElements elements = detail::internals(op).symbolic_elements(0);
    if (op.dtype(0) == op.output_dtype() || op.output_dtype() == DType::int64) return elements;
    // A size may not fit in int32, so its symbol does not name the result.
    for (auto& element : elements) {
      element = element.value ? detail::SymbolicInteger{static_cast<std::int32_t>(*element.value)}
                              : detail::SymbolicInteger{};
    }
    return elements;
  }
  static void gradient(auto& op) { op.pass(0, cast(op.dy(), op.input().dtype())); }
};

struct Bitcast {
  static constexpr std::string_view name = "Bitcast";
  static constexpr std::string_view signature = "input: T -> output: type";
  static constexpr DTypeSet types = dtypes::all - dtypes::strings;
  static void infer(Inference& op) {
    require(dtypes::numbers.contains(storage_dtype(op.output_dtype())), "bits cannot be read as {}", op.output_dtype());
    const auto from = static_cast<Index>(size_of(op.dtype(0)));
    const auto to = static_cast<Index>(size_of(op.output_dtype()));
    const PartialShape& input = op.shape(0);
    if (!input.has_rank()) return;
    Dims dims = input.dims();
    if (from > to) dims.push_back(from / to);
    if (from < to) {
      require(input.rank() > 0 && compatible(input.back(), to / from),
              "to read {} as {}, the last dimension of {} must be {}", op.dtype(0), op.output_dtype(), input,
              to / from);
      dims.pop_back();
    }
    op.set_output(dims);
  }
};

}  // namespace ops

namespace detail {
using CastOps = OpList<ops::Cast, ops::Bitcast>;
}  // namespace detail
}  // namespace runnel
