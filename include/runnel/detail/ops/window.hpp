#pragma once

// The geometry that convolutions and pooling share.

#include <runnel/detail/core/buffer.hpp>
#include <runnel/detail/ops/dimensions.hpp>
#include <runnel/ops/op.hpp>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>

namespace runnel::detail {

inline bool channels_first(const NodeView& op) { return choice(op, "data_format", {"NHWC", "NCHW"}) == "NCHW"; }

inline Dims image_dims(bool channels_first, Index batch, Index height, Index width, Index channels) {
  return channels_first ? Dims{batch, channels, height, width} : Dims{batch, height, width, channels};
}

struct Spatial {
  Index y;
  Index x;
};

/// How a window moves along one axis.
struct WindowAxis {
  static constexpr Index max_parameter = std::numeric_limits<std::int32_t>::max();

  Index input = 0;
  Index filter = 1;
  Index stride = 1;
  Index dilation = 1;
  Index pad_before = 0;
  Index pad_after = 0;
  Index output = unknown_dim;

  Index span() const { return add_dims(multiply_dims(filter - 1, dilation), 1); }
  Index padded() const { return add_dims(input, pad_before + pad_after); }
  bool is_pointwise() const { return filter == 1 && stride == 1 && padded() == input; }
  /// Where the first tap of an output lies in the input; negative inside the padding.
  Index origin(Index position) const { return position * stride - pad_before; }
  /// The positions under an undilated window, less the padding: from the first up to, and without, the second.
  std::pair<Index, Index> covered(Index position) const {
    return {std::max<Index>(origin(position), 0), std::min(origin(position) + filter, input)};
  }

  /// SAME padding: the least that gives one output for each stride. If the amount is odd, the extra element goes at the
  /// end.
  void pad_same() {
    output = stride == 1 ? input : (is_known(input) ? ceil_div(input, stride) : unknown_dim);
    if (!is_known(input) || !is_known(filter) || input == 0) return;
    const Index total = std::max<Index>(add_dims((output - 1) * stride, span()) - input, 0);
    pad_before = total / 2;
    pad_after = total - pad_before;
  }

  void pad(Index before, Index after) {
    require(std::min(before, after) >= 0 && std::max(before, after) <= max_parameter, "cannot pad by {} and {}", before,
            after);
    pad_before = before;
    pad_after = after;
    if (!is_known(input) || !is_known(filter)) return;
    output = (add_dims(padded(), stride) - span()) / stride;
    require(output >= 0, "a window of {} does not fit in a padded size of {}", span(), padded());
  }
};

/// The height's and the width's part of an attribute that has a value for each of four axes.
inline Spatial spatial_attribute(const NodeView& op, std::string_view name) {
  const auto values = op.attribute<Dims>(name);
  require(values.size() == 4 && std::ranges::min(values) > 0 && std::ranges::max(values) <= WindowAxis::max_parameter,
          "{} must be 4 positive numbers, but is {}", name, values);
  const bool first = channels_first(op);
  if (values[0] != 1 || values[first ? 1 : 3] != 1) {
    fail(Code::unimplemented, "{} = {} is not implemented: it must be 1 for the batch and the channels", name, values);
  }
  return first ? Spatial{values[2], values[3]} : Spatial{values[1], values[2]};
}

/// A window over a batch of images.
struct Window {
  bool channels_first = false;
  Index batch = 0;
  Index channels = 0;
  WindowAxis y;
  WindowAxis x;

  Window() = default;

  Window(const NodeView& op, const PartialShape& image, Spatial size, Spatial strides, Spatial dilations)
      : channels_first(detail::channels_first(op)),
        batch(image[0]),
        channels(image[channels_first ? 1 : 3]),
        y{image[channels_first ? 2 : 1], size.y, strides.y, dilations.y},
        x{image[channels_first ? 3 : 2], size.x, strides.x, dilations.x} {
    require(size.y != 0 && size.x != 0, "the window cannot be empty");
    const std::string padding = choice(op, "padding", {"SAME", "VALID", "EXPLICIT"});
    if (padding == "SAME") {
      y.pad_same();
      x.pad_same();
      return;
    }
    const Dims amounts = padding == "VALID" ? Dims(8) : op.attribute<Dims>("explicit_paddings");
    const int first = channels_first ? 4 : 2;
    const int across = channels_first ? 2 : 6;
    require(
        amounts.size() == 8 && amounts[0] == 0 && amounts[1] == 0 && amounts[across] == 0 && amounts[across + 1] == 0,
        "explicit_paddings must be 8 numbers, with 0 for the batch and the channels, but is {}", amounts);
    y.pad(amounts[first], amounts[first + 1]);
    x.pad(amounts[first + 2], amounts[first + 3]);
  }

  Dims output_dims(Index output_channels) const {
    return image_dims(channels_first, batch, y.output, x.output, output_channels);
  }
};

}  // namespace runnel::detail
