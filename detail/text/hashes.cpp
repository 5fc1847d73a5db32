#include <runnel/detail/text/hashes.hpp>

#include <array>
#include <bit>
#include <cstring>
#include <utility>

namespace runnel::detail {
namespace {
namespace hashing {

using Word = std::uint64_t;

constexpr Word farm0 = 0xc3a5c85c97cb3127;
constexpr Word farm1 = 0xb492b66fbe98f273;
constexpr Word farm2 = 0x9ae16a3b2f90404f;
constexpr Word murmur = 0xc6a4a7935bd1e995;

/// A little-endian number.
Word word(std::string_view bytes, std::size_t offset, std::size_t width = 8) {
  Word value = 0;
  static_assert(std::endian::native == std::endian::little);
  if (width > 0) std::memcpy(&value, &bytes[offset], width);
  return value;
}

Word fold(Word value) { return value ^ (value >> 47U); }

Word mix(Word first, Word second, Word factor) {
  return fold((second ^ fold((first ^ second) * factor)) * factor) * factor;
}

Word up_to_16_bytes(std::string_view bytes, Word factor) {
  const std::size_t size = bytes.size();
  if (size >= 8) {
    const Word head = word(bytes, 0) + farm2;
    const Word tail = word(bytes, size - 8);
    return mix(std::rotr(tail, 37) * factor + head, (std::rotr(head, 25) + tail) * factor, factor);
  }
  if (size >= 4) return mix(size + (word(bytes, 0, 4) << 3U), word(bytes, size - 4, 4), factor);
  if (size == 0) return farm2;
  const Word front = word(bytes, 0, 1) + (word(bytes, size / 2, 1) << 8U);
  const Word back = size + (word(bytes, size - 1, 1) << 2U);
  return fold((front * farm2) ^ (back * farm0)) * farm2;
}

/// Four words become the two that `mix` takes.
std::pair<Word, Word> condense(const std::array<Word, 4>& words, Word salt) {
  return {std::rotr(words[0] + words[1], 43) + std::rotr(words[2], 30) + words[3],
          words[0] + std::rotr(words[1] + salt, 18) + words[2]};
}

Word up_to_64_bytes(std::string_view bytes, Word factor) {
  const std::size_t size = bytes.size();
  const Word head = word(bytes, 0) * (size <= 32 ? farm1 : farm2);
  const auto [left, right] =
      condense({head, word(bytes, 8), word(bytes, size - 8) * factor, word(bytes, size - 16) * farm2}, farm2);
  const Word outer = mix(left, right, factor);
  if (size <= 32) return outer;
  const auto [inner_left, inner_right] =
      condense({word(bytes, 16) * factor, word(bytes, 24), (left + word(bytes, size - 32)) * factor,
                (outer + word(bytes, size - 24)) * factor},
               head);
  return mix(inner_left, inner_right, factor);
}

/// FarmHash's state for more than 64 bytes.
struct LongInput {
  struct Lane {
    Word low = 0;
    Word high = 0;
  };

  static Lane lane_of(std::string_view half, Word first_seed, Word second_seed) {
    const Word start = first_seed + word(half, 0);
    const Word sum = start + word(half, 8) + word(half, 16);
    const Word last = word(half, 24);
    return {sum + last, std::rotr(second_seed + start + last, 21) + std::rotr(sum, 44) + start};
  }

  void absorb(std::string_view block, Word factor, Word weight) {
    const Word next_z = (std::rotr(x + y + front.low + word(block, 8), 37) * factor) ^ (back.high * weight);
    y = std::rotr(y + front.high + word(block, 48), 42) * factor + front.low * weight + word(block, 40);
    x = std::rotr(z + back.low, 33) * factor;
    z = next_z;
    front = lane_of(block, front.high * factor, z + back.low);
    back = lane_of(block.substr(32), x + back.high, y + word(block, 16));
  }

  static Word hash(std::string_view bytes) {
    constexpr Word seed = 81;
    constexpr Word first_y = seed * farm1 + 113;
    LongInput state{seed * farm2 + word(bytes, 0), first_y, fold(first_y * farm2 + 113) * farm2};
    for (std::string_view rest = bytes; rest.size() > 64; rest.remove_prefix(64)) state.absorb(rest, farm1, 1);
    const Word factor = farm1 + 2 * (state.z & 0xffU);
    state.back.low += (bytes.size() - 1) % 64;
    state.front.low += state.back.low;
    state.back.low += state.front.low;
    state.absorb(bytes.substr(bytes.size() - 64), factor, 9);
    return mix(mix(state.front.low, state.back.low, factor) + fold(state.y) * farm0 + state.z,
               mix(state.front.high, state.back.high, factor) + state.x, factor);
  }

  Word x;
  Word y;
  Word z;
  Lane front{};
  Lane back{};
};

Word murmur_step(Word state, Word input) { return (state ^ (fold(input * murmur) * murmur)) * murmur; }

void sip_rounds(std::array<Word, 4>& v, int count) {
  const auto add_rotate_xor = [](Word& sum, Word& other, int bits) {
    sum += other;
    other = std::rotl(other, bits) ^ sum;
  };
  for (int round = 0; round < count; ++round) {
    add_rotate_xor(v[0], v[1], 13);
    add_rotate_xor(v[2], v[3], 16);
    v[0] = std::rotl(v[0], 32);
    add_rotate_xor(v[2], v[1], 17);
    add_rotate_xor(v[0], v[3], 21);
    v[2] = std::rotl(v[2], 32);
  }
}

}  // namespace hashing
}  // namespace

std::uint64_t farm_fingerprint(std::string_view bytes) {
  if (bytes.size() > 64) return hashing::LongInput::hash(bytes);
  const std::uint64_t factor = hashing::farm2 + 2 * bytes.size();
  return bytes.size() > 16 ? hashing::up_to_64_bytes(bytes, factor) : hashing::up_to_16_bytes(bytes, factor);
}

std::uint64_t chain_fingerprints(std::uint64_t first, std::uint64_t second) {
  using namespace hashing;
  return fold(fold(murmur_step(first ^ murmur, second)) * murmur);
}

std::uint64_t murmur_hash(std::string_view bytes, std::uint64_t seed) {
  using namespace hashing;
  Word state = seed ^ (bytes.size() * murmur);
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) state = murmur_step(state, word(bytes, 0));
  if (!bytes.empty()) state = (state ^ word(bytes, 0, bytes.size())) * murmur;
  return fold(fold(state) * murmur);
}

std::uint64_t sip_hash(std::string_view bytes, std::uint64_t key0, std::uint64_t key1) {
  using namespace hashing;
  std::array<Word, 4> v = {key0 ^ 0x736f6d6570736575U, key1 ^ 0x646f72616e646f6dU, key0 ^ 0x6c7967656e657261U,
                           key1 ^ 0x7465646279746573U};
  const auto absorb = [&](Word input) {
    v[3] ^= input;
    sip_rounds(v, 2);
    v[0] ^= input;
  };
  const Word size = bytes.size();
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) absorb(word(bytes, 0));
  absorb(word(bytes, 0, bytes.size()) | (size << 56U));
  v[2] ^= 0xffU;
  sip_rounds(v, 4);
  return v[0] ^ v[1] ^ v[2] ^ v[3];
}

}  // namespace runnel::detail
