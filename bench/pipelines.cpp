// Runnel's side of bench/compare_pipelines.py, which says what the cases are and writes their files.
//
//     runnel_pipelines CASE typed|ops FOLDER THREADS BATCH_SIZE
//
// It goes through the pipeline once to write the batches to FOLDER/got.npy, and once more to print the seconds.

#include <runnel/data.hpp>
#include <runnel/runnel.hpp>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <functional>
#include <iostream>
#include <span>
#include <string>
#include <vector>

namespace {

using namespace runnel;

/// One pass, which shows each batch to its argument.
using Pass = std::function<void(const std::function<void(const Tensor&)>&)>;

Tensor scaled(const Tensor& image) {
  Tensor result = Tensor::uninitialized(DType::float32, image.shape());
  std::ranges::transform(image.values<std::uint8_t>(), result.mutable_values<float>().begin(),
                         [](std::uint8_t level) { return static_cast<float>(level) * (1.0F / 255); });
  return result;
}

Tensor cropped_and_flipped(const Tensor& image) {
  constexpr Index margin = 8;
  const Index width = image.shape()[1];
  const Index side = width - 2 * margin;
  Tensor result = Tensor::uninitialized(DType::float32, {side, side, 3});
  const std::uint8_t* const levels = image.values<std::uint8_t>().data();
  float* out = result.mutable_values<float>().data();
  for (Index y = margin; y < margin + side; ++y) {
    for (Index x = margin + side - 1; x >= margin; --x) {
      for (Index c = 0; c < 3; ++c) *out++ = static_cast<float>(levels[(y * width + x) * 3 + c]) * (1.0F / 255);
    }
  }
  return result;
}

Tensor parsed(const std::string& record) {
  const auto [pixels] = parse_example(record, data::Feature{"pixels", DType::string});
  const std::string& bytes = pixels.item<std::string>();
  return scaled(Tensor::borrow(DType::uint8, {std::ssize(bytes)}, bytes.data()));
}

Pass typed_pass(const std::string& name, const std::filesystem::path& folder, ThreadPool& pool, Index size) {
  const data::Dataset<Tensor> batches = name == "records"
                                            ? data::records({folder / "records"}).map_and_batch(parsed, size)
                                            : data::tensor_slices(read_npy(folder / "images.npy"))
                                                  .map_and_batch(name == "scale" ? scaled : cropped_and_flipped, size);
  return [batches, &pool](const auto& use) {
    for (const Tensor& batch : batches.iterate(pool)) use(batch);
  };
}

Pass graph_pass(const std::filesystem::path& folder, ThreadPool& pool) {
  const auto session = std::make_shared<const Session<ThreadPoolCpu>>(
      load_model(folder / "graph.pb", {.allow_read = {folder}}), ThreadPoolCpu(pool));
  return [session](const auto& use) {
    session->run({}, {}, {"init"});
    try {
      for (;;) use(session->run({}, {"next"})[0]);
    } catch (const Error& error) {
      if (error.code() != Code::out_of_range) throw;
    }
  };
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  require(arguments.size() == 5, "usage: runnel_pipelines CASE typed|ops FOLDER THREADS BATCH_SIZE");
  const std::filesystem::path folder = arguments[2];
  ThreadPool pool(std::stoi(arguments[3]));
  const Pass pass = arguments[1] == "typed" ? typed_pass(arguments[0], folder, pool, std::stoi(arguments[4]))
                                            : graph_pass(folder, pool);

  std::vector<float> all;
  pass([&](const Tensor& batch) { all.insert(all.end(), batch.values<float>().begin(), batch.values<float>().end()); });
  write_npy(folder / "got.npy", Tensor::borrow({std::ssize(all)}, all));

  const auto start = std::chrono::steady_clock::now();
  pass([](const Tensor& /*batch*/) {});
  std::cout << std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() << '\n';
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
