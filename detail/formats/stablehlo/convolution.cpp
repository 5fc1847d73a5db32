#include "operations.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace runnel::detail::stablehlo {
namespace {

bool are_ones(const Dims& numbers) { return std::ranges::count(numbers, 1) == std::ssize(numbers); }
Dims around(const Dims& space) { return joined(joined({1}, space), {1}); }
Index space_rank(const Convolution& c) { return c.input.rank() - 2; }
Size reach_of(const Convolution& c, Index axis) { return ((c.filter.shape()[axis] - 1) * c.dilations[axis]) + 1; }

void check_convolution(const Convolution& c) {
  const Index rank = space_rank(c);
  if (rank > 3) fail(Code::unimplemented, "a convolution over {} axes is not implemented", rank);
  require(c.filter.rank() == c.input.rank() && std::ssize(c.strides) == rank && std::ssize(c.spacings) == rank &&
              std::ssize(c.dilations) == rank && std::ssize(c.padding) == 2 * rank,
          "its window does not have {} axes", rank);
  for (const Index number :
       joined(joined(c.strides, c.spacings), joined(c.dilations, {c.feature_groups, c.batch_groups})))
    require(number > 0 && number <= std::numeric_limits<std::int32_t>::max(),
            "it has the stride, dilation or group count {}", number);
}

Sizes result_shape(const Convolution& c) {
  Sizes shape = c.input.shape();
  for (Index axis = 0; axis < space_rank(c); ++axis) {
    const Size padded =
        ((shape[axis + 1] - 1) * c.spacings[axis]) + 1 + c.padding[2 * axis] + c.padding[(2 * axis) + 1];
    const Size places = padded - reach_of(c, axis) + 1;
    shape[axis + 1] = ceiling_quotient(places.is_fixed() ? most_of(places, 0) : places, c.strides[axis]);
  }
  shape.back() = c.filter.shape().back();
  return shape;
}

/// Groups of the batch are groups of channels, once they are moved there.
void move_batch_groups(Convolution& c) {
  Sizes shape = c.input.shape();
  shape[0] = ceiling_quotient(shape[0], c.batch_groups);
  Sizes split = shape;
  split.insert(split.begin(), c.batch_groups);
  const Index last = c.input.rank();
  shape.back() = shape.back() * c.batch_groups;
  c.input = reshape(transpose(reshape(c.input, split), joined(other_axes(last, {0}), {0, last})), shape);
  c.feature_groups = c.batch_groups;
}

/// Adds a first axis of space, with one element.
void add_axis(Convolution& c) {
  const auto with_unit = [](const Array& x, Index axis) {
    Sizes shape = x.shape();
    shape.insert(shape.begin() + axis, 1);
    return reshape(x, shape);
  };
  c.input = with_unit(c.input, 1);
  c.filter = with_unit(c.filter, 0);
  for (Dims* numbers : {&c.strides, &c.spacings, &c.dilations}) numbers->insert(numbers->begin(), 1);
  c.padding.insert(c.padding.begin(), 2, 0);
}

Attributes window_attributes(const Dims& strides, const Dims& dilations, const Dims& padding) {
  Attributes attributes{{"strides", around(strides)}, {"dilations", around(dilations)}, {"padding", "VALID"}};
  if (std::ranges::count(padding, 0) < std::ssize(padding)) {
    attributes.set("padding", "EXPLICIT");
    attributes.set("explicit_paddings", joined(joined({0, 0}, padding), {0, 0}));
  }
  return attributes;
}

/// A convolution of an image with gaps is the gradient of a strided one, whose kernel skips the zeros.
Term as_transposed(const Convolution& c, const Sizes& shape) {
  if (are_ones(c.spacings) || !are_ones(c.strides) || c.feature_groups != 1 || space_rank(c) != 2 ||
      !are_fixed(c.padding) || !are_fixed(c.filter.shape()))
    return {};
  Dims padding;
  for (Index i = 0; i < 4; ++i) {
    const Index amount = (reach_of(c, i / 2) - 1 - c.padding[i]).offset;
    // The strided convolution ignores elements at the end that are fewer than its stride.
    if (amount <= (i % 2 == 0 ? -1 : -c.spacings[i / 2])) return {};
    padding.push_back(std::max<Index>(amount, 0));
  }
  const Terms inputs{as_vector(c.input.graph(), shape), reverse(c.filter, {0, 1}).dense({0, 1, 3, 2}), c.input.dense()};
  return make("Conv2DBackpropInput", inputs, window_attributes(c.spacings, c.dilations, padding), c.input.dtype());
}

/// Applies the spacing and the padding to the input.
void pad_input(Convolution& c) {
  Sizes low(c.input.rank(), 0);
  Sizes high = low;
  Sizes gaps = low;
  for (Index axis = 0; axis < space_rank(c); ++axis) {
    low[axis + 1] = std::exchange(c.padding[2 * axis], 0);
    high[axis + 1] = std::exchange(c.padding[(2 * axis) + 1], 0);
    gaps[axis + 1] = c.spacings[axis] - 1;
  }
  c.input = pad(c.input, {c.input.term().like(0), Sizes()}, low, high, gaps);
}

Term as_direct(Convolution c) {
  const bool is_volume = space_rank(c) == 3;
  if (is_volume || !are_ones(c.spacings) || std::ranges::min(dims_of(c.padding)) < 0) pad_input(c);
  const Attributes attributes = window_attributes(c.strides, c.dilations, dims_of(c.padding));
  const Sizes& filter = c.filter.shape();
  const bool is_depthwise = !is_volume && c.feature_groups > 1 && filter[2] == 1 && c.strides[0] == c.strides[1] &&
                            dtypes::floats.contains(c.input.dtype());
  if (!is_depthwise) return make(is_volume ? "Conv3D" : "Conv2D", {c.input.dense(), c.filter.dense()}, attributes);
  const Array by_channel =
      reshape(c.filter, {filter[0], filter[1], c.feature_groups, ceiling_quotient(filter[3], c.feature_groups)});
  return make("DepthwiseConv2dNative", {c.input.dense(), by_channel.dense()}, attributes);
}

}  // namespace

Array convolve(Convolution convolution) {
  check_convolution(convolution);
  if (convolution.batch_groups > 1) move_batch_groups(convolution);
  const Sizes shape = result_shape(convolution);
  if (std::ranges::count(shape, Size(0)) > 0) return {convolution.input.term().like(0), shape, {}};
  while (space_rank(convolution) < 2) add_axis(convolution);
  const Sizes full_shape = result_shape(convolution);
  const Term transposed = as_transposed(convolution, full_shape);
  return reshape({transposed ? transposed : as_direct(convolution), full_shape}, shape);
}

}  // namespace runnel::detail::stablehlo
