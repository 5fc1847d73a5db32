// Trains the network of examples/train on the GPU, in float32 and in bfloat16, and times a step. It fails unless the
// first losses are the CPU's, and the loss then falls.
//
// Usage: gpu_training [STEPS [BATCH]]

#include "../examples/train/network.hpp"

#include <runnel/cuda/gpu.hpp>
#include <runnel/runnel.hpp>
#include <runnel/train/optimizers.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <iostream>
#include <random>
#include <string>
#include <vector>

namespace {

using namespace runnel;

constexpr int steps_on_cpu = 3;

/// Noise with one bright line, whose place is the label. So no data set is needed.
std::vector<Feed> make_batch(const fashion::Network& net, Index images, unsigned seed) {
  constexpr Index side = 28;
  std::minstd_rand random(seed + 1);
  Tensor pixels(DType::uint8, {images, side, side});
  Tensor labels(DType::uint8, {images});
  for (std::uint8_t& pixel : pixels.mutable_values<std::uint8_t>()) pixel = random() % 64;
  for (Index image = 0; image < images; ++image) {
    const Index label = labels.mutable_values<std::uint8_t>()[image] = random() % 10;
    std::ranges::fill(pixels.mutable_values<std::uint8_t>().subspan((image * side + 4 + 2 * label) * side, side), 255);
  }
  return {{net.pixels, pixels}, {net.labels, labels}};
}

struct History {
  std::vector<float> losses;
  double median_microseconds = 0;
};

class Training {
 public:
  explicit Training(Index images) {
    for (unsigned seed = 0; seed < 4; ++seed) batches_.push_back(make_batch(net_, images, seed));
  }

  Model model() const { return net_.g.model(); }

  History run(const AnySession& session, int steps) const {
    History history;
    std::vector<double> times;
    for (int step = 0; step < steps; ++step) {
      const auto start = std::chrono::steady_clock::now();
      const Tensor loss = session.run(batches_[step % batches_.size()], {net_.loss}, {update_})[0];
      times.push_back(std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count());
      history.losses.push_back(loss.item<float>());
    }
    std::ranges::sort(times);
    history.median_microseconds = times[times.size() / 2];
    return history;
  }

 private:
  fashion::Network net_;
  Value update_ = minimize(net_.loss, Adam{});
  std::vector<std::vector<Feed>> batches_;
};

bool train(int steps, Index images) {
  const Training training(images);
  const cuda::Gpu gpu(0);
  const std::vector<float> expected = training.run(Session(training.model()), steps_on_cpu).losses;
  bool is_right = true;
  for (const auto& [precision, tolerance] : {std::pair(Precision::float32, 2e-3), {Precision::bfloat16, 5e-2}}) {
    const auto [losses, microseconds] =
        training.run(Session(training.model(), Devices(gpu), InlineExecutor(), {.precision = precision}), steps);
    const auto is_near = [tolerance = tolerance](float x, float y) { return std::abs(x - y) <= tolerance * y; };
    const bool agrees = std::ranges::equal(std::span(losses).first(steps_on_cpu), expected, is_near);
    const bool learns = losses.back() < losses.front() / 2;
    std::cout << to_string(precision) << ": " << std::lround(microseconds) << " us a step of " << images
              << " images. In " << steps << " steps the loss went from " << losses.front() << " to " << losses.back()
              << (agrees ? "." : ". The first losses are NOT the CPU's.") << (learns ? "\n" : " It does NOT learn.\n");
    is_right = is_right && agrees && learns;
  }
  return is_right;
}

}  // namespace

int main(int argc, char** argv) try {
  const int steps = argc > 1 ? std::stoi(argv[1]) : 500;
  const int images = argc > 2 ? std::stoi(argv[2]) : 128;
  require(steps >= steps_on_cpu && images >= 1, "it takes at least {} steps, of at least one image", steps_on_cpu);
  return train(steps, images) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
