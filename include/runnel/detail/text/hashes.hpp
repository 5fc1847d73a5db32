#pragma once

// The hash functions whose values models are trained on, so that every bit must be TensorFlow's.

#include <cstdint>
#include <string_view>

namespace runnel::detail {

/// Fingerprint64 of FarmHash, an algorithm by Geoff Pike of Google.
std::uint64_t farm_fingerprint(std::string_view bytes);
/// TensorFlow's fingerprint of a pair of fingerprints.
std::uint64_t chain_fingerprints(std::uint64_t first, std::uint64_t second);
/// MurmurHash64A, an algorithm by Austin Appleby.
std::uint64_t murmur_hash(std::string_view bytes, std::uint64_t seed);
/// SipHash-2-4, an algorithm by Jean-Philippe Aumasson and Daniel J. Bernstein.
std::uint64_t sip_hash(std::string_view bytes, std::uint64_t key0, std::uint64_t key1);

}  // namespace runnel::detail
