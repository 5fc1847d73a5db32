// cuBLASLt's matrices lie by columns, so it sees one that lies by rows as its transpose. It is therefore asked for the
// transpose of the result: its A is the right operand, and its B the left.

#include "cublas.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <utility>

namespace runnel::detail::nvidia {
namespace {

void check_cublas(cublasStatus_t status, std::string_view call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  fail(status == CUBLAS_STATUS_ALLOC_FAILED ? Code::resource_exhausted : Code::internal, "{} failed: {}", call,
       cublasLtGetStatusString(status));
}

struct CublasLibrary {
  Owned<cublasLtHandle_t, cublasLtDestroy> handle;
  bool has_dropped_nan = false;  // if one algorithm's ReLU has, the others are not tried

  explicit CublasLibrary(const GpuStream& /*stream*/) { check_cublas(cublasLtCreate(handle.out()), "cublasLtCreate"); }
};

// The type of each attribute has to be the one that cublasLt.h names.

template <class T>
void set(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t name, std::type_identity_t<T> value) {
  check_cublas(cublasLtMatmulDescSetAttribute(operation, name, &value, sizeof(T)), "cublasLtMatmulDescSetAttribute");
}

template <class T>
void set(cublasLtMatrixLayout_t layout, cublasLtMatrixLayoutAttribute_t name, std::type_identity_t<T> value) {
  check_cublas(cublasLtMatrixLayoutSetAttribute(layout, name, &value, sizeof(T)), "cublasLtMatrixLayoutSetAttribute");
}

template <class T>
void set(cublasLtMatmulPreference_t preference, cublasLtMatmulPreferenceAttributes_t name,
         std::type_identity_t<T> value) {
  check_cublas(cublasLtMatmulPreferenceSetAttribute(preference, name, &value, sizeof(T)),
               "cublasLtMatmulPreferenceSetAttribute");
}

/// The matrices as they lie in memory, read by columns.
struct Stored {
  Index rows;
  Index columns;
  Index column_stride;

  explicit Stored(const Matrices& matrices)
      : rows(matrices.lie_by_rows() ? matrices.columns : matrices.rows),
        columns(matrices.lie_by_rows() ? matrices.rows : matrices.columns),
        column_stride(columns == 1 ? rows : (matrices.lie_by_rows() ? matrices.row_stride : matrices.column_stride)) {}
};

bool fits_cublas(const Matrices& matrices) {
  const Stored stored(matrices);
  return std::max(stored.columns, stored.column_stride) <= std::numeric_limits<std::int32_t>::max() &&
         matrices.count <= CublasProduct::most_matrices;
}

/// The alignment in bytes that every matrix of the batch has.
std::uint32_t alignment_of(DType dtype, const Matrices& matrices) {
  constexpr Index of_the_first = 256;
  return static_cast<std::uint32_t>(std::gcd(of_the_first, matrices.stride * static_cast<Index>(size_of(dtype))));
}

auto preference_for(DType operands, DType result, const MatrixBatch& matrices) {
  constexpr std::uint64_t most_workspace = 32U << 20U;  // what NVIDIA recommends from Hopper on
  Owned<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy> preference;
  check_cublas(cublasLtMatmulPreferenceCreate(preference.out()), "cublasLtMatmulPreferenceCreate");
  set<std::uint64_t>(preference.get(), CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, most_workspace);
  // The other schemes round partial sums to the result's type.
  set<std::uint32_t>(preference.get(), CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                     CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
  set<std::uint32_t>(preference.get(), CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES,
                     alignment_of(operands, matrices.right));
  set<std::uint32_t>(preference.get(), CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
                     alignment_of(operands, matrices.left));
  for (const auto name : {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES})
    set<std::uint32_t>(preference.get(), name, alignment_of(result, matrices.result));
  return preference;
}

}  // namespace

CublasProduct::CublasProduct(GpuStream& stream, DType dtype, const MatrixBatch& matrices, Form form)
    : library_(stream.shared<CublasLibrary>().handle.get()),
      stream_(stream.handle()),
      form_(std::move(form)),
      left_(layout_of(form_.operands, matrices.left)),
      right_(layout_of(form_.operands, matrices.right)),
      result_(layout_of(dtype, matrices.result)) {
  const bool in_tf32 = form_.operands == DType::float32 && stream.allows_tf32();
  check_cublas(cublasLtMatmulDescCreate(operation_.out(), in_tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F,
                                        CUDA_R_32F),
               "cublasLtMatmulDescCreate");
  set<std::int32_t>(operation_.get(), CUBLASLT_MATMUL_DESC_TRANSA,
                    matrices.right.lie_by_rows() ? CUBLAS_OP_N : CUBLAS_OP_T);
  set<std::int32_t>(operation_.get(), CUBLASLT_MATMUL_DESC_TRANSB,
                    matrices.left.lie_by_rows() ? CUBLAS_OP_N : CUBLAS_OP_T);
  constexpr std::array<std::array<cublasLtEpilogue_t, 2>, 2> epilogues{
      {{CUBLASLT_EPILOGUE_DEFAULT, CUBLASLT_EPILOGUE_RELU}, {CUBLASLT_EPILOGUE_BIAS, CUBLASLT_EPILOGUE_RELU_BIAS}}};
  set<std::uint32_t>(operation_.get(), CUBLASLT_MATMUL_DESC_EPILOGUE,
                     epilogues[form_.bias ? 1 : 0][form_.rectifies ? 1 : 0]);
  if (form_.bias) set<const void*>(operation_.get(), CUBLASLT_MATMUL_DESC_BIAS_POINTER, form_.bias.device_data());
}

CublasProduct::Layout CublasProduct::layout_of(DType dtype, const Matrices& matrices) {
  const Stored stored(matrices);
  const cudaDataType type = dtype == DType::float32 ? CUDA_R_32F : (dtype == DType::float16 ? CUDA_R_16F : CUDA_R_16BF);
  Layout layout;
  check_cublas(cublasLtMatrixLayoutCreate(layout.out(), type, stored.rows, stored.columns, stored.column_stride),
               "cublasLtMatrixLayoutCreate");
  if (matrices.count > 1) {
    set<std::int32_t>(layout.get(), CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<std::int32_t>(matrices.count));
    set<std::int64_t>(layout.get(), CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrices.stride);
  }
  return layout;
}

std::optional<CublasProduct> CublasProduct::find(Binding& op, const MatrixBatch& matrices, Form form) {
  if (!fits_cublas(matrices.left) || !fits_cublas(matrices.right) || !fits_cublas(matrices.result)) return std::nullopt;
  auto& stream = op.stream<GpuStream>();
  bool& has_dropped_nan = stream.shared<CublasLibrary>().has_dropped_nan;
  // A step that is bound in each run would wait for the trial each time.
  if (form.rectifies && (has_dropped_nan || internals(op).runs_now())) return std::nullopt;
  CublasProduct product(stream, op.output_dtype(), matrices, std::move(form));
  int found = 0;
  const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
      product.library_, product.operation_.get(), product.right_.get(), product.left_.get(), product.result_.get(),
      product.result_.get(), preference_for(product.form_.operands, op.output_dtype(), matrices).get(), 1,
      &product.choice_, &found);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED) return std::nullopt;
  check_cublas(status, "cublasLtMatmulAlgoGetHeuristic");
  if (found == 0 || product.choice_.state != CUBLAS_STATUS_SUCCESS) return std::nullopt;
  if (product.form_.rectifies && !product.keeps_nan(op, matrices)) {
    has_dropped_nan = true;
    return std::nullopt;
  }
  product.workspace_ = op.scratch<std::byte>(static_cast<Index>(product.choice_.workspaceSize));
  return product;
}

