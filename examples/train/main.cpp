// Trains a convolutional network on Fashion-MNIST. After Ctrl-C, the same command goes on where it stopped.
// Linked with runnel::mpi and started by mpirun, it trains on many processes.

#include "idx.hpp"
#include "network.hpp"
#include "progress.hpp"
#include "ranks.hpp"

#include <runnel/runnel.hpp>
#include <runnel/train.hpp>

#include <atomic>
#include <charconv>
#include <cmath>
#include <csignal>
#include <iostream>

namespace {

using namespace runnel;
using fashion::Network;

constexpr Index batch_size = 64;  // of each rank

std::atomic<bool> interrupted = false;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables): for the handler

double accuracy(const AnySession& session, const Network& net, const Examples& test) {
  Index hits = 0;
  for (const auto& [x, y] : data::tensor_slices(test.images, test.labels).batch(200).iterate()) {
    hits += session.run({{net.pixels, x}, {net.labels, y}}, {net.hits})[0].item<Index>();
  }
  return static_cast<double>(hits) / static_cast<double>(test.labels.size());
}

int train(const std::filesystem::path& dataset, const std::filesystem::path& folder, int epochs) {
  const Ranks ranks;
  const Examples training = read_examples(dataset, "train");
  const Examples test = read_examples(dataset, "t10k");
  const Index count = training.labels.size();
  const Index share = count / ranks.count();  // the same for all, so that the mean of their means is the batch's
  require(share > 0, "{} ranks cannot share {} examples", ranks.count(), count);
  const Index steps_per_epoch = (share + batch_size - 1) / batch_size;
  const Index steps = epochs * steps_per_epoch;

  const Network net;
  const Value update = ranks.minimize(net.loss, Adam{.learning_rate = net.rate});
  ThreadPool pool(ranks.threads());
  const Session session(net.g.model(), ranks.devices(ThreadPoolCpu(pool)));
  const CheckpointFolder checkpoints(folder / "checkpoints", 3);
  // Checkpoints count images, so that a run can go on with another number of ranks.
  const Index images_per_step = batch_size * ranks.count();
  const Index seen_before = ranks.restore_latest(checkpoints, session).value_or(0);
  Index step = seen_before / count * steps_per_epoch + seen_before % count / images_per_step;
  const auto seen = [&] { return step / steps_per_epoch * count + step % steps_per_epoch * images_per_step; };

  const auto epoch =
      data::tensor_slices(training.images, training.labels).shuffle(count, 1).take(share * ranks.count());
  const auto batches =
      epoch.shard(ranks.count(), ranks.own()).batch(batch_size).repeat().take(steps).skip(step).prefetch();
  const auto learn = [&](const Tensor& x, const Tensor& y) {
    const double age = static_cast<double>(step++) / static_cast<double>(steps_per_epoch);
    const Tensor rate = Tensor::scalar(static_cast<float>(1e-4 + 3e-3 * std::exp(-age)));
    return session.run({{net.pixels, x}, {net.labels, y}, {net.rate, rate}}, {net.loss}, {update})[0].item<float>();
  };
  if (ranks.own() > 0) {  // rank 0 alone reports and saves
    for (const auto& [x, y] : batches.iterate(pool)) learn(x, y);
    return 0;
  }

  if (seen_before > 0) std::cout << "Resuming after " << seen_before << " images.\n";
  EventWriter events(folder / "events");
  Progress progress(step, steps, steps_per_epoch, Ranks::has_terminal());
  for (const auto& [x, y] : batches.iterate(pool)) {
    const float loss = learn(x, y);
    progress.advance(y.size() * ranks.count(), loss);
    events.scalar("loss", seen(), loss);
    if (step % steps_per_epoch == 0) {
      const double correct = accuracy(session, net, test);
      events.scalar("test accuracy", seen(), correct);
      checkpoints.save(session, seen());
      progress.end_epoch(correct);
    }
    if (interrupted) {
      checkpoints.save(session, seen());
      progress.clear();
      std::cout << "Stopped and saved after " << seen() << " images. The same command resumes.\n";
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
