// Each op, given random shapes, attributes and indices, computes or refuses, and keeps within its operands.

#include "support/allocations.hpp"
#include "support/checks.hpp"
#include "support/mutation.hpp"
#include "support/op_setup.hpp"

#include <runnel/runnel.hpp>

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <deque>

namespace runnel::test {
namespace {

/// A copy of a tensor that begins or ends at a page which it is fatal to touch.
class FencedTensor {
 public:
  FencedTensor(const Tensor& original, bool fences_end) : tensor(original) {
    if (original.dtype() == DType::string) return;
    const auto page = static_cast<std::size_t>(getpagesize());
    const std::size_t room = detail::round_up(original.byte_size(), page);
    auto* const start =
        static_cast<std::byte*>(mmap(nullptr, room + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mapping_.reset(start, [bytes = room + 2 * page](void* address) { munmap(address, bytes); });
    // qemu-user refuses a length of 0.
    require(room == 0 || mprotect(start + page, room, PROT_READ | PROT_WRITE) == 0, "cannot map a page");
    void* const data = start + page + (fences_end ? room - original.byte_size() : 0);
    detail::copy_elements(original.dtype(), original.data(), data, original.size());
    tensor = Tensor::borrow(original.dtype(), original.shape(), data);
  }

  Tensor tensor;

 private:
  std::shared_ptr<void> mapping_;
};

struct Outcomes {
  int computed = 0;
  int refused = 0;
};

/// Runs it again with its results in fenced memory too.
void run_into_fences(const Session<>& session, const OpSetup& setup, const std::vector<Tensor>& results,
                     bool fences_end) {
  CallSpec spec{.fetches = setup.fetches};
  std::vector<InputBuffer> inputs;
  for (const Feed& feed : setup.feeds) {
    spec.feeds.push_back({feed.name, {feed.value.shape().dims().begin(), feed.value.shape().dims().end()}});
    inputs.emplace_back(feed.value);
  }
  std::deque<FencedTensor> room;
  std::vector<OutputBuffer> outputs;
  outputs.reserve(results.size());
  for (const Tensor& result : results) outputs.emplace_back(room.emplace_back(result, fences_end).tensor);
  static_cast<void>(
      detail::status_of([&] { session.prepare(spec).run(inputs, outputs); }));  // not every op can be prepared
}

void run_mutant(const Node& mutant, Dice& dice, Outcomes& outcomes) {
  OpSetup setup = set_up_op(mutant, dice.among(all_inputs));
  const bool fences_end = !dice.one_in(4);
  const std::vector<Feed> originals = setup.feeds;
  std::deque<FencedTensor> fenced;
  for (Feed& feed : setup.feeds) feed.value = fenced.emplace_back(feed.value, fences_end).tensor;
  const std::vector<InstructionSet> sets = supported_instruction_sets();
  const Session session(Model(setup.graph, {.tensor_bytes = 1U << 20U, .total_bytes = 16U << 20U, .nodes = 5000}),
                        SingleThreadedCpu(dice.among(sets)), InlineExecutor(), {.optimize = dice.one_in(2)});
  try {
    const std::vector<Tensor> results = session.run(setup.feeds, setup.fetches, {"tested"});
    for (std::size_t i = 0; i < results.size(); i += 2) {
      if (elements<Index>(results[i + 1]) != results[i].shape().dims())
        FAIL_CHECK("the shape rule and the kernel disagree");
    }
    run_into_fences(session, setup, results, fences_end);
    ++outcomes.computed;
  } catch (const Error& error) {
    if (error.code() == Code::internal) FAIL_CHECK(error.what());
    ++outcomes.refused;
  }
  for (std::size_t i = 0; i < originals.size(); ++i) {
    if (!difference(setup.feeds[i].value, originals[i].value).empty()) FAIL_CHECK("it wrote to an input");
  }
}

void run_mutants(unsigned seed, int of_each_case) {
  Outcomes outcomes;
  for (const Node& recorded : recorded_in(std::filesystem::path(RUNNEL_TEST_DIR) / "fixtures/ops")) {
    if (recorded.attributes.find("_error") != nullptr) continue;
    for (int i = 0; i < of_each_case; ++i) {
      Dice dice(++seed);
      Node mutant = recorded;
      for (Index changes = 1 + dice.below(3); changes > 0; --changes) mutate_attributes(mutant, dice);
      CAPTURE(recorded.name, seed);
      const Allocations made = allocations_in([&] { run_mutant(mutant, dice, outcomes); });
      if (made.peak > 128 << 20) FAIL_CHECK("it took far more memory than its limits allow");
    }
  }
  // Or the changes would be too wild, or too tame, to show anything.
  CHECK(outcomes.computed > outcomes.refused / 4);
  CHECK(outcomes.refused > outcomes.computed / 4);
}

}  // namespace

TEST_CASE("Each op computes or refuses random operands, and stays within them") { run_mutants(0, 8); }

TEST_CASE("So it does with many more", "[.exhaustive]") { run_mutants(1'000'000, 200); }

}  // namespace runnel::test
