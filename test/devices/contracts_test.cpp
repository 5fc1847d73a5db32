#include "support/checks.hpp"
#include "support/kernels.hpp"

#include <runnel/testing/contracts.hpp>
#include <runnel/testing/simulated_gpu.hpp>

#include <cstring>
#include <new>

namespace runnel::test {
namespace {

/// A device with no kernel, whose stream has one fault or none.
struct FaultyAccelerator : Accelerator {
  enum class Fault : std::uint8_t { none, alignment, marks, clearing };
  static constexpr std::string_view type = "FAULTY";

  class Queue final : public Stream {
   public:
    explicit Queue(Fault fault) : fault_(fault), shift_(fault == Fault::alignment ? 64 : 0) {}

    void* allocate(Memory /*kind*/, std::size_t bytes) override {
      if (bytes > std::size_t{1} << 30U) return nullptr;
      return static_cast<std::byte*>(operator new(bytes + shift_, std::align_val_t{256})) + shift_;
    }
    void deallocate(Memory /*kind*/, void* block, std::size_t /*bytes*/) noexcept override {
      operator delete(static_cast<std::byte*>(block) - shift_, std::align_val_t{256});
    }
    void copy(const void* from, void* to, std::size_t bytes) override { std::memcpy(to, from, bytes); }
    void clear(void* to, std::size_t bytes) override { std::memset(to, 0, fault_ == Fault::clearing ? 0 : bytes); }
    Mark mark() override { return fault_ == Fault::marks ? 1 : ++marks_; }
    void finish(Mark /*mark*/) override {}

   private:
    Fault fault_;
    std::size_t shift_;
    Mark marks_ = 0;
  };

  explicit FaultyAccelerator(Fault fault) : Accelerator(std::make_unique<Queue>(fault)) {}
};

template <class Action>
void check_broken(const Action& action, std::string_view promise) {
  check_error(action, Code::failed_precondition, {promise});
}

}  // namespace

TEST_CASE("Runnel's own policies keep their contracts") {
  ThreadPool pool(GENERATE(1, 3));
  CHECK_NOTHROW(testing::check_pool(pool));
  CHECK_NOTHROW(testing::check_device<FewKernels>(SingleThreadedCpu()));
  CHECK_NOTHROW(testing::check_device<FewKernels>(ThreadPoolCpu(pool)));
  CHECK_NOTHROW(testing::check_device<FewKernels>(testing::SimulatedGpu()));
  CHECK_NOTHROW(testing::check_executor<FewKernels>(InlineExecutor()));
  CHECK_NOTHROW(testing::check_executor<FewKernels>(ParallelExecutor(pool)));
}

TEST_CASE("the checks name the promise that a policy breaks") {
  struct RepeatingPool {
    int calls;
    static int thread_count() { return 2; }
    void submit(const Task& task) const {
      for (int i = 0; i < calls; ++i) task();
    }
  };
  for (const RepeatingPool pool : {RepeatingPool{0}, RepeatingPool{2}}) {
    check_broken([&] { testing::check_pool(pool, std::chrono::milliseconds(1)); }, "each task called once");
  }

  struct HalvesBadly {
    Index gap;
    Index excess;
    void parallel_for(Index count, Cost /*cost*/, RangeBody body) const {
      body(0, count / 2);
      body(std::min(count / 2 + gap, count), count + excess);
    }
  };
  check_broken([] { testing::check_device<FewKernels>(HalvesBadly{1, 0}); }, "each item once");
  check_broken([] { testing::check_device<FewKernels>(HalvesBadly{0, 1}); }, "within the count");

  using enum FaultyAccelerator::Fault;
  CHECK_NOTHROW(testing::check_device<FewKernels>(FaultyAccelerator(none)));
  check_broken([] { testing::check_device<FewKernels>(FaultyAccelerator(alignment)); }, "align to 256");
  check_broken([] { testing::check_device<FewKernels>(FaultyAccelerator(marks)); }, "marks must rise");
  check_broken([] { testing::check_device<FewKernels>(FaultyAccelerator(clearing)); }, "copy and clear");

  struct SwallowsErrors {
    static void execute(Execution& execution) {
      static_cast<void>(detail::status_of([&] { execution.run_in_order(); }));
    }
  };
  check_broken([] { testing::check_executor<FewKernels>(SwallowsErrors()); }, "the error of a step");
}

}  // namespace runnel::test
