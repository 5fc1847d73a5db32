// Names the clothes in pictures, with a small convolutional network.

#include "kernels.hpp"
#include "picture.hpp"

#include <runnel/runnel.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <exception>
#include <iostream>
#include <span>

namespace {

constexpr std::array classes{"T-shirt", "trouser", "pullover", "dress", "coat",
                             "sandal",  "shirt",   "sneaker",  "bag",   "ankle boot"};

void name_clothes(const fashion::Session& session, const char* path) {
  const fashion::Thumbnail thumbnail = fashion::read_thumbnail(path);
  const runnel::Tensor images = runnel::Tensor::borrow({1, fashion::side, fashion::side, 1}, thumbnail);
  const runnel::Tensor result = session.run(images);

  const std::span<const float> probabilities = result.values<float>();
  const auto best = std::ranges::max_element(probabilities);
  std::cout << path << ": " << classes.at(best - probabilities.begin()) << " (" << std::lround(100 * *best) << "%)\n";
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) {
    std::cerr << "usage: " << argv[0] << " MODEL PICTURE...\n";
    return 2;
  }
  const fashion::Session session(runnel::load_model(argv[1]));
  int status = 0;
  for (const char* path : std::span(argv + 2, argv + argc)) {
    try {
      name_clothes(session, path);
    } catch (const std::exception& error) {
      std::cerr << "error: " << path << ": " << error.what() << '\n';
      status = 1;
    }
  }
  return status;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
