#pragma once

#include <runnel/detail/core/strided_copy.hpp>
#include <runnel/detail/ops/window.hpp>
#include <runnel/kernels/binding.hpp>

#include <optional>
#include <utility>

namespace runnel::detail {

/// Makes a kernel of `body(call, images, output)`, which needs the channels last. If the channels `are_first`, at
/// `axis`, then the input `image_input` and the output are transposed around it.
template <class T, class Body>
Launch channels_last(Binding& op, int image_input, bool are_first, int axis, Body body) {
  if (!are_first) {
    return [body = std::move(body), image_input](const Call& call) {
      body(call, call.input<T>(image_input), call.output<T>());
    };
  }
  const Shape in = op.shape(image_input);
  const Shape out = op.output_shape();
  const Index batch = in.size(0, axis);
  return [body = std::move(body), image_input,
          to_last = StridedCopy::transpose(dtype_of<T>, {batch, in[axis], in.size(axis + 1, in.rank())}, {0, 2, 1}),
          to_first = StridedCopy::transpose(dtype_of<T>, {batch, out.size(axis + 1, out.rank()), out[axis]}, {0, 2, 1}),
          images = op.scratch<T>(in.size()), result = op.scratch<T>(out.size())](const Call& call) {
    to_last(call.input(image_input), call[images], call.stop_check());
    body(call, call[images], call[result]);
    to_first(call[result], call.output(), call.stop_check());
  };
}

/// The same for an op that takes NHWC or NCHW.
template <class T, class Body>
Launch channels_last(Binding& op, int image_input, Body body) {
  return channels_last<T>(op, image_input, channels_first(op), 1, std::move(body));
}

/// An input of images in NHWC or NCHW, read with the channels last.
template <class T>
class ImageInput {
 public:
  ImageInput(Binding& op, int input) : ImageInput(op, input, channels_first(op)) {}
  /// This one also takes volumes.
  ImageInput(Binding& op, int input, bool has_channels_first) : input_(input) {
    if (!has_channels_first) return;
    const Shape shape = op.shape(input);
    transpose_ = StridedCopy::transpose(dtype_of<T>, {shape[0], shape[1], shape.size(2, shape.rank())}, {0, 2, 1});
    transposed_ = op.scratch<T>(shape.size());
  }

  const T* operator()(const Call& call) const {
    if (!transpose_) return call.input<T>(input_);
    (*transpose_)(call.input(input_), call[transposed_], call.stop_check());
    return call[transposed_];
  }

 private:
  int input_;
  std::optional<StridedCopy> transpose_;
  Scratch<T> transposed_;
};

}  // namespace runnel::detail
