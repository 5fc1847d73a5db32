#pragma once

#include <cstdint>
#include <string_view>

namespace runnel::detail {

/// The checksum of checkpoints, of bytes that come in any number of parts.
class Crc32c {
 public:
  Crc32c& add(std::string_view bytes);
  /// The value as files hold it, scrambled so that data can hold checksums of its own.
  std::uint32_t masked() const;

 private:
  std::uint32_t state_ = ~std::uint32_t{0};
};

}  // namespace runnel::detail
