// The primitives of MLIR's bytecode.
#pragma once

#include <runnel/core/error.hpp>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

namespace runnel::detail::stablehlo {

class Cursor {
 public:
  Cursor() = default;
  explicit Cursor(std::string_view bytes) : rest_(bytes) {}

  bool is_done() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

  std::string_view bytes(std::uint64_t count) {
    require(count <= rest_.size(), "the module is cut short");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }
  std::uint8_t byte() { return static_cast<std::uint8_t>(bytes(1)[0]); }
  std::string_view blob() { return bytes(number()); }

  /// The trailing zero bits of the first byte say how many bytes follow it.
  std::uint64_t number() {
    const std::uint8_t first = byte();
    const int more = std::countr_zero(first);
    std::uint64_t value = 0;
    for (int i = 0; i < more; ++i) value |= std::uint64_t{byte()} << (8 * i);
    return first == 0 ? value : value << (7 - more) | first >> (more + 1);
  }
  std::int64_t signed_number() {
    const std::uint64_t zigzag = number();
    return static_cast<std::int64_t>((zigzag >> 1) ^ -(zigzag & 1));
  }
  /// A number, and the flag that is stored below it.
  std::pair<std::uint64_t, bool> flagged() {
    const std::uint64_t both = number();
    return {both >> 1, (both & 1) != 0};
  }
  /// The length of a list. Each item takes a byte at least, so a damaged length cannot ask for much memory.
  std::size_t count() {
    const std::uint64_t value = number();
    require(value <= rest_.size(), "the module is cut short");
    return value;
  }

 private:
  std::string_view rest_;
};

}  // namespace runnel::detail::stablehlo
