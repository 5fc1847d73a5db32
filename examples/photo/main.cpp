// Says what a photograph shows, with the ResNet-50 that export.py writes: first in float32, and then in int8.

#include <runnel/runnel.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <numeric>
#include <string>
#include <vector>

namespace {

using runnel::Tensor;

std::ifstream open_file(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  runnel::require(file && !is_directory(path), "cannot read {}", path.string());
  return file;
}

std::vector<std::string> read_labels(const std::filesystem::path& path) {
  std::ifstream file = open_file(path);
  std::vector<std::string> labels;
  for (std::string line; std::getline(file, line);) labels.push_back(line);
  return labels;
}

double median_milliseconds(const runnel::Session<>& session, const Tensor& pixels) {
  std::vector<double> times(21);
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    session.run(pixels);
    time = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

void print_likeliest(std::span<const float> probabilities, const std::vector<std::string>& labels) {
  std::vector<std::size_t> classes(probabilities.size());
  std::iota(classes.begin(), classes.end(), 0);
  std::ranges::sort(classes, std::greater(), [&](std::size_t index) { return probabilities[index]; });
  for (const std::size_t index : std::span(classes).first(3))
    std::cout << "  " << std::lround(100 * probabilities[index]) << "%\t" << labels.at(index) << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: " << argv[0] << " MODEL PICTURE\n";
    return 2;
  }
  const std::filesystem::path folder = argv[1];
  const runnel::Model model = runnel::load_model(folder);
  const std::vector<std::string> labels = read_labels(folder / "labels.txt");
  std::ifstream picture = open_file(argv[2]);
  const Tensor file = Tensor::scalar(std::string(std::istreambuf_iterator(picture), {}));

  for (const runnel::Precision precision : {runnel::Precision::float32, runnel::Precision::int8}) {
    const runnel::Session session(model, runnel::Options{.precision = precision});
    const Tensor pixels = session.call("prepare", {{"file", file}}).at("pixels");
    const Tensor probabilities = session.run(pixels);
    std::cout << to_string(precision) << ", " << std::round(10 * median_milliseconds(session, pixels)) / 10
              << " ms on one thread:\n";
    print_likeliest(probabilities.values<float>(), labels);
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
