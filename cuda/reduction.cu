#include "families.hpp"
#include "reduction_folds.cuh"
#include "reduction_normalize.cuh"

namespace runnel::detail::nvidia {

void add_reduction_kernels(KernelTable& table) {
  using namespace ops;
  table.add<cuda::Gpu>(OpList<Sum, Mean, Prod, Max, Min, All, Any, ArgMax, ArgMin>{});
  table.add<cuda::Gpu>(OpList<Softmax, LogSoftmax, FusedBatchNorm, FusedBatchNormV2, FusedBatchNormV3>{});
}

}  // namespace runnel::detail::nvidia
