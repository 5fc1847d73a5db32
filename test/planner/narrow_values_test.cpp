// Values that stay in bfloat16 from one layer to the next. The layers run on the portable twin of the microkernel, and
// on the processor's own if it has one.

#include "../../detail/kernels/bfloat16_gemm.hpp"
#include "../../detail/vector/portable_quantized.hpp"
#include "passes.hpp"
#include "support/chopping_cpu.hpp"

#include <runnel/kernels/cpu/binary.hpp>
#include <runnel/kernels/cpu/cast.hpp>
#include <runnel/kernels/cpu/combine.hpp>
#include <runnel/kernels/cpu/convolution.hpp>
#include <runnel/kernels/cpu/matmul.hpp>
#include <runnel/kernels/cpu/unary.hpp>
#include <runnel/ops/view.hpp>

namespace runnel::test {
namespace {

/// A product in bfloat16, with the attributes `native`, and `narrow`: the ports that it must find stored so, as bits.
template <class Op>
struct InBFloat16 : Op {};

std::shared_ptr<const detail::GemmDriver> chosen_bfloat16_driver(Binding& op, const detail::GemmShape& shape) {
  return detail::bfloat16_driver(op, shape, [&](DType input) {
    return op.attribute<bool>("native")
               ? *detail::bfloat16_microkernel(detail::usable_features(op.instruction_set()), input)
               : detail::portable_bfloat16_microkernel(input);
  });
}

}  // namespace
}  // namespace runnel::test

template <class Op>
struct runnel::Kernel<runnel::test::InBFloat16<Op>, runnel::Cpu> : Kernel<Op, Cpu> {
  static Launch bind(Binding& op) {
    static constexpr detail::NarrowGemm gemm{&test::chosen_bfloat16_driver, true};
    const detail::BindingInternals& node = detail::internals(op);
    detail::BindEnvironment environment = node.environment();
    environment.narrow_gemm = &gemm;
    Binding narrow(node.operands(), node.node(), node.epilogue(), {}, environment, node.needs());
    Index stored = 0;
    for (int port = 0; port <= op.input_count(); ++port)
      stored |= Index{environment.layout.in_bfloat16.contains(port)} << port;
    return [launch = Kernel<Op, Cpu>::template bind<DTypeSet{DType::float32}>(narrow), stored,
            expected = op.attribute<Index>("narrow")](const Call& call) {
      require(expected < 0 || stored == expected, "the ports {} are narrow, and not {}", stored, expected);
      launch(call);
    };
  }
};

namespace runnel::test {
namespace {

using NarrowLayers = KernelSet<NarrowKernels, InBFloat16<ops::MatMul>, InBFloat16<ops::Conv2D>, ops::Cast, ops::AddV2,
                               ops::BiasAdd, ops::Relu, ops::Tanh, ops::Reshape>;

class NarrowNetwork {
 public:
  /// If it `rounds_by_casts`, the values that would be stored narrow are rounded by the graph itself.
  NarrowNetwork(const Shape& input, bool is_native, bool rounds_by_casts)
      : graph_(graph_of({placeholder("x", input)})), is_native_(is_native), rounds_by_casts_(rounds_by_casts) {}

  void add(Node node) { graph_.add(std::move(node)); }

  void add_product(const std::string& name, const std::string& input, const Shape& weights, Index narrow) {
    Tensor halves(DType::bfloat16, weights);
    std::ranges::transform(random_floats(weights, ++seed_).values<float>(), halves.mutable_values<BFloat16>().begin(),
                           [](float weight) { return BFloat16(weight / 8); });
    add(constant(name + "/halves", halves));
    add({name + "/weights", "Cast", {name + "/halves"}, {{"DstT", DType::float32}}});
    add({name,
         weights.rank() == 2 ? "MatMul" : "Conv2D",
         {input, name + "/weights"},
         {{"native", is_native_},
          {"narrow", rounds_by_casts_ ? -1 : narrow},
          {"padding", "VALID"},
          {"strides", Dims(4, 1)}}});
  }

  void add_rounded(Node node) {
    if (!rounds_by_casts_) return add(std::move(node));
    const std::string name = std::exchange(node.name, node.name + "/wide");
    add(std::move(node));
    add({name + "/halves", "Cast", {name + "/wide"}, {{"DstT", DType::bfloat16}}});
    add({name, "Cast", {name + "/halves"}, {{"DstT", DType::float32}}});
  }

  Tensor run(const Tensor& x) const {
    return Session<ChoppingCpu, InlineExecutor, NarrowLayers>(Model(graph_),
                                                              ChoppingCpu{supported_instruction_sets()[0]})
        .run({{"x", x}}, {"y"})[0];
  }

 private:
  Graph graph_;
  bool is_native_;
  bool rounds_by_casts_;
  unsigned seed_ = 1;
};

}  // namespace

TEST_CASE("values between bfloat16 layers are stored narrow, and so rounded once") {
  const Tensor x = random_floats({2, 6, 11, 100});
  const auto result = [&](bool is_native, bool rounds_by_casts) {
    NarrowNetwork network(x.shape(), is_native, rounds_by_casts);
    network.add_product("a", "x", {2, 2, 100, 90}, 0b100);
    network.add(constant("bias", random_floats({90})));
    network.add({"biased", "BiasAdd", {"a", "bias"}});
    network.add_rounded({"skip", "Relu", {"biased"}});
    network.add_product("b", "skip", {1, 1, 90, 1400}, 0b101);
    network.add_rounded({"hidden", "Tanh", {"b"}});
    network.add_product("c", "hidden", {1, 1, 1400, 90}, 0b1101);
    network.add_rounded({"sum", "AddV2", {"c", "skip"}});
    network.add(integers("rows", {2}, {-1, 90}));
    network.add({"flat", "Reshape", {"sum", "rows"}});
    // The last result is fetched, so it stays wide beside its narrow residual.
    network.add_product("d", "flat", {90, 100}, 0b101);
    network.add_rounded({"last_skip", "Relu", {"d"}});
    network.add_product("e", "last_skip", {100, 100}, 0b0101);
    network.add({"y", "AddV2", {"e", "last_skip"}});
    return network.run(x);
  };
  CHECK(difference(result(false, false), result(false, true)) == "");
  if (detail::bfloat16_microkernel(detail::usable_features(supported_instruction_sets()[0]))) {
    CHECK(difference(result(true, false), result(true, true)) == "");
  }
}

}  // namespace runnel::test
