// The other tests are worth only as much as the simulated GPU catches.

#include <runnel/detail/testing/simulated_stream.hpp>
#include "support/simulation.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <csignal>

namespace runnel::test {
namespace {

using Memory = Stream::Memory;

bool is_fatal_to_read(const void* address) {
  const pid_t child = fork();
  if (child == 0) {
    // Not for Catch or a sanitizer to report.
    static_cast<void>(std::signal(SIGSEGV, [](int) { _exit(SIGSEGV); }));
    static_cast<void>(*static_cast<const volatile char*>(address));
    _exit(0);
  }
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  return WIFEXITED(status) && WEXITSTATUS(status) == SIGSEGV;
}

}  // namespace

TEST_CASE("the host cannot touch a simulated GPU's memory, nor staging memory that it has not waited for") {
  const SimulatedGpu gpu({.seed = GENERATE(0U, 1U, 2U)});
  Stream& stream = detail::stream_of(gpu);
  void* const device = stream.allocate(Memory::device, 4);
  auto* const staging = static_cast<float*>(stream.allocate(Memory::staging, 4));
  CHECK(is_fatal_to_read(device));
  CHECK_FALSE(is_fatal_to_read(staging));

  *staging = 1;
  const Stream::Mark before = stream.mark();
  stream.copy(device, staging, 4);
  for (int i = 0; i < 50; ++i) stream.mark();  // by when the copy may well be done
  stream.finish(before);
  CHECK(is_fatal_to_read(staging));
  stream.finish(stream.mark());
  CHECK(std::isnan(*staging));
}

TEST_CASE("a simulated GPU refuses memory that is not its own, or no longer") {
  const std::vector<SimulatedGpu> gpus = SimulatedGpu::several(2, {.seed = 0});
  Stream& stream = detail::stream_of(gpus[0]);
  const auto check_refused = [&] {
    check_error([&] { stream.finish(stream.mark()); }, Code::internal, {"not in its memory"});
    stream.finish(stream.mark());
  };
  void* const own = stream.allocate(Memory::device, 16);
  float pageable = 0;
  stream.copy(&pageable, own, 4);
  check_refused();
  stream.clear(own, 17);
  check_refused();
  stream.clear(detail::stream_of(gpus[1]).allocate(Memory::device, 16), 16);
  check_refused();
  stream.clear(own, 16);
  stream.deallocate(Memory::device, own, 16);
  check_refused();
}

TEST_CASE("a copy from a simulated peer that was not waited for gets the old contents") {
  const bool waits = GENERATE(true, false);
  const std::vector<SimulatedGpu> gpus = SimulatedGpu::several(2, {.seed = 0});
  Stream& source = detail::stream_of(gpus[0]);
  Stream& target = detail::stream_of(gpus[1]);
  void* const from = source.allocate(Memory::device, 4);
  void* const to = target.allocate(Memory::device, 4);
  source.clear(from, 4);
  if (waits) target.wait_for(source, source.mark());
  target.copy(from, to, 4);
  CHECK(std::isnan(gpus[1].borrow(DType::float32, {}, to).to_host().item<float>()) == !waits);
}

}  // namespace runnel::test
