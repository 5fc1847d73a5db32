#include "check.hpp"
#include "support.hpp"
#include "support/programs.hpp"

#include <cuda_runtime_api.h>

#include <array>
#include <future>

namespace runnel::test {
namespace {

using detail::nvidia::Unique;

constexpr std::size_t mebibyte = std::size_t{1} << 20U;

/// Seven steps from "x" to "y", which round alike on every device.
Model staircase() {
  return Model(graph_of({placeholder("x"),
                         {"a", "Neg", {"x"}},
                         {"b", "Abs", {"a"}},
                         {"c", "AddV2", {"a", "b"}},
                         {"d", "Sub", {"c", "a"}},
                         {"e", "Maximum", {"d", "b"}},
                         {"f", "AddV2", {"e", "a"}},
                         {"y", "Neg", {"f"}}}));
}

/// Its steps stay apart.
AnySession staircase_on(const cuda::Gpu& gpu) {
  return Session(staircase(), Devices(gpu), InlineExecutor(), {.optimize = false});
}

std::string staircase_fault(const Tensor& x, const Tensor& y) {
  return difference(y.to_host(), Session(staircase()).run({{"x", x}}, {"y"})[0]);
}

std::string climb(const AnySession& session, const Tensor& x) {
  return staircase_fault(x, session.run({{"x", x}}, {"y"})[0]);
}

Unique<cudaStream_t, cudaStreamDestroy> stream_of_the_host(unsigned flags) {
  cudaStream_t stream = nullptr;
  REQUIRE(cudaStreamCreateWithFlags(&stream, flags) == cudaSuccess);
  return Unique<cudaStream_t, cudaStreamDestroy>(stream);
}

bool is_device_memory(const void* address) {
  cudaPointerAttributes attributes{};
  REQUIRE(cudaPointerGetAttributes(&attributes, address) == cudaSuccess);
  return attributes.type == cudaMemoryTypeDevice;
}

TEST_CASE("A GPU that is not there is Unavailable", "[host]") {
  int driver = 0;
  REQUIRE(cudaDriverGetVersion(&driver) == cudaSuccess);
  const std::string_view cause = driver == 0 ? "no NVIDIA driver" : "there is no GPU";
  check_error([] { cuda::Gpu{cuda::Gpu::count()}; }, Code::unavailable, {cause});
  check_error([] { cuda::Gpu{-1}; }, Code::unavailable, {cause});
}

TEST_CASE("CUDA's errors get TensorFlow's codes, and name the call", "[host]") {
  using detail::nvidia::check;
  check_error([] { check(cudaErrorMemoryAllocation, "cudaMalloc"); }, Code::resource_exhausted,
              {"cudaMalloc", "cudaErrorMemoryAllocation"});
  check_error([] { check(cudaErrorNoKernelImageForDevice, "a launch"); }, Code::unavailable, {"a launch"});
  check_error([] { check(cudaErrorIllegalAddress, "the work"); }, Code::internal, {"the work"});
}

TEST_CASE("Tensors of any size go to the GPU and back") {
  const cuda::Gpu gpu = gpu_or_skip();
  for (const Index size : {0, 1, 1000, (1 << 20) + 1, 11 << 20}) {  // the last needs more staging than there is
    CAPTURE(size);
    const Tensor x = random_floats({size});
    const Tensor there = gpu.upload(x);
    CHECK(gpu.holds(there));
    const Tensor back = there.to_host();
    CHECK(std::ranges::equal(back.values<float>(), x.values<float>()));
  }
}

TEST_CASE("On its own stream, a static plan replays as a CUDA graph") {
  const cuda::Gpu gpu = gpu_or_skip();
  const AnySession session = staircase_on(gpu);
  for (unsigned run = 1; run <= 6; ++run) CHECK(climb(session, random_floats({300}, run)) == "");
  const std::size_t replays = gpu.stats().replays;
  CHECK(replays >= 4);
  CHECK(gpu.stats().uploads == 6);
  CHECK(gpu.stats().downloads == 6);

  // Another shape has a graph of its own, and leaves the first as it was.
  for (unsigned run = 1; run <= 6; ++run) CHECK(climb(session, random_floats({run % 2 == 0 ? 300 : 7000}, run)) == "");
  CHECK(gpu.stats().replays >= replays + 4);
}

TEST_CASE("On the host's stream, a run follows the host's own work") {
  gpu_or_skip();
  const auto stream = stream_of_the_host(cudaStreamNonBlocking);
  constexpr Index size = 1 << 18;
  constexpr std::size_t bytes = size * sizeof(float);
  void* pinned = nullptr;
  void* buffer = nullptr;
  REQUIRE(cudaHostAlloc(&pinned, bytes, cudaHostAllocDefault) == cudaSuccess);
  const Unique<void*, cudaFreeHost> owned_pinned(pinned);
  REQUIRE(cudaMalloc(&buffer, bytes) == cudaSuccess);
  const Unique<void*, cudaFree> owned_buffer(buffer);
  {
    const cuda::Gpu gpu(0, {.stream = stream.get()});
    CHECK(gpu.stream() == stream.get());
    const AnySession session = staircase_on(gpu);
    for (unsigned run = 1; run <= 4; ++run) {
      const Tensor x = random_floats({size}, run);
      std::ranges::copy(x.values<float>(), static_cast<float*>(pinned));
      REQUIRE(cudaMemcpyAsync(buffer, pinned, bytes, cudaMemcpyHostToDevice, stream.get()) == cudaSuccess);
      CHECK(staircase_fault(x, session.run({{"x", gpu.borrow(DType::float32, {size}, buffer)}}, {"y"})[0]) == "");
    }
    CHECK(gpu.stats().uploads == 0);
    CHECK(gpu.stats().replays > 0);
  }
  // Both are still the host's.
  CHECK(cudaMemsetAsync(buffer, 0, bytes, stream.get()) == cudaSuccess);
  CHECK(cudaStreamSynchronize(stream.get()) == cudaSuccess);
}

TEST_CASE("A stream that cannot be captured gets the steps one by one") {
  gpu_or_skip();
  const auto blocking = stream_of_the_host(cudaStreamDefault);
  for (cudaStream_t stream : {blocking.get(), cudaStream_t{}}) {
    const cuda::Gpu gpu(0, {.stream = stream});
    const AnySession session = staircase_on(gpu);
    for (unsigned run = 1; run <= 4; ++run) CHECK(climb(session, random_floats({300}, run)) == "");
    CHECK(gpu.stats().replays == 0);
  }
  check_error([] { cuda::Gpu(0, {.stream = cudaStreamPerThread}); }, Code::invalid_argument, {"cudaStreamPerThread"});
}

TEST_CASE("A run past the memory limit is ResourceExhausted, and the session goes on") {
  const cuda::Gpu gpu = gpu_or_skip(0, {.memory_limit = 4 * mebibyte});
  const AnySession session = staircase_on(gpu);
  for (unsigned round = 1; round <= 3; ++round) {
    CHECK(climb(session, random_floats({1000}, round)) == "");
    check_error([&] { climb(session, random_floats({1 << 20})); }, Code::resource_exhausted, {"limit", "4194304"});
    CHECK(gpu.stats().bytes_reserved <= 4 * mebibyte);
  }
}

TEST_CASE("More than the GPU has is ResourceExhausted, and the session goes on") {
  const cuda::Gpu gpu = gpu_or_skip();
  const Graph graph = graph_of({placeholder("x"),
                                placeholder("size", {1}, DType::int64),
                                {"wide", "BroadcastTo", {"x", "size"}},
                                constant("axis", Tensor::scalar(0)),
                                {"y", "Max", {"wide", "axis"}}});
  const Model model(graph, Limits{.tensor_bytes = std::size_t{1} << 40U});
  const Session session(model, Devices(gpu), InlineExecutor(), {.optimize = false});
  const auto run = [&](Index size) {
    return session.run({{"x", Tensor::of<float>({1}, {3})}, {"size", Tensor::of<Index>({1}, {size})}}, {"y"})[0];
  };
  check_error([&] { run(Index{1} << 38); }, Code::resource_exhausted, {"no room"});
  CHECK(elements<float>(run(5)) == std::vector<float>{3});
}

TEST_CASE("Feeds and fetches in the GPU's memory never pass through the host") {
  const cuda::Gpu gpu = gpu_or_skip();
  const AnySession session = staircase_on(gpu);
  const Tensor x = random_floats({4, 50});
  const Tensor there = gpu.upload(x);

  const Tensor y = session.run({{"x", there}}, {"y"}, {}, {.results_on = &gpu})[0];
  Tensor room = gpu.upload(Tensor(DType::float32, {4, 50}));
  const void* const address = room.device_data();
  session.prepare({.feeds = {{"x", {4, 50}}}, .fetches = {"y"}}).run({there}, {room});
  const AcceleratorStats before = gpu.stats();
  session.run({{"x", y}}, {"y"}, {}, {.results_on = &gpu});
  CHECK(gpu.stats().uploads == before.uploads);
  CHECK(gpu.stats().downloads == before.downloads);

  CHECK(is_device_memory(y.device_data()));
  CHECK(room.device_data() == address);
  CHECK(staircase_fault(x, y) == "");
  CHECK(staircase_fault(x, room) == "");
  CHECK(difference(there.to_host(), x) == "");
}

TEST_CASE("A GPU's memory is freed with the last of its owners") {
  std::optional<cuda::Gpu> gpu = gpu_or_skip();
  const Tensor x = random_floats({1 << 16});
  std::optional<AnySession> session = staircase_on(*gpu);
  for (int run = 0; run < 3; ++run) CHECK(climb(*session, x) == "");
  Tensor y = session->run({{"x", x}}, {"y"}, {}, {.results_on = &*gpu})[0];
  const void* const address = y.device_data();

  session.reset();
  gpu->trim();
  CHECK(gpu->stats().bytes_reserved == x.size() * sizeof(float));
  gpu.reset();
  CHECK(staircase_fault(x, y) == "");
  CHECK(is_device_memory(address));
  y = {};
  CHECK_FALSE(is_device_memory(address));
}

TEST_CASE("Bad data that a kernel finds fails that run and no other") {
  const cuda::Gpu gpu = gpu_or_skip();
  const Graph graph =
      graph_of({placeholder("x"), placeholder("picks", {1}, DType::int64), {"y", "Gather", {"x", "picks"}}});
  const Session session(Model{graph}, Devices(gpu));
  const auto pick = [&](Index i) {
    return session.run({{"x", Tensor::of<float>({2}, {5, 6})}, {"picks", Tensor::of<Index>({1}, {i})}}, {"y"})[0];
  };
  for (int round = 0; round < 2; ++round) {
    check_error([&] { pick(7); }, Code::invalid_argument, {"\"y\"", "index 7"});
    CHECK(elements<float>(pick(1)) == std::vector<float>{6});
  }
}

TEST_CASE("A loop with a branch, a list and a variable gives on a GPU what it gives on the CPU") {
  const cuda::Gpu gpu = gpu_or_skip();
  const Model model(recurrence());
  const Session on_gpu(model, Devices(gpu));
  const Session on_cpu(model);
  for (unsigned run = 1; run <= 3; ++run) {
    const std::vector<Feed> feeds = {{"x", random_floats({6, 1, 2}, run)}};
    CHECK(difference(on_gpu.run(feeds, {"y"})[0], on_cpu.run(feeds, {"y"})[0], {1e-5, 1e-6}) == "");
  }
  CHECK(gpu.stats().uploads > 0);
}

TEST_CASE("Threads share a session, and sessions share a physical GPU") {
  const std::array sessions{staircase_on(gpu_or_skip()), staircase_on(gpu_or_skip())};
  std::vector<std::future<std::string>> faults;
  for (unsigned thread = 0; thread < 4; ++thread) {
    faults.push_back(std::async(std::launch::async, [&, thread] {
      std::string all;
      for (unsigned run = 0; run < 10; ++run) all += climb(sessions[thread % 2], random_floats({500}, thread + run));
      return all;
    }));
  }
  for (std::future<std::string>& fault : faults) CHECK(fault.get() == "");
}

void check_copies_between(int first, int second) {
  const std::vector gpus{gpu_or_skip(first), gpu_or_skip(second)};
  const Graph graph = graph_of({placeholder("x"), on("/gpu:0", {"a", "Neg", {"x"}}), on("/gpu:1", {"b", "Abs", {"a"}}),
                                on("/gpu:0", {"y", "AddV2", {"a", "b"}})});
  const Session session(Model{graph}, Devices(gpus), InlineExecutor(), {.soft_placement = false});
  for (const float x : {1.F, 2.F, 3.F}) {
    const Tensor y = session.run({{"x", Tensor::of<float>({2}, {x, -x})}}, {"y"})[0];
    CHECK(elements<float>(y) == std::vector<float>{0, 2 * x});
  }
  CHECK(gpus[0].stats().peer_copies == 3);
  CHECK(gpus[1].stats().peer_copies == 3);
  CHECK(gpus[1].stats().downloads == 0);
}

TEST_CASE("Two devices on one GPU copy straight to each other") { check_copies_between(0, 0); }

TEST_CASE("Two GPUs copy straight to each other") { check_copies_between(0, 1); }

TEST_CASE("A second GPU leaves the thread's current one alone, and refuses its streams") {
  const AnySession session = staircase_on(gpu_or_skip(1));
  CHECK(climb(session, random_floats({10})) == "");
  int current = -1;
  CHECK(cudaGetDevice(&current) == cudaSuccess);
  CHECK(current == 0);
  const auto stream = stream_of_the_host(cudaStreamNonBlocking);
  check_error([&] { cuda::Gpu(1, {.stream = stream.get()}); }, Code::invalid_argument, {"GPU 0", "GPU 1"});
}

}  // namespace
}  // namespace runnel::test
