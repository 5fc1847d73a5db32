#include <runnel/detail/kernels/random_bits.hpp>

#include <random>

namespace runnel::detail {

RandomOrigin unpredictable_origin() {
  std::random_device entropy;
  std::uniform_int_distribution<std::uint64_t> any;
  return {any(entropy), 0, any(entropy)};
}

}  // namespace runnel::detail
