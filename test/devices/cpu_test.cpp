#include "support/checks.hpp"
#include "support/graphs.hpp"
#include "support/kernels.hpp"

#include <runnel/detail/devices/cpu_features.hpp>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <map>
#include <set>
#include <thread>

namespace runnel::test {
namespace {

/// A device from outside the library, which gives each item of a loop a thread of its own.
struct ThreadPerItem {
  Index* most_items;

  void parallel_for(Index count, Cost /*cost*/, RangeBody body) const {
    *most_items = std::max(*most_items, count);
    std::vector<std::jthread> threads;
    for (Index i = count; i-- > 0;) threads.emplace_back([body, i] { body(i, i + 1); });
  }
};

static_assert(CpuDevice<SingleThreadedCpu> && CpuDevice<ThreadPerItem> && !CpuDevice<int>);

}  // namespace

TEST_CASE("the default device takes the fastest instruction set, and refuses one that the processor lacks") {
  const std::vector<InstructionSet> sets = supported_instruction_sets();
  CHECK(SingleThreadedCpu().instruction_set() == sets.front());
  const InstructionSet foreign = sets.front() == InstructionSet::neon ? InstructionSet::avx2 : InstructionSet::neon;
  check_error([&] { SingleThreadedCpu{foreign}; }, Code::unavailable, {to_string(foreign), to_string(sets.front())});
}

#if defined(__x86_64__) && defined(__linux__)
TEST_CASE("the processor's features are those that Linux reports") {
  std::ifstream file("/proc/cpuinfo");
  const std::set<std::string> words{std::istream_iterator<std::string>(file), {}};
  using enum detail::CpuFeature;
  const std::map<std::string, detail::CpuFeature> flags{{"ssse3", ssse3},
                                                        {"sse4_1", sse4_1},
                                                        {"sse4_2", sse4_2},
                                                        {"avx2", avx2},
                                                        {"fma", fma},
                                                        {"bmi1", bmi},
                                                        {"bmi2", bmi2},
                                                        {"f16c", f16c},
                                                        {"avx_vnni", avx_vnni},
                                                        {"avx512f", avx512_f},
                                                        {"avx512vl", avx512_vl},
                                                        {"avx512dq", avx512_dq},
                                                        {"avx512bw", avx512_bw},
                                                        {"avx512_vnni", avx512_vnni},
                                                        {"avx512vbmi", avx512_vbmi}};
  for (const auto& flag : flags) {
    CAPTURE(flag.first);
    CHECK(detail::processor_features().has_all({flag.second}) == words.contains(flag.first));
  }
}
#endif

TEST_CASE("a device of the user's own divides the loops, and the result is the same") {
  const Model model(
      graph_of({placeholder("x"), constant("w", random_floats({300, 500})), {"y", "MatMul", {"x", "w"}}}));
  const std::vector<Feed> feeds{{"x", random_floats({400, 300}, 2)}};
  Index most_items = 0;
  const Session<ThreadPerItem, InlineExecutor, FewKernels> threaded(model, ThreadPerItem{&most_items});
  CHECK(difference(threaded.run(feeds, {"y"})[0], SmallSession(model).run(feeds, {"y"})[0]) == "");
  CHECK(most_items > 1);
}

}  // namespace runnel::test