/// NVIDIA does not say what the library's ReLU makes of a NaN, so the algorithm is tried on operands that are all NaN.
bool CublasProduct::keeps_nan(const Binding& op, const MatrixBatch& matrices) const {
  DeviceMemory* const memory = internals(op).own_memory();
  const auto nans = [&](DType dtype, Index size) {
    Tensor tensor = uninitialized_in(memory, dtype, {size});
    constexpr int all_bits = 0xff;  // which is a NaN of every type
    check(cudaMemsetAsync(tensor.device_data(), all_bits, tensor.byte_size(), stream_), "cudaMemsetAsync");
    return tensor;
  };
  const Tensor operands = nans(form_.operands, std::max(matrices.left.extent(), matrices.right.extent()));
  const Tensor result = nans(op.output_dtype(), matrices.result.extent());
  const Tensor workspace = uninitialized_in(memory, DType::uint8, {static_cast<Index>(choice_.workspaceSize)});
  queue(operands.device_data(), operands.device_data(), result.device_data(), workspace.device_data(),
        result.device_data());
  const Tensor first = borrow_at(result.dtype(), {}, address_of(result)).to_host();
  return std::isnan((first.dtype() == DType::float32 ? first : halves_as_floats(first)).item<float>());
}

void CublasProduct::queue(const void* left, const void* right, const void* residual, void* workspace,
                          void* result) const {
  const float alpha = 1;
  const float beta = form_.residual ? 1 : 0;
  check_cublas(cublasLtMatmul(library_, operation_.get(), &alpha, right, right_.get(), left, left_.get(), &beta,
                              form_.residual ? residual : result, result_.get(), result, result_.get(), &choice_.algo,
                              choice_.workspaceSize > 0 ? workspace : nullptr, choice_.workspaceSize, stream_),
               "cublasLtMatmul");
}

void CublasProduct::operator()(const Call& call, const void* left, const void* right, const void* residual,
                               void* result) const {
  queue(left, right, residual, call[workspace_], result);
}

}  // namespace runnel::detail::nvidia
