// Stands in for cuBLASLt: D = alpha * op(A) * op(B) + beta * C + bias and perhaps a ReLU, on strided batches of
// matrices that lie by columns. What it does not emulate it calls unsupported.

#include "counts.hpp"
#include "faults.hpp"
#include "numbers.hpp"

#include <cublasLt.h>

#include <algorithm>
#include <array>
#include <limits>
#include <vector>

struct cublasLtContext {
  int gpu = 0;
};

namespace runnel::emulation {
namespace {

struct MatrixLayout : cublasLtMatrixLayoutOpaque_t {
  cudaDataType type;
  Index rows;
  Index columns;
  Index leading;
  std::int32_t batch = 1;
  std::int64_t batch_stride = 0;

  Index at(Index matrix, Index row, Index column) const { return matrix * batch_stride + column * leading + row; }
  Numbers numbers() const {
    return {type == CUDA_R_16F ? DType::float16 : (type == CUDA_R_16BF ? DType::bfloat16 : DType::float32)};
  }
  bool is_valid() const {
    return rows > 0 && columns > 0 && leading >= rows && batch > 0 && batch_stride >= 0 &&
           std::max(columns, leading) <= std::numeric_limits<std::int32_t>::max();
  }
  bool lies_at(const void* start, std::uint64_t alignment) const {
    return is_allocated(start, numbers().bytes(at(batch - 1, rows, columns - 1))) && is_aligned(start, alignment) &&
           (batch == 1 || numbers().bytes(batch_stride) % alignment == 0);
  }
};

struct MatmulOperation : cublasLtMatmulDescOpaque_t {
  cublasComputeType_t compute;
  cudaDataType scale;
  std::int32_t transform_a = CUBLAS_OP_N;
  std::int32_t transform_b = CUBLAS_OP_N;
  std::uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const void* bias = nullptr;
};

struct MatmulPreference : cublasLtMatmulPreferenceOpaque_t {
  std::uint64_t most_workspace = 0;
  std::uint32_t reductions = CUBLASLT_REDUCTION_SCHEME_MASK;
  std::array<std::uint32_t, 4> alignments = {256, 256, 256, 256};  // of A, B, C and D
};

/// It takes all the liberties that the preference gives.
struct MatmulAlgorithm {
  std::array<std::uint64_t, 4> alignments;
  std::uint64_t workspace;
  std::uint64_t rounds_partial_sums;
  std::array<std::uint64_t, 2> unused;
};

template <class T>
cublasStatus_t assign(T& attribute, const void* value, std::size_t bytes) {
  if (value == nullptr || bytes != sizeof(T)) return CUBLAS_STATUS_INVALID_VALUE;
  std::memcpy(&attribute, value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

struct Matmul {
  MatmulOperation operation;
  MatrixLayout a;
  MatrixLayout b;
  MatrixLayout c;
  MatrixLayout d;

  Matmul(cublasLtMatmulDesc_t description, const std::array<cublasLtMatrixLayout_t, 4>& layouts)
      : operation(*static_cast<MatmulOperation*>(description)),
        a(*static_cast<MatrixLayout*>(layouts[0])),
        b(*static_cast<MatrixLayout*>(layouts[1])),
        c(*static_cast<MatrixLayout*>(layouts[2])),
        d(*static_cast<MatrixLayout*>(layouts[3])) {}

  bool transposes_a() const { return operation.transform_a != CUBLAS_OP_N; }
  bool transposes_b() const { return operation.transform_b != CUBLAS_OP_N; }
  bool has_bias() const { return (operation.epilogue & CUBLASLT_EPILOGUE_BIAS) != 0; }
  bool rectifies() const { return (operation.epilogue & CUBLASLT_EPILOGUE_RELU) != 0; }
  Index depth() const { return transposes_a() ? a.rows : a.columns; }

  cublasStatus_t status() const {
    const bool fits = (transposes_a() ? a.columns : a.rows) == d.rows &&
                      (transposes_b() ? b.columns : b.rows) == depth() &&
                      (transposes_b() ? b.rows : b.columns) == d.columns && c.rows == d.rows && c.columns == d.columns;
    for (const MatrixLayout& layout : {a, b, c, d}) {
      if (!fits || !layout.is_valid() || layout.batch != d.batch) return CUBLAS_STATUS_INVALID_VALUE;
    }
    const bool is_half = a.type == CUDA_R_16F || a.type == CUDA_R_16BF;
    const bool has_types = a.type == b.type && c.type == d.type && (d.type == a.type || d.type == CUDA_R_32F);
    const bool computes =
        operation.compute == CUBLAS_COMPUTE_32F ? is_half || a.type == CUDA_R_32F : in_tf32() && a.type == CUDA_R_32F;
    const bool has_epilogue =
        operation.epilogue == CUBLASLT_EPILOGUE_DEFAULT || (operation.epilogue & ~CUBLASLT_EPILOGUE_RELU_BIAS) == 0;
    const bool is_emulated = has_types && computes && has_epilogue && operation.scale == CUDA_R_32F && d.batch <= 65535;
    return is_emulated ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_SUPPORTED;
  }

  /// One matrix of op(A) * op(B), by columns.
  std::vector<float> product(Index matrix, const void* a_values, const void* b_values, bool rounds_partial_sums) const {
    const Numbers numbers{a.numbers().dtype, in_tf32()};
    std::vector<float> left(d.rows * depth());
    for (Index k = 0; k < depth(); ++k) {
      for (Index i = 0; i < d.rows; ++i) {
        left[k * d.rows + i] = numbers.load(a_values, transposes_a() ? a.at(matrix, k, i) : a.at(matrix, i, k));
      }
    }
    std::vector<float> sums(d.rows * d.columns);
    for (Index j = 0; j < d.columns; ++j) {
      float* column = &sums[j * d.rows];
      for (Index k = 0; k < depth(); ++k) {
        const float factor = numbers.load(b_values, transposes_b() ? b.at(matrix, j, k) : b.at(matrix, k, j));
        add_multiple(factor, &left[k * d.rows], column, d.rows);
        if (rounds_partial_sums && k == depth() / 2)
          std::transform(column, column + d.rows, column, [&](float sum) { return d.numbers().rounded(sum); });
      }
    }
    return sums;
  }

  void finish(Index matrix, const std::vector<float>& sums, float alpha, float beta, const void* c_values,
              void* d_values) const {
    const Numbers numbers = d.numbers();
    for (Index j = 0; j < d.columns; ++j) {
      for (Index i = 0; i < d.rows; ++i) {
        float value = alpha * sums[j * d.rows + i];
        if (beta != 0) value += beta * numbers.load(c_values, c.at(matrix, i, j));
        if (has_bias()) value += numbers.load(operation.bias, i);
        if (rectifies() && !(faults().relu_keeps_nan && std::isnan(value))) value = std::fmax(value, 0.0F);
        numbers.store(d_values, d.at(matrix, i, j), value);
      }
    }
  }

 private:
  bool in_tf32() const { return operation.compute == CUBLAS_COMPUTE_32F_FAST_TF32; }
};

bool belongs_to_current_gpu(cublasLtHandle_t handle) {
  int gpu = 0;
  return handle != nullptr && cudaGetDevice(&gpu) == cudaSuccess && gpu == handle->gpu;
}

template <class Derived, class Opaque>
cublasStatus_t destroy_as(Opaque* object) {
  delete static_cast<Derived*>(object);
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace
}  // namespace runnel::emulation

using namespace runnel::emulation;

const char* cublasLtGetStatusString(cublasStatus_t status) {
  return status == CUBLAS_STATUS_NOT_SUPPORTED ? "the emulated cuBLASLt does not support it"
                                               : "the emulated cuBLASLt refuses it";
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t* lightHandle) {
  *lightHandle = new cublasLtContext;
  return cudaGetDevice(&(*lightHandle)->gpu) == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t lightHandle) { return destroy_as<cublasLtContext>(lightHandle); }

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* matLayout, cudaDataType type, std::uint64_t rows,
                                          std::uint64_t cols, std::int64_t ld) {
  *matLayout = new MatrixLayout{{}, type, static_cast<runnel::Index>(rows), static_cast<runnel::Index>(cols), ld};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t matLayout) {
  return destroy_as<MatrixLayout>(matLayout);
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t matLayout, cublasLtMatrixLayoutAttribute_t attr,
                                                const void* buf, std::size_t sizeInBytes) {
  auto& layout = *static_cast<MatrixLayout*>(matLayout);
  switch (attr) {
    case CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT: return assign(layout.batch, buf, sizeInBytes);
    case CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET: return assign(layout.batch_stride, buf, sizeInBytes);
    default: return CUBLAS_STATUS_NOT_SUPPORTED;
  }
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* matmulDesc, cublasComputeType_t computeType,
                                        cudaDataType_t scaleType) {
  *matmulDesc = new MatmulOperation{{}, computeType, scaleType};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t matmulDesc) {
  return destroy_as<MatmulOperation>(matmulDesc);
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t matmulDesc, cublasLtMatmulDescAttributes_t attr,
                                              const void* buf, std::size_t sizeInBytes) {
  auto& operation = *static_cast<MatmulOperation*>(matmulDesc);
  switch (attr) {
    case CUBLASLT_MATMUL_DESC_TRANSA: return assign(operation.transform_a, buf, sizeInBytes);
    case CUBLASLT_MATMUL_DESC_TRANSB: return assign(operation.transform_b, buf, sizeInBytes);
    case CUBLASLT_MATMUL_DESC_EPILOGUE: return assign(operation.epilogue, buf, sizeInBytes);
    case CUBLASLT_MATMUL_DESC_BIAS_POINTER: return assign(operation.bias, buf, sizeInBytes);
    default: return CUBLAS_STATUS_NOT_SUPPORTED;
  }
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* pref) {
  *pref = new MatmulPreference{};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t pref) {
  return destroy_as<MatmulPreference>(pref);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t pref,
                                                    cublasLtMatmulPreferenceAttributes_t attr, const void* buf,
                                                    std::size_t sizeInBytes) {
  auto& preference = *static_cast<MatmulPreference*>(pref);
  switch (attr) {
    case CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES: return assign(preference.most_workspace, buf, sizeInBytes);
    case CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK: return assign(preference.reductions, buf, sizeInBytes);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES:
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES:
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES:
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES:
      return assign(preference.alignments[attr - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES], buf, sizeInBytes);
    default: return CUBLAS_STATUS_NOT_SUPPORTED;
  }
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t operationDesc,
                                              cublasLtMatrixLayout_t Adesc, cublasLtMatrixLayout_t Bdesc,
                                              cublasLtMatrixLayout_t Cdesc, cublasLtMatrixLayout_t Ddesc,
                                              cublasLtMatmulPreference_t preference, int requestedAlgoCount,
                                              cublasLtMatmulHeuristicResult_t* heuristicResultsArray,
                                              int* returnAlgoCount) {
  if (!belongs_to_current_gpu(lightHandle)) return CUBLAS_STATUS_NOT_INITIALIZED;
  if (requestedAlgoCount <= 0) return CUBLAS_STATUS_INVALID_VALUE;
  *returnAlgoCount = 0;
  const Matmul matmul(operationDesc, {Adesc, Bdesc, Cdesc, Ddesc});
  if (matmul.status() != CUBLAS_STATUS_SUCCESS) return matmul.status();
  if (faults().products_are_refused) return CUBLAS_STATUS_SUCCESS;

  const auto& allowed = *static_cast<MatmulPreference*>(preference);
  const bool splits_depth = matmul.depth() >= 64;
  MatmulAlgorithm algorithm{};
  std::ranges::copy(allowed.alignments, algorithm.alignments.begin());
  algorithm.workspace = splits_depth ? std::min<std::uint64_t>(allowed.most_workspace, 4096) : 0;
  algorithm.rounds_partial_sums = splits_depth ? allowed.reductions & ~CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE : 0;
  *heuristicResultsArray = {
      std::bit_cast<cublasLtMatmulAlgo_t>(algorithm), algorithm.workspace, CUBLAS_STATUS_SUCCESS, 1, {}};
  *returnAlgoCount = 1;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t computeDesc, const void* alpha,
                              const void* A, cublasLtMatrixLayout_t Adesc, const void* B, cublasLtMatrixLayout_t Bdesc,
                              const void* beta, const void* C, cublasLtMatrixLayout_t Cdesc, void* D,
                              cublasLtMatrixLayout_t Ddesc, const cublasLtMatmulAlgo_t* algo, void* workspace,
                              std::size_t workspaceSizeInBytes, cudaStream_t stream) {
  if (!belongs_to_current_gpu(lightHandle)) return CUBLAS_STATUS_NOT_INITIALIZED;
  if (algo == nullptr) return CUBLAS_STATUS_NOT_SUPPORTED;
  const Matmul matmul(computeDesc, {Adesc, Bdesc, Cdesc, Ddesc});
  if (matmul.status() != CUBLAS_STATUS_SUCCESS) return matmul.status();

  const auto algorithm = std::bit_cast<MatmulAlgorithm>(*algo);
  const auto& alignments = algorithm.alignments;
  const Workspace room{workspace, workspaceSizeInBytes};
  if (!matmul.a.lies_at(A, alignments[0]) || !matmul.b.lies_at(B, alignments[1]) ||
      !matmul.c.lies_at(C, alignments[2]) || !matmul.d.lies_at(D, alignments[3]) || D == A || D == B ||
      (C == D && Cdesc != Ddesc) || (matmul.d.batch > 1 && matmul.d.batch_stride == 0) ||
      !room.holds(algorithm.workspace) ||
      (matmul.has_bias() && !is_allocated(matmul.operation.bias, matmul.d.numbers().bytes(matmul.d.rows)))) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  if (matmul.a.type == CUDA_R_16BF) ++counts().calls_in_bfloat16;
  const auto work = [=, factor = *static_cast<const float*>(alpha), c_factor = *static_cast<const float*>(beta)] {
    room.spoil();
    for (runnel::Index matrix = 0; matrix < matmul.d.batch; ++matrix) {
      matmul.finish(matrix, matmul.product(matrix, A, B, algorithm.rounds_partial_sums != 0), factor, c_factor, C, D);
    }
  };
  return try_to_enqueue(stream, work) ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}
