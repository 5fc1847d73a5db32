#pragma once

#include <runnel/kernels/binding.hpp>

#include <string_view>

namespace runnel::detail {

/// A float32 1x1 convolution in NHWC that makes its own image, a few rows at a time, so that the image stays in cache:
///
///     clamp(concat(pieces) * scale + shift)   or   concat(pieces) * gate
///
/// Input 1 is the filter. The attribute `pieces` lists the inputs that are joined along the channels. If there are
/// attributes `scale`, `shift` or `gate`, each names an input with a value for each channel, and the gate may
/// have those for each image. `clamp` has the two bounds.
struct ConvolutionWithPrologue {
  static constexpr std::string_view name = "_Conv2DWithPrologue";
  static constexpr std::string_view signature = "inputs: T... -> outputs: T...";

  static void infer(Inference& op);
  static Launch bind(Binding& op);
};

/// A float32 3x3 convolution in NHWC of images that are joined along the channels. Winograd's transform reads each
/// where it lies, so the concatenation is not stored. It has the attributes of a Conv2D, and `pieces` as above.
struct ConvolutionOfPieces {
  static constexpr std::string_view name = "_Conv2DOfPieces";
  static constexpr std::string_view signature = "inputs: T... -> outputs: T...";

  static void infer(Inference& op);
  static Launch bind(Binding& op);
};

}  // namespace runnel::detail
