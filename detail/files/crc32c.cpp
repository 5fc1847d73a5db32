#include "crc32c.hpp"

#include <array>
#include <bit>
#include <cstring>

#ifdef __x86_64__
#include <nmmintrin.h>
#endif

namespace runnel::detail {
namespace {

constexpr std::size_t crc_stride = 16;

/// Table `n` gives the remainder of a byte that `n` zero bytes follow, so the look-ups of a stride are independent.
constexpr auto crc_tables = [] {
  constexpr std::uint32_t polynomial = 0x82f63b78;
  std::array<std::array<std::uint32_t, 256>, crc_stride> tables{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t remainder = byte;
    for (int bit = 0; bit < 8; ++bit) remainder = (remainder >> 1U) ^ ((remainder & 1U) * polynomial);
    tables[0][byte] = remainder;
  }
  for (std::size_t n = 1; n < crc_stride; ++n) {
    for (std::size_t byte = 0; byte < 256; ++byte) {
      tables[n][byte] = (tables[n - 1][byte] >> 8U) ^ tables[0][tables[n - 1][byte] & 0xffU];
    }
  }
  return tables;
}();

template <std::size_t following>
std::uint32_t crc_of_word(std::uint32_t word) {
  return (crc_tables[following + 3][word & 0xffU] ^ crc_tables[following + 2][(word >> 8U) & 0xffU]) ^
         (crc_tables[following + 1][(word >> 16U) & 0xffU] ^ crc_tables[following][word >> 24U]);
}

#ifdef __x86_64__
/// Takes whole words from `bytes`.
[[gnu::target("sse4.2")]] std::uint32_t crc_by_instruction(std::uint64_t state, std::string_view& bytes) {
  for (std::uint64_t word = 0; bytes.size() >= sizeof(word); bytes.remove_prefix(sizeof(word))) {
    std::memcpy(&word, bytes.data(), sizeof(word));
    state = _mm_crc32_u64(state, word);
  }
  return static_cast<std::uint32_t>(state);
}
#endif

}  // namespace

Crc32c& Crc32c::add(std::string_view bytes) {
  std::uint32_t state = state_;
#ifdef __x86_64__
  if (bytes.size() >= 1024 && __builtin_cpu_supports("sse4.2")) state = crc_by_instruction(state, bytes);
#endif
  for (; bytes.size() >= crc_stride; bytes.remove_prefix(crc_stride)) {
    std::array<std::uint32_t, 4> words{};
    std::memcpy(words.data(), bytes.data(), crc_stride);
    const std::uint32_t later = crc_of_word<8>(words[1]) ^ crc_of_word<4>(words[2]) ^ crc_of_word<0>(words[3]);
    state = crc_of_word<12>(words[0] ^ state) ^ later;
  }
  for (const char byte : bytes)
    state = (state >> 8U) ^ crc_tables[0][(state ^ static_cast<unsigned char>(byte)) & 0xffU];
  state_ = state;
  return *this;
}

std::uint32_t Crc32c::masked() const { return std::rotr(~state_, 15) + 0xa282ead8; }

}  // namespace runnel::detail
