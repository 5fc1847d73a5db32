#pragma once

#include <runnel/detail/ops/window.hpp>
#include <runnel/kernels/launch.hpp>

#include <cstdint>
#include <memory>
#include <span>

namespace runnel::detail {

/// A float32 kernel that can also work a few lines at a time. The planner may then run it in turns with its neighbours,
/// so that what lies between them stays in cache.
class LineKernel {
 public:
  static constexpr DType dtype = DType::float32;

  enum class Kind : std::uint8_t { images, product, update };

  explicit LineKernel(Kind kind) : kind_(kind) {}
  LineKernel(const LineKernel&) = delete;
  LineKernel& operator=(const LineKernel&) = delete;
  virtual ~LineKernel() = default;

  /// Null unless it is one of those.
  template <class Derived>
  static std::shared_ptr<const Derived> as(const std::shared_ptr<const LineKernel>& kernel) {
    return kernel != nullptr && kernel->kind_ == Derived::kind ? std::static_pointer_cast<const Derived>(kernel)
                                                               : nullptr;
  }

 private:
  Kind kind_;
};

/// Over images. It needs no scratch for a line.
class ImageLineKernel : public LineKernel {
 public:
  static constexpr Kind kind = Kind::images;
  /// A value between two kernels stays in cache anyway unless it has so many elements.
  static constexpr Index least_size = Index{256} * 1024;
  static constexpr Index max_filter = 8;
  static constexpr Index max_inputs = max_filter + 1;

  ImageLineKernel(const Window& window, Index outputs, Index lines_at_once = 1)
      : LineKernel(kind),
        images(window.batch),
        y(window.y),
        input_width(window.x.input * window.channels),
        output_width(window.x.output * outputs),
        most_lines(lines_at_once) {}

  /// Whether a kernel with this window should offer itself.
  static bool suits(const Window& window, Index outputs) {
    const Index input = window.y.input * window.x.input * window.channels;
    return !window.channels_first && window.y.dilation == 1 && window.y.filter <= max_filter &&
           window.batch * std::max(input, window.y.output * window.x.output * outputs) >= least_size;
  }

  /// Computes up to `most_lines` lines of one image. `inputs` has the lines that the filter covers meanwhile, or null
  /// for padding. `line` counts through all the images.
  virtual void compute_lines(const Call& call, const float* const* inputs, Index line, Index count,
                             float* output) const = 0;

  Index images;
  WindowAxis y;
  Index input_width;  // in elements
  Index output_width;
  Index most_lines;  // 1, or 2 if the window has no stride from line to line
};

/// Where a product's result goes, if it is not stored.
struct LineSink {
  /// The arrays that `take` goes through, which are laid out like the result. The product fetches them meanwhile.
  std::span<const float* const> arrays;
  /// It gets each element once, on any thread.
  FunctionRef<void(Index position, std::span<const float> values)> take;
};

/// Of inputs 0 and 1. It uses the scratch of the whole kernel.
class ProductLineKernel : public LineKernel {
 public:
  static constexpr Kind kind = Kind::product;

  ProductLineKernel() : LineKernel(kind) {}

  virtual void compute_lines(const Call& call, const LineSink& sink) const = 0;
};

/// An optimiser's op.
class UpdateLineKernel : public LineKernel {
 public:
  static constexpr Kind kind = Kind::update;
  static constexpr int max_variables = 4;

  explicit UpdateLineKernel(int gradient) : LineKernel(kind), gradient_input(gradient) {}

  /// Changes the variables from `position` on. It does not read the call's own gradient.
  virtual void update_lines(const Call& call, Index position, std::span<const float> gradient) const = 0;

  int gradient_input;
};

}  // namespace runnel::detail
