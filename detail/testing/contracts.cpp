#include "../devices/device_context.hpp"

#include <runnel/testing/contracts.hpp>
#include <runnel/testing/graphs.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstring>
#include <future>
#include <limits>
#include <thread>
#include <vector>

namespace runnel::detail {
namespace {

template <class... Arguments>
void require_kept(bool is_kept, const char* pattern, const Arguments&... arguments) {
  if (!is_kept) fail(Code::failed_precondition, pattern, arguments...);
}

void on_three_threads(FunctionRef<void()> work) {
  std::array others = {std::async(std::launch::async, work), std::async(std::launch::async, work)};
  work();
  for (std::future<void>& other : others) other.get();
}

void check_loop(CpuRef device, Index count, Cost cost) {
  std::vector<std::atomic<int>> visits(count);
  std::atomic<bool> strays = false;
  device.parallel_for(count, cost, [&](Index first, Index last) {
    if (first < 0 || first > last || last > count) return strays.store(true);
    std::this_thread::yield();  // so that a device which does not wait is caught
    for (Index i = first; i < last; ++i) ++visits[i];
  });
  require_kept(!strays, "parallel_for must give only ranges within the count, which was {}", count);
  for (Index i = 0; i < count; ++i) {
    require_kept(visits[i] == 1,
                 "parallel_for must have done each item once when it returns, but did item {} of {} {} times", i, count,
                 visits[i].load());
  }
}

/// Memory of a stream, which is given back when its work is done.
std::shared_ptr<std::byte> block_of(Stream& stream, Stream::Memory kind, std::size_t bytes) {
  void* const address = stream.allocate(kind, bytes);
  require_kept(address != nullptr, "allocate must be able to give {} bytes", bytes);
  std::shared_ptr<std::byte> block(static_cast<std::byte*>(address), [&stream, kind, bytes](std::byte* start) {
    static_cast<void>(status_of([&] { stream.finish(stream.mark()); }));
    stream.deallocate(kind, start, bytes);
  });
  require_kept(std::bit_cast<std::uintptr_t>(address) % DeviceMemory::alignment == 0,
               "allocate must align to 256 bytes");
  return block;
}

void check_stream(Stream& stream, std::size_t bytes) {
  const auto from = block_of(stream, Stream::Memory::staging, bytes);
  const auto first = block_of(stream, Stream::Memory::device, bytes);
  const auto second = block_of(stream, Stream::Memory::device, bytes);
  const auto back = block_of(stream, Stream::Memory::staging, bytes);
  std::vector<std::byte> expected(bytes);
  for (std::size_t i = 0; i < bytes; ++i) expected[i] = static_cast<std::byte>(i % 251 + 1);
  std::memcpy(from.get(), expected.data(), bytes);
  std::memset(back.get(), 0xff, bytes);

  stream.copy(from.get(), first.get(), bytes);
  const Stream::Mark earlier = stream.mark();
  stream.clear(first.get() + bytes / 4, bytes / 2);
  stream.copy(first.get(), second.get(), bytes);
  stream.copy(second.get(), back.get(), bytes);
  const Stream::Mark later = stream.mark();
  require_kept(earlier >= 1 && later > earlier, "marks must rise from 1, but {} came after {}", later, earlier);
  stream.finish(later);
  stream.finish(earlier);
  std::fill_n(&expected[bytes / 4], bytes / 2, std::byte{0});
  require_kept(std::memcmp(back.get(), expected.data(), bytes) == 0,
               "copy and clear must be done in order, and before finish returns, but {} bytes came back wrong", bytes);
}

constexpr Index network_width = 192;  // so that its steps are worth a thread
constexpr int network_branches = 4;

Tensor patterned(const Shape& shape, int seed) {
  Tensor tensor(DType::float32, shape);
  const std::span values = tensor.mutable_values<float>();
  for (Index i = 0; i < tensor.size(); ++i) values[i] = static_cast<float>((i * 7 + seed * i / 3) % 23 - 11) / 64;
  return tensor;
}

/// "sum4" is the sum, over the branches, of relu(h) * tanh(h), where h = x * w + b.
Graph branching_network() {
  Graph graph = testing::graph_of({testing::placeholder("x", {unknown_dim, network_width}),
                                   testing::constant("sum0", Tensor::scalar(0.0F)),
                                   {"checked", "CheckNumerics", {"x"}, {{"message", "x"}}}});
  for (int branch = 0; branch < network_branches; ++branch) {
    const auto name = [branch](const char* part, int offset = 0) { return part + std::to_string(branch + offset); };
    graph.add(testing::constant(name("w"), patterned({network_width, network_width}, branch)));
    graph.add(testing::constant(name("b"), patterned({network_width}, branch)));
    graph.add({name("product"), "MatMul", {"checked", name("w")}});
    graph.add({name("h"), "BiasAdd", {name("product"), name("b")}});
    graph.add({name("relu"), "Relu", {name("h")}});
    graph.add({name("tanh"), "Tanh", {name("h")}});
    graph.add({name("gate"), "Mul", {name("relu"), name("tanh")}});
    graph.add({name("sum", 1), "AddV2", {name("sum"), name("gate")}});
  }
  return graph;
}

std::vector<double> network_result(const Tensor& input) {
  const std::span x = input.values<float>();
  std::vector<double> sums(x.size());
  for (int branch = 0; branch < network_branches; ++branch) {
    const Tensor weights = patterned({network_width, network_width}, branch);
    const Tensor bias = patterned({network_width}, branch);
    const std::span w = weights.values<float>();
    for (Index i = 0; i < std::ssize(sums); ++i) {
      const Index column = i % network_width;
      double h = bias.values<float>()[column];
      for (Index k = 0; k < network_width; ++k) h += x[i - column + k] * w[k * network_width + column];
      sums[i] += std::max(h, 0.0) * std::tanh(h);
    }
  }
  return sums;
}

}  // namespace

void check_pool(PoolRef pool, std::chrono::nanoseconds patience) {
  require_kept(pool.thread_count >= 1, "thread_count must be at least 1, but is {}", pool.thread_count);
  constexpr std::size_t tasks_of_a_thread = 100;
  // The tasks own it, since a faulty pool may call them after this has returned.
  const auto calls = std::make_shared<std::array<std::atomic<int>, 6 * tasks_of_a_thread>>();
  std::atomic<std::size_t> next = 0;
  on_three_threads([&] {
    for (std::size_t i = 0; i < tasks_of_a_thread; ++i) {
      pool.submit(pool.pool, [calls, pool, number = next.fetch_add(2)] {
        pool.submit(pool.pool, [calls, number] { ++calls->at(number + 1); });
        ++calls->at(number);
      });
    }
  });
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (const std::atomic<int>& count : *calls) {
    while (count == 0 && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
    require_kept(count == 1, "submit must have each task called once, but one was called {} times", count.load());
  }
}

void check_loops(CpuRef device) {
  const auto check_all = [&] {
    for (const Index count : {0, 1, 2, 3, 7, 64, 1000, 4099}) {
      for (const double operations : {1.0, 1e4, 1e7}) check_loop(device, count, {operations});
    }
  };
  check_all();
  on_three_threads(check_all);
}

void check_memory(const Accelerator& device) {
  {
    DeviceContext& context = context_of(device);
    const std::scoped_lock lock(context.mutex());
    for (const std::size_t bytes : {1, 255, 4096, 1'000'003}) check_stream(context.stream(), bytes);
    require_kept(context.stream().allocate(Stream::Memory::device, std::size_t{1} << 60U) == nullptr,
                 "allocate must give null for more than there is");
  }
  const Tensor tensor = patterned({3, 1001}, 1);
  require_kept(std::ranges::equal(device.upload(tensor).clone().to_host().values<float>(), tensor.values<float>()),
               "a tensor must come back as it was uploaded");
}

void check_sessions(FunctionRef<AnySession(const Model&, const Options&)> make_session) {
  const Model model(branching_network());
  const std::string result = "sum" + std::to_string(network_branches);
  for (const bool optimize : {true, false}) {
    const AnySession session = make_session(model, {.optimize = optimize});
    Tensor spoiled = patterned({32, network_width}, 0);
    spoiled.mutable_values<float>().back() = std::numeric_limits<float>::quiet_NaN();
    const Status status = status_of([&] { session.run({{"x", spoiled}}, {result}); });
    require_kept(!status.ok() && status.error()->code() == Code::invalid_argument,
                 "the error of a step must reach the caller, who got {}",
                 status.ok() ? "none" : status.error()->what());

    for (int run = 0; const Index rows : {32, 32, 32, 1, 0, 7}) {  // an accelerator replays from the third run on
      const Tensor x = patterned({rows, network_width}, ++run);
      const Tensor y = session.run({{"x", x}}, {result})[0];
      const std::vector<double> expected = network_result(x);
      for (Index i = 0; i < x.size(); ++i) {
        require_kept(std::abs(y.values<float>()[i] - expected[i]) <= 1e-4 * (1 + expected[i]),
                     "a network must give {} at element {}, but gave {} in run {}, with optimize = {}", expected[i], i,
                     y.values<float>()[i], run, optimize ? "true" : "false");
      }
    }
  }
}

}  // namespace runnel::detail
