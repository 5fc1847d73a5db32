#pragma once

#include "../../detail/builder/access.hpp"
#include "differences.hpp"

#include <runnel/detail/ops/dimensions.hpp>

#include <string>
#include <vector>

namespace runnel::test {

/// One node. Its gradient is taken for each input that is a tensor of float64.
struct OpCase {
  std::string op;
  std::vector<Input> inputs;
  Attributes attributes{};
  /// How many of the node's outputs count, from the first.
  int outputs = 1;

  std::vector<Tensor> point() const {
    std::vector<Tensor> tensors;
    for (const Input& input : inputs) {
      if (varies(input)) tensors.push_back(*detail::input_as<Tensor>(input));
    }
    return tensors;
  }

  Values operator()(const Values& variables) const {
    std::vector<Input> operands;
    operands.reserve(inputs.size());
    auto variable = variables.begin();
    for (const Input& input : inputs) operands.push_back(varies(input) ? Input(*variable++) : input);
    Values results{apply_op(op, operands, attributes)};
    for (int i = 1; i < outputs; ++i) results.push_back(results[0].output(i));
    return results;
  }

 private:
  static bool varies(const Input& input) {
    return detail::input_as<Tensor>(input) != nullptr && detail::input_as<Tensor>(input)->dtype() == DType::float64;
  }
};

using OpCases = std::vector<OpCase>;

inline Tensor others(const Shape& shape, double low = -1, double high = 1) { return doubles(shape, low, high, 1); }
inline Tensor wide(const Shape& shape, std::initializer_list<Index> numbers) { return Tensor::of(shape, numbers); }

inline void add_elementwise_cases(OpCases& cases) {
  for (const char* op : {"Abs",      "Neg",      "Square",     "Exp",     "Expm1",     "Sin",      "Cos",
                         "Atan",     "Erf",      "Erfc",       "Asinh",   "Cosh",      "Sinh",     "Relu",
                         "Relu6",    "Elu",      "Selu",       "Sigmoid", "LeakyRelu", "Tanh",     "Softmax",
                         "Softplus", "Softsign", "LogSoftmax", "L2Loss",  "Snapshot",  "Identity", "GuaranteeConst"}) {
    cases.push_back({op, {doubles({3, 4}, -3, 3)}});
  }
  for (const char* op : {"Tan", "Acos", "Asin", "Atanh", "Log1p"}) cases.push_back({op, {doubles({5}, -0.8, 0.8)}});
  for (const char* op : {"Reciprocal", "Inv", "Sqrt", "Rsqrt", "Log", "Acosh", "Lgamma", "Relu6"}) {
    cases.push_back({op, {doubles({8}, 1.2, 9)}});
  }
  for (const char* op : {"Add", "AddV2", "Sub", "Mul", "MulNoNan", "Div", "RealDiv", "DivNoNan", "Mod", "TruncateMod",
                         "FloorMod", "Maximum", "Minimum", "SquaredDifference", "Atan2", "Xlogy", "Xlog1py", "Xdivy"}) {
    cases.push_back({op, {doubles({2, 3}, -3, 3), others({2, 3}, 0.5, 2)}});
    cases.push_back({op, {doubles({2, 1, 3}, -3, 3), others({4, 1}, 0.5, 2)}});
    cases.push_back({op, {doubles({}, -3, 3), others({3}, 0.5, 2)}});
  }
  for (const char* op : {"TanhGrad", "SigmoidGrad", "SqrtGrad", "RsqrtGrad", "ReciprocalGrad", "InvGrad"}) {
    cases.push_back({op, {doubles({4}, 0.3, 1), others({4})}});
  }
  for (const char* op :
       {"ReluGrad", "Relu6Grad", "LeakyReluGrad", "EluGrad", "SeluGrad", "SoftplusGrad", "SoftsignGrad"}) {
    cases.push_back({op, {doubles({8}), others({8})}});
  }
  const Tensor matrix = doubles({2, 3});
  const Tensor flags = Tensor::of<bool>({2, 3}, {true, false, false, true, true, false});
  cases.push_back({"Pow", {doubles({2, 3}, 0.5, 2), others({3}, -2, 2)}});
  cases.push_back({"Pow", {matrix, 3}});
  cases.push_back({"DivNoNan", {matrix, {0, 2, 0}}});
  cases.push_back({"LeakyRelu", {matrix}, {{"alpha", 0.5F}}});
  cases.push_back({"AddN", {matrix, others({2, 3}), matrix}});
  cases.push_back({"BiasAdd", {doubles({2, 2, 3}), others({3})}});
  cases.push_back({"BiasAdd", {doubles({2, 3, 2, 2}), others({3})}, {{"data_format", "NCHW"}}});
  cases.push_back({"BiasAddV1", {matrix, others({3})}});
  cases.push_back({"BiasAddGrad", {doubles({2, 2, 3})}});
  cases.push_back({"ClipByValue", {doubles({9}), Tensor::scalar(-0.3), others({9}, 0, 0.5)}});
  cases.push_back({"Select", {flags, matrix, others({2, 3})}});
  cases.push_back({"Select", {Tensor::of<bool>({2}, {true, false}), matrix, others({2, 3})}});
  cases.push_back({"SelectV2", {flags, doubles({4, 1, 1}), others({3})}});
  cases.push_back({"CheckNumerics", {matrix}, {{"message", "checked"}}});
  cases.push_back({"Cast", {matrix}, {{"DstT", DType::float64}}});
  cases.push_back({"IdentityN", {matrix, others({2})}, {}, 2});
  cases.push_back({"PlaceholderWithDefault", {matrix}, {{"shape", PartialShape{2, 3}}}});
}

inline void add_reduction_cases(OpCases& cases) {
  const Tensor zeros = Tensor::of<double>({3, 4}, {2, 0, 3, -1, 0, 1.5, 0, 2, 1, 2, 3, 0.5});
  for (const char* op : {"Sum", "Mean", "Prod", "Max", "Min", "EuclideanNorm"}) {
    cases.push_back({op, {doubles({2, 3, 2}), {0, -1}}});
    cases.push_back({op, {doubles({2, 3, 2}), wide({}, {1})}, {{"keep_dims", true}}});
    cases.push_back({op, {doubles({3}), Dims{}}});
  }
  cases.push_back({"Prod", {zeros, 1}});
  cases.push_back({"Prod", {doubles({}), Dims{}}});
  cases.push_back({"Prod", {doubles({0, 2}), 1}});
  cases.push_back({"Mean", {doubles({0, 2}), 1}});
  for (const bool exclusive : {false, true}) {
    for (const bool reverse : {false, true}) {
      for (const char* op : {"Cumsum", "Cumprod"}) {
        cases.push_back({op, {zeros, -1}, {{"exclusive", exclusive}, {"reverse", reverse}}});
      }
      if (!exclusive) cases.push_back({"CumulativeLogsumexp", {zeros, -1}, {{"reverse", reverse}}});
    }
  }
  cases.push_back({"TopKV2", {doubles({2, 2, 5}), 3}});
  cases.push_back({"TopK", {doubles({5})}, {{"k", 2}}});
  cases.push_back({"SegmentSum", {doubles({4, 2}), {0, 0, 2, 3}}});
  cases.push_back({"SegmentMean", {doubles({4, 2}), {0, 0, 2, 3}}});
  cases.push_back({"UnsortedSegmentSum", {doubles({2, 2, 2}), {{2, -1}, {0, 2}}, 4}});
  for (const std::string op : {"SparseSegmentSum", "SparseSegmentMean", "SparseSegmentSqrtN"}) {
    cases.push_back({op, {doubles({4, 2}), {3, 0, 3}, {0, 0, 2}}});
    cases.push_back({op + "WithNumSegments", {doubles({4, 2}), {3, 0, 3}, {0, 0, 2}, 4}});
  }
  cases.push_back({"SegmentSumV2", {doubles({3}), {0, 0, 1}, 2}});
  const Tensor shares = Tensor::of<double>({2, 3}, {0.2, 0.3, 0.5, 1, 0, 0});
  cases.push_back({"SoftmaxCrossEntropyWithLogits", {doubles({2, 3}), shares}, {}, 2});
  cases.push_back({"SoftmaxCrossEntropyWithLogits", {doubles({1, 3}), shares}});
  cases.push_back({"SparseSoftmaxCrossEntropyWithLogits", {doubles({2, 3}), {2, 0}}, {}, 2});
}

inline void add_movement_cases(OpCases& cases) {
  const Tensor matrix = doubles({3, 4});
  const Tensor cube = doubles({2, 3, 4});
  const Tensor images = doubles({4, 2, 2, 4});
  const Input border{{1, 2}, {0, 1}};
  const Attributes blocks{{"block_size", 2}};
  const Attributes masks{{"ellipsis_mask", 1}, {"new_axis_mask", 2}, {"shrink_axis_mask", 4}, {"end_mask", 8}};
  cases.push_back({"Reshape", {cube, {4, -1}}});
  cases.push_back({"ExpandDims", {matrix, -1}});
  cases.push_back({"Squeeze", {doubles({2, 1, 3})}, {{"squeeze_dims", Dims{1}}}});
  cases.push_back({"EnsureShape", {matrix}, {{"shape", PartialShape{3, -1}}}});
  cases.push_back({"ConcatV2", {matrix, others({3, 1}), others({3, 0}), wide({}, {-1})}});
  cases.push_back({"Concat", {0, matrix, others({2, 4})}});
  cases.push_back({"Pack", {matrix, others({3, 4})}, {{"axis", -2}}});
  cases.push_back({"Unpack", {cube}, {{"axis", 1}, {"num", 3}}, 2});
  cases.push_back({"Split", {-1, matrix}, {{"num_split", 4}}, 3});
  cases.push_back({"SplitV", {matrix, {1, -1}, 1}, {{"num_split", 2}}, 2});
  cases.push_back({"Tile", {cube, wide({3}, {2, 1, 3})}});
  cases.push_back({"BroadcastTo", {doubles({3, 1}), {2, 3, 2}}});
  cases.push_back({"Transpose", {cube, {1, 2, 0}}});
  cases.push_back({"ConjugateTranspose", {cube, wide({3}, {2, 0, 1})}});
  cases.push_back({"Reverse", {matrix, Tensor::of<bool>({2}, {false, true})}});
  cases.push_back({"ReverseV2", {cube, {0, -1}}});
  cases.push_back({"ReverseSequence", {matrix, {1, 4, 2}}, {{"seq_dim", 1}}});
  cases.push_back({"Roll", {matrix, {1, -3}, {0, 1}}});
  cases.push_back({"DepthToSpace", {images}, blocks});
  cases.push_back({"SpaceToDepth", {images}, blocks});
  cases.push_back({"SpaceToBatchND", {cube, {2}, Tensor::of<std::int32_t>({1, 2}, {1, 2})}});
  cases.push_back({"BatchToSpaceND", {images, {2, 2}, border}});
  cases.push_back({"SpaceToBatch", {images, {{1, 1}, {0, 2}}}, blocks});
  cases.push_back({"BatchToSpace", {images, border}, blocks});
  cases.push_back({"Slice", {cube, wide({3}, {1, 0, 1}), wide({3}, {1, -1, 2})}});
  cases.push_back({"StridedSlice", {cube, {0, 0, 1, 3}, {0, 0, 2, 0}, {1, 1, 1, -2}}, masks});
  cases.push_back({"StridedSliceGrad", {{3, 4}, {0, 3}, {2, 0}, {1, -2}, doubles({2, 2})}});
  cases.push_back({"MatrixBandPart", {cube, 1, 0}});
  cases.push_back({"Pad", {matrix, border}});
  cases.push_back({"PadV2", {matrix, wide({2, 2}, {1, 0, 2, 1}), Tensor::scalar(0.5)}});
  for (const char* mode : {"REFLECT", "SYMMETRIC"}) {
    cases.push_back({"MirrorPad", {matrix, border}, {{"mode", mode}}});
    cases.push_back({"MirrorPadGrad", {doubles({6, 5}), border}, {{"mode", mode}}});
  }
  cases.push_back({"Gather", {matrix, {2, 0, 2}}});
  cases.push_back({"GatherV2", {cube, {{1, 1}, {0, 1}}, 0}});
  cases.push_back({"GatherV2", {cube, 2, -2}});
  cases.push_back({"GatherV2", {cube, {{3, 3, 0}, {1, 2, 1}}, 2}, {{"batch_dims", 1}}});
  cases.push_back({"GatherNd", {cube, {{1, 2}, {0, 0}, {1, 2}}}});
  cases.push_back({"GatherNd", {cube, wide({3}, {1, 2, 3})}});
  const Tensor places = Tensor::of<std::int32_t>({2, 1}, {2, 0});
  cases.push_back({"ScatterNd", {places, doubles({2, 4}), {3, 4}}});
  for (const char* op : {"TensorScatterUpdate", "TensorScatterAdd", "TensorScatterSub"}) {
    cases.push_back({op, {matrix, places, doubles({2, 4})}});
  }
  cases.push_back({"Fill", {{2, 3}, Tensor::scalar(0.5)}});
  cases.push_back({"Range", {Tensor::scalar(0.5), Tensor::scalar(3.0), Tensor::scalar(0.7)}});
  cases.push_back({"OneHot", {{2, -1, 0}, 3, Tensor::scalar(2.0), Tensor::scalar(0.5)}, {{"axis", 0}}});
}

inline void add_product_cases(OpCases& cases) {
  for (const bool a : {false, true}) {
    for (const bool b : {false, true}) {
      const auto left = [a](const Dims& batch) {
        return doubles(detail::join_dims(batch, a ? Dims{3, 2} : Dims{2, 3}));
      };
      const auto right = [b](const Dims& batch) {
        return others(detail::join_dims(batch, b ? Dims{4, 3} : Dims{3, 4}));
      };
      const Attributes adjoint{{"adj_x", a}, {"adj_y", b}};
      cases.push_back({"MatMul", {left({}), right({})}, {{"transpose_a", a}, {"transpose_b", b}}});
      cases.push_back({"BatchMatMul", {left({2}), right({2})}, adjoint});
      cases.push_back({"BatchMatMulV2", {left({2, 1}), right({2})}, adjoint});
      cases.push_back({"BatchMatMulV2", {left({2}), right({})}, adjoint});
    }
  }
  cases.push_back({"BatchMatMulV3", {doubles({2, 3}), others({2, 3, 1})}, {{"Tout", DType::float64}}});
  const auto einsum = [&](const char* equation, std::initializer_list<Shape> shapes) {
    OpCase& added = cases.emplace_back(OpCase{"Einsum", {}, {{"equation", equation}}});
    for (const Shape& shape : shapes) added.inputs.emplace_back(doubles(shape, -1, 1, added.inputs.size()));
  };
  einsum("bqd,bkd->bqk", {{2, 3, 2}, {2, 4, 2}});
  einsum("...a,ab->...b", {{2, 2, 3}, {3, 2}});
  einsum("ab, c...b -> ...ca", {{2, 3}, {2, 2, 3}});
  einsum("i...j,...jk->k...i", {{2, 2, 1, 3}, {2, 3, 2}});
  einsum("...i,...j->...", {{2, 1, 2}, {3, 2}});
  einsum("ij,kl->k", {{2, 3}, {2, 2}});
  einsum("iij,j->i", {{2, 2, 3}, {3}});
  einsum("i,->i", {{3}, {}});
  einsum("ijk->ki", {{2, 3, 2}});
  einsum("ii->", {{3, 3}});
  einsum("...ii->...i", {{2, 3, 3}});
  einsum("i->ii", {{3}});
}

inline void add_image_cases(OpCases& cases) {
  const Tensor images = doubles({2, 5, 4, 2});
  const Tensor filter = others({3, 2, 2, 2});
  const auto window = [](const char* padding, const Dims& strides, const Attributes& more = {}) {
    Attributes attributes = more;
    attributes.set("padding", padding);
    attributes.set("strides", strides);
    return attributes;
  };
  const Dims ones{1, 1, 1, 1};
  const Dims twos{1, 2, 2, 1};
  for (const char* op : {"Conv2D", "DepthwiseConv2dNative"}) {
    cases.push_back({op, {images, filter}, window("SAME", twos)});
    cases.push_back({op, {images, filter}, window("VALID", ones, {{"dilations", twos}})});
    cases.push_back(
        {op, {images, filter}, window("EXPLICIT", ones, {{"explicit_paddings", Dims{0, 0, 1, 2, 0, 1, 0, 0}}})});
    cases.push_back({op, {doubles({1, 2, 4, 4}), filter}, window("SAME", ones, {{"data_format", "NCHW"}})});
  }
  cases.push_back({"Conv2D", {doubles({1, 3, 3, 4}), filter}, window("SAME", ones)});
  cases.push_back({"Conv2DBackpropInput", {{2, 5, 4, 2}, filter, doubles({2, 3, 2, 2})}, window("SAME", twos)});
  cases.push_back({"Conv2DBackpropFilter", {images, {3, 2, 2, 2}, doubles({2, 3, 2, 2})}, window("SAME", twos)});
  const Attributes size{{"ksize", Dims{1, 3, 2, 1}}};
  for (const char* op : {"MaxPool", "AvgPool"}) {
    cases.push_back({op, {images}, window("SAME", twos, size)});
    cases.push_back({op, {images}, window("VALID", ones, size)});
  }
  cases.push_back({"MaxPool", {images}, window("VALID", {1, 1, 1, 2}, {{"ksize", Dims{1, 1, 1, 2}}})});
  cases.push_back({"MaxPoolV2", {images, twos, ones}, {{"padding", "SAME"}}});
  cases.push_back({"AvgPoolGrad", {{2, 5, 4, 2}, doubles({2, 3, 2, 2})}, window("SAME", twos, size)});
  const Tensor pooled = others({2, 3, 2, 2});
  cases.push_back(
      {"DepthwiseConv2dNativeBackpropInput", {images.shape(), others({3, 2, 2, 1}), pooled}, window("SAME", twos)});
  cases.push_back({"DepthwiseConv2dNativeBackpropFilter", {images, {3, 2, 2, 1}, pooled}, window("SAME", twos)});
  cases.push_back({"MaxPoolGrad", {images, pooled, pooled}, window("SAME", twos, size)});
  const Attributes padded_first{
      {"ksize", Dims{1, 1, 2, 2}}, {"data_format", "NCHW"}, {"explicit_paddings", Dims{0, 0, 0, 0, 1, 0, 0, 1}}};
  cases.push_back(
      {"MaxPoolGrad", {doubles({2, 3, 3, 3}), pooled, pooled}, window("EXPLICIT", {1, 1, 2, 2}, padded_first)});
  cases.push_back({"MaxPoolGradV2", {images, pooled, pooled, twos, twos}, {{"padding", "SAME"}}});
  cases.push_back(
      {"ExtractImagePatches", {images}, window("SAME", twos, {{"ksizes", Dims{1, 3, 2, 1}}, {"rates", ones}})});
  cases.push_back({"ExtractImagePatches", {images}, window("VALID", ones, {{"ksizes", twos}, {"rates", twos}})});
  cases.push_back({"RGBToHSV", {doubles({12, 3}, 0.1, 1)}});
  for (const bool scales : {false, true}) {
    cases.push_back({"BatchNormWithGlobalNormalization",
                     {pooled, doubles({2}), doubles({2}, 1, 2), others({2}), others({2}, 1, 2)},
                     {{"variance_epsilon", 0.01F}, {"scale_after_normalization", scales}}});
  }
  for (const char* flag : {"align_corners", "half_pixel_centers"}) {
    cases.push_back({"ResizeNearestNeighbor", {images, {3, 7}}, {{flag, true}}});
  }
}

inline void add_science_cases(OpCases& cases) {
  for (const char* op : {"BesselI0", "BesselI0e", "BesselI1", "BesselI1e", "BesselJ0", "BesselJ1", "Erfinv"})
    cases.push_back({op, {doubles({4}, -0.9, 0.9)}});
  for (const char* op : {"BesselK0", "BesselK0e", "BesselK1", "BesselK1e", "BesselY0", "BesselY1", "Ndtri", "Digamma"})
    cases.push_back({op, {doubles({4}, 0.2, 0.9)}});
  for (const char* op : {"Igamma", "Igammac"}) cases.push_back({op, {doubles({2, 1}, 0.5, 4), others({3}, 0.5, 4)}});
  // These have no gradient for their first operands, which numbers keep out of the differences.
  for (const char* op : {"Polygamma", "Zeta"}) cases.push_back({op, {{{2}, {3}}, doubles({3}, 1, 4)}});
  cases.push_back({"Betainc", {2.5, {0.7, 3}, doubles({2}, 0.1, 0.9)}});

  const Tensor square = doubles({2, 3, 3});
  Tensor dominant = square.clone();
  for (const Index i : {0, 4, 8, 9, 13, 17}) dominant.mutable_values<double>()[i] += 3;
  for (const bool adjoint : {false, true}) {
    cases.push_back({"MatrixInverse", {dominant}, {{"adjoint", adjoint}}});
    cases.push_back({"MatrixSolve", {dominant, others({2, 3, 2})}, {{"adjoint", adjoint}}});
    for (const bool lower : {false, true})
      cases.push_back({"MatrixTriangularSolve", {dominant, others({3, 2})}, {{"adjoint", adjoint}, {"lower", lower}}});
  }
  for (const bool adjoint : {false, true}) {
    for (const bool lower : {false, true}) {
      const Attributes attributes{{"adjoint", adjoint}, {"lower", lower}};
      cases.push_back({"BandedTriangularSolve", {doubles({2, 2, 3}, 1, 2), others({3, 2})}, attributes});
    }
  }
  for (const bool flag : {false, true}) {
    for (const Shape& shape : {Shape{4, 2}, Shape{2, 2, 2}, Shape{2, 3}}) {
      const Tensor rhs = others(detail::with_dim(shape.dims(), shape.rank() - 1, 2));
      for (const double regularizer : {0.0, 0.5})
        cases.push_back({"MatrixSolveLs", {doubles(shape), rhs, regularizer}, {{"fast", flag}}});
      cases.push_back({"Svd", {doubles(shape)}, {{"compute_uv", flag}}});
      cases.push_back({"Qr", {doubles(shape)}, {{"full_matrices", flag && shape[0] < 4}}, 2});
    }
  }
  cases.push_back({"MatrixSquareRoot", {dominant}});
  cases.push_back({"TridiagonalSolve", {doubles({2, 3, 4}, -3, 3), others({2, 4, 2})}});
  cases.push_back(
      {"TridiagonalMatMul", {doubles({2, 1, 3}), others({2, 1, 3}), doubles({2, 1, 3}, 1, 2), others({2, 3, 2})}});
  cases.push_back({"NextAfter", {doubles({3}), {{2}, {-2}}}});
  cases.push_back({"MatrixDeterminant", {square}});
  cases.push_back({"LogMatrixDeterminant", {dominant}, {}, 2});
  cases.push_back({"SelfAdjointEigV2", {square}, {{"compute_v", false}}});
  cases.push_back({"Cross", {doubles({2, 3}), others({2, 3})}});
  cases.push_back({"CTCLoss", {doubles({4, 2, 3}), wide({3, 2}, {0, 0, 0, 1, 1, 0}), {1, 1, 0}, {4, 2}}});
  cases.push_back({"NthElement", {doubles({2, 4}), 1}});
  cases.push_back(
      {"SparseTensorDenseAdd", {wide({2, 2}, {0, 1, 1, 0}), doubles({2}), wide({2}, {2, 3}), doubles({2, 3})}});
  cases.push_back({"MaxPoolWithArgmax",
                   {doubles({1, 3, 4, 2})},
                   {{"ksize", Dims{1, 2, 2, 1}}, {"strides", Dims{1, 1, 2, 1}}, {"padding", "SAME"}}});
  cases.push_back({"XlaDynamicSlice", {doubles({3, 4}), {1, 9}, {2, 2}}});
  cases.push_back({"XlaDynamicUpdateSlice", {doubles({3, 4}), doubles({2, 2}), {1, 9}}});
}

inline void add_segment_cases(OpCases& cases) {
  const Tensor factors = Tensor::of<double>({4, 2}, {2, 0, 0, 0, 1.5, -1, 3, 0});
  for (const std::string fold : {"Max", "Min", "Prod"}) {
    const Tensor data = fold == "Prod" ? factors : doubles({4, 2});
    cases.push_back({"Segment" + fold, {data, wide({4}, {0, 0, 2, 2})}});
    cases.push_back({"Segment" + fold + "V2", {data, {0, 0, 0, 1}, 2}});
    cases.push_back({"UnsortedSegment" + fold, {data, {{1, -1}, {0, 1}, {0, 0}, {1, -1}}, 2}});
  }
  for (const char* op : {"TensorScatterMax", "TensorScatterMin"}) {
    cases.push_back({op, {doubles({3, 4}), Tensor::of<std::int32_t>({3, 1}, {2, 0, 2}), others({3, 4})}});
  }
  cases.push_back({"TensorStridedSliceUpdate", {doubles({3, 4}), {0, 3}, {2, 0}, {1, -2}, others({2, 2})}});
  cases.push_back({"TensorStridedSliceUpdate", {doubles({3, 4}), {0, 3}, {2, 0}, {1, -2}, others({2})}});
  cases.push_back({"DynamicPartition", {doubles({2, 2, 2}), {{2, 0}, {2, 0}}}, {{"num_partitions", 3}}, 3});
  for (const char* op : {"DynamicStitch", "ParallelDynamicStitch"}) {
    cases.push_back({op, {{2, 0}, 1, doubles({2, 3}), others({3})}, {{"N", 2}}});
  }
  cases.push_back({"Print", {doubles({2}), 1}});
}

inline void add_diagonal_cases(OpCases& cases) {
  const Tensor matrices = doubles({2, 3, 4});
  const Tensor bands = others({2, 4, 3});
  cases.push_back({"Diag", {doubles({2, 2})}});
  cases.push_back({"DiagPart", {doubles({3, 3})}});
  cases.push_back({"MatrixDiag", {doubles({2, 3})}});
  cases.push_back({"MatrixDiagPart", {matrices}});
  cases.push_back({"MatrixSetDiag", {matrices, others({2, 3})}});
  for (const std::string version : {"V2", "V3"}) {
    for (const Attributes& alignment : {Attributes(), Attributes{{"align", "LEFT_RIGHT"}}}) {
      cases.push_back({"MatrixDiag" + version, {bands, {-1, 2}, 3, 4, 0.5}, alignment});
      cases.push_back({"MatrixDiagPart" + version, {matrices, {-1, 2}, 0.5}, alignment});
      cases.push_back({"MatrixSetDiag" + version, {matrices, bands, {-1, 2}}, alignment});
    }
    cases.push_back({"MatrixDiag" + version, {doubles({3}), -1, -1, -1, 0}});
  }
}

inline void add_sparse_cases(OpCases& cases) {
  const Tensor indices = wide({4, 2}, {0, 0, 0, 2, 2, 1, 2, 2});
  const Tensor values = doubles({4});
  const Tensor shape = wide({2}, {4, 3});
  cases.push_back({"SparseToDense", {indices, shape, values, others({})}});
  cases.push_back({"SparseToDense", {{1, 3}, Dims{5}, doubles({}), others({})}});
  cases.push_back({"SparseFillEmptyRows", {indices, values, shape, others({})}, {}, 2});
  cases.push_back({"SparseReorder", {wide({4, 2}, {2, 1, 0, 2, 3, 0, 0, 0}), values, shape}, {}, 2});
  cases.push_back({"SparseSlice", {indices, values, shape, {0, 1}, {3, 2}}, {}, 2});
  cases.push_back({"SparseReduceSum", {indices, values, shape, -1}});
  cases.push_back({"SparseReduceSum", {indices, values, shape, Dims{0}}, {{"keep_dims", true}}});
  for (const char* op : {"SparseDenseCwiseAdd", "SparseDenseCwiseMul", "SparseDenseCwiseDiv"}) {
    cases.push_back({op, {indices, values, shape, others({3}, 1, 2)}});
    cases.push_back({op, {indices, values, shape, others({4, 1}, 1, 2)}});
  }
  for (const bool a : {false, true}) {
    for (const bool b : {false, true}) {
      const Index depth = a ? 4 : 3;
      const Tensor dense = others(b ? Shape{2, depth} : Shape{depth, 2});
      cases.push_back(
          {"SparseTensorDenseMatMul", {indices, values, shape, dense}, {{"adjoint_a", a}, {"adjoint_b", b}}});
    }
  }
  const Tensor splits = wide({4}, {0, 3, 3, 4});
  const Tensor rows = doubles({4, 2});
  const Attributes by_splits{{"row_partition_types", std::vector<std::string>{"ROW_SPLITS"}}};
  cases.push_back({"RaggedGather", {splits, rows, {2, 0, 2}}, {{"OUTPUT_RAGGED_RANK", 1}}, 2});
  cases.push_back({"RaggedTensorToSparse", {splits, rows}, {}, 2});
  cases.push_back({"RaggedTensorToTensor", {-1, rows, others({}), splits}, by_splits});
  cases.push_back({"RaggedTensorToTensor", {{4, 2, 2}, rows, others({2}), splits}, by_splits});
}

inline void add_volume_cases(OpCases& cases) {
  const Tensor volumes = doubles({2, 3, 2, 3, 2});
  const Tensor filter = others({2, 2, 1, 2, 2});
  const Tensor result = others({2, 2, 2, 2, 2});
  const Dims ones(5, 1);
  const Attributes same{{"padding", "SAME"}, {"strides", Dims{1, 2, 1, 2, 1}}};
  const Attributes first{{"padding", "VALID"}, {"strides", ones}, {"data_format", "NCDHW"}};
  const auto with = [](Attributes attributes, const char* name, const Dims& values) {
    attributes.set(name, values);
    return attributes;
  };
  cases.push_back({"Conv3D", {volumes, filter}, same});
  cases.push_back({"Conv3D", {volumes, others({2, 1, 2, 1, 2})}, same});
  cases.push_back({"Conv3D", {doubles({1, 2, 3, 2, 2}), filter}, with(first, "dilations", {1, 1, 2, 1, 1})});
  cases.push_back({"Conv3DBackpropInputV2", {volumes.shape(), filter, result}, same});
  cases.push_back({"Conv3DBackpropFilterV2", {volumes, filter.shape(), result}, same});
  for (const char* op : {"AvgPool3D", "MaxPool3D"}) {
    cases.push_back({op, {volumes}, with(same, "ksize", {1, 2, 2, 3, 1})});
    cases.push_back({op, {volumes}, with(first, "ksize", {1, 1, 2, 2, 1})});
  }
  cases.push_back({"AvgPool3DGrad", {volumes.shape(), result}, with(same, "ksize", {1, 2, 2, 3, 1})});
}

inline OpCases op_cases() {
  OpCases cases;
  add_elementwise_cases(cases);
  add_reduction_cases(cases);
  add_movement_cases(cases);
  add_product_cases(cases);
  add_image_cases(cases);
  add_science_cases(cases);
  add_segment_cases(cases);
  add_diagonal_cases(cases);
  add_sparse_cases(cases);
  add_volume_cases(cases);
  return cases;
}

}  // namespace runnel::test
