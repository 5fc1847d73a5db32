#pragma once

// What the passes that rewrite convolutions ask of a step.

#include "pipeline.hpp"

#include <runnel/detail/core/stored_weights.hpp>
#include <runnel/ops/convolution.hpp>

#include <optional>

namespace runnel::detail {

/// The window of a float32 Conv2D in NHWC, with a filter of known shape and a single group. None for any other step.
inline std::optional<Window> plain_convolution(const Rewriter& rewriter, StepId id) {
  if (id == none || !rewriter.step(id).computes("Conv2D")) return std::nullopt;
  const Step& step = rewriter.step(id);
  const Fact& image = rewriter.fact(step.inputs[0]);
  const Fact& filter = rewriter.fact(step.inputs[1]);
  // A result with no rank lies in a branch, where the shape rule has failed.
  if (image.dtype != DType::float32 || filter.dtype != DType::float32 ||
      !rewriter.fact(step.first_output).shape.has_rank() || image.shape.rank() != 4 || !filter.shape.is_complete() ||
      filter.shape.size() == 0) {
    return std::nullopt;
  }
  const Window window = ops::Conv2D::window_of(rewriter.inference(id), image.shape, filter.shape);
  return !window.channels_first && window.channels == filter.shape[2] ? std::optional(window) : std::nullopt;
}

/// Whether each output pixel is made from one input pixel. Unlike `WindowAxis::is_pointwise`, this needs no sizes.
inline bool reads_single_pixels(const Window& window) {
  const auto is_single = [](const WindowAxis& axis) {
    return axis.filter == 1 && axis.pad_before + axis.pad_after == 0;
  };
  return is_single(window.y) && is_single(window.x);
}

inline bool has_strides(const Window& window) { return window.y.stride > 1 || window.x.stride > 1; }

/// Narrow weights are left out, since the rewrites that ask this would widen them in memory.
inline bool is_pointwise_convolution(const Rewriter& rewriter, StepId id) {
  const std::optional<Window> window = plain_convolution(rewriter, id);
  if (!window || !reads_single_pixels(*window) || has_strides(*window)) return false;
  const Tensor& filter = rewriter.fact(rewriter.step(id).inputs[1]).value;
  return !filter || narrow_form(filter) == nullptr;
}

}  // namespace runnel::detail
