// MatMul, BatchMatMul and Einsum.

#include "product.hpp"

#include "cublas.hpp"
#include "families.hpp"
#include "gpu_epilogue.hpp"
#include "layer_operand.hpp"
#include "movement_plan.hpp"

#include <runnel/kernels/cpu/einsum.hpp>
#include <runnel/ops/matmul.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

namespace runnel::detail::nvidia {
namespace {

double multiplications(const MatrixBatch& matrices) {
  const Matrices& result = matrices.result;
  return static_cast<double>(result.count * result.rows * result.columns) * static_cast<double>(matrices.left.columns);
}

/// Whether its time would go into launching, so that one plain kernel beats the library's and the epilogue's.
bool is_tiny(const MatrixBatch& matrices) { return matrices.left.columns <= 32 && multiplications(matrices) <= 0x1p18; }

/// The form in which cuBLASLt would do all of the epilogue, if there is one.
std::optional<CublasProduct::Form> form_with_epilogue(const Binding& op, const ProductLayout& layout, DType operands) {
  const Epilogue& epilogue = internals(op).epilogue();
  const bool rectifies = epilogue.clamp && epilogue.clamp->low == 0 && std::isinf(epilogue.clamp->high);
  const bool has_bias = std::ssize(epilogue.bias) == layout.matrices.result.columns;
  const int taken = int{has_bias || epilogue.residual} + int{rectifies};
  if (layout.result || taken == 0 || count_parts(epilogue) != taken) return std::nullopt;
  CublasProduct::Form form{operands, {}, epilogue.residual.has_value(), rectifies};
  if (has_bias)
    form.bias = op.upload(floats_in(op.output_dtype(), Tensor::of<float>({std::ssize(epilogue.bias)}, epilogue.bias)));
  return form;
}

/// A batch of any length on cuBLASLt: in pieces of the most that it takes, and then the rest.
class LibraryProduct {
 public:
  static std::optional<LibraryProduct> find(Binding& op, const MatrixBatch& matrices, const CublasProduct::Form& form) {
    const auto of_length = [&](Index count) {
      MatrixBatch piece = matrices;
      piece.left.count = piece.right.count = piece.result.count = count;
      return CublasProduct::find(op, piece, form);
    };
    const Index pieces = (matrices.result.count - 1) / length;
    LibraryProduct product;
    product.matrices_ = matrices;
    product.operands_ = form.operands;
    product.result_ = op.output_dtype();
    product.parts_.reserve(2);
    if (auto rest = of_length(matrices.result.count - pieces * length)) product.parts_.push_back(*std::move(rest));
    if (auto piece = pieces > 0 ? of_length(length) : std::nullopt) product.parts_.push_back(*std::move(piece));
    if (std::ssize(product.parts_) < (pieces > 0 ? 2 : 1)) return std::nullopt;
    return product;
  }

  void operator()(const Call& call, const void* left, const void* right, const void* residual, void* result) const {
    for (Index first = 0; first < matrices_.result.count; first += length) {
      const auto offset = [&](const Matrices& array, DType dtype) {
        return first * array.stride * static_cast<Index>(size_of(dtype));
      };
      const auto at = [&](const void* start, const Matrices& array, DType dtype) {
        return start != nullptr ? static_cast<const std::byte*>(start) + offset(array, dtype) : nullptr;
      };
      const CublasProduct& part = first + length < matrices_.result.count ? parts_.back() : parts_.front();
      part(call, at(left, matrices_.left, operands_), at(right, matrices_.right, operands_),
           at(residual, matrices_.result, result_),
           static_cast<std::byte*>(result) + offset(matrices_.result, result_));
    }
  }

 private:
  /// A multiple of 256, so that each piece is aligned as the first is.
  static constexpr Index length = CublasProduct::most_matrices / 256 * 256;

  MatrixBatch matrices_{};
  DType operands_ = DType::invalid;
  DType result_ = DType::invalid;
  std::vector<CublasProduct> parts_;  // for the rest, and then for a whole piece if there is one
};

/// How a product is computed: by the library if it can, and else by a plain kernel.
struct ProductMethod {
  DType operands;
  std::optional<LibraryProduct> library{};
  bool library_has_epilogue = false;

  static ProductMethod of(Binding& op, const ProductLayout& layout) {
    if (is_tiny(layout.matrices)) return {op.output_dtype()};
    std::vector operand_dtypes{op.output_dtype()};
    if (rounds_to_bfloat16(op)) operand_dtypes.insert(operand_dtypes.begin(), DType::bfloat16);
    for (const DType operands : operand_dtypes) {
      if (const std::optional<CublasProduct::Form> form = form_with_epilogue(op, layout, operands)) {
        if (auto library = LibraryProduct::find(op, layout.matrices, *form))
          return {operands, std::move(library), true};
      }
      if (auto library = LibraryProduct::find(op, layout.matrices, {operands})) return {operands, std::move(library)};
    }
    return {op.output_dtype()};
  }
};

class BoundProduct {
 public:
  BoundProduct(Binding& op, const MatrixBatch& matrices, ProductMethod method, LayerInput left, LayerInput right,
               const std::optional<Staging>& result)
      : stream_(&op.stream<GpuStream>()),
        dtype_(op.output_dtype()),
        matrices_(matrices),
        left_(std::move(left)),
        right_(std::move(right)),
        result_(result),
        residual_(internals(op).epilogue().residual),
        library_(std::move(method.library)),
        epilogue_(method.library_has_epilogue ? GpuEpilogue() : GpuEpilogue(op)) {}

