// JAX's default generator is written out in integer ops. Its "rbg" generators use this op instead.

#include "translation.hpp"

#include <array>

namespace runnel::detail::stablehlo {
namespace {

/// XLA's CPU takes Philox by default, as TensorFlow's stateless ops do. The state is a key and a counter.
Arrays generate_bits(const Site& site) {
  constexpr Index three_fry = 1;
  if (site.integer("rng_algorithm") == three_fry)
    fail(Code::unimplemented, "the algorithm THREE_FRY is not implemented");
  const Array& state = site[0];
  const Type type = site.result_type(1);
  require(state.dtype() == DType::uint64 && (state.shape() == Sizes{2} || state.shape() == Sizes{3}),
          "its state must be two or three uint64");
  require(dtypes::integers.contains(type.dtype), "it cannot give {}", type.dtype);
  TermGraph& graph = site.graph();
  const bool has_high_half = state.shape()[0] == 3;
  const auto word = [&](Index i) { return slice_along(state, 0, i, i + 1); };
  const Array counter = concatenate({word(1), word(has_high_half ? 2 : 0)}, 0);
  const Shape shape(type.dims);
  const DType drawn = size_of(type.dtype) == 8 ? DType::uint64 : DType::uint32;
  const Terms inputs{graph.integers(shape.dims()), word(0).dense(), counter.dense(), Size(1).as_term(graph)};
  const Term bits = make("StatelessRandomUniformFullIntV2", inputs, {{"dtype", drawn}}, drawn);

  const Term low = word(1).dense();
  const Term next = low + low.like_bits(ceiling_quotient(shape.size(), drawn == DType::uint64 ? 2 : 4).offset);
  Arrays words{word(0), {next, {1}}};
  if (has_high_half) words.push_back({word(2).dense() + cast(test("Less", {next, low}), DType::uint64), {1}});
  return {concatenate(words, 0), {cast(bits, type.dtype), sizes_of(type.dims)}};
}

constexpr auto random_table = std::to_array<Translator>({{"rng_bit_generator", generate_bits}});

}  // namespace

Translators random_translators() { return random_table; }

}  // namespace runnel::detail::stablehlo
