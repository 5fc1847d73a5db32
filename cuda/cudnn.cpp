#include "cudnn.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <vector>

namespace runnel::detail::nvidia {
namespace {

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

/// A Fourier transform would spread one NaN over the whole image. Winograd's method would spread it over a tile, and
/// turn an infinity into a NaN.
bool is_accurate(cudnnConvolutionFwdAlgo_t algorithm) {
  return algorithm == CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM ||
         algorithm == CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM || algorithm == CUDNN_CONVOLUTION_FWD_ALGO_GEMM;
}

bool is_accurate(cudnnConvolutionBwdDataAlgo_t algorithm) { return algorithm == CUDNN_CONVOLUTION_BWD_DATA_ALGO_1; }
bool is_accurate(cudnnConvolutionBwdFilterAlgo_t algorithm) { return algorithm == CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1; }

cudnnDataType_t cudnn_type(DType dtype) {
  if (dtype == DType::float32) return CUDNN_DATA_FLOAT;
  return dtype == DType::float16 ? CUDNN_DATA_HALF : CUDNN_DATA_BFLOAT16;
}

}  // namespace

CudnnConvolution::CudnnConvolution(GpuStream& stream, DType dtype, Result result, const Window& window,
                                   const Shape& filter)
    : library_(stream.shared<CudnnLibrary>().handle.get()),
      result_(result),
      // Every math type but FMA allows TF32, the default one too.
      allowed_math_(uses_tensor_cores(stream, dtype) ? CUDNN_TENSOR_OP_MATH : CUDNN_FMA_MATH) {
  const cudnnDataType_t type = cudnn_type(dtype);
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
  check_cudnn(cudnnSetConvolutionMathType(convolution_.get(), allowed_math_), "cudnnSetConvolutionMathType");
}

std::optional<CudnnConvolution> CudnnConvolution::find(Binding& op, Result result, DType dtype, const Window& window,
                                                       const Shape& filter) {
  CudnnConvolution convolution(op.stream<GpuStream>(), dtype, result, window, filter);

  // cuDNN can refuse a call for which it has given a workspace's size. So each algorithm is tried now, on any numbers,
  // while the node can still go to the CPU.
  DeviceMemory* const memory = internals(op).own_memory();
  const Tensor images =
      uninitialized_in(memory, dtype, {window.batch, window.y.input, window.x.input, window.channels});
  const Tensor weights = uninitialized_in(memory, dtype, filter);
  const Tensor convolved = uninitialized_in(memory, dtype, {window.batch, window.y.output, window.x.output, filter[3]});
  const std::size_t operands = images.byte_size() + weights.byte_size() + convolved.byte_size();
  const std::size_t most_workspace = std::max<std::size_t>(4 * operands, 256U << 20U);

  for (const Algorithm algorithm : convolution.candidates()) {
    if (!convolution.select(algorithm) || convolution.workspace_bytes_ > most_workspace) continue;
    const auto bytes = static_cast<Index>(convolution.workspace_bytes_);
    const Tensor workspace = uninitialized_in(memory, DType::uint8, {bytes});
    const cudnnStatus_t status = convolution.queue(
        {images.device_data(), weights.device_data(), convolved.device_data()}, workspace.device_data());
    if (!is_supported(status, "a convolution of cuDNN")) continue;
    convolution.workspace_ = op.scratch<std::byte>(bytes);
    return convolution;
  }
  return std::nullopt;
}

std::vector<CudnnConvolution::Algorithm> CudnnConvolution::candidates() const {
  std::vector<Algorithm> found;
  const auto add_ranked = [&]<class Entry>(Entry /*type*/, auto rank, auto... descriptors) {
    constexpr int most_entries = 16;  // an algorithm may be listed with tensor cores and without
    std::array<Entry, most_entries> ranking{};
    int count = 0;
    if (!is_supported(rank(library_, descriptors..., most_entries, &count, ranking.data()),
                      "ranking cuDNN's algorithms"))
      return;
    for (const Entry& entry : std::span(ranking).first(count)) {
      if (entry.status != CUDNN_STATUS_SUCCESS || entry.determinism != CUDNN_DETERMINISTIC || !is_accurate(entry.algo))
        continue;
      // An entry is ranked with its math type. It keeps that, unless it is one that would round more than is allowed.
      const bool keeps_math =
          allowed_math_ != CUDNN_FMA_MATH && entry.mathType != CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION;
      found.push_back({entry.algo, keeps_math ? entry.mathType : allowed_math_});
    }
  };
  // The algorithm that takes the most shapes comes last.
  if (result_ == Result::convolved) {
    add_ranked(cudnnConvolutionFwdAlgoPerf_t{}, cudnnGetConvolutionForwardAlgorithm_v7, images_.get(), filter_.get(),
               convolution_.get(), convolved_.get());
    found.push_back({CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, allowed_math_});
  } else if (result_ == Result::images) {
    add_ranked(cudnnConvolutionBwdDataAlgoPerf_t{}, cudnnGetConvolutionBackwardDataAlgorithm_v7, filter_.get(),
               convolved_.get(), convolution_.get(), images_.get());
    found.push_back({CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, allowed_math_});
  } else {
    add_ranked(cudnnConvolutionBwdFilterAlgoPerf_t{}, cudnnGetConvolutionBackwardFilterAlgorithm_v7, images_.get(),
               convolved_.get(), convolution_.get(), filter_.get());
    found.push_back({CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1, allowed_math_});
  }
  return found;
}

bool CudnnConvolution::select(Algorithm algorithm) {
  algorithm_ = algorithm.number;
  check_cudnn(cudnnSetConvolutionMathType(convolution_.get(), algorithm.math), "cudnnSetConvolutionMathType");
  cudnnStatus_t status = CUDNN_STATUS_SUCCESS;
  if (result_ == Result::convolved) {
    status = cudnnGetConvolutionForwardWorkspaceSize(
        library_, images_.get(), filter_.get(), convolution_.get(), convolved_.get(),
        static_cast<cudnnConvolutionFwdAlgo_t>(algorithm_), &workspace_bytes_);
  } else if (result_ == Result::images) {
    status = cudnnGetConvolutionBackwardDataWorkspaceSize(
        library_, filter_.get(), convolved_.get(), convolution_.get(), images_.get(),
        static_cast<cudnnConvolutionBwdDataAlgo_t>(algorithm_), &workspace_bytes_);
  } else {
    status = cudnnGetConvolutionBackwardFilterWorkspaceSize(
        library_, images_.get(), convolved_.get(), convolution_.get(), filter_.get(),
        static_cast<cudnnConvolutionBwdFilterAlgo_t>(algorithm_), &workspace_bytes_);
  }
  return is_supported(status, "asking cuDNN for a workspace's size");
}

cudnnStatus_t CudnnConvolution::queue(const Arrays& arrays, void* workspace) const {
  const auto [images, filter, convolved] = arrays;
  const float alpha = 1;  // a float for half precision too
  const float beta = 0;
  if (workspace_bytes_ == 0) workspace = nullptr;
  if (result_ == Result::convolved) {
    return cudnnConvolutionForward(library_, &alpha, images_.get(), images, filter_.get(), filter, convolution_.get(),
                                   static_cast<cudnnConvolutionFwdAlgo_t>(algorithm_), workspace, workspace_bytes_,
                                   &beta, convolved_.get(), convolved);
  }
  if (result_ == Result::images) {
    return cudnnConvolutionBackwardData(library_, &alpha, filter_.get(), filter, convolved_.get(), convolved,
                                        convolution_.get(), static_cast<cudnnConvolutionBwdDataAlgo_t>(algorithm_),
                                        workspace, workspace_bytes_, &beta, images_.get(), images);
  }
  return cudnnConvolutionBackwardFilter(library_, &alpha, images_.get(), images, convolved_.get(), convolved,
                                        convolution_.get(), static_cast<cudnnConvolutionBwdFilterAlgo_t>(algorithm_),
                                        workspace, workspace_bytes_, &beta, filter_.get(), filter);
}

void CudnnConvolution::operator()(const Call& call, const Arrays& arrays) const {
  check_cudnn(queue(arrays, call[workspace_]), "a convolution of cuDNN");
}

}  // namespace runnel::detail::nvidia
