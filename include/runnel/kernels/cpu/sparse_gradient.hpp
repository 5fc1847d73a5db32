#pragma once

#include <runnel/detail/ops/arithmetic.hpp>
#include <runnel/detail/ops/operand_tools.hpp>
#include <runnel/kernels/kernel.hpp>
#include <runnel/ops/sparse_gradient.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace runnel {
namespace detail {

/// Says that a segment's gradient, divided by `divisor`, is added to a row.
struct SegmentShare {
  Index row;
  Index segment;
  double divisor = 1;
};

/// One for each index, in the order of the rows.
inline std::vector<SegmentShare> segment_shares(const Evaluation& op, SegmentDivisor divisor) {
  const Index segments = op.input(0).shape()[0];
  const Index rows = op.input(3).item<std::int32_t>();
  const IndexOperand indices(op.input(1).dtype(), op.input(1).data());
  const IndexOperand ids(op.input(2).dtype(), op.input(2).data());
  internals(op).budget().check_array(op.input(1).size(), sizeof(SegmentShare) + sizeof(Index));
  std::vector<SegmentShare> shares;
  shares.reserve(op.input(1).size());
  op.stop_check().for_each(op.input(1).size(), [&](Index i) {
    require(indices[i] >= 0 && indices[i] < rows, "the index {} is outside [0, {})", indices[i], rows);
    require(ids[i] >= 0 && ids[i] < segments, "the segment id {} is outside [0, {})", ids[i], segments);
    shares.push_back({indices[i], ids[i]});
  });
  if (divisor != SegmentDivisor::none && !shares.empty()) {
    Tensor counted = internals(op).budget().zeros(DType::float64, {segments});
    const std::span<double> counts = counted.mutable_values<double>();
    for (const SegmentShare& share : shares) ++counts[share.segment];
    for (SegmentShare& share : shares) {
      share.divisor = divisor == SegmentDivisor::count ? counts[share.segment] : std::sqrt(counts[share.segment]);
    }
  }
  StopCheck stop = op.stop_check();
  std::ranges::sort(shares, [&stop](const SegmentShare& a, const SegmentShare& b) {
    stop.after();
    return std::pair(a.row, a.segment) < std::pair(b.row, b.segment);
  });
  return shares;
}

/// If `is_packed`, the result has only the rows that have a share.
template <class T>
void add_segment_shares(const Evaluation& op, std::span<const SegmentShare> shares, bool is_packed, Tensor& result) {
  using Sum = std::conditional_t<HalfPrecision<T>, float, T>;
  const Index width = result.shape().size(1, result.shape().rank());
  Tensor room = internals(op).budget().zeros(dtype_of<Sum>, {width});
  const std::span<Sum> sums = room.mutable_values<Sum>();
  const T* const gradient = op.input(0).values<T>().data();
  T* const rows = result.mutable_values<T>().data();
  StopCheck stop = op.stop_check();
  for (Index i = 0, packed_row = 0; i < std::ssize(shares); ++i) {
    const SegmentShare share = shares[i];
    const auto factor = static_cast<Sum>(1 / share.divisor);
    stop.for_each(width, [&](Index c) { sums[c] += factor * static_cast<Sum>(gradient[share.segment * width + c]); });
    if (i + 1 < std::ssize(shares) && shares[i + 1].row == share.row) continue;
    T* const row = rows + (is_packed ? packed_row++ : share.row) * width;
    stop.for_each(width, [&](Index c) { row[c] = static_cast<T>(std::exchange(sums[c], 0)); });
  }
}

template <class Lazy = void>
std::vector<Tensor> sparse_segments_gradient(const Evaluation& op, SegmentDivisor divisor) {
  const std::vector<SegmentShare> shares = segment_shares(op, divisor);
  const bool is_packed = op.output_count() > 1;
  Dims rows;
  for (const SegmentShare& share : shares) {
    if (rows.empty() || rows.back() != share.row) rows.push_back(share.row);
  }
  const Index count = is_packed ? std::ssize(rows) : op.input(3).item<std::int32_t>();
  Tensor result = internals(op).budget().zeros(op.output_dtype(), with_dim(op.input(0).shape().dims(), 0, count));
  if (result.size() > 0) {
    dispatch<dtypes::floats>(result.dtype(), [&]<class T>() { add_segment_shares<T>(op, shares, is_packed, result); });
  }
  if (!is_packed) return {result};
  return {result, index_vector(op.output_dtype(1), rows)};
}

/// The entries that the map does not name were filled in, so their gradients are the default value's.
template <class T>
void split_filled_gradient(const Call& call, Index given, std::span<bool> is_given) {
  const T* const gradient = call.input<T>(1);
  StopCheck stop = call.stop_check();
  stop.fill(is_given.data(), std::ssize(is_given), false);
  stop.for_each(given, [&](Index i) {
    const Index entry = call.input<Index>(0)[i];
    require(entry >= 0 && entry < std::ssize(is_given), "the index {} is outside [0, {})", entry, is_given.size());
    call.output<T>()[i] = gradient[entry];
    is_given[entry] = true;
  });
  T sum{};
  stop.for_each(std::ssize(is_given), [&](Index i) { sum = is_given[i] ? sum : plus(sum, gradient[i]); });
  *call.output<T>(1) = sum;
}

}  // namespace detail

template <class Op>
  requires std::derived_from<Op, detail::SparseSegmentsGradient<Op::divisor>>
struct Kernel<Op, Cpu> {
  static std::vector<Tensor> compute(const Evaluation& op) { return detail::sparse_segments_gradient(op, Op::divisor); }
};

template <>
struct Kernel<ops::SparseFillEmptyRowsGrad, Cpu> {
  template <DTypeSet types = ops::SparseFillEmptyRowsGrad::types>
  static Launch bind(Binding& op) {
    const auto bind_type = [&]<class T>() {
      const Index filled = op.shape(1)[0];
      return [given = op.shape(0)[0], filled, flags = op.scratch<bool>(filled)](const Call& call) {
        detail::split_filled_gradient<T>(call, given, std::span(call[flags], filled));
      };
    };
    return op.dispatch<types>(bind_type, 1);
  }
};

}  // namespace runnel