  void operator()(const Call& call) const {
    const void* left = left_(*stream_, call);
    const void* right = right_(*stream_, call);
    void* result = result_ ? call[result_->scratch] : call.output();
    const bool fuses_epilogue = !library_ && !result_;
    if (library_) {
      (*library_)(call, left, right, residual_ ? call.input(*residual_) : nullptr, result);
    } else {
      queue_product(*stream_, dtype_, matrices_, fuses_epilogue ? epilogue_.parts(call) : EpilogueArguments(), left,
                    right, result);
    }
    if (result_) result_->copy(*stream_, result, call.output());
    if (!fuses_epilogue) epilogue_(*stream_, call);
  }

 private:
  const GpuStream* stream_;
  DType dtype_;
  MatrixBatch matrices_;
  LayerInput left_;
  LayerInput right_;
  std::optional<Staging> result_;
  std::optional<int> residual_;
  std::optional<LibraryProduct> library_;
  GpuEpilogue epilogue_;  // does nothing where the library has taken the epilogue
};

/// How an operand of a batch of products moves along the result's axes, with its last two swapped if it is transposed.
Dims operand_strides(const Shape& operand, int rank, bool is_transposed) {
  Dims strides = broadcast_strides(operand.dims(), rank);
  if (is_transposed) std::swap(strides[rank - 2], strides[rank - 1]);
  return strides;
}

Launch bind_matrix_product(Binding& op, bool transposes_left, bool transposes_right) {
  const Shape result = op.output_shape();
  const int rows = result.rank() - 2;
  const int columns = result.rank() - 1;
  const Dims left = operand_strides(op.shape(0), result.rank(), transposes_left);
  const Dims right = operand_strides(op.shape(1), result.rank(), transposes_right);
  const Dims dense = row_major_strides(result.dims());
  std::vector<ProductAxis> axes;
  for (int axis = 0; axis < result.rank(); ++axis) {
    axes.push_back({result[axis], axis == columns ? 0 : left[axis], axis == rows ? 0 : right[axis], dense[axis]});
  }
  const Index depth = op.shape(0)[op.shape(0).rank() - (transposes_left ? 2 : 1)];
  axes.push_back({depth, left[columns], right[rows], 0});
  return bind_product(op, std::move(axes));
}

Launch bind_einsum(Binding& op) {
  const EinsumSpec spec = *ops::Einsum::spec_of(op);
  const Labels loops = merge_labels({spec.output, spec.inputs.front(), spec.inputs.back()});
  const auto is_summed_alone = [&](int label) {
    const auto holders = std::ranges::count_if(spec.inputs, [&](const Labels& of) { return has_label(of, label); });
    return holders == 1 && !has_label(spec.output, label) && spec.sizes.at(label) != 1;
  };
  const bool writes_diagonal = merge_labels({spec.output}) != spec.output;
  if (writes_diagonal || std::ranges::any_of(loops, is_summed_alone)) return op.decline();

  const Dims sizes = spec.dims_of(loops);
  const Dims left = strides_along(spec, spec.inputs[0], loops);
  if (spec.inputs.size() == 1) return bind_read(op, sizes, {0, left});
  const Dims right = strides_along(spec, spec.inputs[1], loops);
  const Dims result = strides_along(spec, spec.output, loops);
  std::vector<ProductAxis> axes;
  for (std::size_t i = 0; i < loops.size(); ++i) axes.push_back({sizes[i], left[i], right[i], result[i]});
  return bind_product(op, std::move(axes));
}

}  // namespace

Launch bind_product(Binding& op, std::vector<ProductAxis> axes, int left_input, int right_input) {
  const DType dtype = op.output_dtype();
  if (!takes_types(op, {left_input, right_input})) return op.decline();
  if (op.shape(left_input).size() == 0 || op.shape(right_input).size() == 0) return bind_empty_sums(op);

  const ProductLayout layout = lay_out_product(std::move(axes));
  if (layout.swaps_operands) std::swap(left_input, right_input);
  ProductMethod method = ProductMethod::of(op, layout);
  std::optional<LayerInput> left = LayerInput::of(op, left_input, layout.left, method.operands);
  std::optional<LayerInput> right = LayerInput::of(op, right_input, layout.right, method.operands);
  if (!left || !right) return op.decline();
  std::optional<Staging> result;
  if (layout.result) {
    const auto& [sizes, strides] = *layout.result;
    const std::optional<DeviceCopy> copy = DeviceCopy::of(dtype, sizes, {0, row_major_strides(sizes)}, {0, strides});
    if (!copy) return op.decline();
    result = {*copy, op.scratch(dtype, op.output_shape().size())};
  }
  op.count_operations(2 * multiplications(layout.matrices));
  return BoundProduct(op, layout.matrices, std::move(method), *std::move(left), *std::move(right), result);
}

}  // namespace runnel::detail::nvidia

namespace runnel {

template <std::derived_from<detail::MatrixProduct> Op>
struct Kernel<Op, cuda::Gpu> : detail::TakesEpilogue {
  static bool takes_epilogue(Inference& /*op*/) { return true; }
  static Launch bind(Binding& op) {
    return detail::nvidia::bind_matrix_product(op, op.attribute<bool>(Op::flags[0]), op.attribute<bool>(Op::flags[1]));
  }
};

template <>
struct Kernel<ops::Einsum, cuda::Gpu> : detail::TakesEpilogue {
  static bool takes_epilogue(Inference& op) { return Kernel<ops::Einsum, Cpu>::takes_epilogue(op); }
  static Launch bind(Binding& op) { return detail::nvidia::bind_einsum(op); }
};

void detail::nvidia::add_product_kernels(KernelTable& table) { table.add<cuda::Gpu>(MatMulOps{}); }

}  // namespace runnel
