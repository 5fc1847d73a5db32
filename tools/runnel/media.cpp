#include "media.hpp"

#include "conversion.hpp"
#include "formats.hpp"

#include <runnel/io/quote.hpp>

#include <iostream>

namespace runnel::cli {
namespace {

constexpr std::string_view png_magic = "\x89PNG";

/// 0 for those that the file has.
Index channels_of(const PartialShape& input) {
  const int rank = input.rank();
  if ((rank == 3 || rank == 4) && (input.back() == 1 || input.back() == 3 || input.back() == 4)) return input.back();
  return rank == 2 || (rank == 3 && is_known(input.back())) ? 1 : 0;
}

Tensor decode_picture(std::string_view bytes, Index channels, const Limits& limits) {
  constexpr std::size_t depth_of_png = 24;
  const bool is_deep = bytes.starts_with(png_magic) && bytes.size() > depth_of_png && bytes[depth_of_png] == 16;
  const Attributes attributes{
      {"channels", channels}, {"dtype", is_deep ? DType::uint16 : DType::uint8}, {"expand_animations", false}};
  Graph graph;
  graph.add({"file", "Placeholder", {}, {{"dtype", DType::string}}});
  graph.add({"picture", "DecodeImage", {"file"}, attributes});
  return Session(Model(graph, limits)).run({{"file", Tensor::scalar(std::string(bytes))}}, {"picture"})[0];
}

}  // namespace

bool is_picture(std::string_view bytes) { return bytes.starts_with(png_magic) || bytes.starts_with("\xff\xd8\xff"); }

bool is_sound(std::string_view bytes) {
  return (bytes.starts_with("RIFF") || bytes.starts_with("RF64")) && bytes.find("WAVE") == 8;
}

Tensor picture_for(const TensorInfo& input, std::string_view bytes, const Limits& limits) {
  const Tensor pixels = decode_picture(bytes, channels_of(input.shape), limits);
  const Index height = pixels.shape()[0];
  const Index width = pixels.shape()[1];
  const Tensor fitted =
      first_fit(pixels, input.shape,
                {{1, height, width, pixels.shape()[2]}, pixels.shape(), {1, height, width}, {height, width}});
  require(compatible(fitted.shape(), input.shape),
          "the picture is {} high and {} wide, but the input takes {}; resize it as the model was trained", height,
          width, input.shape);
  return converted(fitted, input.dtype);
}

Tensor sound_for(const TensorInfo& input, std::string_view bytes, const Limits& limits) {
  const auto [samples, rate] = decode_wav(bytes, dtypes::integers.contains(input.dtype), limits.tensor_bytes);
  const Index frames = samples.shape()[0];
  const Index channels = samples.shape()[1];
  const Tensor fitted =
      first_fit(samples, input.shape, {{1, frames}, {1, frames, channels}, {frames}, samples.shape()});
  require(compatible(fitted.shape(), input.shape),
          "the sound has {} frames of {} channels, but the input takes {}; cut or mix it as the model was trained",
          frames, channels, input.shape);
  // A model does not record its rate, so only the user can tell whether this is it.
  std::cerr << "note: " << quote_if_needed(input.key) << " gets sound at " << rate << " Hz, as the file has it\n";
  return converted(fitted, input.dtype);
}

}  // namespace runnel::cli
