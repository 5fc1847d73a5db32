// The inputs that `runnel bench` and `runnel compare` make for themselves.

#include "conversion.hpp"
#include "feeds.hpp"
#include "formatting.hpp"
#include "inputs.hpp"

#include <algorithm>
#include <cmath>
#include <iostream>
#include <map>
#include <random>
#include <sstream>

namespace runnel::cli {
namespace {

/// A likely side of a picture or length of a sentence. The first axis is taken for the batch, and gets 1.
constexpr Index usual_size = 128;

Shape parse_shape(const std::string& text, const std::string& argument) {
  Dims dims;
  std::istringstream sizes(text);
  for (std::string size; std::getline(sizes, size, ',');) {
    const long double number = parse_number(size).value_or(-1);
    require(number >= 0 && number < 0x1p62L && number == std::trunc(number),
            "--shape takes sizes such as x=1,224,224,3, but got {}", quote(argument));
    dims.push_back(static_cast<Index>(number));
  }
  return dims;
}

/// A shape without a name is for the next of the inputs that has none yet.
std::map<std::string, Shape> given_shapes(const RunFlags& flags, const std::vector<TensorInfo>& unfed) {
  std::map<std::string, Shape> shapes;
  for (const std::string& argument : flags.shapes) {
    const std::size_t equals = argument.rfind('=');
    const auto input = std::ranges::find_if(unfed, [&](const TensorInfo& info) {
      return equals == std::string::npos ? !shapes.contains(info.key) : info.key == argument.substr(0, equals);
    });
    std::vector<std::string> names(unfed.size());
    std::ranges::transform(unfed, names.begin(), [](const TensorInfo& info) { return quote_if_needed(info.key); });
    require(input != unfed.end(), "--shape {} is for none of the inputs that lack a feed, which are {}",
            quote(argument), names);
    shapes[input->key] = parse_shape(argument.substr(equals + 1), argument);
  }
  return shapes;
}

Shape likely_shape(const PartialShape& declared) {
  Dims dims = declared.dims();
  for (Index& size : dims) size = is_known(size) ? size : (&size == dims.data() ? 1 : usual_size);
  return dims;
}

struct MadeValue {
  Tensor value;
  std::string_view description;
};

/// The values are the same on every machine, and such that most models take them: as ids, as masks and in a logarithm.
MadeValue make_value(DType dtype, const Shape& shape, std::mt19937& random) {
  if (dtype == DType::string) {
    Tensor words(dtype, shape);
    for (std::string& word : words.mutable_values<std::string>())
      std::generate_n(std::back_inserter(word), 5, [&] { return static_cast<char>('a' + random() % 26); });
    return {words, "random words"};
  }
  const auto drawn = [&](const auto& draw) {
    Tensor floats = Tensor::uninitialized(DType::float32, shape);
    std::ranges::generate(floats.mutable_values<float>(), [&] { return static_cast<float>(draw()); });
    return converted(floats, storage_dtype(dtype));
  };
  // A single flag mostly says whether the model is being trained, and many are a mask.
  if (dtype == DType::boolean) return {drawn([&] { return shape.rank() > 0; }), shape.rank() > 0 ? "true" : "false"};
  if (dtypes::inexact.contains(dtype))
    return {drawn([&] { return static_cast<float>(random() >> 8U) * 0x1p-24F; }), "random numbers from 0 to 1"};
  if (size_of(dtype) == 1) return {drawn([&] { return random() % 127; }), "random integers from 0 to 126"};
  return {drawn([&] { return random() % 2; }), "zeros and ones at random"};
}

}  // namespace

std::vector<Feed> read_or_make_feeds(const RunFlags& flags, const Model& model) {
  std::vector<Feed> feeds = read_feeds(flags, model);
  const bool lacks_signature =
      flags.signature.empty() && model.default_signature() == nullptr && !model.signatures().empty();
  if (lacks_signature && !flags.fetches.empty()) return feeds;  // the run names tensors, and no signature's inputs
  const Inputs inputs(model, flags.signature);
  std::vector<TensorInfo> unfed;
  for (const std::string& name : inputs.names()) {
    const TensorInfo input = inputs.describe(name);
    const auto is_for_it = [&](const Feed& feed) { return inputs.describe(feed.name).tensor == input.tensor; };
    if (std::ranges::none_of(feeds, is_for_it) && dtypes::all.contains(input.dtype)) unfed.push_back(input);
  }
  const std::map<std::string, Shape> shapes = given_shapes(flags, unfed);
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): each run is to get the same values
  for (const TensorInfo& input : unfed) {
    const std::string name = quote_if_needed(input.key);
    const auto given = shapes.find(input.key);
    if (given == shapes.end() && !input.shape.has_rank()) {
      // The run may not need it.
      std::cerr << fmt::format("note: the model does not tell the rank of {0}; give it with --shape {0}=N,N,...\n",
                               name);
      continue;
    }
    const Shape shape = given != shapes.end() ? given->second : likely_shape(input.shape);
    if (static_cast<std::size_t>(shape.size()) >
        flags.load.limits.tensor_bytes / std::max(size_of(input.dtype), sizeof(float)))
      fail(Code::resource_exhausted, "the input {} of {} would pass --limit-tensor-bytes", quote(input.key), shape);
    const auto [value, description] = make_value(input.dtype, shape, random);
    const bool is_guessed = given == shapes.end() && !input.shape.is_complete();
    std::cerr << fmt::format("note: {} is {} {} of {}{}\n", name, input.dtype, shape, description,
                             is_guessed ? fmt::format("; --shape chooses other sizes for {}", input.shape) : "");
    feeds.push_back({input.key, value});
  }
  return feeds;
}

}  // namespace runnel::cli
