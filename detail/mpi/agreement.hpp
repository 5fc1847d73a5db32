#pragma once

// MPI hangs, or mixes up bytes, if the ranks of a collective differ. So before any data moves, each rank hears what all
// the others ask for, and they all come to the same verdict.

#include <runnel/detail/devices/process_group.hpp>

#include <array>
#include <cstdint>
#include <span>

namespace runnel::detail {

/// A `Contribution` in a fixed number of bytes, none of which is padding.
struct RequestHeader {
  static constexpr int shown_dims = 6;

  struct Operand {
    std::array<Index, shown_dims> first_dims;
    std::uint64_t hash_of_dims;
    std::int32_t rank;
    DType dtype;

    friend bool operator==(const Operand&, const Operand&) = default;
  };

  Operand operand;
  std::int32_t group_size;
  std::int32_t group_key;
  std::int32_t instance_key;
  Contribution::Kind kind;
  Reduction reduction;
  bool divides;
  bool is_on_device;

  static RequestHeader of(const Contribution& own);
  bool leaves() const { return kind == Contribution::Kind::leave; }
};

/// Fails unless the ranks all ask for the same exchange. Returns the rank that sends, or 0.
int require_agreement(std::span<const RequestHeader> ranks);

}  // namespace runnel::detail
