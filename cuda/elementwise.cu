#include "elementwise_cast.cuh"
#include "elementwise_combine.cuh"
#include "elementwise_functions.cuh"
#include "families.hpp"

#include <runnel/ops/activation.hpp>
#include <runnel/ops/comparison.hpp>
#include <runnel/ops/special.hpp>
#include <runnel/ops/unary.hpp>

namespace runnel::detail::nvidia {

void add_elementwise_kernels(KernelTable& table) {
  using namespace ops;
  table.add<cuda::Gpu>(UnaryOps{});
  table.add<cuda::Gpu>(ActivationOps{});
  table.add<cuda::Gpu>(ActivationGradientOps{});
  table.add<cuda::Gpu>(BinaryOps{});
  table.add<cuda::Gpu>(ComparisonOps{});
  table.add<cuda::Gpu>(OpList<Acos, Acosh, Asin, Asinh, Atanh, Cosh, Sinh, Inv, Xlogy, Xlog1py, Xdivy>{});
  table.add<cuda::Gpu>(OpList<AddN, BiasAdd, BiasAddV1, ClipByValue, Cast>{});
  table.add<cuda::Gpu>(OpList<AssignAddVariableOp, AssignSubVariableOp, AssignAdd, AssignSub>{});
}

}  // namespace runnel::detail::nvidia
