#include "cudnn.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <vector>

namespace runnel::detail::nvidia {
namespace {

/// It is the only algorithm that is deterministic, and uses neither a Fourier nor a Winograd transform.
constexpr cudnnConvolutionBwdDataAlgo_t transposed_algorithm = CUDNN_CONVOLUTION_BWD_DATA_ALGO_1;

void check_cudnn(cudnnStatus_t status, std::string_view call) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  const bool lacks_memory = status == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED ||
                            status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED;
  fail(lacks_memory ? Code::resource_exhausted : Code::internal, "{} failed: {}", call, cudnnGetErrorString(status));
}

/// False if cuDNN says that it cannot do what it was asked about. Any other failure is an error.
bool is_supported(cudnnStatus_t status, std::string_view call) {
  if (CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED) return false;
  check_cudnn(status, call);
  return true;
}

struct CudnnLibrary {
  Owned<cudnnHandle_t, cudnnDestroy> handle;

  explicit CudnnLibrary(const GpuStream& stream) {
    check_cudnn(cudnnCreate(handle.out()), "cudnnCreate");
    check_cudnn(cudnnSetStream(handle.get(), stream.handle()), "cudnnSetStream");
  }
};

int narrow(Index value) { return static_cast<int>(value); }

// A stride or a dilation that is never taken may be huge, and would only rule out algorithms.
int stride_of(const WindowAxis& axis) { return narrow(std::min(axis.stride, axis.input + 2 * axis.pad_before)); }
int dilation_of(const WindowAxis& axis) { return axis.filter == 1 ? 1 : narrow(axis.dilation); }

/// A Fourier transform would spread one NaN over the whole image.
bool is_accurate(cudnnConvolutionFwdAlgo_t algorithm, bool allows_winograd) {
  switch (algorithm) {
    case CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM:
    case CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM:
    case CUDNN_CONVOLUTION_FWD_ALGO_GEMM: return true;
    case CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD:
    case CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED: return allows_winograd;
    default: return false;
  }
}

bool uses_tensor_cores(const GpuStream& stream, DType dtype) { return dtype == DType::float16 || stream.allows_tf32(); }

}  // namespace

CudnnConvolution::CudnnConvolution(GpuStream& stream, DType dtype, Direction direction, const Window& window,
                                   const Shape& filter)
    : library_(stream.shared<CudnnLibrary>().handle.get()), direction_(direction) {
  const cudnnDataType_t type = dtype == DType::float16 ? CUDNN_DATA_HALF : CUDNN_DATA_FLOAT;
  const cudnnTensorFormat_t format = window.channels_first ? CUDNN_TENSOR_NCHW : CUDNN_TENSOR_NHWC;
  const WindowAxis& y = window.y;
  const WindowAxis& x = window.x;
  // Whatever the format, cuDNN takes the channels before the height and the width.
  const auto describe = [&](Images& images, Index channels, Index height, Index width) {
    check_cudnn(cudnnCreateTensorDescriptor(images.out()), "cudnnCreateTensorDescriptor");
    check_cudnn(cudnnSetTensor4dDescriptor(images.get(), format, type, narrow(window.batch), narrow(channels),
                                           narrow(height), narrow(width)),
                "cudnnSetTensor4dDescriptor");
  };
  describe(images_, window.channels, y.input, x.input);
  describe(convolved_, filter[3], y.output, x.output);

  check_cudnn(cudnnCreateFilterDescriptor(filter_.out()), "cudnnCreateFilterDescriptor");
  check_cudnn(cudnnSetFilter4dDescriptor(filter_.get(), type, format, narrow(filter[3]), narrow(filter[2]),
                                         narrow(filter[0]), narrow(filter[1])),
              "cudnnSetFilter4dDescriptor");

  check_cudnn(cudnnCreateConvolutionDescriptor(convolution_.out()), "cudnnCreateConvolutionDescriptor");
  check_cudnn(cudnnSetConvolution2dDescriptor(convolution_.get(), narrow(y.pad_before), narrow(x.pad_before),
                                              stride_of(y), stride_of(x), dilation_of(y), dilation_of(x),
                                              CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT),
              "cudnnSetConvolution2dDescriptor");
  check_cudnn(cudnnSetConvolutionGroupCount(convolution_.get(), narrow(window.channels / filter[2])),
              "cudnnSetConvolutionGroupCount");
  // Every math type but FMA allows TF32, the default one too.
  check_cudnn(cudnnSetConvolutionMathType(convolution_.get(),
                                          uses_tensor_cores(stream, dtype) ? CUDNN_TENSOR_OP_MATH : CUDNN_FMA_MATH),
              "cudnnSetConvolutionMathType");
}

