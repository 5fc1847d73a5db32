// The GEMM driver on mixed types and on microkernels of other shapes, against a plain loop.

#include "support/checks.hpp"
#include "support/chopping_cpu.hpp"
#include "support/graphs.hpp"

#include <runnel/detail/kernels/gemm.hpp>
#include <runnel/runnel.hpp>

#include <algorithm>
#include <array>
#include <complex>
#include <cstdint>
#include <limits>

namespace runnel::test {
namespace {

using detail::GemmTypes;

/// `y[b, i, j]` sums `x[b, i, k] * w[b, k, j]`, where `k` skips one element of `x` after each `segment`, as a
/// convolution skips from one line of the image to the next. `describe` gives the microkernel.
template <class Types, auto describe>
struct SegmentedGemm {
  static constexpr std::string_view name = "SegmentedGemm";
  static constexpr std::string_view signature = "x: Ta, w: Tb -> y: Tout";
  static void infer(Inference& op) {
    op.set_output(
        PartialShape{op.shape(0, 3)[0], op.shape(0, 3)[1], op.shape(1, 3)[op.attribute<bool>("transposed") ? 1 : 2]});
  }
};

}  // namespace
}  // namespace runnel::test

template <class Types, auto describe>
struct runnel::Kernel<runnel::test::SegmentedGemm<Types, describe>, runnel::Cpu> {
  static Launch bind(Binding& op) {
    const Shape x = op.shape(0);
    const Shape y = op.output_shape();
    const bool transposed = op.attribute<bool>("transposed");
    const Index depth = op.shape(1)[transposed ? 2 : 1];
    const auto segment = op.attribute<Index>("segment");
    detail::GemmShape shape{.rows = {x[1], x[2]},
                            .segments = {},
                            .columns = y[2],
                            .output_stride = y[2],
                            .weights = {1, transposed ? 1 : y[2], transposed ? depth : 1},
                            .batches = {{x[0], x.size(1, 3), depth * y[2], y.size(1, 3)}}};
    for (Index k = 0; k < depth; k += segment)
      shape.segments.push_back({k + k / segment, std::min(segment, depth - k)});
    return [gemm = detail::Gemm<Types>(op, shape, describe(op.instruction_set()))](const Call& call) {
      gemm(call, call.input<typename Types::Input>(0), call.input<typename Types::Weight>(1),
           call.output<typename Types::Result>());
    };
  }
};

namespace runnel::test {
namespace {

/// Whole numbers up to `most` in size, so that sums of their products are exact in any order.
template <class T>
Tensor whole_numbers(const Shape& shape, unsigned seed, float most) {
  Tensor tensor = Tensor::uninitialized(dtype_of<T>, shape);
  const Tensor random = random_floats(shape, seed);
  std::ranges::transform(random.values<float>(), tensor.mutable_values<T>().begin(), [most](float value) {
    const auto whole = static_cast<int>(value * most);
    if constexpr (detail::Complex<T>) {
      return T(whole, whole % 3);
    } else {
      return detail::convert<T>(whole);
    }
  });
  return tensor;
}

struct GemmCase {
  Index batches;
  Index rows;
  Index depth;
  Index columns;
  Index segment;
  bool transposed;

