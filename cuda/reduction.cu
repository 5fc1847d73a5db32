#include "families.hpp"
#include "reduction_channels.cuh"
#include "reduction_folds.cuh"
#include "reduction_softmax.cuh"

namespace runnel::detail::nvidia {

void add_reduction_kernels(KernelTable& table) {
  using namespace ops;
  table.add<cuda::Gpu>(OpList<Sum, Mean, Prod, Max, Min, All, Any, ArgMax, ArgMin>{});
  table.add<cuda::Gpu>(
      OpList<Softmax, LogSoftmax, SoftmaxCrossEntropyWithLogits, SparseSoftmaxCrossEntropyWithLogits, L2Loss>{});
  table.add<cuda::Gpu>(OpList<FusedBatchNorm, FusedBatchNormV2, FusedBatchNormV3>{});
  table.add<cuda::Gpu>(OpList<FusedBatchNormGrad, FusedBatchNormGradV2, FusedBatchNormGradV3, BiasAddGrad>{});
}

}  // namespace runnel::detail::nvidia
