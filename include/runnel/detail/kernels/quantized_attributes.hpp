// What the kernels of quantised layers make of their nodes' attributes.
#pragma once

#include <runnel/detail/kernels/rescaling.hpp>
#include <runnel/detail/kernels/vector_loops.hpp>
#include <runnel/kernels/binding.hpp>

#include <cstdint>
#include <vector>

namespace runnel::detail {

/// One value for each channel of the node's result, from one for all or one for each, and then a panel of zeros.
template <class T, class Given>
std::vector<T> for_each_channel(Binding& op, const std::vector<Given>& given) {
  const Index channels = op.output_shape().back();
  op.count_table(channels, sizeof(T));
  std::vector<T> values(channels + max_panel_columns);
  for (Index c = 0; c < channels; ++c) values[c] = static_cast<T>(given[given.size() == 1 ? 0 : c]);
  return values;
}

inline IntegerRounding result_rounding(const Binding& op) {
  return IntegerRounding::of(op.output_dtype(), op.attribute<Index>("output_zero_point"), op.attribute<Index>("low"),
                             op.attribute<Index>("high"));
}

/// All of it that the attributes and the bias of a `QuantizedProduct` give.
inline Rescaling rescaling_of(Binding& op) {
  const std::uint8_t flip = sign_flip(op.dtype(0));
  const bool is_wide = op.dtype(0) == DType::int16;
  const Dims bias = to_integers(op.value(2));
  return {.scales = for_each_channel<float>(op, op.attribute<std::vector<float>>("scales")),
          .bias = is_wide ? std::vector<std::int32_t>() : for_each_channel<std::int32_t>(op, bias),
          .wide_bias = is_wide ? for_each_channel<double>(op, bias) : std::vector<double>(),
          .input_flip = flip,
          .input_zero_point = static_cast<std::int32_t>(op.attribute<Index>("input_zero_point") - flip),
          .weight_zero_point = static_cast<std::int32_t>(op.attribute<Index>("weights_zero_point")),
          .rounding = result_rounding(op)};
}

}  // namespace runnel::detail
