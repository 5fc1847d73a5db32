// The gradient rules of StandardKernels. They are apart from the kernels, so that only a builder links them.

#include <runnel/builder.hpp>
#include <runnel/ops/activation.hpp>
#include <runnel/ops/activation_gradient.hpp>
#include <runnel/ops/array_gradient.hpp>
#include <runnel/ops/augment.hpp>
#include <runnel/ops/binary.hpp>
#include <runnel/ops/cast.hpp>
#include <runnel/ops/combine.hpp>
#include <runnel/ops/complex.hpp>
#include <runnel/ops/convolution.hpp>
#include <runnel/ops/ctc.hpp>
#include <runnel/ops/diagonal.hpp>
#include <runnel/ops/dynamic_slice.hpp>
#include <runnel/ops/gather.hpp>
#include <runnel/ops/generate.hpp>
#include <runnel/ops/inspect.hpp>
#include <runnel/ops/join.hpp>
#include <runnel/ops/layer_gradient.hpp>
#include <runnel/ops/linear_algebra.hpp>
#include <runnel/ops/list.hpp>
#include <runnel/ops/loss.hpp>
#include <runnel/ops/matmul.hpp>
#include <runnel/ops/morphology.hpp>
#include <runnel/ops/nccl.hpp>
#include <runnel/ops/normalize.hpp>
#include <runnel/ops/optional.hpp>
#include <runnel/ops/pad.hpp>
#include <runnel/ops/permute.hpp>
#include <runnel/ops/pool.hpp>
#include <runnel/ops/quantize.hpp>
#include <runnel/ops/ragged.hpp>
#include <runnel/ops/reduce.hpp>
#include <runnel/ops/reorder.hpp>
#include <runnel/ops/resample.hpp>
#include <runnel/ops/resize.hpp>
#include <runnel/ops/samplers.hpp>
#include <runnel/ops/scatter.hpp>
#include <runnel/ops/search.hpp>
#include <runnel/ops/segment.hpp>
#include <runnel/ops/slice.hpp>
#include <runnel/ops/sparse.hpp>
#include <runnel/ops/sparse_arithmetic.hpp>
#include <runnel/ops/special.hpp>
#include <runnel/ops/special_functions.hpp>
#include <runnel/ops/spectral.hpp>
#include <runnel/ops/statistics.hpp>
#include <runnel/ops/text_coding.hpp>
#include <runnel/ops/unary.hpp>
#include <runnel/ops/variable.hpp>
#include <runnel/ops/view.hpp>
#include <runnel/ops/volume.hpp>
#include <runnel/ops/volume_gradient.hpp>

namespace runnel::detail {
namespace {

template <class... Ops>
void add_listed_gradients(GradientTable& table, OpList<Ops...> /*list*/) {
  (add_gradients(table, static_cast<const Ops*>(nullptr)), ...);
}

template <class... Lists>
void add_gradients_of_lists(GradientTable& table) {
  (add_listed_gradients(table, Lists{}), ...);
}

}  // namespace

void add_gradients(GradientTable& table, const StandardKernels* /*set*/) {
  add_gradients_of_lists<ActivationGradientOps, ActivationOps, ArrayGradientOps, BinaryOps, CastOps, CombineOps,
                         ConvolutionOps, CtcOps, DynamicSliceOps, GatherOps, GenerateOps, InspectOps, JoinOps,
                         LayerGradientOps, LinearAlgebraOps, ListOps, LossOps, MatMulOps, MorphologyOps, NcclOps,
                         NormalizeOps, PadOps, PermuteOps, PoolOps, ReduceOps, ReorderOps, ResizeOps, ScatterOps,
                         SearchOps, SegmentOps, SliceOps, SparseArithmeticOps, SparseOps, SpecialFunctionOps,
                         SpecialOps, StatisticsOps, UnaryOps, VariableOps, ViewOps>(table);
  add_gradients_of_lists<AugmentOps, ComplexOps, DiagonalOps, OptionalOps, QuantizeOps, RaggedOps, ResampleOps,
                         SamplerOps, SpectralOps, TextCodingOps, VolumeGradientOps, VolumeOps>(table);
}

}  // namespace runnel::detail
