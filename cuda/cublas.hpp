#pragma once

#include "gpu_stream.hpp"
#include "owned.hpp"
#include "product_layout.hpp"

#include <runnel/kernels/binding.hpp>

#include <cublasLt.h>

#include <optional>

namespace runnel::detail::nvidia {

/// A batch of matrix products by cuBLASLt, whose result has the dtype of a node's output. It sums in float32.
class CublasProduct {
 public:
  /// What the library does beside multiplying.
  struct Form {
    DType operands;
    /// At most one of these two is set, since cuBLASLt would add them in an order of its own.
    Tensor bias{};  // on the device, with a value of the result's dtype for each column
    bool residual = false;
    bool rectifies = false;
  };

  /// cuBLASLt puts the batch on an axis of the grid, which can be no longer than this.
  static constexpr Index most_matrices = 65535;

  /// None if cuBLASLt has no algorithm for it, or none whose ReLU keeps a NaN.
  static std::optional<CublasProduct> find(Binding& op, const MatrixBatch& matrices, Form form);

  /// The residual, if there is one, has the layout of the result.
  void operator()(const Call& call, const void* left, const void* right, const void* residual, void* result) const;

 private:
  using Layout = Owned<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;

  CublasProduct(GpuStream& stream, DType dtype, const MatrixBatch& matrices, Form form);

  static Layout layout_of(DType dtype, const Matrices& matrices);
  void queue(const void* left, const void* right, const void* residual, void* workspace, void* result) const;
  bool keeps_nan(const Binding& op, const MatrixBatch& matrices) const;

  cublasLtHandle_t library_;
  cudaStream_t stream_;
  Form form_;
  Owned<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy> operation_;
  Layout left_;
  Layout right_;
  Layout result_;
  cublasLtMatmulHeuristicResult_t choice_{};
  Scratch<std::byte> workspace_;
};

}  // namespace runnel::detail::nvidia
