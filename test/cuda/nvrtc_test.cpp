// The source of clusters, through the real NVRTC. None of this needs a GPU.

#include "../detail/devices/device_set.hpp"
#include "cluster_cases.hpp"
#include "cluster_compiler.hpp"
#include "cluster_formula.hpp"
#include "cluster_functions.hpp"
#include "cluster_source.hpp"

#include <runnel/devices/devices.hpp>
#include <runnel/testing/simulated_gpu.hpp>

#include <algorithm>
#include <memory>

namespace runnel::test {
namespace {

/// Notes the source of each cluster that it is given, and leaves the work to the CPU.
struct SourceReader : testing::SimulatedGpu {
  struct Kernels {
    template <class DeviceKind>
    static void add_to(detail::KernelTable& table) {
      static constexpr detail::KernelEntry entry{
          .op = detail::OpDefinition::of<detail::ClusterOp>(), .bind = &bind, .device_formula = &device_formula};
      table.add(entry);
    }
  };

  static detail::Formula device_formula(const Stream& /*stream*/, const detail::KernelEntry& cpu_kernel,
                                        const detail::Operands& operands, InstructionSet instructions) {
    return detail::nvidia::formula_on_gpu(cpu_kernel, operands, instructions);
  }

  static Launch bind(Binding& op) {
    const auto* reader =
        static_cast<const SourceReader*>((*detail::internals(op).environment().devices)[0].policy.get());
    reader->sources->push_back(detail::nvidia::source_of(op).text);
    return op.decline();
  }

  std::shared_ptr<std::vector<std::string>> sources = std::make_shared<std::vector<std::string>>();
};

std::string cluster_source(const OpCases& cases) {
  const SourceReader reader;
  Session(Model(cases.graph), Devices(reader)).run(cases.feeds, cases.fetches);
  REQUIRE(reader.sources->size() == 1);
  return reader.sources->front();
}

void check_compiles(const std::string& source, int architecture) {
  const std::vector<char> bytes = detail::nvidia::compile_for(source, architecture);
  const std::string_view cubin(bytes.data(), bytes.size());
  CHECK(cubin.starts_with("\177ELF"));
  CHECK(cubin.find(detail::nvidia::ClusterSource::kernel_name) != std::string_view::npos);
}

}  // namespace

TEST_CASE("NVRTC compiles every function of elements that a cluster can have", "[host]") {
  const std::string unary = cluster_source(unary_cluster());
  const std::string binary = cluster_source(binary_cluster());
  const std::string gradients = cluster_source(gradient_cluster());
  const std::string choices = cluster_source(choosing_cluster());
  for (const std::string& source : {unary, binary, gradients, choices}) check_compiles(source, 90);

  std::vector<std::string_view> expressions;
  for (const std::string_view op : supported_ops()) expressions.push_back(detail::nvidia::expression_of(op));
  for (int intrinsic = 0; intrinsic <= UINT8_MAX; ++intrinsic) {
    expressions.push_back(detail::nvidia::expression_of(static_cast<detail::Intrinsic>(intrinsic)));
  }
  std::erase(expressions, "");
  const std::string all = unary + binary + gradients + choices;
  for (const std::string_view expression : expressions) {
    CAPTURE(expression);
    CHECK(all.find(detail::format("return {};", expression)) != std::string::npos);
  }
}

TEST_CASE("NVRTC compiles the functions of rows and slices, for old and new GPUs", "[host]") {
  check_compiles(cluster_source(rows_cluster(random_floats({3, 5}))), 75);
  check_compiles(cluster_source(rows_cluster(random_floats({3, 4096}))), 90);
  check_compiles(cluster_source(layer_norm_cluster(5, 384)), 100);
  check_compiles(cluster_source(lstm_cluster(2, 128)), 120);
}

TEST_CASE("A GPU that is newer than NVRTC gets PTX, which its driver compiles", "[host]") {
  const std::vector<char> bytes = detail::nvidia::compile_for(cluster_source(lstm_cluster(2, 128)), 990);
  REQUIRE(bytes.back() == '\0');
  CHECK_THAT(bytes.data(), has_text(".target sm_1"));
}

TEST_CASE("nothing that a graph names becomes a cluster's source", "[host]") {
  const auto source_with = [](const std::string& name) {
    const Graph graph = graph_of({placeholder(name + "x"),
                                  constant(name + "c", awkward_numbers(DType::float32, {})),
                                  {name + "a", "LeakyRelu", {name + "x"}, {{"_note", name}}},
                                  {name + "y", "Mul", {name + "a", name + "c"}}});
    return cluster_source({graph, {{name + "x", random_floats({7})}}, {name + "y"}});
  };
  const std::string source = source_with("*/\"; }\n#error {} ");
  CHECK(source == source_with("plain"));
  check_compiles(source, 80);
}

TEST_CASE("clusters of different sizes share their source", "[host]") {
  CHECK(cluster_source(lstm_cluster(2, 40)) == cluster_source(lstm_cluster(9, 300)));
  CHECK(cluster_source(layer_norm_cluster(5, 7)) == cluster_source(layer_norm_cluster(70, 4096)));
}

TEST_CASE("NVRTC's complaint is part of the error", "[host]") {
  check_error([] { detail::nvidia::compile_for("float x = undeclared;", 90); }, Code::internal,
              {"nvrtcCompileProgram", "undeclared"});
}

}  // namespace runnel::test
