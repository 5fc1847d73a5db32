#pragma once

// Updates of a table's rows by indices that may repeat. The indices are sorted, and one thread applies all the updates
// of an element in their order. So the result is the CPU's, and the same in every run, as it would not be with atomics.

#include "index_check.hpp"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace runnel::detail::nvidia {

/// The indices as a kernel reads them.
struct SortedIndices {
  /// In ascending order. One that is to be skipped has become `limit`, and a bad one `limit + 1`.
  const std::uint32_t* rows;
  /// Where each was among the indices. Those of one row are in ascending order too.
  const std::uint32_t* positions;
  Index count;
  Index limit;
};

class IndexSorter {
 public:
  enum class Negative : std::uint8_t { is_bad, is_skipped };

  /// For the indices in `input`, of a table with `limit` rows. None if they or the rows do not fit in 31 bits.
  static std::optional<IndexSorter> of(Binding& op, int input, Index limit, std::string_view noun, Negative negative);

  /// Queues the sort.
  SortedIndices operator()(const Call& call) const;

 private:
  IndexSorter() = default;

  /// Without `numbers`, it only returns how much workspace it needs.
  std::size_t sort(std::uint32_t* numbers, void* workspace) const;

  const GpuStream* stream_ = nullptr;
  int input_ = 0;
  DType dtype_ = DType::invalid;
  Index count_ = 0;
  Index limit_ = 0;
  Negative negative_ = Negative::is_bad;
  IndexCheck check_;
  Scratch<std::uint32_t> numbers_;  // the rows and the positions, and then both again in sorted order
  std::size_t workspace_bytes_ = 0;
  Scratch<std::byte> workspace_;
};

}  // namespace runnel::detail::nvidia
