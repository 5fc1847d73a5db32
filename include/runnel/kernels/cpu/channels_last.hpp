#pragma once

#include <runnel/core/strided_copy.hpp>
#include <runnel/kernels/binding.hpp>
#include <runnel/ops/window.hpp>

#include <utility>

namespace runnel::detail {

/// Makes a kernel of `body(call, images, output)`, which knows only NHWC. For NCHW, the input `image_input` and the
/// output are transposed around it.
template <class T, class Body>
Launch channels_last(Binding& op, int image_input, Body body) {
  if (!channels_first(op)) {
    return [body = std::move(body), image_input](const Call& call) {
      body(call, call.input<T>(image_input), call.output<T>());
    };
  }
  const Shape in = op.shape(image_input);
  const Shape out = op.output_shape();
  return [body = std::move(body), image_input, to_last = StridedCopy::transpose(dtype_of<T>, in.dims(), {0, 2, 3, 1}),
          to_first = StridedCopy::transpose(dtype_of<T>, {out[0], out[2], out[3], out[1]}, {0, 3, 1, 2}),
          images = op.scratch<T>(in.size()), result = op.scratch<T>(out.size())](const Call& call) {
    to_last(call.input(image_input), call[images]);
    body(call, call[images], call[result]);
    to_first(call[result], call.output());
  };
}

}  // namespace runnel::detail
