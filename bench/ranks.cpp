// What communication costs, and what the training example gains from more ranks. Start it with mpirun.

#include "../examples/train/network.hpp"

#include <runnel/mpi/training.hpp>
#include <runnel/runnel.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <functional>
#include <memory>
#include <random>
#include <thread>

namespace {

using namespace runnel;

double median_of(std::vector<double> figures) {
  std::ranges::sort(figures);
  return figures[figures.size() / 2];
}

struct Case {
  std::string name;
  std::function<void()> run;
  std::vector<double> seconds{};  // in each round

  double median() const { return median_of(seconds); }
  /// Round by round, since the machine's speed drifts.
  double speed_over(const Case& other) const {
    std::vector<double> ratios(seconds.size());
    std::ranges::transform(other.seconds, seconds, ratios.begin(), std::divides());
    return median_of(ratios);
  }
};

/// A rank with nothing to do must leave the processor alone.
void sleep_until_all_are_here() {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  for (int is_done = 0; is_done == 0; MPI_Test(&request, &is_done, MPI_STATUS_IGNORE)) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

/// A case takes as long as its slowest rank.
void time_in_turns(std::vector<Case>& cases, int repeats) {
  for (int round = 0; round < 41; ++round) {
    for (Case& one : cases) {
      sleep_until_all_are_here();
      one.run();
      const auto start = std::chrono::steady_clock::now();
      for (int i = 0; i < repeats; ++i) one.run();
      double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / repeats;
      sleep_until_all_are_here();
      MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
      one.seconds.push_back(seconds);
    }
  }
}

void time_sums(const mpi::Communicator& world) {
  if (world.rank() == 0) std::printf("| Bytes | CollectiveReduceV2 | MPI_Allreduce |\n|--:|--:|--:|\n");
  for (const int count : {1, 1 << 14, 1 << 18, 1 << 22}) {
    GraphBuilder g;
    const Value x = g.input("x", DType::float32, {count});
    const Value sum =
        apply_op("CollectiveReduceV2", {x, world.size(), 1, 1}, {{"merge_op", "Add"}, {"final_op", "Id"}});
    const Session session(g.model(), world);
    PreparedCall call = session.prepare({{{x, {count}}}, {sum}});
    const Tensor own = Tensor::of<float>({count}, std::vector(count, static_cast<float>(world.rank() + 1)));
    Tensor ours(DType::float32, {count});
    Tensor theirs(DType::float32, {count});
    std::vector<Case> cases{
        {"", [&] { call.run({own}, {ours}); }},
        {"", [&] { MPI_Allreduce(own.data(), theirs.mutable_data(), count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD); }}};
    time_in_turns(cases, std::clamp((1 << 20) / count, 1, 100));
    require(std::ranges::equal(ours.values<float>(), theirs.values<float>()), "the sums differ");
    if (world.rank() > 0) continue;
    std::printf("| %d | %.1f µs | %.1f µs |\n", 4 * count, 1e6 * cases[0].median(), 1e6 * cases[1].median());
  }
}

enum class Averaging : std::uint8_t { none, overlapped, afterwards };

/// Takes steps on the examples of one fixed batch that begin at `first` and lie `stride` apart.
class Trainer {
 public:
  Trainer(const mpi::Communicator& world, Averaging averaging, int count, int first = 0, int stride = 1) {
    const std::vector<Value> variables = net_.g.trainable_variables();
    std::vector<Value> slopes = gradients(net_.loss, variables);
    if (averaging == Averaging::overlapped) slopes = mpi::average(world, slopes);
    if (averaging == Averaging::afterwards) slopes = mpi::average(world, all_computed(slopes));
    step_ = apply_gradients(slopes, Adam(), variables);
    session_ = std::make_unique<AnySession>(Session(net_.g.model(), world));

    Tensor pixels(DType::uint8, {count, 28, 28});
    Tensor labels(DType::uint8, {count});
    constexpr std::size_t image_size = 784;
    for (int i = 0; i < count; ++i) {
      std::mt19937 bits(first + i * stride);
      std::ranges::generate(pixels.mutable_values<std::uint8_t>().subspan(i * image_size, image_size), std::ref(bits));
      labels.mutable_values<std::uint8_t>()[i] = bits() % 10;
    }
    feeds_ = {{net_.pixels, pixels}, {net_.labels, labels}};
  }

  void step() const { session_->run(feeds_, {net_.loss}, {step_}); }
  float loss_on_batch_of(const Trainer& other) const {
    return session_->run(other.feeds_, {net_.loss})[0].item<float>();
  }

 private:
  static std::vector<Value> all_computed(std::vector<Value> values) {
    const Value all = apply_op("IdentityN", values);
    for (int i = 0; i < std::ssize(values); ++i) values[i] = all.output(i);
    return values;
  }

  fashion::Network net_;
  Value step_;
  std::unique_ptr<AnySession> session_;
  std::vector<Feed> feeds_;
};

void time_training(const mpi::Communicator& world) {
  constexpr int batch = 64;
  const int rank = world.rank();
  const int size = world.size();
  const Trainer combined(world, Averaging::none, batch * size);
  const Trainer alone(world, Averaging::none, batch);
  const Trainer overlapped(world, Averaging::overlapped, batch, rank, size);
  const Trainer afterwards(world, Averaging::afterwards, batch, rank, size);
  const Trainer divided(world, Averaging::overlapped, batch / size, rank, size);

  for (const Trainer* trainer : {&combined, &alone, &overlapped, &afterwards, &divided}) {
    for (int i = 0; i < 3; ++i) trainer->step();
  }
  for (const auto& [many, one] : {std::pair(&overlapped, &combined), {&afterwards, &combined}, {&divided, &alone}}) {
    const float got = many->loss_on_batch_of(*one);
    const float expected = one->loss_on_batch_of(*one);
    require(std::abs(got - expected) < 1e-3, "the ranks reach a loss of {}, but one process {}", got, expected);
  }

  std::vector<Case> cases;
  // The ranks take turns, since their cores may differ in speed.
  const auto step_on_one = [&] {
    if (std::ssize(cases[0].seconds) % size == rank) alone.step();
  };
  cases = {{"One rank, 64 images", step_on_one},
           {"64 each, with no averaging", [&] { alone.step(); }},
           {"64 each", [&] { overlapped.step(); }},
           {"64 each, averaged after the backward pass", [&] { afterwards.step(); }},
           {"64 in all", [&] { divided.step(); }}};
  time_in_turns(cases, 10);
  if (rank > 0) return;
  std::printf("\n| On %d ranks | A step | Images a second, over one rank's |\n|---|--:|--:|\n", size);
  for (const Case& one : cases) {
    const int batches = &one == &cases.front() || &one == &cases.back() ? 1 : size;
    std::printf("| %s | %.2f ms | %.2f |\n", one.name.c_str(), 1e3 * one.median(), batches * one.speed_over(cases[0]));
  }
}

}  // namespace

int main() try {
  const auto world = mpi::Communicator::initialize();
  require(64 % world.size() == 0, "{} ranks cannot share a batch of 64", world.size());
  time_sums(world);
  time_training(world);
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
