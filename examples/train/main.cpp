// Trains a convolutional network on Fashion-MNIST. After Ctrl-C, the same command goes on where it stopped.

#include "idx.hpp"
#include "progress.hpp"

#include <runnel/runnel.hpp>
#include <runnel/train.hpp>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cmath>
#include <csignal>
#include <iostream>
#include <thread>

namespace {

using namespace runnel;

constexpr Index batch_size = 64;

std::atomic<bool> interrupted = false;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables): for the handler

struct Network {
  GraphBuilder g;
  Value pixels = g.input("pixels", DType::uint8, {-1, 28, 28});
  Value labels = g.input("labels", DType::uint8, {-1});
  Value rate = g.input("rate", DType::float32, {});
  Value images = named("images", expand_dims(cast(pixels, DType::float32) / 255, -1));
  Value logits = layers(images);
  Value loss = reduce_mean(softmax_cross_entropy(logits, labels));
  Value hits = reduce_sum(cast(equal(argmax(logits), cast(labels, DType::int64)), DType::int64));
  Value step = minimize(loss, Adam{.learning_rate = rate});

  Network() { g.add_signature("serving_default", {{"images", images}}, {{"probabilities", softmax(logits)}}); }

  Value layer(std::string_view name, const Value& x, const Shape& shape) {
    const BuildScope scope = g.name_scope(name);
    const Value w = g.variable("kernel", g.glorot_uniform(shape));
    const Value b = g.variable("bias", Tensor(DType::float32, {shape.back()}));
    return (shape.rank() == 4 ? conv2d(x, w) : matmul(x, w)) + b;
  }

  Value layers(Value x) {
    constexpr Index features = 3136;  // 7 x 7 x 64
    x = max_pool(relu(layer("conv1", x, {3, 3, 1, 32})), 2);
    x = max_pool(relu(layer("conv2", x, {3, 3, 32, 64})), 2);
    x = relu(layer("dense1", reshape(x, {-1, features}), {features, 128}));
    return layer("dense2", x, {128, 10});
  }
};

double accuracy(const AnySession& session, const Network& net, const Examples& test) {
  Index hits = 0;
  for (const auto& [x, y] : data::tensor_slices(test.images, test.labels).batch(200).iterate()) {
    hits += session.run({{net.pixels, x}, {net.labels, y}}, {net.hits})[0].item<Index>();
  }
  return static_cast<double>(hits) / static_cast<double>(test.labels.size());
}

int train(const std::filesystem::path& dataset, const std::filesystem::path& folder, int epochs) {
  const Examples training = read_examples(dataset, "train");
  const Examples test = read_examples(dataset, "t10k");
  const Index count = training.labels.size();
  const Index steps_per_epoch = (count + batch_size - 1) / batch_size;
  const Index steps = epochs * steps_per_epoch;

  const Network net;
  ThreadPool pool(static_cast<int>(std::clamp(std::thread::hardware_concurrency(), 1U, 8U)));
  const Session session(net.g.model(), ThreadPoolCpu(pool));
  const CheckpointFolder checkpoints(folder / "checkpoints", 3);
  Index step = checkpoints.restore_latest(session).value_or(0);
  if (step > 0) std::cout << "Resuming at step " << step << ".\n";
  EventWriter events(folder / "events");

  const auto batches = data::tensor_slices(training.images, training.labels).shuffle(count, 1).batch(batch_size);
  Progress progress(step, steps, steps_per_epoch);
  for (const auto& [x, y] : batches.repeat().take(steps).skip(step).prefetch().iterate(pool)) {
    const double age = static_cast<double>(step) / static_cast<double>(steps_per_epoch);
    const Tensor rate = Tensor::scalar(static_cast<float>(1e-4 + 3e-3 * std::exp(-age)));
    const std::vector<Feed> feeds{{net.pixels, x}, {net.labels, y}, {net.rate, rate}};
    const float loss = session.run(feeds, {net.loss}, {net.step})[0].item<float>();
    progress.advance(y.size(), loss);
    events.scalar("loss", ++step, loss);
    if (step % steps_per_epoch == 0) {
      const double share = accuracy(session, net, test);
      events.scalar("test accuracy", step, share);
      checkpoints.save(session, step);
      progress.end_epoch(share);
    }
    if (interrupted) {
      checkpoints.save(session, step);
      progress.clear();
      std::cout << "Stopped and saved at step " << step << ". The same command resumes.\n";
      return 128 + SIGINT;
    }
  }
  save_model(session, folder / "model");
  std::cout << "The SavedModel is in " << (folder / "model").string() << ".\n";
  return 0;
}

}  // namespace

int main(int argc, char** argv) try {
  int epochs = 3;
  const std::string_view given = argc == 4 ? argv[3] : "3";
  const auto [end, error] = std::from_chars(given.data(), given.data() + given.size(), epochs);
  if (argc < 3 || argc > 4 || error != std::errc() || end != given.data() + given.size() || epochs < 1) {
    std::cerr << "usage: " << argv[0] << " DATASET_FOLDER RUN_FOLDER [EPOCHS]\n";
    return 2;
  }
  std::signal(SIGINT, [](int /*signal*/) { interrupted = true; });
  return train(argv[1], argv[2], epochs);
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
