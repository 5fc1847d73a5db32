// The float32 pooling loops of every instruction set against the plain ones, which float64 uses.

#include "support/checks.hpp"
#include "support/graphs.hpp"

#include <runnel/runnel.hpp>

#include <limits>

namespace runnel::test {

TEST_CASE("pooling in vectors is right for any number of channels") {
  const Attributes window{{"ksize", Dims{1, 3, 2, 1}}, {"strides", Dims{1, 2, 1, 1}}, {"padding", "SAME"}};
  for (const char* op : {"MaxPool", "AvgPool"}) {
    const Model model(graph_of({placeholder("x"),
                                {"y", op, {"x"}, window},
                                {"wide", "Cast", {"x"}, {{"DstT", DType::float64}}},
                                {"pooled", op, {"wide"}, window},
                                {"expected", "Cast", {"pooled"}, {{"DstT", DType::float32}}}}));
    for (const Index channels : {1, 3, 4, 13, 32, 87}) {
      Tensor x = random_floats({2, 5, 4, channels});
      x.mutable_values<float>()[5 * channels] = std::numeric_limits<float>::quiet_NaN();
      x.mutable_values<float>()[22 * channels - 1] = std::numeric_limits<float>::infinity();
      for (const InstructionSet instructions : supported_instruction_sets()) {
        CAPTURE(op, channels, to_string(instructions));
        const std::vector results = Session(model, SingleThreadedCpu(instructions)).run({{"x", x}}, {"y", "expected"});
        CHECK(difference(results[0], results[1], {1e-6, 1e-6}) == "");
      }
    }
  }
}

}  // namespace runnel::test
