// Stands in for cuDNN's convolutions. What it does not emulate it calls unsupported.

#include "counts.hpp"
#include "cudnn_convolution.hpp"
#include "faults.hpp"

#include <initializer_list>
#include <limits>
#include <optional>

struct cudnnContext {
  cudaStream_t stream = nullptr;
};

namespace runnel::emulation {
namespace {

template <class Object>
cudnnStatus_t create(Object** object) {
  *object = new Object{};
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t destroy(const auto* object) {
  delete object;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t describe(cudnnTensorStruct& tensor, const cudnnTensorStruct& given) {
  if (std::min({given.count, given.channels, given.height, given.width}) <= 0) return CUDNN_STATUS_BAD_PARAM;
  const bool is_emulated =
      (given.format == CUDNN_TENSOR_NCHW || given.format == CUDNN_TENSOR_NHWC) &&
      (given.type == CUDNN_DATA_FLOAT || given.type == CUDNN_DATA_HALF || given.type == CUDNN_DATA_BFLOAT16);
  if (!is_emulated || given.size() > std::numeric_limits<std::int32_t>::max()) return CUDNN_STATUS_NOT_SUPPORTED;
  tensor = given;
  return CUDNN_STATUS_SUCCESS;
}

/// The status of an algorithm, and the workspace that it needs.
struct Demand {
  cudnnStatus_t status;
  std::size_t workspace = 0;

  Demand(const Convolution& convolution, bool is_supported, std::size_t bytes)
      : status(convolution.status()), workspace(bytes) {
    if (status == CUDNN_STATUS_SUCCESS && !is_supported) status = CUDNN_STATUS_NOT_SUPPORTED_SHAPE;
  }

  cudnnStatus_t report(std::size_t* bytes) const {
    if (status == CUDNN_STATUS_SUCCESS) *bytes = workspace;
    return status;
  }
};

Demand demand_of(const Convolution& convolution, cudnnConvolutionFwdAlgo_t algorithm) {
  const auto& [images, filter, how, convolved] = convolution;
  const bool is_plain =
      filter.format == CUDNN_TENSOR_NCHW && std::max({how.y.stride, how.x.stride, how.y.dilation, how.x.dilation}) == 1;
  // A workspace depends on the math type.
  const std::size_t workspace = how.math == CUDNN_FMA_MATH ? 2048 : 1024;
  switch (algorithm) {
    case CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM: return {convolution, true, 0};
    case CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM: return {convolution, true, workspace};
    case CUDNN_CONVOLUTION_FWD_ALGO_FFT: return {convolution, is_plain, workspace};
    case CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD:
      return {convolution, is_plain && filter.height == 3 && filter.width == 3, workspace};
    default: return {convolution, false, 0};
  }
}

/// Not every release of cuDNN promises a deterministic gradient with a dilation. bfloat16 is taken only with the
/// channels last, as tensor cores want them.
bool has_deterministic_gradient(const Convolution& convolution) {
  const auto& [images, filter, how, convolved] = convolution;
  return how.y.dilation == 1 && how.x.dilation == 1 &&
         (images.type != CUDNN_DATA_BFLOAT16 || images.format == CUDNN_TENSOR_NHWC);
}

Demand demand_of(const Convolution& convolution, cudnnConvolutionBwdDataAlgo_t algorithm) {
  return {convolution, algorithm == CUDNN_CONVOLUTION_BWD_DATA_ALGO_1 && has_deterministic_gradient(convolution), 1024};
}

Demand demand_of(const Convolution& convolution, cudnnConvolutionBwdFilterAlgo_t algorithm) {
  return {convolution, algorithm == CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1 && has_deterministic_gradient(convolution),
          512};
}

/// The algorithm that is not deterministic comes first, and is said to take every shape.
template <class Entry, class Algorithm>
cudnnStatus_t rank_gradients(const Convolution& convolution, Algorithm racing, Algorithm deterministic, int most,
                             int* count, Entry* ranking) {
  const Demand demand = demand_of(convolution, deterministic);
  if (most < 2 || demand.status == CUDNN_STATUS_BAD_PARAM) return CUDNN_STATUS_BAD_PARAM;
  *count = 2;
  ranking[0] = {racing, convolution.status(), -1, 0, CUDNN_NON_DETERMINISTIC, convolution.how.math, {}};
  ranking[1] = {deterministic, demand.status, -1, demand.workspace, CUDNN_DETERMINISTIC, CUDNN_TENSOR_OP_MATH, {}};
  return CUDNN_STATUS_SUCCESS;
}

/// The fast algorithms subtract what they have added, which turns an infinity into NaN. The Fourier transform then
/// spreads it.
void spoil_as(cudnnConvolutionFwdAlgo_t algorithm, std::vector<float>& result) {
  const auto is_lost = [](float value) { return !std::isfinite(value); };
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  if (algorithm == CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD) std::ranges::replace_if(result, is_lost, nan);
  if (algorithm == CUDNN_CONVOLUTION_FWD_ALGO_FFT && std::ranges::any_of(result, is_lost))
    std::ranges::fill(result, nan);
}

struct Argument {
  const cudnnTensorStruct* description;
  const void* start;
};

/// Queues `to = alpha * compute() + beta * to`.
template <class Compute>
cudnnStatus_t queue(cudnnHandle_t handle, const Demand& demand, std::initializer_list<Argument> arguments,
                    Workspace room, const void* alpha, const void* beta, void* to, const Compute& compute) {
  if (demand.status != CUDNN_STATUS_SUCCESS) return demand.status;
  if (faults().convolutions_to_refuse > 0) {
    --faults().convolutions_to_refuse;
    return CUDNN_STATUS_NOT_SUPPORTED;
  }
  const Numbers numbers{arguments.begin()->description->dtype()};
  if (numbers.dtype == DType::bfloat16) ++counts().calls_in_bfloat16;
  if (arguments.begin()->description->format == CUDNN_TENSOR_NCHW) ++counts().calls_with_channels_first;
  for (const Argument& argument : arguments) {
    if (!is_allocated(argument.start, numbers.bytes(argument.description->size()))) return CUDNN_STATUS_BAD_PARAM;
    if (!is_aligned(argument.start, 16)) return CUDNN_STATUS_BAD_PARAM_MISALIGNED_POINTER;
  }
  if (!room.holds(demand.workspace)) return CUDNN_STATUS_BAD_PARAM;
  const auto work = [=, factor = *static_cast<const float*>(alpha), old_factor = *static_cast<const float*>(beta)] {
    room.spoil();
    const std::vector<float> result = compute();
    for (Index i = 0; i < std::ssize(result); ++i) {
      numbers.store(to, i, factor * result[i] + (old_factor != 0 ? old_factor * numbers.load(to, i) : 0));
    }
  };
  return try_to_enqueue(handle->stream, work) ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_BAD_PARAM_STREAM_MISMATCH;
}

}  // namespace
}  // namespace runnel::emulation

using namespace runnel::emulation;

const char* cudnnGetErrorString(cudnnStatus_t status) {
  return CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED ? "the emulated cuDNN does not support it"
                                                                     : "the emulated cuDNN refuses it";
}

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) { return create(handle); }
cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) { return destroy(handle); }
cudnnStatus_t cudnnCreateTensorDescriptor(cudnnTensorDescriptor_t* tensorDesc) { return create(tensorDesc); }
cudnnStatus_t cudnnDestroyTensorDescriptor(cudnnTensorDescriptor_t tensorDesc) { return destroy(tensorDesc); }
cudnnStatus_t cudnnCreateFilterDescriptor(cudnnFilterDescriptor_t* filterDesc) { return create(filterDesc); }
cudnnStatus_t cudnnDestroyFilterDescriptor(cudnnFilterDescriptor_t filterDesc) { return destroy(filterDesc); }
cudnnStatus_t cudnnCreateConvolutionDescriptor(cudnnConvolutionDescriptor_t* convDesc) { return create(convDesc); }
cudnnStatus_t cudnnDestroyConvolutionDescriptor(cudnnConvolutionDescriptor_t convDesc) { return destroy(convDesc); }

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t streamId) {
  handle->stream = streamId;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetTensor4dDescriptor(cudnnTensorDescriptor_t tensorDesc, cudnnTensorFormat_t format,
                                         cudnnDataType_t dataType, int n, int c, int h, int w) {
  return describe(*tensorDesc, {format, dataType, n, c, h, w});
}

cudnnStatus_t cudnnSetFilter4dDescriptor(cudnnFilterDescriptor_t filterDesc, cudnnDataType_t dataType,
                                         cudnnTensorFormat_t format, int k, int c, int h, int w) {
  return describe(*filterDesc, {format, dataType, k, c, h, w});
}

cudnnStatus_t cudnnSetConvolution2dDescriptor(cudnnConvolutionDescriptor_t convDesc, int pad_h, int pad_w, int u, int v,
                                              int dilation_h, int dilation_w, cudnnConvolutionMode_t mode,
                                              cudnnDataType_t computeType) {
  if (std::min(pad_h, pad_w) < 0 || std::min({u, v, dilation_h, dilation_w}) <= 0) return CUDNN_STATUS_BAD_PARAM;
  convDesc->y = {pad_h, u, dilation_h};
  convDesc->x = {pad_w, v, dilation_w};
  convDesc->flips_filter = mode == CUDNN_CONVOLUTION;
  convDesc->compute = computeType;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetConvolutionGroupCount(cudnnConvolutionDescriptor_t convDesc, int groupCount) {
  if (groupCount <= 0) return CUDNN_STATUS_BAD_PARAM;
  convDesc->groups = groupCount;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t convDesc, cudnnMathType_t mathType) {
  convDesc->math = mathType;
  return CUDNN_STATUS_SUCCESS;
}

// The least accurate come first, and all are listed with tensor cores.
cudnnStatus_t cudnnGetConvolutionForwardAlgorithm_v7(cudnnHandle_t /*handle*/, cudnnTensorDescriptor_t srcDesc,
                                                     cudnnFilterDescriptor_t filterDesc,
                                                     cudnnConvolutionDescriptor_t convDesc,
                                                     cudnnTensorDescriptor_t destDesc, int requestedAlgoCount,
                                                     int* returnedAlgoCount,
                                                     cudnnConvolutionFwdAlgoPerf_t* perfResults) {
  Convolution convolution{*srcDesc, *filterDesc, *convDesc, *destDesc};
  if (requestedAlgoCount <= 0 || convolution.status() == CUDNN_STATUS_BAD_PARAM) return CUDNN_STATUS_BAD_PARAM;
  convolution.how.math = CUDNN_TENSOR_OP_MATH;
  constexpr std::array ranking = {CUDNN_CONVOLUTION_FWD_ALGO_FFT, CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD,
                                  CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM,
                                  CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, CUDNN_CONVOLUTION_FWD_ALGO_DIRECT};
  *returnedAlgoCount = std::min(requestedAlgoCount, static_cast<int>(ranking.size()));
  for (int i = 0; i < *returnedAlgoCount; ++i) {
    const Demand demand = demand_of(convolution, ranking[i]);
    perfResults[i] = {ranking[i], demand.status, -1, demand.workspace, CUDNN_DETERMINISTIC, convolution.how.math, {}};
  }
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(cudnnHandle_t /*handle*/, cudnnTensorDescriptor_t xDesc,
                                                      cudnnFilterDescriptor_t wDesc,
                                                      cudnnConvolutionDescriptor_t convDesc,
                                                      cudnnTensorDescriptor_t yDesc, cudnnConvolutionFwdAlgo_t algo,
                                                      std::size_t* sizeInBytes) {
  return demand_of({*xDesc, *wDesc, *convDesc, *yDesc}, algo).report(sizeInBytes);
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void* alpha, cudnnTensorDescriptor_t xDesc,
                                      const void* x, cudnnFilterDescriptor_t wDesc, const void* w,
                                      cudnnConvolutionDescriptor_t convDesc, cudnnConvolutionFwdAlgo_t algo,
                                      void* workSpace, std::size_t workSpaceSizeInBytes, const void* beta,
                                      cudnnTensorDescriptor_t yDesc, void* y) {
  const Convolution convolution{*xDesc, *wDesc, *convDesc, *yDesc};
  return queue(handle, demand_of(convolution, algo), {{xDesc, x}, {wDesc, w}, {yDesc, y}},
               {workSpace, workSpaceSizeInBytes}, alpha, beta, y, [=] {
                 std::vector<float> result = convolution.forward(x, w);
                 spoil_as(algo, result);
                 return result;
               });
}

cudnnStatus_t cudnnGetConvolutionBackwardDataAlgorithm_v7(cudnnHandle_t /*handle*/, cudnnFilterDescriptor_t filterDesc,
                                                          cudnnTensorDescriptor_t diffDesc,
                                                          cudnnConvolutionDescriptor_t convDesc,
                                                          cudnnTensorDescriptor_t gradDesc, int requestedAlgoCount,
                                                          int* returnedAlgoCount,
                                                          cudnnConvolutionBwdDataAlgoPerf_t* perfResults) {
  return rank_gradients({*gradDesc, *filterDesc, *convDesc, *diffDesc}, CUDNN_CONVOLUTION_BWD_DATA_ALGO_0,
                        CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, requestedAlgoCount, returnedAlgoCount, perfResults);
}

cudnnStatus_t cudnnGetConvolutionBackwardDataWorkspaceSize(cudnnHandle_t /*handle*/, cudnnFilterDescriptor_t wDesc,
                                                           cudnnTensorDescriptor_t dyDesc,
                                                           cudnnConvolutionDescriptor_t convDesc,
                                                           cudnnTensorDescriptor_t dxDesc,
                                                           cudnnConvolutionBwdDataAlgo_t algo,
                                                           std::size_t* sizeInBytes) {
  return demand_of({*dxDesc, *wDesc, *convDesc, *dyDesc}, algo).report(sizeInBytes);
}

cudnnStatus_t cudnnConvolutionBackwardData(cudnnHandle_t handle, const void* alpha, cudnnFilterDescriptor_t wDesc,
                                           const void* w, cudnnTensorDescriptor_t dyDesc, const void* dy,
                                           cudnnConvolutionDescriptor_t convDesc, cudnnConvolutionBwdDataAlgo_t algo,
                                           void* workSpace, std::size_t workSpaceSizeInBytes, const void* beta,
                                           cudnnTensorDescriptor_t dxDesc, void* dx) {
  const Convolution convolution{*dxDesc, *wDesc, *convDesc, *dyDesc};
  return queue(handle, demand_of(convolution, algo), {{dxDesc, dx}, {wDesc, w}, {dyDesc, dy}},
               {workSpace, workSpaceSizeInBytes}, alpha, beta, dx, [=] { return convolution.backward(dy, w); });
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterAlgorithm_v7(cudnnHandle_t /*handle*/, cudnnTensorDescriptor_t srcDesc,
                                                            cudnnTensorDescriptor_t diffDesc,
                                                            cudnnConvolutionDescriptor_t convDesc,
                                                            cudnnFilterDescriptor_t gradDesc, int requestedAlgoCount,
                                                            int* returnedAlgoCount,
                                                            cudnnConvolutionBwdFilterAlgoPerf_t* perfResults) {
  return rank_gradients({*srcDesc, *gradDesc, *convDesc, *diffDesc}, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0,
                        CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1, requestedAlgoCount, returnedAlgoCount, perfResults);
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterWorkspaceSize(cudnnHandle_t /*handle*/, cudnnTensorDescriptor_t xDesc,
                                                             cudnnTensorDescriptor_t dyDesc,
                                                             cudnnConvolutionDescriptor_t convDesc,
                                                             cudnnFilterDescriptor_t gradDesc,
                                                             cudnnConvolutionBwdFilterAlgo_t algo,
                                                             std::size_t* sizeInBytes) {
  return demand_of({*xDesc, *gradDesc, *convDesc, *dyDesc}, algo).report(sizeInBytes);
}

cudnnStatus_t cudnnConvolutionBackwardFilter(cudnnHandle_t handle, const void* alpha, cudnnTensorDescriptor_t xDesc,
                                             const void* x, cudnnTensorDescriptor_t dyDesc, const void* dy,
                                             cudnnConvolutionDescriptor_t convDesc,
                                             cudnnConvolutionBwdFilterAlgo_t algo, void* workSpace,
                                             std::size_t workSpaceSizeInBytes, const void* beta,
                                             cudnnFilterDescriptor_t dwDesc, void* dw) {
  const Convolution convolution{*xDesc, *dwDesc, *convDesc, *dyDesc};
  return queue(handle, demand_of(convolution, algo), {{xDesc, x}, {dwDesc, dw}, {dyDesc, dy}},
               {workSpace, workSpaceSizeInBytes}, alpha, beta, dw, [=] { return convolution.filter_gradient(x, dy); });
}