std::optional<CudnnConvolution> CudnnConvolution::find(Binding& op, Direction direction, const Window& window,
                                                       const Shape& filter) {
  auto& stream = op.stream<GpuStream>();
  const DType dtype = op.output_dtype();
  CudnnConvolution convolution(stream, dtype, direction, window, filter);
  if (direction == Direction::forward) {
    // Winograd's method loses too much with larger filters or shorter numbers, and gains nothing on a thin layer.
    constexpr Index thin = 16;
    const bool allows_winograd = op.optimizes() && !uses_tensor_cores(stream, dtype) && filter[0] == 3 &&
                                 filter[1] == 3 && std::min(filter[2], filter[3]) > thin;
    const std::size_t operands = (op.shape(0).size() + filter.size() + op.output_shape().size()) * size_of(dtype);
    if (!convolution.choose_forward(allows_winograd, std::max<std::size_t>(4 * operands, 32U << 20U)))
      return std::nullopt;
  } else if (!convolution.choose_transposed()) {
    return std::nullopt;
  }
  convolution.workspace_ = op.scratch<std::byte>(static_cast<Index>(convolution.workspace_bytes_));
  return convolution;
}

bool CudnnConvolution::choose_forward(bool allows_winograd, std::size_t most_workspace) {
  // An algorithm may be listed with tensor cores and without.
  std::array<cudnnConvolutionFwdAlgoPerf_t, 2 * std::size_t{CUDNN_CONVOLUTION_FWD_ALGO_COUNT}> ranking{};
  int count = 0;
  std::vector<cudnnConvolutionFwdAlgo_t> candidates;
  if (is_supported(cudnnGetConvolutionForwardAlgorithm_v7(library_, images_.get(), filter_.get(), convolution_.get(),
                                                          convolved_.get(), ranking.size(), &count, ranking.data()),
                   "cudnnGetConvolutionForwardAlgorithm_v7")) {
    for (const cudnnConvolutionFwdAlgoPerf_t& entry : std::span(ranking).first(count)) {
      if (entry.status == CUDNN_STATUS_SUCCESS && entry.determinism == CUDNN_DETERMINISTIC &&
          is_accurate(entry.algo, allows_winograd)) {
        candidates.push_back(entry.algo);
      }
    }
  }
  candidates.push_back(CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM);  // takes the most shapes, and the least workspace

  // An entry's own workspace is for its own math type, which may not be this convolution's.
  return std::ranges::any_of(candidates, [&](cudnnConvolutionFwdAlgo_t algorithm) {
    forward_algorithm_ = algorithm;
    return is_supported(
               cudnnGetConvolutionForwardWorkspaceSize(library_, images_.get(), filter_.get(), convolution_.get(),
                                                       convolved_.get(), algorithm, &workspace_bytes_),
               "cudnnGetConvolutionForwardWorkspaceSize") &&
           workspace_bytes_ <= most_workspace;
  });
}

bool CudnnConvolution::choose_transposed() {
  return is_supported(
      cudnnGetConvolutionBackwardDataWorkspaceSize(library_, filter_.get(), convolved_.get(), convolution_.get(),
                                                   images_.get(), transposed_algorithm, &workspace_bytes_),
      "cudnnGetConvolutionBackwardDataWorkspaceSize");
}

void CudnnConvolution::operator()(const Call& call, const void* from, const void* filter, void* to) const {
  const float alpha = 1;  // a float for float16 too
  const float beta = 0;
  void* workspace = workspace_bytes_ > 0 ? call[workspace_] : nullptr;
  if (direction_ == Direction::forward) {
    check_cudnn(
        cudnnConvolutionForward(library_, &alpha, images_.get(), from, filter_.get(), filter, convolution_.get(),
                                forward_algorithm_, workspace, workspace_bytes_, &beta, convolved_.get(), to),
        "cudnnConvolutionForward");
  } else {
    check_cudnn(cudnnConvolutionBackwardData(library_, &alpha, filter_.get(), filter, convolved_.get(), from,
                                             convolution_.get(), transposed_algorithm, workspace, workspace_bytes_,
                                             &beta, images_.get(), to),
                "cudnnConvolutionBackwardData");
  }
}

}  // namespace runnel::detail::nvidia
