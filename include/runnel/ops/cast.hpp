#pragma once

// Changes of element type.

#include <runnel/ops/dimensions.hpp>
#include <runnel/ops/op.hpp>

namespace runnel {
namespace ops {

struct Cast : detail::KeepsShape {
  static constexpr std::string_view name = "Cast";
  static constexpr std::string_view signature = "x: SrcT -> y: DstT";
  static Attributes defaults() { return {{"Truncate", false}}; }

  static detail::Elements known_elements(Inference& op, int /*output*/) {
    if (!dtypes::indices.contains(op.dtype(0))) return {};
    detail::Elements elements = op.elements(0);
    for (auto& element : elements) {
      if (element && op.output_dtype() == DType::int32) element = static_cast<std::int32_t>(*element);
    }
    return elements;
  }
};

struct Bitcast {
  static constexpr std::string_view name = "Bitcast";
  static constexpr std::string_view signature = "input: T -> output: type";
  static constexpr DTypeSet types = dtypes::numbers | dtypes::booleans;
  static void infer(Inference& op) {
    require(dtypes::numbers.contains(op.output_dtype()), "bits cannot be read as {}", op.output_dtype());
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
