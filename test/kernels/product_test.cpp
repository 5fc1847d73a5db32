// The tuned products of every instruction set against plain loops, at sizes on both sides of each tile and block.

#include "support/checks.hpp"
#include "support/chopping_cpu.hpp"
#include "support/graphs.hpp"

#include <runnel/runnel.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>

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
    const Session chopped(model, ChoppingCpu{instructions});
    const auto check = [&](const Feed& other, const std::string& fetch, const Tensor& wanted) {
      const Tensor got = session.run({{"x", x}, other}, {fetch})[0];
      CHECK(difference(got, wanted, rounding) == "");
      CHECK(difference(chopped.run({{"x", x}, other}, {fetch})[0], got) == "");
    };
    check({"w", w}, node.name, expected);
    check({"residual", residual}, "finished", finished);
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

/// Each letter of the equation has the size that `sizes` gives it.
void check_einsum(const std::string& a, const std::string& b, const std::string& c,
                  const std::map<char, Index>& sizes) {
  const auto shape_of = [&](const std::string& term) {
    Dims dims;
    for (const char label : term) dims.push_back(sizes.at(label));
    return Shape(dims);
  };
  const Tensor x = random_floats(shape_of(a), 1);
  const Tensor w = random_floats(shape_of(b), 2);
  Tensor expected(DType::float32, shape_of(c));
  std::array<Index, 128> at{};
  const auto offset = [&](const std::string& term) {
    Index sum = 0;
    for (const char label : term) sum = sum * sizes.at(label) + at.at(label);
    return sum;
  };
  Index terms = 1;
  for (const auto& [label, size] : sizes) terms *= size;
  for (Index term = 0; term < terms; ++term) {
    Index rest = term;
    for (const auto& [label, size] : sizes) at.at(label) = std::exchange(rest, rest / size) % size;
    expected.mutable_values<float>()[offset(c)] += x.values<float>()[offset(a)] * w.values<float>()[offset(b)];
  }
  const std::string equation = a + "," + b + "->" + c;
  CAPTURE(equation);
  check_product({"y", "Einsum", {"x", "w"}, {{"equation", equation}}}, x, w, expected, terms / expected.size());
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

TEST_CASE("products of one or two columns are right") {
  for (const Index depth : {64, 149, 1100}) {
    for (const Index rows : {1, 5, 13}) {
      check_matmul(rows, depth, 1, rows == 5);
      check_matmul(rows, depth, 2, rows == 5);
    }
  }
  check_einsum("abc", "abc", "ab", {{'a', 3}, {'b', 5}, {'c', 70}});
  Convolution{5, 6, 24, 1, 3}.check("Conv2D");
}

TEST_CASE("an einsum reads and writes through strides") {
  for (const std::map<char, Index>& sizes :
       std::vector<std::map<char, Index>>{{{'a', 2}, {'b', 13}, {'c', 3}, {'d', 10}, {'e', 19}},
                                          {{'a', 1}, {'b', 32}, {'c', 8}, {'d', 16}, {'e', 64}},
                                          {{'a', 3}, {'b', 1}, {'c', 2}, {'d', 1}, {'e', 5}},
                                          {{'a', 2}, {'b', 7}, {'c', 1}, {'d', 4}, {'e', 1}}}) {
    check_einsum("abc", "cde", "abde", sizes);
    check_einsum("aecd", "abcd", "acbe", sizes);
    check_einsum("acbe", "aecd", "abcd", sizes);
    check_einsum("abcd", "cde", "abe", sizes);
    check_einsum("abdc", "ced", "bae", sizes);
    check_einsum("abcd", "ade", "beca", sizes);
    check_einsum("abccd", "de", "cbe", sizes);
  }
  check_einsum("abc", "acd", "abd", {{'a', 2}, {'b', 7}, {'c', 130}, {'d', 70}});
}

TEST_CASE("large 3x3 convolutions are right") {
  for (const Convolution& convolution : std::vector<Convolution>{
           {7, 7, 150, 163, 3}, {6, 9, 50, 83, 3}, {14, 14, 48, 35, 3}, {29, 31, 33, 40, 3}, {1, 70, 64, 48, 3}}) {
    convolution.check("Conv2D");
  }
}

TEST_CASE("a fast convolution and its gradients have infinities and NaN just where the direct ones do") {
  const Attributes window{{"strides", Dims{1, 1, 1, 1}}, {"padding", "SAME"}};
  using Floats = std::numeric_limits<float>;
  const Index side = GENERATE(8, 30);  // for both sizes of tile
  const float special = GENERATE(Floats::infinity(), -Floats::infinity(), Floats::quiet_NaN());
  const bool is_in_filter = GENERATE(false, true);
  CAPTURE(side, special, is_in_filter);
  constexpr Index channels = 64;
  Tensor x = random_floats({1, side, side, channels}, 1);
  Tensor w = random_floats({3, 3, channels, channels}, 2);
  w.mutable_values<float>()[7 * channels] = 0;  // which turns an infinity in channel 7 into a NaN
  if (is_in_filter) w.mutable_values<float>()[5 * channels * channels + 3] = special;
  for (const Index pixel : {Index{0}, 4 * side + 5}) {
    if (!is_in_filter) x.mutable_values<float>()[pixel * channels + 7] = special;
  }
  const Model model(graph_of({placeholder("x"),
                              placeholder("dy"),
                              constant("w", w),
                              constant("bias", random_floats({channels}, 3)),
                              {"sums", "Conv2D", {"x", "w"}, window},
                              {"biased", "BiasAdd", {"sums", "bias"}},
                              {"residual", "AddV2", {"biased", "dy"}},
                              {"y", "Relu", {"residual"}},
                              {"x_shape", "Shape", {"x"}},
                              {"w_shape", "Shape", {"w"}},
                              {"dx", "Conv2DBackpropInput", {"x_shape", "w", "x"}, window},
                              {"dw", "Conv2DBackpropFilter", {"x", "w_shape", "dy"}, window}}));
  std::vector<Feed> feeds{{"x", x}, {"dy", random_floats(x.shape(), 4)}};
  const std::vector<std::string> fetches{"y", "dx", "dw"};
  const std::vector direct = Session(model, Options{.optimize = false}).run(feeds, fetches);
  CHECK(!std::ranges::all_of(direct[1].values<float>(), [](float value) { return std::isfinite(value); }));
  for (const bool feeds_filter : {false, true}) {
    if (feeds_filter) feeds.push_back({"w", w});
    const std::vector fast = Session(model).run(feeds, fetches);
    for (std::size_t i = 0; i < fetches.size(); ++i) CHECK(difference(fast[i], direct[i], {1e-4, 1e-3}) == "");
  }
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
    for (const Index width : {1, 2, 5, 7, 8, 14, 19, 26}) {
      for (const Index filter : {3, 5, 7}) {
        Convolution{5, width, channels, channels, filter, 1, 1, channels}.check("DepthwiseConv2dNative");
        Convolution{6, width, channels, channels, filter, 2, 1, channels}.check("DepthwiseConv2dNative");
      }
    }
    Convolution{8, 13, channels, 2 * channels, 3, 1, 2, channels}.check("DepthwiseConv2dNative");
    // Keras writes some as convolutions with a group for each channel.
    for (const Index multiplier : {1, 3})
      Convolution{5, 9, channels, multiplier * channels, 3, 1, 1, channels}.check("Conv2D");
  }
  // Lines that are so long that they are computed in parts.
  for (const Index stride : {1, 2})
    Convolution{1, 7001 * stride, 48, 48, 5, stride, 1, 48}.check("DepthwiseConv2dNative");
}

}  // namespace runnel::test
