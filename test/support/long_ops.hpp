#pragma once

// One large case for each kind of loop that the kernels have. A test counts their stop checks, and bench/stopping.cpp
// measures how long they take to stop.

#include <runnel/runnel.hpp>

#include <cmath>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace runnel::test {

struct LongOp {
  std::string op;
  std::string variant;  // tells the cases of one op apart
  std::function<std::vector<Tensor>()> inputs;
  Attributes attributes{};

  std::string label() const { return variant.empty() ? op : op + ", " + variant; }
};

/// Scattered values from 0 up to `limit`, which are the same in every run.
template <class T = float>
Tensor scattered(const Shape& shape, double limit = 1) {
  Tensor tensor = Tensor::uninitialized(dtype_of<T>, shape);
  for (std::uint32_t state = 1; T & value : tensor.mutable_values<T>()) {
    const double share = std::ldexp(state = state * 1'664'525 + 1'013'904'223, -32);
    if constexpr (std::same_as<T, std::string>) {
      value = std::to_string(static_cast<Index>(share * limit)) + " 1";
    } else {
      value = static_cast<T>(static_cast<std::conditional_t<std::integral<T>, double, float>>(share * limit));
    }
  }
  return tensor;
}

inline Tensor int32s(const Dims& values) {
  return Tensor::of<std::int32_t>({std::ssize(values)}, std::vector<std::int32_t>(values.begin(), values.end()));
}

/// The operands have about `s * s` elements, and `s` is a power of two from 1,024 up.
inline std::vector<LongOp> long_ops(Index s) {
  using namespace std::string_literals;
  using Complex = std::complex<float>;
  using Int = std::int32_t;
  const Index n = s * s;
  const Index h = s / 2;
  const Index q = s / 4;
  const Index e = s / 8;
  const auto count = [](Index value) { return Tensor::scalar(static_cast<Int>(value)); };
  const auto real = [](float value) { return Tensor::scalar(value); };
  const auto text = [](const std::string& value) { return Tensor::scalar(value); };
  const auto square = [=] { return scattered({s, s}); };
  const auto image = [=] { return scattered({1, q, q, 16}); };
  const auto volume = [=] { return scattered({1, 16, e, e, 4}); };
  const auto words = [=] { return scattered<std::string>({n / 4}, 1e9); };
  const auto boxes = [=] { return scattered({s * 64, 4}, 1e3); };
  const Attributes same{{"strides", Dims{1, 1, 1, 1}}, {"padding", "SAME"s}};
  const Attributes same3{{"strides", Dims{1, 1, 1, 1, 1}}, {"padding", "SAME"s}};
  const Attributes pool{{"ksize", Dims{1, 31, 31, 1}}, {"strides", Dims{1, 1, 1, 1}}, {"padding", "SAME"s}};
  const Attributes pool3{{"ksize", Dims{1, 7, 7, 7, 1}}, {"strides", Dims{1, 1, 1, 1, 1}}, {"padding", "SAME"s}};
  const Attributes floats{{"dtype", DType::float32}};

  std::vector<LongOp> all;
  // The inputs of a case are made only when it runs.
  const auto add = [&](std::string op, std::string variant, const Attributes& attributes, const auto&... inputs) {
    const auto make = []<class Input>(const Input& input) -> Tensor {
      if constexpr (std::invocable<Input>)
        return input();
      else
        return input;
    };
    all.push_back({std::move(op), std::move(variant), [=] { return std::vector{make(inputs)...}; }, attributes});
  };
  const auto of = []<class T = float>(const Shape& shape, T /*type*/ = {}, double limit = 1) {
    return [=] { return scattered<T>(shape, limit); };
  };

  add("MatMul", "", {}, square, square);
  add("MatMul", "few rows", {}, of({32, s}), square);
  add("MatMul", "int32", {}, of({q, q}, Int()), of({q, q}, Int()));
  add("MatMul", "float16", {}, of({h, h}, Half()), of({h, h}, Half()));
  add("BatchMatMulV2", "small", {}, of({n / 1024, 32, 32}), of({n / 1024, 32, 32}));
  add("BatchMatMulV2", "large", {}, of({16, q, q}), of({16, q, q}));
  add("Einsum", "", {{"equation", "ij,kj->ki"s}}, square, square);
  add("Einsum", "sum", {{"equation", "ij->j"s}}, square);
  add("Conv2D", "3x3", same, of({1, e, e, 64}), of({3, 3, 64, 64}));
  add("Conv2D", "9x9", same, image, of({9, 9, 16, 16}));
  add("Conv2DBackpropInput", "", {{"strides", Dims{1, 2, 2, 1}}, {"padding", "SAME"s}}, int32s({1, q, q, 16}),
      of({4, 4, 16, 16}), of({1, e, e, 16}));
  add("Conv2DBackpropFilter", "3x3", same, of({1, e, e, 64}), int32s({3, 3, 64, 64}), of({1, e, e, 64}));
  add("Conv2DBackpropFilter", "9x9", same, image, int32s({9, 9, 16, 16}), image);
  add("DepthwiseConv2dNative", "", same, image, of({15, 15, 16, 1}));
  add("DepthwiseConv2dNative", "one line", same, of({1, 1, n / 16, 4}), of({1, s, 4, 1}));
  add("DepthwiseConv2dNativeBackpropInput", "", same, int32s({1, q, q, 16}), of({9, 9, 16, 1}), image);
  add("DepthwiseConv2dNativeBackpropFilter", "", same, image, int32s({9, 9, 16, 1}), image);
  add("Conv3D", "", same3, volume, of({5, 5, 5, 4, 16}));
  add("Conv3DBackpropInputV2", "", same3, int32s({1, 16, e, e, 4}), of({3, 3, 3, 4, 4}), volume);
  for (const char* op : {"MaxPool", "AvgPool"}) add(op, "", pool, image);
  for (const char* op : {"MaxPool3D", "AvgPool3D"}) add(op, "", pool3, volume);
  add("MaxPoolGrad", "", pool, image, image, image);
  add("AvgPoolGrad", "", pool, int32s({1, q, q, 16}), image);
  add("LRN", "", {}, image);
  add("LRNGrad", "", {}, image, image, image);
  add("FusedBatchNormV3", "", {}, image, of({16}), of({16}), of({16}), of({16}));
  add("Softmax", "", {}, square);
  add("Softmax", "float64", {}, of({s, s}, double()));
  add("SoftmaxCrossEntropyWithLogits", "", {}, square, square);

  add("Lgamma", "", {}, square);
  for (const char* op : {"Pow", "Atan2"}) add(op, "", {}, square, square);
  add("AddV2", "broadcast", {}, of({s, 1}), of({1, s}));
  add("Cast", "", {{"DstT", DType::float16}}, square);
  add("SelectV2", "", {}, of({s, s}, bool(), 2), square, real(0));
  add("Sum", "rows", {}, square, count(1));
  add("Prod", "columns", {}, square, count(0));
  for (const char* op : {"Cumsum", "ArgMax", "EuclideanNorm"}) add(op, "", {}, square, count(0));
  add("TopKV2", "", {}, of({n / 4}), count(n / 4));
  add("FakeQuantWithMinMaxArgs", "", {}, square);
  add("UpperBound", "", {}, of({1, s}), of({1, n}));
  add("Unique", "", {}, of({n / 4}, Int(), 1e9));
  add("UnsortedSegmentSum", "", {}, square, of({s}, Int(), 10), count(10));

  add("Fill", "", {}, int32s({4, s, s}), real(1));
  add("Range", "", {}, count(0), count(2 * n), count(1));
  add("Tile", "", {}, square, int32s({2, 2}));
  add("Transpose", "", {}, of({2 * s, s}), int32s({1, 0}));
  add("ConcatV2", "", {}, square, square, count(1));
  add("Pad", "", {}, square, int32s({1, 1, 1, 1}).reshaped({2, 2}));
  add("GatherV2", "", {}, of({s}), of({n}, Int(), 1000), count(0));
  add("ScatterNd", "", {}, of({n, 1}, Int(), 1e6), of({n}), int32s({n}));
  add("OneHot", "", {}, of({2 * s}, Int(), 10), count(s), real(1), real(0));
  add("SparseTensorDenseMatMul", "", {}, of({8 * s, 2}, Index(), 1000), of({8 * s}), Tensor::of<Index>({2}, {s, s}),
      square);
  add("SparseReorder", "", {}, of({n / 8, 2}, Index(), 1000), of({n / 8}), Tensor::of<Index>({2}, {s, s}));

  for (const char* op : {"RandomUniform", "RandomStandardNormal", "TruncatedNormal"})
    add(op, "", floats, int32s({s, s}));
  add("RandomUniformInt", "", {}, int32s({s, s}), count(0), count(7));
  add("RandomShuffle", "", {}, of({n}));
  add("Multinomial", "", {}, of({1, s}), count(n / 2));

  add("FFT2D", "", {}, of({h, h}, Complex()));
  add("AudioSpectrogram", "", {{"window_size", Index{1024}}, {"stride", Index{256}}}, of({n / 2, 1}));
  add("Mfcc", "", {}, of({1, n / 512, 513}), count(16'000));
  for (const char* op : {"ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic"})
    add(op, "", {}, of({1, 9, 9, 3}), int32s({s, s}));
  add("CropAndResize", "", {}, of({1, 9, 9, 3}), of({1, 4}), int32s({0}), int32s({s, s}));
  add("ImageProjectiveTransformV2", "", {{"interpolation", "BILINEAR"s}}, of({1, 9, 9, 1}), of({1, 8}), int32s({s, s}));
  add("RGBToHSV", "", {}, of({n / 2, 3}));
  add("NonMaxSuppressionV3", "", {}, boxes, of({s * 64}), count(4 * s), real(0.99F), real(0));

  add("StaticRegexFullMatch", "", {{"pattern", "(a*){100}b"s}}, text(std::string(n, 'a')));
  add("StaticRegexReplace", "", {{"pattern", "[0-4]+"s}, {"rewrite", "x"s}}, words);
  add("StringToHashBucketFast", "", {{"num_buckets", Index{7}}}, words);
  add("StringLower", "", {}, words);
  add("StringSplitV2", "", {}, words, text(" "));
  add("UnicodeDecode", "", {{"input_encoding", "UTF-8"s}}, words);
  add("AsString", "", {}, of({n / 4}));
  return all;
}

/// The op is the node "tested", and its inputs are the placeholders "0", "1" and so on.
inline Graph graph_of_long_op(const LongOp& op, const std::vector<Tensor>& inputs) {
  Graph graph;
  Node tested{"tested", op.op, {}, op.attributes};
  for (const Tensor& input : inputs) {
    graph.add({tested.inputs.emplace_back(std::to_string(tested.inputs.size())),
               "Placeholder",
               {},
               {{"dtype", input.dtype()}}});
  }
  graph.add(std::move(tested));
  return graph;
}

}  // namespace runnel::test
