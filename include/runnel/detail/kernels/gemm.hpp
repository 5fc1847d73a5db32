#pragma once

// The matrix product behind MatMul, Einsum and the convolutions. `Gemm` chooses a microkernel for its types, and
// `GemmDriver` does the rest without knowing them, so another combination of types adds only its microkernel to a
// program.

#include <runnel/detail/kernels/gemm_driver.hpp>
#include <runnel/detail/kernels/line_kernel.hpp>
#include <runnel/detail/kernels/portable_microkernel.hpp>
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

/// `Binding::dispatch` converts the operands of a half-precision node to float32 in every run. Constant weights can
/// instead stay as they are, packed once, if a microkernel widens them in its registers. That gives the same bits.
inline std::optional<Microkernel> narrow_weights_microkernel(const Binding& op, const GemmShape& shape) {
  // Each tile of rows widens the weights again, so with more rows than this, converting them once costs less.
  constexpr Index most_rows = Index{16} * max_tile_rows;
  const BatchWalk batches(shape.batches);
  const Index rows = shape.uses * batches.count() * shape.rows.count;
  if (!shape.weights.input || rows > most_rows * batches.matrices()) return {};
  const int input = *shape.weights.input;
  const InstructionSet set = op.instruction_set();
  if (op.can_pack(input, DType::float16)) return vector_microkernel<GemmTypes<float, Half>>(set);
  if (op.can_pack(input, DType::bfloat16)) return vector_microkernel<GemmTypes<float, BFloat16>>(set);
  return {};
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

/// A batch of matrix products of these `GemmTypes`, with the node's epilogue. With `narrow_weights`, it also links the
/// microkernels that keep the constant weights of a half-precision node narrow.
template <class Types, bool narrow_weights = false>
class Gemm {
 public:
  Gemm(Binding& op, const GemmShape& shape) : Gemm(op, shape, choose_microkernel(op, shape)) {}

  [[gnu::cold]] Gemm(Binding& op, const GemmShape& shape, const Microkernel& kernel)
      : driver_(std::make_shared<const GemmDriver>(op, shape, kernel)) {
    const Index rows = shape.uses * BatchWalk(shape.batches).count() * shape.rows.count;
    for (const Segment& segment : shape.segments) {
      op.count_operations(2 * static_cast<double>(rows) * static_cast<double>(shape.columns) *
                          static_cast<double>(segment.length));
    }
  }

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
  static Microkernel choose_microkernel(const Binding& op, [[maybe_unused]] const GemmShape& shape) {
    if constexpr (narrow_weights) {
      if (const std::optional<Microkernel> kernel = narrow_weights_microkernel(op, shape)) return *kernel;
    }
    return best_microkernel<Types>(op.instruction_set());
  }

  std::shared_ptr<const GemmDriver> driver_;
};

/// Whether `T` may stand for half precision in `Binding::dispatch<types>`.
template <class T, DTypeSet types>
inline constexpr bool may_be_widened = std::same_as<T, float> && types.contains(DType::float16);

}  // namespace runnel::detail
