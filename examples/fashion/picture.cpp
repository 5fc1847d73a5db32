#include "picture.hpp"

#include <runnel/kernels.hpp>
#include <runnel/runnel.hpp>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <string>
#include <system_error>
#include <vector>

namespace fashion {
namespace {

using Pixel = std::array<std::uint8_t, 4>;
constexpr int colours = 3;
constexpr int alpha = 3;
constexpr int white = 255;

template <class T>
struct Image {
  int width;
  int height;
  std::vector<T> pixels = std::vector<T>(static_cast<std::size_t>(width) * height);

  const T& at(int x, int y) const { return pixels[static_cast<std::size_t>(y) * width + x]; }
};

/// From `first` up to, and without, `last`.
struct Interval {
  int first;
  int last;

  int size() const { return last - first; }
};

/// Of shape [height, width, channels], where the channels are grey or red, green and blue, and then perhaps alpha.
runnel::Tensor decode_samples(const std::string& bytes) try {
  runnel::Graph graph;
  graph.add({"file", "Const", {}, {{"value", runnel::Tensor::scalar(bytes)}}});
  graph.add({"image", "DecodeImage", {"file"}, {{"expand_animations", false}}});
  using Decoder =
      runnel::Session<runnel::SingleThreadedCpu, runnel::InlineExecutor, runnel::KernelSet<runnel::ops::DecodeImage>>;
  return Decoder(runnel::Model(graph)).run({}, {"image"})[0];
} catch (const runnel::Error& error) {
  throw std::runtime_error(std::string("cannot read it as a PNG or JPEG picture: ") + error.what());
}

Image<Pixel> decode(const std::filesystem::path& path) {
  if (is_directory(path)) throw std::runtime_error("this is a folder, not a picture");
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::system_error(errno, std::generic_category(), "cannot open it");
  const runnel::Tensor samples = decode_samples({std::istreambuf_iterator(file), {}});

  const runnel::Index channels = samples.shape()[2];
  Image<Pixel> image{static_cast<int>(samples.shape()[1]), static_cast<int>(samples.shape()[0])};
  for (const std::uint8_t* stored = samples.values<std::uint8_t>().data(); Pixel & pixel : image.pixels) {
    for (int c = 0; c < colours; ++c) pixel[c] = stored[channels < colours ? 0 : c];
    pixel[alpha] = channels % 2 == 0 ? stored[channels - 1] : white;
    stored += channels;
  }
  return image;
}

/// The median of one channel along the edges.
int edge_level(const Image<Pixel>& image, int channel) {
  std::vector<int> levels;
  for (int x = 0; x < image.width; ++x) {
    levels.insert(levels.end(), {image.at(x, 0)[channel], image.at(x, image.height - 1)[channel]});
  }
  for (int y = 0; y < image.height; ++y) {
    levels.insert(levels.end(), {image.at(0, y)[channel], image.at(image.width - 1, y)[channel]});
  }
  std::ranges::sort(levels);
  return levels[levels.size() / 2];
}

/// The colour of the edges. Where they are transparent, black behind a light item and white behind a dark one.
std::array<int, colours> background_of(const Image<Pixel>& image) {
  if (edge_level(image, alpha) > white / 2) return {edge_level(image, 0), edge_level(image, 1), edge_level(image, 2)};
  double lightness = 0;
  for (const Pixel& pixel : image.pixels) {
    lightness += pixel[alpha] * (pixel[0] + pixel[1] + pixel[2] - colours * white / 2.0);
  }
  const int level = lightness > 0 ? 0 : white;
  return {level, level, level};
}

/// How much each pixel differs from the background, so that dark on light and light on dark come out the same.
Image<float> ink_of(const Image<Pixel>& image) {
  const std::array<int, colours> background = background_of(image);
  Image<float> ink{image.width, image.height};
  std::ranges::transform(image.pixels, ink.pixels.begin(), [&](const Pixel& pixel) {
    int difference = 0;
    for (int c = 0; c < colours; ++c) difference += std::abs(pixel[c] - background[c]);
    return static_cast<float>(difference * pixel[alpha]);
  });
  return ink;
}

/// The lines that the item covers, given how many inked pixels each has. A speck of dust does not count.
Interval covered(const std::vector<int>& counts) {
  const auto is_covered = [least = std::ranges::max(counts) / 30](int count) { return count > least; };
  return {static_cast<int>(std::ranges::find_if(counts, is_covered) - counts.begin()),
          static_cast<int>(counts.rend() - std::find_if(counts.rbegin(), counts.rend(), is_covered))};
}

/// The pixels under one cell of the thumbnail, when `item` is centred in a square of `extent` pixels.
Interval under_cell(int cell, Interval item, int extent) {
  const int origin = item.first - (extent - item.size()) / 2;
  const int first = origin + cell * extent / side;
  const int last = std::max(first + 1, origin + (cell + 1) * extent / side);
  return {first, last};
}

/// Crops to the item and scales it by averaging, as the data set's pictures were made.
Thumbnail shrink(const Image<float>& ink) {
  const float faint = std::ranges::max(ink.pixels) / 12;
  if (faint == 0) throw std::runtime_error("the picture is blank");
  std::vector<int> in_column(ink.width);
  std::vector<int> in_row(ink.height);
  for (int y = 0; y < ink.height; ++y) {
    for (int x = 0; x < ink.width; ++x) {
      if (ink.at(x, y) <= faint) continue;
      ++in_column[x];
      ++in_row[y];
    }
  }
  const Interval columns = covered(in_column);
  const Interval rows = covered(in_row);
  const int extent = std::max(columns.size(), rows.size());

  Thumbnail thumbnail{};
  for (int cell = 0; cell < side * side; ++cell) {
    const Interval xs = under_cell(cell % side, columns, extent);
    const Interval ys = under_cell(cell / side, rows, extent);
    double sum = 0;
    for (int y = std::max(ys.first, rows.first); y < std::min(ys.last, rows.last); ++y) {
      for (int x = std::max(xs.first, columns.first); x < std::min(xs.last, columns.last); ++x) sum += ink.at(x, y);
    }
    thumbnail[cell] = static_cast<float>(sum / xs.size() / ys.size());
  }
  const float strongest = std::ranges::max(thumbnail);
  if (strongest == 0) throw std::runtime_error("the picture is blank");
  for (float& value : thumbnail) value /= strongest;
  return thumbnail;
}

}  // namespace

Thumbnail read_thumbnail(const std::filesystem::path& path) { return shrink(ink_of(decode(path))); }

}  // namespace fashion
