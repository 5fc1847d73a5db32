#pragma once

#include <string>
#include <string_view>

namespace runnel::detail {

/// Reads Snappy's raw format, in which early versions of TensorFlow compressed the index of a checkpoint. The result is
/// at most `snappy_most_growth` times as long. Fails with DataLoss if the bytes are damaged.
std::string snappy_uncompress(std::string_view compressed);

/// The densest element copies 64 bytes, and takes three.
inline constexpr std::size_t snappy_most_growth = 22;

}  // namespace runnel::detail
