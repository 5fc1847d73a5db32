// What a session keeps and reuses, seen through an op of the user's own.

#include "support/allocations.hpp"
#include "support/checks.hpp"
#include "support/graphs.hpp"
#include "support/kernels.hpp"

#include <bit>
#include <set>

namespace runnel::test {
namespace {

/// Tells where its input lies in memory.
struct AddressOf {
  static constexpr std::string_view name = "AddressOf";
  static constexpr std::string_view signature = "x: T -> address: uint64";
  static void infer(Inference& op) { op.set_output({}); }
};

}  // namespace
}  // namespace runnel::test

template <>
struct runnel::Kernel<runnel::test::AddressOf, runnel::Cpu> {
  static Launch bind(Binding& /*op*/) {
    return [](const Call& call) { *call.output<std::uint64_t>() = std::bit_cast<std::uintptr_t>(call.input(0)); };
  }
};

namespace runnel::test {

using Probing = Session<SingleThreadedCpu, InlineExecutor, KernelSet<FewKernels, AddressOf>>;

TEST_CASE("a feed is read where it lies") {
  const Probing session(Model(graph_of({placeholder("x"), {"address", "AddressOf", {"x"}}})));
  const Tensor x = random_floats({100});
  CHECK(session.run({{"x", x}}, {"address"})[0].item<std::uint64_t>() == std::bit_cast<std::uintptr_t>(x.data()));
}

TEST_CASE("a chain of products takes turns in two places of one arena, run after run") {
  Graph graph = graph_of({placeholder("0"), constant("w", random_floats({16, 16}))});
  std::vector<std::string> probes;
  for (int i = 1; i <= 20; ++i) {
    graph.add({std::to_string(i), "MatMul", {std::to_string(i - 1), "w"}});
    graph.add({probes.emplace_back("at" + std::to_string(i)), "AddressOf", {std::to_string(i)}});
  }
  const Probing session{Model(graph)};
  std::set<std::uint64_t> places;
  for (int run = 0; run < 3; ++run) {
    for (const Tensor& address : session.run({{"0", random_floats({8, 16})}}, probes)) {
      places.insert(address.item<std::uint64_t>());
    }
  }
  CHECK(places.size() == 2);
}

TEST_CASE("sessions of one model share its packed weights, also those that folding makes") {
  const Tensor weights = random_floats({300, 300});
  const Model model(graph_of({placeholder("x"),
                              constant("w", weights),
                              {"negated", "Neg", {"w"}},
                              {"hidden", "MatMul", {"x", "w"}},
                              {"y", "MatMul", {"hidden", "negated"}}}));
  const Tensor x = random_floats({2, 300});
  const SmallSession first(model);
  const SmallSession second(model);
  CHECK(allocations_in([&] { first.run(x); }).bytes > 3 * weights.byte_size());
  // It folds again, compares the result with the first one, which it unpacks, and drops both.
  const Allocations again = allocations_in([&] { second.run(x); });
  CHECK(again.bytes < 3 * weights.byte_size());
  CHECK(std::cmp_less(again.kept, weights.byte_size() / 10));
}

TEST_CASE("every kernel set has the structural ops, and its own") {
  const std::vector<std::string_view> ops = supported_ops<KernelSet<AddressOf>>();
  for (const std::string_view op : {"AddressOf", "Const", "Identity", "Placeholder", "PartitionedCall"}) {
    CHECK(std::ranges::binary_search(ops, op));
  }
  CHECK(ops.size() == supported_ops<KernelSet<>>().size() + 1);
  CHECK_FALSE(std::ranges::binary_search(ops, "Neg"));
}

}  // namespace runnel::test
