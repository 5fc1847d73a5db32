#pragma once

// The matrix product behind MatMul, Einsum and the convolutions. `Gemm` chooses a microkernel for its types, and
// `GemmDriver` does the rest without knowing them, so another combination of types adds only its microkernel to a
// program.

#include <runnel/detail/kernels/gemm_driver.hpp>
#include <runnel/detail/kernels/line_kernel.hpp>
#include <runnel/detail/kernels/portable_microkernel.hpp>
#include <runnel/detail/kernels/stored_gemm.hpp>
#include <runnel/kernels/binding.hpp>

#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

namespace runnel::detail {

template <class Types>
std::optional<Microkernel> vector_microkernel(InstructionSet instructions) {
  return find_vector_microkernel<typename Types::Weight>(Types::dtypes, usable_features(instructions));
}

/// The fastest microkernel for these types that the device's processor can run.
template <class Types>
Microkernel best_microkernel(InstructionSet instructions) {
  return vector_microkernel<Types>(instructions).value_or(portable_microkernel<Types>());
}

/// Whether the columns are so few, and the runs of depth so long, that vectors are better laid along the depth.
inline bool is_dot_products(const GemmShape& shape) {
  constexpr Index least_length = 64;
  return shape.columns > 0 && shape.columns <= 2 && !shape.segments.empty() &&
         shape.segments.front().length >= least_length * shape.columns;
}

/// Tells the planner that the kernel follows `output_pitch`, and so can write into a concatenation. That is not so if
/// its epilogue reads another array at the result's positions.
inline void offer_output_pitch(Binding& op) {
  const Epilogue& epilogue = internals(op).epilogue();
  internals(op).needs().takes_output_pitch = !epilogue.residual && (!epilogue.map || ignores_position(*epilogue.map));
}

/// How far apart the kernel is to write rows of so many columns.
inline Index output_pitch(const Binding& op, Index columns) {
  return std::max(internals(op).environment().layout.output_pitch, columns);
}

/// The driver that `NarrowProducts` has chosen for the node's float32 product, or null.
inline std::shared_ptr<const GemmDriver> narrow_driver(Binding& op, const GemmShape& shape) {
  const NarrowGemm* narrow = internals(op).environment().narrow_gemm;
  return narrow != nullptr ? narrow->make_driver(op, shape) : nullptr;
}

/// Whether the node's product could be taken a few rows at a time, by a `driver_for_blocks`.
inline bool can_multiply_in_blocks(const Binding& op) {
  const NarrowGemm* narrow = internals(op).environment().narrow_gemm;
  return op.can_pack(1, DType::float32) && (narrow == nullptr || !narrow->quantizes_input);
}

/// A float32 driver on which to call `multiply_here`.
inline std::shared_ptr<const GemmDriver> driver_for_blocks(Binding& op, const GemmShape& shape) {
  if (std::shared_ptr<const GemmDriver> driver = narrow_driver(op, shape)) return driver;
  return std::make_shared<const GemmDriver>(op, shape, best_microkernel<GemmTypes<float>>(op.instruction_set()));
}

/// A GEMM that gives its result to the next step a few rows at a time. Its weights are input 1.
class GemmLines final : public ProductLineKernel {
 public:
  using Left = std::function<const float*(const Call&)>;

  GemmLines(std::shared_ptr<const GemmDriver> driver, Left left) : driver_(std::move(driver)), left_(std::move(left)) {}

  void compute_lines(const Call& call, const LineSink& sink) const override {
    driver_->stream(call, left_(call), call.input(1), sink);
  }

 private:
  std::shared_ptr<const GemmDriver> driver_;
  Left left_;
};

/// A batch of matrix products of these `GemmTypes`, with the node's epilogue. With `narrow_weights`, it also links all
/// of stored_gemm.hpp, with the microkernels that keep constant weights narrow.
template <class Types, bool narrow_weights = false>
class Gemm {
 public:
  Gemm(Binding& op, const GemmShape& shape) : Gemm(op, shape, choose_driver(op, shape)) {}

  Gemm(Binding& op, const GemmShape& shape, const Microkernel& kernel)
      : Gemm(op, shape, std::make_shared<const GemmDriver>(op, shape, kernel)) {}

  /// Writes from element `position` of `output` on.
  void operator()(const Call& call, const typename Types::Input* left, const typename Types::Weight* weights,
                  typename Types::Result* output, Index position = 0) const {
    (*driver_)(call, left, weights, output, position);
  }

  /// Lets the kernel serve the same product in other layers. It must have taken nothing else from the node's constants.
  void offer_parameters(Binding& op) const {
    if (const LayerParameters* own = driver_->parameters()) internals(op).needs().parameters = {driver_, own};
  }

  /// Lets the planner take the result a few rows at a time, if that would help. `left` gives the left operand.
  void offer_lines(Binding& op, const GemmLines::Left& left) const
    requires std::same_as<Types, GemmTypes<float>>
  {
    if (driver_->can_stream()) internals(op).offer_lines(std::make_shared<const GemmLines>(driver_, left));
  }

 private:
  [[gnu::cold]] Gemm(Binding& op, const GemmShape& shape, std::shared_ptr<const GemmDriver> driver)
      : driver_(std::move(driver)) {
    if constexpr (narrow_weights) offer_rows_to_gathers(op, shape, *driver_);
    const Index rows = shape.uses * BatchWalk(shape.batches).count() * shape.rows.count;
    for (const Segment& segment : shape.segments) {
      op.count_operations(2 * static_cast<double>(rows) * static_cast<double>(shape.columns) *
                          static_cast<double>(segment.length));
    }
  }

  static std::shared_ptr<const GemmDriver> choose_driver(Binding& op, const GemmShape& shape) {
    if constexpr (std::same_as<Types, GemmTypes<float>>) {
      if (std::shared_ptr<const GemmDriver> driver = narrow_driver(op, shape)) return driver;
    }
    if constexpr (narrow_weights) {
      if (std::shared_ptr<const GemmDriver> driver = narrow_weights_driver(op, shape)) return driver;
    }
    using Sum = typename Types::Sum;
    if constexpr (std::floating_point<Sum> && std::same_as<Types, GemmTypes<Sum>>) {
      if (is_dot_products(shape))
        return std::make_shared<const GemmDriver>(op, shape, dot_microkernel<Sum>(op.instruction_set()));
    }
    return std::make_shared<const GemmDriver>(op, shape, best_microkernel<Types>(op.instruction_set()));
  }

  std::shared_ptr<const GemmDriver> driver_;
};

/// Whether `T` may stand for half precision in `Binding::dispatch<types>`.
template <class T, DTypeSet types>
inline constexpr bool may_be_widened = std::same_as<T, float> && types.contains(DType::float16);

}  // namespace runnel::detail
