// Shuffling, in the order that TensorFlow gives for the same seeds.

#include <runnel/detail/kernels/random_bits.hpp>
#include "rows.hpp"
#include "stage.hpp"

#include <deque>

namespace runnel::detail {
namespace {

/// If each pass has an order of its own, its seeds are the next two words of the stream of the dataset's seeds.
RandomBits shuffle_bits(const ShuffleSeeds& seeds, std::uint64_t pass) {
  RandomOrigin origin = seeds.stream ? seeds.stream->passes.take(1) : RandomOrigin{seeds.seed, pass, seeds.seed2};
  pass = std::exchange(origin.low, 0);
  if (!seeds.reshuffles) return RandomBits(origin);
  RandomBits words(origin.after(pass / 2));
  if (pass % 2 == 1) words.next<std::uint64_t>();
  return RandomBits({words.next(), 0, words.next()});
}

template <class T>
T draw_from_buffer(std::deque<T>& buffer, RandomBits& bits) {
  std::swap(buffer.front(), buffer[bits.next() % buffer.size()]);
  T drawn = std::move(buffer.front());
  buffer.pop_front();
  return drawn;
}

struct ShuffleCursor {
  Cursor input;
  Index buffer_size;
  RandomBits bits;
  Reservation reservation;
  std::deque<Components> buffer{};

  NextItem operator()(const IteratorContext& context) {
    while (std::ssize(buffer) < buffer_size) {
      NextItem item = input.next(context);
      if (!item) break;
      if (item->error) return item;
      reservation.add(bytes_of_element(item->components));
      buffer.push_back(std::move(item->components));
    }
    if (buffer.empty()) return std::nullopt;
    DataItem drawn{draw_from_buffer(buffer, bits)};
    reservation.give_back(bytes_of_element(drawn.components));
    return drawn;
  }
};

/// The same order from a buffer of positions, so that no element is held, and none is made only to be skipped.
struct PositionShuffleCursor {
  const Stage* input;
  Index buffer_size;
  RandomBits bits;
  Index to_skip;
  Reservation reservation;
  Index buffered = 0;
  std::deque<Index> buffer{};
  std::optional<Index> drawn{};

  NextItem operator()(const IteratorContext& context) {
    if (buffered == 0) reservation.add(checked_bytes(std::min(buffer_size, input->size().value_or(0)), sizeof(Index)));
    while (!drawn) {
      context.check();
      if (std::ssize(buffer) < buffer_size && buffered < input->size()) {
        buffer.push_back(buffered++);
      } else if (buffer.empty()) {
        return std::nullopt;
      } else if (const Index position = draw_from_buffer(buffer, bits); to_skip > 0) {
        --to_skip;
      } else {
        drawn = position;
      }
    }
    NextItem item =
        attempt(context, [&] { return context.discards ? DataItem{} : DataItem{input->element_at(*drawn)}; });
    drawn.reset();
    return item;
  }
};

}  // namespace

ShuffleSeeds seeds_of(std::int64_t seed) {
  constexpr std::uint64_t default_global_seed = 87654321;
  constexpr std::int64_t modulus = std::numeric_limits<std::int32_t>::max();
  return {default_global_seed, static_cast<std::uint64_t>((seed % modulus + modulus) % modulus)};
}

StagePtr shuffle_stage(const StagePtr& input, Index buffer_size, const ShuffleSeeds& seeds) {
  require(buffer_size > 0, "a shuffle needs a buffer of at least one element, not {}", buffer_size);
  const auto make_cursor = [=](const CursorStart& start) -> Cursor {
    const RandomBits bits = shuffle_bits(seeds, start.pass);
    Reservation reservation(start.scheduler->budget);
    if (input->element_at)
      return {"shuffle", PositionShuffleCursor{input.get(), buffer_size, bits, start.position, std::move(reservation)},
              Discards::yes};
    return {"shuffle", ShuffleCursor{input->open(start), buffer_size, bits, std::move(reservation)}};
  };
  // If the passes are counted as they are opened, none may be jumped over.
  Stage stage{input->cardinality, bool(input->element_at), make_cursor, seeds.stream != nullptr};
  if (seeds.stream) stage.streams = {seeds.stream};
  return make_stage(input, std::move(stage));
}

}  // namespace runnel::detail