  template <class Types>
  Tensor by_plain_loop(const Tensor& x, const Tensor& w) const {
    using Sum = typename Types::Sum;
    using Result = typename Types::Result;
    Tensor y(dtype_of<Result>, {batches, rows, columns});
    for (Index i = 0; i < y.size(); ++i) {
      const auto* row = x.values<typename Types::Input>().data() + i / columns * x.shape().back();
      const auto* matrix = w.values<typename Types::Weight>().data() + i / columns / rows * depth * columns;
      Sum sum{};
      for (Index k = 0, j = i % columns; k < depth; ++k) {
        sum += detail::convert<Sum>(row[k + k / segment]) *
               detail::convert<Sum>(matrix[transposed ? j * depth + k : k * columns + j]);
      }
      y.mutable_values<Result>()[i] = detail::convert<Result>(sum);
    }
    return y;
  }
};

// Ragged panels, no depth, several blocks of depth, and each way to pack weights that change.
constexpr std::array<GemmCase, 8> gemm_cases{{{1, 1, 1, 1, 1, false},
                                              {1, 2, 0, 5, 1, false},
                                              {1, 7, 23, 13, 5, true},
                                              {1, 5, 64, 72, 64, false},
                                              {3, 4, 18, 9, 7, false},
                                              {2, 150, 37, 6, 9, true},
                                              {2, 4, 1100, 35, 301, true},
                                              {1, 2, 1030, 259, 1030, false}}};

template <class Types, auto describe = &detail::best_microkernel<Types>>
void check_gemm(float most) {
  using Kernels = KernelSet<SegmentedGemm<Types, describe>>;
  const InstructionSet instructions = SingleThreadedCpu().instruction_set();
  for (const GemmCase& sizes : gemm_cases) {
    const auto [batches, rows, depth, columns, segment, transposed] = sizes;
    INFO(to_string(Types::dtypes.weight) << " weights, " << rows << " x " << depth << " x " << columns);
    const Tensor x = whole_numbers<typename Types::Input>({batches, rows, depth + depth / segment}, 1, most);
    const Tensor w = whole_numbers<typename Types::Weight>(
        transposed ? Shape{batches, columns, depth} : Shape{batches, depth, columns}, 2, most);
    const Tensor expected = sizes.by_plain_loop<Types>(x, w);
    const Attributes attributes{{"Tout", Types::dtypes.result}, {"segment", segment}, {"transposed", transposed}};
    // Only a constant that was read from bytes gives way to its packed form.
    const Model model = load_model_from_memory(serialize_graph_def(graph_of(
        {placeholder("x", x.shape(), x.dtype()), constant("w", w), {"y", "SegmentedGemm", {"x", "w"}, attributes}})));
    const Session<ChoppingCpu, InlineExecutor, Kernels> session(model, ChoppingCpu{instructions});
    CHECK(difference(session.run({{"x", x}}, {"y"})[0], expected) == "");
    CHECK(difference(session.run({{"x", x}, {"w", w}}, {"y"})[0], expected) == "");
    CHECK(difference(model.graph().find("w")->attributes.template get<Tensor>("value"), w) == "");
  }
}

using DotTypes = GemmTypes<std::uint8_t, std::int8_t, std::int32_t>;

/// Reads its weights as an instruction like VNNI's would: four steps of depth side by side for each column.
template <int rows, int width>
void dot_tile_loop(const detail::Tile& tile) {
  const auto* weights = static_cast<const std::int8_t*>(tile.weights);
  for (Index column = 0; column < tile.panels * width; column += width) {
    std::array<std::int32_t, std::size_t{rows} * width> sums{};
    for (const auto [offset, length] : tile.segments) {
      for (Index k = 0; k < length; k += 4, weights += Index{4} * width) {
        for (int i = 0; i < rows * width; ++i) {
          const auto* row = static_cast<const std::uint8_t*>(tile.rows[i / width]) + offset;
          // The steps past the end of a segment must meet weights of zero.
          for (int step = 0; step < 4; ++step)
            sums[i] += (k + step < length ? row[k + step] : 99) * weights[i % width * 4 + step];
        }
      }
    }
    for (int i = 0; i < rows * width; ++i) {
      std::int32_t& result =
          static_cast<std::int32_t*>(tile.output)[i / width * tile.output_stride + column + i % width];
      result = sums[i] + (tile.accumulates ? result : 0);
    }
  }
}

detail::Microkernel dot_microkernel(InstructionSet /*instructions*/) {
  auto kernel =
      detail::Microkernel::of<DotTypes, detail::TileShape{.rows = 3, .lanes = 4, .vectors = 2, .depth_group = 4}>();
  kernel.loops = {{{&dot_tile_loop<1, 4>, &dot_tile_loop<1, 8>},
                   {&dot_tile_loop<2, 4>, &dot_tile_loop<2, 8>},
                   {&dot_tile_loop<3, 4>, &dot_tile_loop<3, 8>}}};
  return kernel;
}

/// The cubes include numbers that are subnormal in float16.
template <class T>
Tensor varied_halves(const Shape& shape, unsigned seed) {
  Tensor tensor = Tensor::uninitialized(dtype_of<T>, shape);
  const Tensor random = random_floats(shape, seed);
  std::ranges::transform(random.values<float>(), tensor.mutable_values<T>().begin(),
                         [](float x) { return T(x * x * x); });
  return tensor;
}

template <class T>
void check_narrow_weights(const Node& node, const Shape& x_shape, const Shape& w_shape) {
  const Tensor x = varied_halves<T>(x_shape, 1);
  Tensor w = varied_halves<T>(w_shape, 2);
  w.mutable_values<T>()[1] = T(-std::numeric_limits<float>::infinity());
  w.mutable_values<T>()[2] = T(std::numeric_limits<float>::quiet_NaN());
  const Model model(graph_of({placeholder("x", x_shape, x.dtype()), constant("w", w), node}));
  for (const InstructionSet instructions : supported_instruction_sets()) {
    CAPTURE(node.op, to_string(x.dtype()), x_shape, w_shape, to_string(instructions));
    const Session session(model, ChoppingCpu{instructions});
    // Weights that are fed are converted to float32 in each run.
    CHECK(difference(session.run({{"x", x}}, {"y"})[0], session.run({{"x", x}, {"w", w}}, {"y"})[0]) == "");
  }
}

}  // namespace

TEST_CASE("a GEMM of any four types agrees with a plain loop") {
  check_gemm<GemmTypes<std::uint8_t, std::int8_t, std::int32_t, std::int16_t>>(128);
  check_gemm<GemmTypes<std::int32_t>>(1000);
  check_gemm<GemmTypes<std::int64_t>>(1e6F);
  check_gemm<GemmTypes<std::complex<float>>>(30);
  check_gemm<GemmTypes<std::complex<double>>>(30);
  check_gemm<GemmTypes<float, std::int8_t>>(100);
  check_gemm<GemmTypes<float, Half>>(100);
  check_gemm<GemmTypes<float, BFloat16>>(100);
  check_gemm<GemmTypes<Half, Half, float, Half>>(30);
  check_gemm<GemmTypes<float, float, double, float>>(1e5F);
}

TEST_CASE("the driver follows a microkernel's tile and its groups of depth") {
  check_gemm<DotTypes, &dot_microkernel>(128);
}

TEST_CASE("the portable microkernel applies an epilogue") {
  using Four = std::array<float, 4>;
  const Four x{2};
  const Four weights{1, -4, 3, 50};
  const Four bias{1, 2, 3, 4};
  const Four scale{2, 2, 0.5F, 1};
  const Four shift{-1, 0, 1, 0};
  const Four residual{0.25F, 0, -0.5F, 0};
  const detail::Epilogue::Bounds clamp{0, 6};
  const std::array<detail::Segment, 1> segments{{{0, 1}}};
  Four y{};
  detail::Tile tile{};
  tile.rows[0] = x.data();
  tile.segments = segments;
  tile.weights = weights.data();
  tile.panels = 1;
  tile.output = y.data();
  tile.epilogue = {bias.data(), scale.data(), shift.data(), residual.data(), &clamp};
  detail::portable_microkernel<GemmTypes<float>>().loops[0][0](tile);
  CHECK(y == Four{5.25F, 0, 5, 6});
}

TEST_CASE("a microkernel is chosen only if the processor has each of its features") {
  using detail::required_features;
  for (const InstructionSet set : supported_instruction_sets()) {
    CAPTURE(to_string(set));
    const auto plain = detail::find_vector_microkernel<float>(GemmTypes<float>::dtypes, required_features(set));
    REQUIRE(plain.has_value());
    CHECK(required_features(set).has_all(plain->features));
    CHECK(plain->features.has_all(required_features(set)));

    const detail::GemmDTypes halves = GemmTypes<float, Half>::dtypes;
    CHECK(detail::find_vector_microkernel<Half>(halves, required_features(set)).has_value() ==
          (set == InstructionSet::avx2 || set == InstructionSet::avx512));
  }
}

TEST_CASE("half-precision weights that stay narrow give the bits of converted ones") {
  const auto check = [](const Node& node, const Shape& x, const Shape& w) {
    check_narrow_weights<Half>(node, x, w);
    check_narrow_weights<BFloat16>(node, x, w);
  };
  for (Index rows = 1; rows <= 7; ++rows) {
    for (const Index columns : {5, 32, 43, 70}) check({"y", "MatMul", {"x", "w"}}, {rows, 9}, {9, columns});
  }
  check({"y", "MatMul", {"x", "w"}, {{"transpose_b", true}}}, {3, 700}, {90, 700});
  check({"y", "MatMul", {"x", "w"}}, {100, 20}, {20, 40});
  check({"y", "Einsum", {"x", "w"}, {{"equation", "abc,cde->abde"}}}, {2, 3, 20}, {20, 4, 9});
  check({"y", "Conv2D", {"x", "w"}, {{"strides", Dims{1, 1, 1, 1}}, {"padding", "SAME"}}}, {1, 5, 4, 7}, {3, 3, 7, 19});
}

}  // namespace runnel::test
