#include "sorted_rows.hpp"

#include "elements.cuh"
#include "for_each.cuh"

#ifdef __CUDACC__
#include <cub/device/device_radix_sort.cuh>
#else
#include "emulated_sort.hpp"
#endif

#include <bit>
#include <limits>

namespace runnel::detail::nvidia {
namespace {

struct NumberIndex {
  Source indices;
  Index limit;
  bool skips_negative;
  IndexCheck check;
  std::uint32_t* rows;
  std::uint32_t* positions;

  __device__ void operator()(Index i) const {
    auto row = indices.at<std::int64_t>(i);
    if (row < 0 && skips_negative) {
      row = limit;
    } else if (row < 0 || row >= limit) {
      check.report(row);
      row = limit + 1;
    }
    rows[i] = static_cast<std::uint32_t>(row);
    positions[i] = static_cast<std::uint32_t>(i);
  }
};

}  // namespace

std::optional<IndexSorter> IndexSorter::of(Binding& op, int input, Index limit, std::string_view noun,
                                           Negative negative) {
  constexpr Index most = std::numeric_limits<std::int32_t>::max();
  IndexSorter sorter;
  sorter.stream_ = &op.stream<GpuStream>();
  sorter.input_ = input;
  sorter.dtype_ = op.dtype(input);
  sorter.count_ = op.shape(input).size();
  if (!dtypes::indices.contains(sorter.dtype_) || sorter.count_ > most || limit > most) return std::nullopt;
  sorter.limit_ = limit;
  sorter.negative_ = negative;
  sorter.check_ = IndexCheck::of(op, noun, limit);
  sorter.numbers_ = op.scratch<std::uint32_t>(4 * sorter.count_);
  sorter.workspace_bytes_ = sorter.sort(nullptr, nullptr);
  sorter.workspace_ = op.scratch<std::byte>(static_cast<Index>(sorter.workspace_bytes_));
  return sorter;
}

std::size_t IndexSorter::sort(std::uint32_t* numbers, void* workspace) const {
  const auto part = [&](Index which) { return numbers != nullptr ? numbers + which * count_ : nullptr; };
  const auto bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(limit_ + 1)));
  std::size_t bytes = workspace_bytes_;
  check(cub::DeviceRadixSort::SortPairs(workspace, bytes, part(0), part(2), part(1), part(3), static_cast<int>(count_),
                                        0, bits, stream_->handle()),
        "sorting indices");
  return bytes;
}

SortedIndices IndexSorter::operator()(const Call& call) const {
  std::uint32_t* const numbers = call[numbers_];
  const bool skips = negative_ == Negative::is_skipped;
  for_each(*stream_, count_,
           NumberIndex{{call.input(input_), dtype_}, limit_, skips, check_, numbers, numbers + count_});
  if (count_ > 0) sort(numbers, call[workspace_]);
  return {numbers + 2 * count_, numbers + 3 * count_, count_, limit_};
}

}  // namespace runnel::detail::nvidia
