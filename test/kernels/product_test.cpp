// The tuned products of every instruction set against plain loops, at sizes on both sides of each tile and block.

#include "support/checks.hpp"
#include "support/graphs.hpp"

#include <runnel/runnel.hpp>

#include <algorithm>
#include <cmath>

namespace runnel::test {
namespace {

/// Checks `node`, which reads "x" and "w": alone with fed weights, and fused with packed ones.
void check_product(const Node& node, const Tensor& x, const Tensor& w, const Tensor& expected, Index depth) {
  const Tensor bias = random_floats({expected.shape().back()}, 3);
  const Tensor residual = random_floats(expected.shape(), 4);
  Tensor finished = expected.clone();
  for (Index i = 0; i < finished.size(); ++i) {
    float& value = finished.mutable_values<float>()[i];
    value = (value + bias.values<float>()[i % bias.size()]) * 0.5F + residual.values<float>()[i];
    value = std::tanh(std::max(value, 0.0F));
  }
  const Model model(graph_of({placeholder("x", x.shape()),
                              placeholder("residual", residual.shape()),
                              constant("w", w),
                              constant("bias", bias),
                              constant("half", Tensor::scalar(0.5F)),
                              node,
                              {"biased", "BiasAdd", {node.name, "bias"}},
                              {"scaled", "Mul", {"biased", "half"}},
                              {"sum", "AddV2", {"scaled", "residual"}},
                              {"clamped", "Relu", {"sum"}},
                              {"finished", "Tanh", {"clamped"}}}));
  const Tolerance rounding{1e-6, 1e-6 + 1e-7 * static_cast<double>(depth)};
  for (const InstructionSet instructions : supported_instruction_sets()) {
    CAPTURE(to_string(instructions), x.shape(), w.shape());
    const Session session(model, SingleThreadedCpu(instructions));
    CHECK(difference(session.run({{"x", x}, {"w", w}}, {node.name})[0], expected, rounding) == "");
    CHECK(difference(session.run({{"x", x}, {"residual", residual}}, {"finished"})[0], finished, rounding) == "");
  }
}

void check_matmul(Index rows, Index depth, Index columns, bool transposed) {
  const Tensor x = random_floats({rows, depth}, 1);
  const Tensor w = random_floats(transposed ? Shape{columns, depth} : Shape{depth, columns}, 2);
  const std::span a = x.values<float>();
  const std::span b = w.values<float>();
  Tensor expected(DType::float32, {rows, columns});
  for (Index i = 0; i < expected.size(); ++i) {
    double sum = 0;
    for (Index k = 0, j = i % columns; k < depth; ++k) {
      sum += double{a[i / columns * depth + k]} * b[transposed ? j * depth + k : k * columns + j];
    }
    expected.mutable_values<float>()[i] = static_cast<float>(sum);
  }
  check_product({"y", "MatMul", {"x", "w"}, {{"transpose_b", transposed}}}, x, w, expected, depth);
}

/// A convolution with SAME padding, in which each output channel reads one group of the input's.
struct Convolution {
  Index height;
  Index width;
  Index channels;
  Index outputs;
  Index filter;
  Index stride = 1;
  Index dilation = 1;
  Index groups = 1;

  Index size_after(Index size) const { return (size + stride - 1) / stride; }

  Index origin(Index position, Index size) const {
    const Index padding = (size_after(size) - 1) * stride + (filter - 1) * dilation + 1 - size;
    return position * stride - std::max<Index>(padding, 0) / 2;
  }

  float output_at(const float* image, const float* w, Index y, Index x, Index output) const {
    const Index group_channels = channels / groups;
    image += output / (outputs / groups) * group_channels;
    double sum = 0;
    for (Index tap = 0; tap < filter * filter; ++tap) {
      const Index row = origin(y, height) + tap / filter * dilation;
      const Index column = origin(x, width) + tap % filter * dilation;
      if (row < 0 || row >= height || column < 0 || column >= width) continue;
      for (Index c = 0; c < group_channels; ++c) {
        sum += double{image[(row * width + column) * channels + c]} * w[(tap * group_channels + c) * outputs + output];
      }
    }
    return static_cast<float>(sum);
  }

  void check(const std::string& op) const {
    const Tensor x = random_floats({2, height, width, channels}, 1);
    Tensor w = random_floats({filter, filter, channels / groups, outputs}, 2);
    Tensor expected(DType::float32, {2, size_after(height), size_after(width), outputs});
    const Shape& shape = expected.shape();
    for (Index i = 0; i < expected.size(); ++i) {
      const float* image = x.values<float>().data() + i / shape.size(1, 4) * x.shape().size(1, 4);
      expected.mutable_values<float>()[i] = output_at(image, w.values<float>().data(), i / shape.size(2, 4) % shape[1],
                                                      i / outputs % shape[2], i % outputs);
    }
    if (op != "Conv2D") w = w.reshaped({filter, filter, channels, outputs / channels});
    const Attributes window{
        {"strides", Dims{1, stride, stride, 1}}, {"dilations", Dims{1, dilation, dilation, 1}}, {"padding", "SAME"}};
    CAPTURE(stride, dilation);
    check_product({"y", op, {"x", "w"}, window}, x, w, expected, w.size() / outputs);
  }
};

}  // namespace

TEST_CASE("matrix products of every tile shape are right") {
  for (Index rows = 1; rows <= 15; ++rows) {
    for (const Index columns : {1, 3, 4, 8, 10, 16, 17, 24, 32, 40, 48, 64, 65, 100}) {
      check_matmul(rows, 1 + (rows * 7 + columns) % 11, columns, rows % 2 == 0);
    }
  }
}

TEST_CASE("matrix products of several blocks are right") {
  check_matmul(1, 1100, 300, false);
  check_matmul(13, 1030, 203, true);
  check_matmul(601, 7, 33, false);
  check_matmul(300, 520, 140, false);
  check_matmul(3, 0, 5, false);
}

TEST_CASE("convolutions are right") {
  for (const Convolution& convolution : std::vector<Convolution>{{9, 8, 3, 32, 3, 2},
                                                                 {16, 15, 3, 20, 7, 2},
                                                                 {7, 7, 16, 24, 1},
                                                                 {8, 7, 5, 9, 1, 2},
                                                                 {7, 7, 70, 67, 3},
                                                                 {20, 21, 8, 16, 3},
                                                                 {9, 9, 4, 6, 3, 1, 2},
                                                                 {6, 5, 8, 36, 2, 1, 1, 4},
                                                                 {1, 2, 2, 3, 5}}) {
    convolution.check("Conv2D");
  }
}

TEST_CASE("depthwise convolutions are right") {
  for (const Index channels : {1, 3, 4, 7, 8, 16, 21, 48}) {
    for (const Index width : {1, 2, 5, 7, 14, 19}) {
      for (const Index filter : {3, 5}) {
        Convolution{5, width, channels, channels, filter, 1, 1, channels}.check("DepthwiseConv2dNative");
        Convolution{6, width, channels, channels, filter, 2, 1, channels}.check("DepthwiseConv2dNative");
      }
    }
    Convolution{8, 13, channels, 2 * channels, 3, 1, 2, channels}.check("DepthwiseConv2dNative");
  }
}

}  // namespace runnel::test
